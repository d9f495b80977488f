"""The ways in which an operand is made non-contiguous. Repro scripts use these same functions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def view_axes(layout: str, rank: int) -> list[int]:
    """Return the order of axes that turns the stored tensor into the operand."""
    return [0, rank - 1, *range(1, rank - 1)] if layout == "channels_last" else list(reversed(range(rank)))


def as_stored(values: Any, layout: str) -> Any:
    """Return the values as they lie in memory."""
    if layout == "strided":
        return values.repeat(2, axis=-1)
    return values.transpose(np.argsort(view_axes(layout, values.ndim)))


def as_viewed(stored: Any, layout: str, permute: Callable[[Any, list[int]], Any]) -> Any:
    """Return the operand, as a view of a framework's tensor."""
    return stored[..., ::2] if layout == "strided" else permute(stored, view_axes(layout, len(stored.shape)))


def in_memory(values: Any, strides: Sequence[int], offset: int) -> tuple[Any, Any]:
    """Return flat memory that holds the values at these strides, and the view of it that is the operand.

    Where elements share a place, as along a broadcast axis, the view has one of their values. Gaps hold others.
    """
    reach = sum((size - 1) * stride for size, stride in zip(values.shape, strides, strict=True))
    memory = np.resize(values, offset + reach + 1)
    view = np.lib.stride_tricks.as_strided(memory[offset:], values.shape, [step * memory.itemsize for step in strides])
    view[...] = values
    return memory, view
