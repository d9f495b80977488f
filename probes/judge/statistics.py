"""Whether two large random samples can have come from one distribution."""

import math

import numpy as np

from probes.cases.numerics import Array

# Each test raises a false alarm about once in 10^10 comparisons.
_LOG_ODDS = math.log(2e10)
_STANDARD_ERRORS = 6.5


def same_distribution(actual: Array, expected: Array, resolution: float) -> bool:
    """`resolution` is the type's relative step: generators may round to it in different ways."""
    if actual.dtype.kind == "c":
        return all(same_distribution(part(actual), part(expected), resolution) for part in (np.real, np.imag))
    actual, expected = (np.sort(sample.astype(np.float64), axis=None) for sample in (actual, expected))
    # A heavy tail overflows a half type now and then.
    if np.isnan(actual).any() or np.isinf(actual).sum() > (8 if np.abs(expected).max() > 1000 else 0):
        return False
    actual = actual.clip(expected[0], expected[-1]) if np.isinf(actual).any() else actual
    both = np.concatenate([actual, expected])
    gap = np.abs(np.searchsorted(actual, both, "right") - np.searchsorted(expected, both, "right")).max()
    if gap / actual.size > math.sqrt(_LOG_ODDS / actual.size) + resolution:  # Kolmogorov-Smirnov
        return False
    centre = expected.mean()
    for power in (1, 2):  # moments notice a small shift or scale sooner
        ours, theirs = (actual - centre) ** power, (expected - centre) ** power
        error = math.sqrt((ours.var() + theirs.var()) / actual.size)
        if abs(ours.mean() - theirs.mean()) > _STANDARD_ERRORS * error + resolution * np.abs(theirs).mean():
            return False
    return True
