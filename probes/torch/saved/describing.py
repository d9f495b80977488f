"""Describes a live call's arguments with no weight and no data in them.

A bound on values is never one of the values. It is a size that the call already shows, or follows from a power of two.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

from matrix.model.saved_calls import Complex, Constant, DTypeName, Operand, Slice
from probes.torch.side import DTYPE_NAMES

_ALIGNMENT = 64  # Of an offset into memory, only whether there is one and how it is aligned are kept.
_TAKE_ORDERED = ("searchsorted", "bucketize", "embedding_bag", "grouped_mm", "tensor_split", "segment_reduce")
_FILL_A_MASK = ("__setitem__", "index_put", "masked_scatter")


class Unsavable(Exception):
    """An argument has no form in a file of calls."""


def described(value: Any, operand: Callable[[Any], Operand]) -> Any:
    """Return an argument as a saved call holds it. `operand` describes each tensor."""
    if isinstance(value, torch.Tensor):
        return operand(value)
    if isinstance(value, list | tuple):
        return tuple(described(item, operand) for item in value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return Constant(str(value))  # type: ignore[arg-type]
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, slice):
        return Slice(*(None if end is None else int(end) for end in (value.start, value.stop, value.step)))
    if isinstance(value, complex):
        return Complex(value.real, value.imag)
    if isinstance(value, torch.dtype) and value in DTYPE_NAMES:
        return DTypeName(DTYPE_NAMES[value])
    if value is Ellipsis or isinstance(value, torch.memory_format):
        return Constant("..." if value is Ellipsis else str(value))  # type: ignore[arg-type]
    raise Unsavable


def form_of(tensor: Any, on_host: bool) -> Operand:
    """Describe a tensor without looking at its values."""
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.dtype not in DTYPE_NAMES:
        raise Unsavable
    offset = tensor.storage_offset() and (tensor.storage_offset() - 1) % _ALIGNMENT + 1
    is_plain = not (tensor.dim() and tensor.numel()) or (tensor.is_contiguous() and not offset)
    return Operand(
        DTYPE_NAMES[tensor.dtype],
        tuple(tensor.shape),
        strides=() if is_plain else tuple(tensor.stride()),
        offset=0 if is_plain else offset,
        on_host=on_host,
        requires_grad=tensor.requires_grad and torch.is_grad_enabled(),
    )


def with_summary(form: Operand, values: Any, api: str, sizes: set[int]) -> Operand:
    """Add what makes drawn values valid. `sizes` are those of the call's other operands, and its whole numbers."""
    if not values.numel():
        return form
    if values.is_complex():
        return replace(form, low=-1)
    if values.dtype is torch.bool:
        count = int(values.count_nonzero())
        if any(name in api for name in _FILL_A_MASK) and count in sizes:
            return replace(form, trues=count)
        return replace(form, low=int(count == values.numel()), high=int(count > 0))
    if values.is_floating_point():
        form = _of_floats(form, values.float() if values.element_size() == 1 else values)
    else:
        form = _of_integers(form, values.long(), sizes)
    is_ordered = any(name in api for name in _TAKE_ORDERED) and values.dim() and values.shape[-1] > 1
    return replace(form, ascending=bool(is_ordered and (values[..., 1:] >= values[..., :-1]).all()))


def _of_floats(form: Operand, values: Any) -> Operand:
    """Keep only the signs, and whether the values stay within 1, as probabilities and cosines must."""
    least, most = map(float, values.aminmax())
    if least <= torch.finfo(values.dtype).min:
        return replace(form, low=-1, marker="-inf" if math.isinf(least) else "lowest")
    reach = 1 if least >= -1 and most <= 1 else 2
    if least >= 1 and most > 1:
        return replace(form, low=1, high=2)
    return replace(form, low=0 if least >= 0 else -reach, high=0 if least < 0 and most <= 0 else reach)


def _of_integers(form: Operand, values: Any, sizes: set[int]) -> Operand:
    least, most = map(int, values.aminmax())
    if least in (-1, -100) and not ((values < 0) & (values != least)).any() and most >= 0:
        form, least = replace(form, marker="-1" if least == -1 else "-100"), 0
    # An index is below some size of the call, so the nearest one above the values is within the true bound.
    needed = max(most, -least - 1)
    bounds = {2 ** needed.bit_length() - 1, *sizes, *(size - 1 for size in sizes)}
    high = min(bound for bound in bounds if bound >= needed)
    return replace(form, low=-high - 1 if least < 0 else min(least, 1), high=-1 if most < 0 else high)
