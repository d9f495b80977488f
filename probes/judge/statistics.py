"""Whether two large random samples can have come from one distribution."""

import math

import numpy as np

from probes.cases.numerics import LOWER_PRECISIONS, SIGNIFICAND_BITS, Array, epsilon, fits_in, is_inexact

# Each test raises a false alarm about once in 10^10 comparisons.
_LOG_ODDS = math.log(2e10)
_STANDARD_ERRORS = 6.5


def same_distribution(actual: Array, expected: Array, dtype: str) -> bool:
    if actual.dtype.kind == "c":
        return all(same_distribution(part(actual), part(expected), dtype) for part in (np.real, np.imag))
    resolution = epsilon(dtype) if is_inexact(dtype) else 0  # Generators may round to the type in different ways.
    actual, expected = (np.sort(sample.astype(np.float64), axis=None) for sample in (actual, expected))
    # A heavy tail overflows a half type now and then.
    if np.isnan(actual).any() or np.isinf(actual).sum() > (8 if np.abs(expected).max() > 1000 else 0):
        return False
    actual = actual.clip(expected[0], expected[-1]) if np.isinf(actual).any() else actual
    both = np.concatenate([actual, expected])
    gap = np.abs(np.searchsorted(actual, both, "right") - np.searchsorted(expected, both, "right")).max()
    if gap / actual.size > math.sqrt(_LOG_ODDS / actual.size) + resolution:  # The Kolmogorov-Smirnov test.
        return False
    centre = expected.mean()
    for power in (1, 2):  # The moments notice a small shift or change of scale sooner.
        ours, theirs = (actual - centre) ** power, (expected - centre) ** power
        error = math.sqrt((ours.var() + theirs.var()) / actual.size)
        if abs(ours.mean() - theirs.mean()) > _STANDARD_ERRORS * error + resolution * np.abs(theirs).mean():
            return False
    return True


def coarser_precision(actual: Array, expected: Array, dtype: str) -> str:
    """Return the narrower type that holds all of the device's draws but not the CPU's, if there is one."""
    narrower = LOWER_PRECISIONS if SIGNIFICAND_BITS.get(dtype, 0) > 16 else ()
    return next((lower for lower in narrower if fits_in(actual, lower) > fits_in(expected, lower)), "")
