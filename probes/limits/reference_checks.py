"""Checks for when the two sides differ on a derived input, but the device is not to blame.

The CPU accepts some inputs that it should refuse, and has faults of its own. These checks apply to every API.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from matrix.model.cells import Reason
from probes.calls.execution import Result
from probes.cases.case import Case
from probes.cases.numerics import bits, epsilon, is_inexact
from probes.judge.comparison import Comparison
from probes.judge.tolerance import WideReference, wide
from probes.trial.trial import Attempt, Trial

_M_PERTURB = -6
_MALLOPT = getattr(ctypes.CDLL(None), "mallopt", lambda option, value: 0)  # Only glibc has it.
_MOST_WIDENED = 1 << 24


def reference_is_unreliable(trial: Trial, attempt: Attempt, on_cpu: Callable[[Case], Result | None]) -> bool:
    assert attempt.expected and attempt.mismatch
    if _is_leftover_memory(trial, attempt.case, attempt.expected, on_cpu):
        return True
    judge = trial.recipe.judge
    if attempt.mismatch.reason is not Reason.VALUES or judge.statistical or _size(attempt.case) > _MOST_WIDENED:
        return False
    if not is_inexact(trial.dtype):
        return _is_a_cast_of_nan(trial, attempt.case, attempt.expected)
    return not judge.canonical and (_cancels(trial, attempt) or _is_unsteady(trial, attempt.case, attempt.expected))


def _cancels(trial: Trial, attempt: Attempt) -> bool:
    """Say whether the CPU's result is all zeros, and the device's is only the rounding of terms that cancel."""
    assert attempt.expected and attempt.actual
    inputs = [tensor.values for tensor in attempt.case.tensors() if is_inexact(tensor.dtype)]
    rounding = 16 * epsilon(trial.dtype) * max((np.abs(values).max(initial=0) for values in inputs), default=0)
    pairs = zip(attempt.actual.tensors, attempt.expected.tensors, strict=True)
    if bits(trial.dtype) <= 16:  # In a half type, so much rounding could hide a real error.
        return False
    return all(not theirs.values.any() and (np.abs(ours.values) <= rounding).all() for ours, theirs in pairs)


def _size(case: Case) -> int:
    return sum(tensor.values.size for tensor in case.tensors())


@contextmanager
def _new_memory_holding(byte: int) -> Iterator[None]:
    _MALLOPT(_M_PERTURB, byte)
    try:
        yield
    finally:
        _MALLOPT(_M_PERTURB, 0)


def _is_leftover_memory(trial: Trial, case: Case, expected: Result, on_cpu: Callable[[Case], Result | None]) -> bool:
    comparison = Comparison(case, trial.dtype, trial.recipe.judge, lambda case: None)
    for byte in (0xAA, 0xBF) if _size(case) <= _MOST_WIDENED else ():
        with _new_memory_holding(byte):
            again = on_cpu(case)
        if again is None or comparison.mismatch(expected, again):
            return True
    return False


def _is_a_cast_of_nan(trial: Trial, case: Case, expected: Result) -> bool:
    """Say whether an integer result stands for a NaN, as the median of no integers does."""
    as_floats = trial.try_on_cpu(case.recast(trial.dtype, "fp64"))
    pairs = zip(expected.tensors, as_floats.tensors if as_floats else (), strict=False)
    return any(not is_inexact(ours.dtype) and np.isnan(theirs.values).any() for ours, theirs in pairs)


def _is_unsteady(trial: Trial, case: Case, expected: Result) -> bool:
    """Say whether the CPU is far from its own float64 result, or the inputs' last bits decide the outcome."""
    reference = WideReference(case, expected.tensors, trial.values_on_cpu)
    for position, tensor in enumerate(expected.tensors):
        if not (is_inexact(tensor.dtype) and tensor.values.size):
            continue
        exact = reference.exact(position)
        finite = np.isfinite(exact)
        size = np.abs(exact[finite]).mean() if finite.any() else 0.0
        if not np.allclose(wide(tensor.values), exact, rtol=0.1, atol=0.1 * size, equal_nan=True):
            return True
        if bits(trial.dtype) > 16 and np.median(reference.sensitivity(position, trial.dtype)) > 0.01 * size:
            return True
    return False


def spreads_either_way(attempt: Attempt) -> bool:
    """Say whether both sides let a NaN or Inf through. Algorithms differ in how far it spreads and what it becomes."""
    if not (attempt.expected and attempt.actual and attempt.mismatch and attempt.mismatch.reason is Reason.VALUES):
        return False
    sides = (attempt.expected, attempt.actual)
    counts = [sum(int((~np.isfinite(tensor.values)).sum()) for tensor in side.tensors) for side in sides]
    reduces = attempt.expected.tensors[0].values.size < attempt.case.tensors()[0].values.size
    return min(counts) > 0 and (max(counts) > 1 or reduces)


def loses_a_nan(attempt: Attempt) -> bool:
    """Say whether the CPU's result holds a NaN, and the device's is finite throughout."""
    ours, theirs = (result.tensors if result else [] for result in (attempt.actual, attempt.expected))
    return any(np.isnan(one.values).any() for one in theirs) and all(np.isfinite(one.values).all() for one in ours)


def has_unrelated_shape(empty: Attempt, base: Attempt) -> bool:
    """Say whether the CPU's empty result is misshapen. Apart from its empty axes, it should be like a full one."""
    if not (empty.expected and base.expected and empty.mismatch and empty.mismatch.reason is Reason.SHAPE):
        return False
    return any(
        size not in (0, usual)
        for ours, theirs in zip(empty.expected.tensors, base.expected.tensors, strict=False)
        for size, usual in zip(reversed(ours.values.shape), reversed(theirs.values.shape), strict=False)
    )
