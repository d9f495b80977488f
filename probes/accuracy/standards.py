"""Judging an output against its golden: by CANN's standard, by atol and rtol, or exactly."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from matrix.model.plan import Tolerance
from matrix.model.report import Cause, Location, Outcome, Rule
from probes.cases.case import Tensor
from probes.cases.numerics import Array, bits, converted, is_inexact
from probes.judge.tolerance import wide

# By significand bits, as powers of two: T; "small value" below; the absolute error allowed there.
# CANN sets none for fp64, whose row is ours: fp32's, moved by the 29 further bits.
_CANN = {
    3: (-2, -3, -5),
    4: (-3, -4, -6),
    8: (-7, -8, -16),
    11: (-10, -11, -16),
    24: (-13, -14, -30),
    53: (-42, -43, -59),
}


def cpu_error_multiple(dtype: str) -> int:
    """Half types are summed in fp32 and rounded once, so the order of a sum hardly shows in them."""
    return 8 if bits(dtype) > 16 else 2


def judge(
    actual: Tensor, golden: Tensor, standard: str | Tolerance, cpu_error: Callable[[], float], output: int
) -> Outcome:
    exact = not is_inexact(actual.dtype) or standard == "exact"
    ours, theirs = wide(actual.values), wide(golden.values)
    # What the golden becomes in the output's type: it may overflow there, and is rounded for `exact`.
    rounded = converted(golden.values, actual.dtype) if is_inexact(actual.dtype) else golden.values
    finite = np.isfinite(ours) & np.isfinite(rounded)
    lost = ~finite & ~((ours == rounded) | (np.isnan(ours) & np.isnan(rounded)) | (ours == theirs))
    difference = np.where(finite, np.abs(ours - theirs), 0.0)
    relative = np.where(finite, difference / (np.abs(theirs) + 1e-7), 0.0)
    figures = [
        float(figure(errors)) if errors.size else 0.0
        for errors in (difference, relative)
        for figure in (np.max, np.mean)
    ]
    outcome = Outcome(max_diff=figures[0], mean_diff=figures[1], mare=figures[2], mere=figures[3])

    cause = Cause.VALUES
    if exact:
        bad = finite & (actual.values != rounded)
        outcome = replace(outcome, standard="exact", rule=Rule.EXACT, of_threshold=None if bad.any() else 0.0)
    elif isinstance(standard, Tolerance):
        allowed = standard.atol + standard.rtol * np.abs(theirs)
        bad = finite & (difference > allowed)
        share = float(np.max(np.where(difference > 0, difference / allowed, 0), initial=0))
        threshold = f"atol={standard.atol:g} rtol={standard.rtol:g}"
        outcome = replace(outcome, standard="atol/rtol", threshold=threshold, rule=Rule.ATOL_RTOL, of_threshold=share)
    else:
        outcome, bad = _by_cann(outcome, actual.dtype, theirs, difference, relative, cpu_error)
    if lost.any():
        return replace(outcome, cause=Cause.NOT_FINITE, of_threshold=None, location=_locate(lost, lost, output))
    if not bad.any():
        return outcome
    location = _locate(bad, np.where(bad, difference + 1, 0), output)
    # Widespread, and small beside the values themselves: lost precision rather than a wrong formula.
    slight = not exact and difference.max() < 0.1 * np.abs(theirs[finite]).max()
    cause = Cause.PRECISION if slight and location.region == "scattered" else cause
    return replace(outcome, cause=cause, location=location)


def _by_cann(
    outcome: Outcome, dtype: str, golden: Array, difference: Array, relative: Array, cpu_error: Callable[[], float]
) -> tuple[Outcome, Array]:
    """MERE < T and MARE < 10 T. Near zero, where terms cancel, an absolute rule may excuse an element."""
    power, small, allowed = _CANN[bits(dtype)]
    limit = 2.0**power
    absolute_bounds: dict[Rule, Callable[[], Array | float]] = {
        Rule.RELATIVE: lambda: 0.0,
        Rule.SMALL_VALUE: lambda: np.where(np.abs(golden) < 2.0**small, 2.0**allowed, 0.0),
        Rule.CPU_ERROR: lambda: cpu_error_multiple(dtype) * cpu_error(),
    }
    for rule, bound in absolute_bounds.items():
        of_bound = np.where(difference > 0, difference / bound(), 0.0)
        # An element is as near to failing as the more lenient of its two rules leaves it.
        nearest = float(np.max(np.minimum(relative / (10 * limit), of_bound * (1 - 1e-9)), initial=0))
        relative = np.where(of_bound <= 1, 0.0, relative)
        share = max(float(relative.mean()) / limit, nearest) if relative.size else 0.0
        outcome = replace(outcome, standard="CANN", threshold=f"T=2^{power}", rule=rule, of_threshold=share)
        if share < 1:
            return outcome, np.zeros(relative.shape, bool)
    return outcome, np.asarray(relative >= limit)


def _locate(bad: Array, badness: Array, output: int) -> Location:
    places = np.flatnonzero(bad)
    worst = tuple(map(int, np.unravel_index(np.argmax(badness), bad.shape)))
    whole = Location("scattered", bad.size, places.size, bad.size, worst, output)
    row = bad.shape[-1] if bad.ndim else 1
    # Errors must fill most of a region for it to be named.
    for region, extent, size, rows in (
        ("tail", bad.size - places[0], bad.size, 1),
        ("head", places[-1] + 1, bad.size, 1),
        ("row_tail", row - (places % row).min(), row, bad.size // row),
    ):
        if extent <= size / 2 and places.size > extent * rows / 2:
            return replace(whole, region=region, extent=int(extent))
    return whole
