"""Values for an operand of which only a summary is known. Repro scripts use these same functions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np


def drawn_floats(shape: Sequence[int], seed: int, low: int, high: int) -> Any:
    """Return values between the bounds. Those of one sign keep away from zero, since they may be divisors."""
    margin = (high - low) / 16
    return np.random.default_rng(seed).uniform(low or margin, high or -margin, shape)


def drawn_complex(shape: Sequence[int], seed: int, low: int, high: int) -> Any:
    return drawn_floats(shape, seed, low, high) + 1j * drawn_floats(shape, seed + 1, low, high)


def drawn_integers(shape: Sequence[int], seed: int, low: int, high: int) -> Any:
    return np.random.default_rng(seed).integers(low, high, shape, endpoint=True)


def drawn_apart(shape: Sequence[int], seed: int, low: int, high: int) -> Any:
    """Return integers that do not repeat. With too few for that, they differ along each axis that they can fill."""
    random, count, choices = np.random.default_rng(seed), math.prod(shape), min(high - low + 1, 1 << 62)
    if count <= choices:
        return low + random.choice(choices, count, replace=False).reshape(shape)
    return low + random.permutation(choices)[sum(np.indices(shape, sparse=True)) % choices]


def drawn_untied(shape: Sequence[int], seed: int, low: int, high: int) -> Any:
    """Return floats between the bounds, which differ by equal steps of a power of two."""
    count = math.prod(shape)
    return low + (1 + drawn_apart(shape, seed, 0, count - 1)) * (high - low) / 2 ** (count - 1).bit_length()


def drawn_mask(shape: Sequence[int], seed: int, trues: int | None) -> Any:
    """Return a mask. Unless the count is given, each row has both values, so that attention masks no row whole."""
    if trues is not None:
        return drawn_apart(shape, seed, 0, math.prod(shape) - 1) < trues
    mask = np.atleast_1d(drawn_integers(shape, seed, 0, 1))
    mask[..., -1:], mask[..., :1] = 0, 1
    return mask.reshape(shape)


def ascending(values: Any, ends: tuple[int, int] | None) -> Any:
    """Sort each row. Offsets must start and end at their bounds, which `ends` gives."""
    values = np.sort(values)
    if ends:
        values[..., :1], values[..., -1:] = ends
    return values


def marked(values: Any, seed: int, marker: float) -> Any:
    """Put the marker in about a quarter of the places, but never first in a row."""
    chosen = np.atleast_1d(drawn_integers(np.shape(values), seed + 1, 0, 3) == 0)
    chosen[..., :1] = False
    return np.where(chosen.reshape(np.shape(values)), marker, values)
