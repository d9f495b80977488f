"""Gives a call that failed on the emulated device the CPU's result, so that a program can go on to its next call."""

import re
from typing import Any

import torch
from torch.utils._pytree import tree_map

from matrix.model.cells import Status
from probes.emulator.memory import CPU, is_generator, is_on_device, on_cpu, write

# torch_npu says this when a function of CANN is missing or fails, which here is the stand-in's doing.
ABOUT_CANN = re.compile(
    r"not in libopapi|failed to find function|NPU function error|ERR00100|call acl\w+ failed", re.IGNORECASE
)


def is_failure(error: Exception) -> bool:
    """Tell a call's own failure from a signal that a hook sends through it, as checkpointing does to stop early."""
    return type(error).__module__ in ("builtins", "torch") or isinstance(error, RuntimeError)


def failure_status(error: Exception) -> Status:
    """Say whether torch_npu itself refuses the call, or the stand-in may be the cause."""
    return Status.UNTESTED if ABOUT_CANN.search(str(error)) else Status.UNSUPPORTED


def computed_on_cpu(function: Any, args: Any, kwargs: dict[str, Any], differentiable: bool) -> Any:
    """Call the function on the operands' own memory, so that an in-place call changes them. Raise if the CPU fails."""
    originals: dict[int, Any] = {}
    devices = [torch.device("npu", torch.npu.current_device())]

    def to_cpu(leaf: Any) -> Any:
        if isinstance(leaf, torch.device | str) and str(leaf).startswith("npu"):
            return CPU
        if not is_on_device(leaf):
            return None if is_generator(leaf) else leaf
        devices.append(leaf.device)
        moved = _ToCpu.apply(leaf) if differentiable and leaf.requires_grad else on_cpu(leaf)
        originals[id(moved)] = leaf, moved
        return moved

    def to_device(leaf: Any) -> Any:
        if id(leaf) in originals:
            return originals[id(leaf)][0]
        return _ToDevice.apply(leaf, devices[-1]) if isinstance(leaf, torch.Tensor) else leaf

    is_cast = differentiable and torch.is_autocast_enabled("npu")
    with torch.autocast("cpu", torch.get_autocast_dtype("npu"), enabled=is_cast):
        return tree_map(to_device, function(*tree_map(to_cpu, args), **tree_map(to_cpu, kwargs)))


def _placed(tensor: Any, device: Any) -> Any:
    placed = torch.empty(tensor.shape, dtype=tensor.dtype, device=device)
    write(placed, tensor)
    return placed


class _ToCpu(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, tensor: Any) -> Any:
        context.tensor = tensor.detach()  # The result shares its memory, and does not keep it alive.
        return on_cpu(tensor)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return _placed(gradient, context.tensor.device)


class _ToDevice(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, tensor: Any, device: Any) -> Any:
        return _placed(tensor, device)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return on_cpu(gradient).clone(), None
