"""Checks that each process-wide setting can be read back and takes effect on the device."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from probes.calls.helping import aided, assume
from probes.calls.steps import preparing
from probes.cases.recipe import expect, restoring
from probes.torch.checks.registry import check, is_on, put, values_of

_INTEROP_THREADS = 13  # The default is the number of cores, which is hardly ever this.

Getter = Callable[[], Any]
Setter = Callable[[Any], object]


def _takes_effect(setter: Setter, actual: Getter, values: list[Any], device: str) -> None:
    """`actual` reads the setting without its public getter, so that a faulty getter is not blamed on the setter."""
    with restoring(partial(aided, actual), setter):
        for value in values:
            setter(value)
            expect(values_of(put([1, 2], device)) == [1, 2], f"the device works with the setting at {value}")
            expect(aided(actual) == value, f"the setting becomes {value}")


def _reads_back(getter: Getter, setter: Setter, actual: Getter, values: list[Any], device: str) -> None:
    with restoring(partial(aided, actual), partial(aided, setter)):
        for value in values:
            aided(setter, value)
            assume(aided(actual) == value, f"the setting becomes {value}")
            expect(getter() == value, f"the setting reads back as {value}")


def _check_pair(setter: str, getter: str, actual: Getter, values: list[Any], alone: bool = False) -> None:
    check(setter, alone=alone)(partial(_takes_effect, getattr(torch, setter), actual, values))
    check(getter, alone=alone)(partial(_reads_back, getattr(torch, getter), getattr(torch, setter), actual, values))


def _dtype_of_a_new_tensor(device: str = "cpu") -> Any:
    with preparing():
        return torch.empty(2, device=device).dtype


@check("set_default_dtype")
def _set_default_dtype(device: str) -> None:
    with restoring(_dtype_of_a_new_tensor, torch.set_default_dtype):
        torch.set_default_dtype(torch.float16)
        expect(_dtype_of_a_new_tensor(device) is torch.float16, "a new tensor has the default dtype")


@check("get_default_dtype")
def _get_default_dtype(device: str) -> None:
    _reads_back(torch.get_default_dtype, torch.set_default_dtype, _dtype_of_a_new_tensor, [torch.float16], device)


@check("set_default_device", alone=True)
def _set_default_device(device: str) -> None:
    torch.set_default_device(device)
    try:
        expect(is_on(aided(torch.empty, 2), device), "a new tensor is on the default device")
    finally:
        torch.set_default_device(None)


@check("get_default_device", alone=True)
def _get_default_device(device: str) -> None:
    aided(torch.set_default_device, device)
    try:
        assume(is_on(aided(torch.empty, 2), device), "a new tensor is on the default device")
        expect(torch.get_default_device().type == torch.device(device).type, "the default reads back")
    finally:
        aided(torch.set_default_device, None)


@check("set_default_tensor_type")
def _default_tensor_type(device: str) -> None:
    with restoring(_dtype_of_a_new_tensor, partial(aided, torch.set_default_dtype)):
        torch.set_default_tensor_type(torch.HalfTensor)
        expect(_dtype_of_a_new_tensor(device) is torch.float16, "a new tensor has the default type's dtype")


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


def _threads(name: str) -> int:
    """Return a number of threads from torch's report on its parallelism."""
    return int(re.findall(rf"at::get_{name}\(\) : (\d+)", torch.__config__.parallel_info())[0])


@check("set_num_interop_threads", alone=True)
def _set_interop_threads(device: str) -> None:
    # Only one call is allowed in a process, but each check runs twice: on the CPU and then on the device.
    if aided(_threads, "num_interop_threads") != _INTEROP_THREADS:
        torch.set_num_interop_threads(_INTEROP_THREADS)
    expect(values_of(put([1, 2], device)) == [1, 2], "the device works with the setting changed")
    expect(aided(_threads, "num_interop_threads") == _INTEROP_THREADS, "the setting changes")


@check("get_num_interop_threads", alone=True)
def _get_interop_threads(device: str) -> None:
    expect(torch.get_num_interop_threads() == aided(_threads, "num_interop_threads"), "it reads the setting")


def _debug_mode() -> int:
    if not torch._C._get_deterministic_algorithms():
        return 0
    return 1 if torch._C._get_deterministic_algorithms_warn_only() else 2


_check_pair("set_num_threads", "get_num_threads", partial(_threads, "num_threads"), [2, 1], alone=True)
_check_pair("set_deterministic_debug_mode", "get_deterministic_debug_mode", _debug_mode, [2, 1, 0])
_check_pair(
    "use_deterministic_algorithms",
    "are_deterministic_algorithms_enabled",
    torch._C._get_deterministic_algorithms,
    [True, False],
)
_check_pair(
    "set_float32_matmul_precision",
    "get_float32_matmul_precision",
    torch._C._get_float32_matmul_precision,
    ["high", "highest"],
    alone=True,  # Restoring the precision does not restore the backend flags that it overwrites.
)


@check("is_deterministic_algorithms_warn_only_enabled")
def _warn_only(device: str) -> None:
    def set_warn_only(value: bool) -> None:
        torch.use_deterministic_algorithms(value, warn_only=value)

    actual = torch._C._get_deterministic_algorithms_warn_only
    _reads_back(torch.is_deterministic_algorithms_warn_only_enabled, set_warn_only, actual, [True, False], device)


@check("is_warn_always_enabled")
def _is_warn_always_enabled(device: str) -> None:
    _reads_back(torch.is_warn_always_enabled, torch.set_warn_always, torch._C._get_warnAlways, [True, False], device)


@check("set_warn_always")
def _warn_always(device: str) -> None:
    _takes_effect(torch.set_warn_always, torch._C._get_warnAlways, [True, False], device)
    with restoring(torch._C._get_warnAlways, torch.set_warn_always), warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        torch.set_warn_always(True)
        for _ in range(2):
            torch.frombuffer(b"read-only", dtype=torch.uint8)
    expect(len(seen) == 2, "a once-only warning repeats")
