"""The ways in which an operand is made non-contiguous. Repro scripts use these same functions."""

from collections.abc import Callable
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
