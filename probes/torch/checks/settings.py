"""Checks that each process-wide setting can be read back and takes effect on the device."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

from probes.calls.steps import preparing
from probes.cases.recipe import expect, restoring
from probes.torch.checks.registry import check, is_on, put, values_of


def _reads_back(getter: Callable[[], Any], setter: Callable[[Any], object], values: list[Any], device: str) -> None:
    with restoring(getter, setter):
        for value in values:
            setter(value)
            expect(values_of(put([1, 2], device)) == [1, 2], f"the device works with the setting at {value}")
            expect(getter() == value, f"the setting reads back as {value}")


@check("set_default_dtype", "get_default_dtype")
def _default_dtype(device: str) -> None:
    with restoring(torch.get_default_dtype, torch.set_default_dtype):
        torch.set_default_dtype(torch.float16)
        expect(torch.get_default_dtype() is torch.float16, "the default reads back")
        with preparing():
            made = torch.empty(2, device=device)
        expect(made.dtype is torch.float16, "a new tensor has the default dtype")


@check("set_default_device", "get_default_device", alone=True)
def _default_device(device: str) -> None:
    torch.set_default_device(device)
    try:
        expect(torch.get_default_device().type == torch.device(device).type, "the default reads back")
        expect(is_on(torch.empty(2), device), "a new tensor is on the default device")
    finally:
        torch.set_default_device(None)


@check("set_default_tensor_type")
def _default_tensor_type(device: str) -> None:
    with restoring(torch.get_default_dtype, torch.set_default_dtype):
        torch.set_default_tensor_type(torch.HalfTensor)
        with preparing():
            made = torch.empty(2, device=device)
        expect(made.dtype is torch.float16, "a new tensor has the default type's dtype")


@check("set_printoptions")
def _print_options(device: str) -> None:
    tensor = put([1.23456], device)
    with preparing():
        str(tensor)  # Printing uses other kernels, whose failure must not be blamed on this API.
    try:
        torch.set_printoptions(precision=2)
        expect("[1.23]" in str(tensor), "a tensor prints with two decimals")
    finally:
        torch.set_printoptions(profile="default")


@check("set_flush_denormal")
def _flush_denormal(device: str) -> None:
    try:
        if torch.set_flush_denormal(True):  # It returns False on a CPU that cannot flush subnormals.
            expect(values_of(put([1e-42], device)) == [0], "a subnormal becomes zero")
    finally:
        torch.set_flush_denormal(False)
    expect(values_of(put([1e-42], device)) != [0], "a subnormal survives once flushing is off")


@check("set_num_threads", "get_num_threads", alone=True)
def _threads(device: str) -> None:
    _reads_back(torch.get_num_threads, torch.set_num_threads, [2, 1], device)


@check("set_num_interop_threads", "get_num_interop_threads", alone=True)
def _interop_threads(device: str) -> None:
    _set_interop_threads_once(3)
    expect(values_of(put([1, 2], device)) == [1, 2], "the device works with the setting changed")
    expect(torch.get_num_interop_threads() == 3, "the setting reads back as 3")


# Only one call is allowed in a process, but each check runs twice: on the CPU and then on the device.
_set_interop_threads_once = functools.cache(torch.set_num_interop_threads)


@check("use_deterministic_algorithms", "are_deterministic_algorithms_enabled")
def _deterministic(device: str) -> None:
    _reads_back(torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms, [True, False], device)


@check("is_deterministic_algorithms_warn_only_enabled")
def _warn_only(device: str) -> None:
    def set_warn_only(value: bool) -> None:
        torch.use_deterministic_algorithms(value, warn_only=value)

    _reads_back(torch.is_deterministic_algorithms_warn_only_enabled, set_warn_only, [True, False], device)


@check("set_deterministic_debug_mode", "get_deterministic_debug_mode")
def _debug_mode(device: str) -> None:
    _reads_back(torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode, [2, 1, 0], device)


# This runs alone, because restoring the precision does not restore the backend flags that it overwrites.
@check("set_float32_matmul_precision", "get_float32_matmul_precision", alone=True)
def _matmul_precision(device: str) -> None:
    _reads_back(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, ["high", "highest"], device)


@check("set_warn_always", "is_warn_always_enabled")
def _warn_always(device: str) -> None:
    _reads_back(torch.is_warn_always_enabled, torch.set_warn_always, [True, False], device)
    with restoring(torch.is_warn_always_enabled, torch.set_warn_always), warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        torch.set_warn_always(True)
        for _ in range(2):
            torch.frombuffer(b"read-only", dtype=torch.uint8)
    expect(len(seen) == 2, "a once-only warning repeats")
