"""Compares an output with the golden one: by CANN's standard, by atol and rtol, or exactly."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from matrix.model.plan import Tolerance
from matrix.model.report import Cause, Location, Outcome, Rule
from probes.cases.case import Tensor
from probes.cases.numerics import Array, bits, converted, is_inexact
from probes.judge.tolerance import wide

# The keys are significand bits. The values are exponents of two for the threshold T, the bound below which a value
# counts as small, and the absolute error allowed for a small value. CANN gives none for fp64, so that row is ours:
# fp32's exponents, lowered by the 29 extra bits.
_CANN_EXPONENTS = {
    3: (-2, -3, -5),
    4: (-3, -4, -6),
    8: (-7, -8, -16),
    11: (-10, -11, -16),
    24: (-13, -14, -30),
    53: (-42, -43, -59),
}


def cpu_error_multiple(dtype: str) -> int:
    """Return how many times the CPU's own error an implementation is allowed.

    Half-precision types get less, because they are summed in fp32 and rounded once, so summation order hardly
    matters.
    """
    return 8 if bits(dtype) > 16 else 2


def judge(
    actual: Tensor, golden: Tensor, standard: str | Tolerance, cpu_error: Callable[[], float], output: int
) -> Outcome:
    """Return the errors of one output, and the cause and location of its failure if it fails."""
    exact = not is_inexact(actual.dtype) or standard == "exact"
    actual_values, golden_values = wide(actual.values), wide(golden.values)
    # Convert the golden to the output's dtype. It may overflow there, and `exact` needs the rounded values.
    rounded = converted(golden.values, actual.dtype) if is_inexact(actual.dtype) else golden.values
    finite = np.isfinite(actual_values) & np.isfinite(rounded)
    nonfinite_mismatch = ~finite & ~(
        (actual_values == rounded) | (np.isnan(actual_values) & np.isnan(rounded)) | (actual_values == golden_values)
    )
    difference = np.where(finite, np.abs(actual_values - golden_values), 0.0)
    relative = np.where(finite, difference / (np.abs(golden_values) + 1e-7), 0.0)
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
        allowed = standard.atol + standard.rtol * np.abs(golden_values)
        bad = finite & (difference > allowed)
        share = float(np.max(np.where(difference > 0, difference / allowed, 0), initial=0))
        threshold = f"atol={standard.atol:g} rtol={standard.rtol:g}"
        outcome = replace(outcome, standard="atol/rtol", threshold=threshold, rule=Rule.ATOL_RTOL, of_threshold=share)
    else:
        outcome, bad = _by_cann(outcome, actual.dtype, golden_values, difference, relative, cpu_error)
    if nonfinite_mismatch.any():
        return replace(
            outcome,
            cause=Cause.NOT_FINITE,
            of_threshold=None,
            location=_locate(nonfinite_mismatch, nonfinite_mismatch, output),
        )
    if not bad.any():
        return outcome
    location = _locate(bad, np.where(bad, difference + 1, 0), output)
    # Errors that are widespread and small relative to the values suggest lost precision, not a wrong formula.
    slight = not exact and difference.max() < 0.1 * np.abs(golden_values[finite]).max()
    cause = Cause.PRECISION if slight and location.region == "scattered" else cause
    return replace(outcome, cause=cause, location=location)


def _by_cann(
    outcome: Outcome, dtype: str, golden: Array, difference: Array, relative: Array, cpu_error: Callable[[], float]
) -> tuple[Outcome, Array]:
    """Apply CANN's standard, and return the outcome and a mask of the failing elements.

    The mean relative error (MERE) must be below T, and the maximum (MARE) below 10 T. Near zero, where terms cancel,
    an element may instead pass by its absolute error.
    """
    power, small, allowed = _CANN_EXPONENTS[bits(dtype)]
    limit = 2.0**power
    absolute_bounds: dict[Rule, Callable[[], Array | float]] = {
        Rule.RELATIVE: lambda: 0.0,
        Rule.SMALL_VALUE: lambda: np.where(np.abs(golden) < 2.0**small, 2.0**allowed, 0.0),
        Rule.CPU_ERROR: lambda: cpu_error_multiple(dtype) * cpu_error(),
    }
    for rule, bound in absolute_bounds.items():
        of_bound = np.where(difference > 0, difference / bound(), 0.0)
        # Each element is judged by the more lenient of the relative and the absolute rule.
        nearest = float(np.max(np.minimum(relative / (10 * limit), of_bound * (1 - 1e-9)), initial=0))
        relative = np.where(of_bound <= 1, 0.0, relative)
        share = max(float(relative.mean()) / limit, nearest) if relative.size else 0.0
        outcome = replace(outcome, standard="CANN", threshold=f"T=2^{power}", rule=rule, of_threshold=share)
        if share < 1:
            return outcome, np.zeros(relative.shape, bool)
    return outcome, np.asarray(relative >= limit)


def _locate(bad: Array, severity: Array, output: int) -> Location:
    """Return where the failing elements are: at the head, at the tail, at the end of each row, or scattered."""
    places = np.flatnonzero(bad)
    worst = tuple(map(int, np.unravel_index(np.argmax(severity), bad.shape)))
    whole = Location("scattered", bad.size, places.size, bad.size, worst, output)
    row = bad.shape[-1] if bad.ndim else 1
    # A region is named only if most of its elements are wrong.
    for region, extent, size, rows in (
        ("tail", bad.size - places[0], bad.size, 1),
        ("head", places[-1] + 1, bad.size, 1),
        ("row_tail", row - (places % row).min(), row, bad.size // row),
    ):
        if extent <= size / 2 and places.size > extent * rows / 2:
            return replace(whole, region=region, extent=int(extent))
    return whole
