"""Growing an operand by repeating its rows, which keeps each row valid. Repro scripts use these same functions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_PERIOD = 1_000_003  # A prime, so that an index that wraps at a power of two reads another value.


def drawn_rows(values: Any, shape: Sequence[int]) -> Any:
    """Return an array of this shape, whose rows are drawn at random from those of `values`."""
    rows = np.reshape(values, [-1, *shape[1:]])
    picks = np.random.default_rng(0).integers(len(rows), size=min(shape[0], _PERIOD))
    return np.resize(rows.take(picks, axis=0), shape)


def sorted_rows(values: Any, shape: Sequence[int]) -> Any:
    """Return an array of this shape, in which the rows of `values` repeat in their order."""
    rows = np.reshape(values, [-1, *shape[1:]])
    return rows.take(np.arange(shape[0]) * len(rows) // max(shape[0], 1), axis=0)


def stretched(values: Any, original: Sequence[int], shape: Sequence[int]) -> Any:
    """Return an array of this shape, in which the slices of `values` repeat in their order along each axis."""
    grown = np.reshape(values, original)
    for axis, (before, after) in enumerate(zip(original, shape, strict=True)):
        if before != after:
            grown = grown.take(np.arange(after) * before // after, axis=axis)
    return grown
