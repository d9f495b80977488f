"""Comparing a device's result with the reference: structure, shape, dtype, device, then values."""

from dataclasses import dataclass

import numpy as np

from matrix.model.cells import Difference, Reason, Status
from probes.calls.execution import Result
from probes.cases.case import Case, Tensor
from probes.cases.numerics import LOWER_PRECISIONS, Array, bits, epsilon, fits_in, is_inexact, kind
from probes.cases.recipe import Judge
from probes.judge.statistics import coarser_precision, same_distribution
from probes.judge.tolerance import Evaluate, WideReference, beyond_rounding, is_accurate_to, wide

_BLOCK = 1 << 16


@dataclass(frozen=True)
class Mismatch:
    status: Status
    reason: Reason
    message: str = ""
    difference: Difference | None = None


@dataclass(frozen=True)
class Comparison:
    case: Case
    dtype: str
    judge: Judge
    evaluate: Evaluate  # It makes the same call on the CPU, and returns None if the CPU refuses.
    saturates: bool = False  # The device has no Inf or NaN, by design.

    def mismatch(self, expected: Result, actual: Result) -> Mismatch | None:
        if actual.structure != expected.structure:
            return _unlike(Reason.STRUCTURE, actual.structure[:100], expected.structure[:100])
        lesser = None  # This mismatch is reported only if the values are right.
        for ours, theirs in zip(actual.tensors, expected.tensors, strict=True):
            if ours.values.shape != theirs.values.shape:
                return _unlike(Reason.SHAPE, list(ours.values.shape), list(theirs.values.shape))
            if ours.on_host:
                lesser = Mismatch(Status.WRONG, Reason.DEVICE)
            if ours.dtype != theirs.dtype:
                if kind(ours.dtype) != kind(theirs.dtype) or bits(ours.dtype) >= bits(theirs.dtype):
                    return _unlike(Reason.DTYPE, ours.dtype, theirs.dtype)
                lesser = _unlike(Reason.DTYPE, ours.dtype, theirs.dtype, Status.DOWNCAST)
        pairs = zip(actual.tensors, expected.tensors, strict=True)
        if all(_same_bits(ours.values, theirs.values) for ours, theirs in pairs):
            return lesser
        return self._values(expected.tensors, actual.tensors) or lesser

    def _canonical(self, case: Case, tensors: list[Tensor]) -> list[Tensor]:
        return self.judge.canonical(case, tensors) if self.judge.canonical else tensors

    def _values(self, expected: list[Tensor], actual: list[Tensor]) -> Mismatch | None:
        expected = self._canonical(self.case, expected)
        try:
            actual = self._canonical(self.case, actual)
        except (IndexError, np.linalg.LinAlgError):
            return Mismatch(Status.WRONG, Reason.VALUES, "an index is out of range, or a factor is not finite")
        reference = WideReference(
            self.case, expected, lambda case: (wider := self.evaluate(case)) and self._canonical(case, wider)
        )
        found = [self._tensor(*pair, reference, i) for i, pair in enumerate(zip(expected, actual, strict=True))]
        return worst([mismatch for mismatch in found if mismatch])

    def _tensor(self, expected: Tensor, actual: Tensor, reference: WideReference, position: int) -> Mismatch | None:
        ours, theirs = actual.values, expected.values
        if not ours.size:
            return None
        inexact = is_inexact(expected.dtype)
        if self.judge.statistical and ours.size > 1:
            return _draws(actual, expected)
        if not inexact:
            return _wrong_values(ours, theirs, ours != theirs)
        if self.saturates:
            ours = np.where(np.isfinite(theirs), ours, theirs)
        precision = min(filter(is_inexact, (actual.dtype, self.dtype, self.judge.precision)), key=bits)
        bad = beyond_rounding(ours, theirs, precision, reference, position, self.judge.gradient)
        if not bad.any():
            return _rounded_to_narrower(ours, theirs, precision)
        # An error the size of the next type's rounding is lost precision. For a coarser type it could be
        # any bug, so the values themselves must also be that type's.
        for distance, lower in enumerate(name for name in LOWER_PRECISIONS if bits(name) < bits(precision)):
            plausible = (distance == 0 and bits(precision) > 16) or fits_in(ours, lower) > fits_in(theirs, lower)
            if plausible and is_accurate_to(lower, ours, theirs, reference, position):
                return _wrong_values(ours, theirs, bad, Status.DOWNCAST, f"accurate only to {lower}")
        return _wrong_values(ours, theirs, bad)


def _same_bits(ours: Array, theirs: Array) -> bool:
    if ours.size < _BLOCK:
        return ours.tobytes() == theirs.tobytes()
    ours, theirs = ours.reshape(-1), theirs.reshape(-1)  # Blocks are compared, so that no whole copy is made.
    return all(
        ours[at : at + _BLOCK].tobytes() == theirs[at : at + _BLOCK].tobytes() for at in range(0, ours.size, _BLOCK)
    )


def worst(mismatches: list[Mismatch]) -> Mismatch | None:
    return min(mismatches, key=lambda m: (m.reason is Reason.DEVICE, m.status is not Status.WRONG), default=None)


def _draws(actual: Tensor, expected: Tensor) -> Mismatch | None:
    ours, theirs = actual.values, expected.values
    if not same_distribution(ours, theirs, actual.dtype):
        return _unlike(Reason.DISTRIBUTION, _moments(ours), _moments(theirs))
    lower = coarser_precision(ours, theirs, actual.dtype)
    return Mismatch(Status.DOWNCAST, Reason.VALUES, f"accurate only to {lower}") if lower else None


def _rounded_to_narrower(ours: Array, theirs: Array, precision: str) -> Mismatch | None:
    """Find a downcast that the allowance for a long sum hides. Many values do not all fit a narrower type by chance."""
    step = ours.size // 1024
    if step > 1 and bits(precision) > 16 and len(np.unique(sample := ours.flat[::step])) > 64:
        for lower in (name for name in LOWER_PRECISIONS if bits(name) < bits(precision)):
            off = np.abs(sample - theirs.flat[::step]) > 16 * epsilon(precision) * np.abs(sample)
            if off.mean() > 0.2 and fits_in(sample, lower):
                return _wrong_values(ours, theirs, ours != theirs, Status.DOWNCAST, f"accurate only to {lower}")
    return None


def _unlike(reason: Reason, ours: object, theirs: object, status: Status = Status.WRONG) -> Mismatch:
    return Mismatch(status, reason, f"got {ours}, expected {theirs}")


def _moments(sample: Array) -> str:
    return f"mean {wide(sample).mean():.2g} and deviation {wide(sample).std():.2g}"


def _wrong_values(
    ours: Array, theirs: Array, bad: Array, status: Status = Status.WRONG, message: str = ""
) -> Mismatch | None:
    if not bad.any():
        return None
    # These are Python integers, because float64 would hide a difference of one in a large int64.
    exact = wide if theirs.dtype.kind in "fc" else lambda values: values.astype(object)
    error = wide(np.abs(exact(ours[bad]) - exact(theirs[bad])))
    relative = error / np.abs(wide(theirs[bad]))
    difference = Difference(int(bad.sum()), bad.size, f"{error.max():.2e}", f"{relative.max():.2e}")
    return Mismatch(status, Reason.VALUES, message, difference)
