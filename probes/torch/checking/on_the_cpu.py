"""Lets a script that was written for CUDA or an NPU be traced on the CPU."""

import contextlib
import functools
import re
import sys
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import torch

from matrix.model.calls import Audience
from probes.torch.checking.cuda_stand_ins import ANSWERS, Notice, cpu_tensor_type, replacements

_DEVICE = re.compile(r"(?:cuda|npu)(?::\d+)?")
_BACKEND = re.compile(r"[nh]ccl", re.IGNORECASE)
_TAKES_A_DEVICE = ("torch.Tensor.to", "torch.device", "torch.nn.Module.to")
# A script asks these to choose its path, and they have true answers on any machine.
_QUESTIONS = ("torch.cuda.is_available", "torch.cuda.device_count", "torch.cuda.is_initialized")


def names_cuda(api: str, args: Any, kwargs: dict[str, Any]) -> bool:
    if api.startswith("torch.cuda.") or api == "torch.Tensor.cuda":
        return True
    if api == "torch.Tensor.type":
        return any(map(cpu_tensor_type, args[1:2]))
    given = (kwargs.get("device"), kwargs.get("backend"), *(args if _may_name_one(api) else ()))
    return any(isinstance(one, str | torch.device) and str(one).lower().startswith(("cuda", "nccl")) for one in given)


def _may_name_one(api: str) -> bool:
    return api in _TAKES_A_DEVICE or api.startswith("torch.distributed.")


def for_the_cpu(api: str, function: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """Return a call that does on the CPU what this one would do on an accelerator."""
    if api in ("torch.Tensor.cuda", "torch.Tensor.pin_memory"):
        return torch.Tensor.to, (args[0], "cpu"), {}
    if api == "torch.Tensor.type":
        args = tuple(cpu_tensor_type(one) or one for one in args)
    if kwargs.get("pin_memory"):
        kwargs = kwargs | {"pin_memory": False}
    if "device" in kwargs:
        kwargs = kwargs | {"device": _cpu_for(kwargs["device"])}
    if api in _TAKES_A_DEVICE:  # The index in `torch.device("cuda", 1)` is not a device.
        args = (_cpu_for(args[0]),) if api == "torch.device" and args else tuple(map(_cpu_for, args))
    return function, args, kwargs


def _cpu_for(value: Any) -> Any:
    is_device = type(value) is int or (isinstance(value, str | torch.device) and _DEVICE.fullmatch(str(value)))
    return "cpu" if is_device else value


def called_on_cpu(api: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Call a function of `torch.cuda` or `torch.distributed`. With no stand-in or CPU twin, the answer is 0."""
    if not api.startswith("torch.cuda."):
        kwargs = {name: _gloo_for(value) for name, value in kwargs.items() if name not in ("device_id", "device_ids")}
        return function(*map(_gloo_for, args), **kwargs)
    if answer := ANSWERS.get(api.removeprefix("torch.cuda.")):
        return answer()
    if api not in _QUESTIONS and (twin := getattr(torch.cpu, function.__name__, None)):
        return twin(*args, **kwargs)
    try:
        return function(*args, **kwargs)
    except (AssertionError, AttributeError, RuntimeError):
        return 0


def _gloo_for(value: Any) -> Any:
    return "gloo" if isinstance(value, str) and _BACKEND.fullmatch(value) else value


@contextlib.contextmanager
def devices_as_cpu(audience: Audience, notice: Notice) -> Iterator[None]:
    """Give autocast for an accelerator its effect on the CPU, make `.npu()` exist, and stand in for CUDA."""
    start_autocast = torch.autocast.__init__

    @functools.wraps(start_autocast)
    def on_cpu(self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any) -> None:
        if device_type in ("cuda", "npu"):
            device_type, dtype = "cpu", dtype or torch.float16
        start_autocast(self, device_type, dtype, *args, **kwargs)

    def report_torch_npu(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if isinstance(error, ImportError | AttributeError) and error.name in ("torch_npu", "npu"):
            audience.gap("check.needs_emulator", "")
        report_error(kind, error, trace)

    report_error = sys.excepthook
    with (
        patch.object(torch.autocast, "__init__", on_cpu),
        patch.object(torch.Tensor, "npu", lambda tensor, *_, **__: tensor.to("cpu"), create=True),
        patch.object(torch.nn.Module, "npu", lambda module, *_, **__: module.to("cpu"), create=True),
        patch.object(sys, "excepthook", report_torch_npu),
        contextlib.ExitStack() as undoing,
    ):
        for owner, name, replacement in list(replacements(notice)):
            undoing.enter_context(patch.object(owner, name, replacement))
        yield
