"""Gives a call that failed on the emulated device the CPU's result, so that a program can go on to its next call."""

import contextlib
import re
from typing import Any

import torch
from torch.utils._pytree import tree_map

from matrix.model.cells import Status
from probes.emulator.memory import CPU, is_generator, is_on_device, on_cpu, safely_on_cpu, write

# torch_npu says this when a function of CANN is missing or fails, which here is the stand-in's doing.
ABOUT_CANN = re.compile(
    r"not in libopapi|failed to find function|NPU function error|ERR00100|call acl\w+ failed"
    r"|INTERNAL ASSERT FAILED(?!.*missing kernel for)",
    re.IGNORECASE,
)
# No mistake of the program's gives these errors: they say that the backend lacks a feature.
_REFUSAL = re.compile(
    r"ERR\d\d007|supported on the NPU backend|from the '\w*(?:npu|PrivateUse1)' backend|missing kernel for npu"
)
_STRANDED = "stranded_on_cpu"


def is_failure(error: Exception) -> bool:
    """Tell a call's own failure from a signal that a hook sends through it, as checkpointing does to stop early."""
    return type(error).__module__ in ("builtins", "torch") or isinstance(error, RuntimeError)


def is_refusal(error: BaseException) -> bool:
    return bool(_REFUSAL.search(str(error)))


def is_stranded(tensor: Any) -> bool:
    """Say whether this is a rescued result that the device cannot hold, as it cannot a nested tensor."""
    return _STRANDED in vars(tensor)


def names_the_device(value: Any) -> bool:
    return isinstance(value, torch.device | str) and str(value).startswith("npu")


def for_cpu(leaf: Any) -> Any:
    """Return the CPU's version of an argument. A dense tensor shares its memory with the device's."""
    if names_the_device(leaf):
        return CPU
    if is_on_device(leaf):
        return safely_on_cpu(leaf)
    if isinstance(leaf, torch.Tensor) and leaf.is_npu:
        return _sparse_from_parts(leaf.detach(), lambda part: on_cpu(part).clone())
    return None if is_generator(leaf) else leaf


def _sparse_from_parts(tensor: Any, move: Any) -> Any:
    if tensor.is_sparse:
        indices, values = move(tensor._indices()), move(tensor._values())
        options = {"is_coalesced": tensor.is_coalesced(), "device": values.device, "check_invariants": False}
        return torch.sparse_coo_tensor(indices, values, tensor.shape, **options)
    by_rows = tensor.layout in (torch.sparse_csr, torch.sparse_bsr)
    places = (tensor.crow_indices(), tensor.col_indices()) if by_rows else (tensor.ccol_indices(), tensor.row_indices())
    parts = [move(part) for part in (*places, tensor.values())]
    return torch.sparse_compressed_tensor(*parts, tensor.shape, layout=tensor.layout, device=parts[0].device)


def failure_status(error: Exception) -> Status:
    """Say whether torch_npu itself refuses the call, or the stand-in may be the cause."""
    return Status.UNTESTED if ABOUT_CANN.search(str(error)) else Status.UNSUPPORTED


def computed_on_cpu(function: Any, args: Any, kwargs: dict[str, Any], differentiable: bool) -> Any:
    """Call the function on the operands' own memory, so that an in-place call changes them. Raise if the CPU fails."""
    originals: dict[int, Any] = {}
    devices = [torch.device("npu", torch.npu.current_device())]

    def to_cpu(leaf: Any) -> Any:
        if not (isinstance(leaf, torch.Tensor) and leaf.is_npu):
            return for_cpu(leaf)
        devices.append(leaf.device)
        moved = _ToCpu.apply(leaf) if differentiable and leaf.requires_grad else for_cpu(leaf)
        originals[id(moved)] = leaf, moved
        return moved

    def to_device(leaf: Any) -> Any:
        if id(leaf) in originals:
            return originals[id(leaf)][0]
        if not isinstance(leaf, torch.Tensor):
            return leaf
        if leaf.layout is torch.strided and not leaf.is_nested:
            return _ToDevice.apply(leaf, devices[-1])
        if not leaf.is_nested:
            with contextlib.suppress(RuntimeError):
                return _ToDevice.apply(leaf, devices[-1])
        stranded = leaf.clone()  # The result may be the program's own tensor.
        setattr(stranded, _STRANDED, True)
        return stranded

    is_cast = differentiable and torch.is_autocast_enabled("npu")
    with torch.autocast("cpu", torch.get_autocast_dtype("npu"), enabled=is_cast):
        return tree_map(to_device, function(*tree_map(to_cpu, args), **tree_map(to_cpu, kwargs)))


def _placed(tensor: Any, device: Any) -> Any:
    if tensor.layout is not torch.strided:
        return _sparse_from_parts(tensor, lambda part: _placed(part, device))
    placed = torch.empty(tensor.shape, dtype=tensor.dtype, device=device)
    write(placed, tensor)
    return placed


class _ToCpu(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, tensor: Any) -> Any:
        context.tensor = tensor.detach()  # The result shares its memory, and does not keep it alive.
        return for_cpu(tensor)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return _placed(gradient, context.tensor.device)


class _ToDevice(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, tensor: Any, device: Any) -> Any:
        return _placed(tensor, device)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return for_cpu(gradient).clone(), None
