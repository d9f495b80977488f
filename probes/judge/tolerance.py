"""When two float results differ: is that more than rounding can explain?

A float64 result decides. An element passes if its error is about as large as the CPU's own, or as the change that
moving the inputs by one ULP causes. A least tolerance applies in any case.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from probes.cases.case import Case, Tensor
from probes.cases.numerics import Array, at_precision, bits, converted, epsilon, is_inexact, smallest_normal, widest

_PERTURBATIONS = 8
_LONG_SUM = 2048
# For each significand, these are the least tolerance in ULP, and the most that a long sum raises it to. Fused kernels
# such as cuDNN's LSTM use fast approximations. The least tolerance stays well below the next narrower type's rounding.
_LEAST_TOLERANCES = {24: (256, 2.0**-9), 53: (4096, 2.0**-30)}

Evaluate = Callable[[Case], list[Tensor] | None]


class WideReference:
    """The CPU's float64 results for one case. They are computed only if a comparison needs them."""

    def __init__(self, case: Case, expected: list[Tensor], evaluate: Evaluate) -> None:
        self._case = case
        self._expected = expected
        self._evaluate = evaluate
        self.largest_input = max((tensor.values.size for tensor in case.tensors()), default=0)
        self._results: dict[str | None, list[list[Tensor]]] = {}

    @cached_property
    def magnitude(self) -> float:
        sizes = (_finite(np.abs(wide(t.values))).max(initial=0) for t in self._case.tensors() if is_inexact(t.dtype))
        return float(max(sizes, default=0))

    def exact(self, position: int) -> Array:
        return wide(self._computed(None)[0][position].values)

    def sensitivity(self, position: int, precision: str) -> Array:
        """Return how far each element moves on the CPU when the inputs move by one ULP of `precision`."""
        exact = self.exact(position)
        moves = [_finite(np.abs(result[position].values - exact)) for result in self._computed(precision)]
        return np.asarray(np.max(moves, axis=0))

    def rounding_effect(self, position: int, precision: str) -> Array:
        """Return how far each element moves when the inputs are rounded to `precision`."""
        case = self._case.retyped(widest).map_tensors(
            lambda t: replace(t, values=at_precision(t.values, precision)) if is_inexact(t.dtype) else t
        )
        result = self._alike([self._evaluate(case)]) or self._computed(None)
        return _finite(np.abs(result[0][position].values - self.exact(position)))

    def _alike(self, results: list[list[Tensor] | None]) -> list[list[Tensor]]:
        shapes = [tensor.values.shape for tensor in self._expected]
        return [result for result in results if result and [tensor.values.shape for tensor in result] == shapes]

    def _computed(self, precision: str | None) -> list[list[Tensor]]:
        if precision not in self._results:
            if precision:  # The case's own types are used where the CPU has them, so that its rounding shows too.
                random = np.random.default_rng(0)
                cases = [_perturbed(self._case, precision, random) for _ in range(_PERTURBATIONS)]
                tried = [self._evaluate(case) or self._evaluate(case.retyped(widest)) for case in cases]
            else:
                tried = [self._evaluate(self._case.retyped(widest))]
            self._results[precision] = self._alike(tried) or (self._computed(None) if precision else [self._expected])
        return self._results[precision]


def _perturbed(case: Case, precision: str, random: np.random.Generator) -> Case:
    # Integers that give a float result are converted first, and rounding begins there.
    tensors = case.tensors()
    integer_data = tensors[0].dtype if tensors and not any(is_inexact(tensor.dtype) for tensor in tensors) else ""

    def perturb(tensor: Tensor) -> Tensor:
        if tensor.dtype == integer_data:
            tensor = tensor.cast(precision)
        if not is_inexact(tensor.dtype):
            return tensor
        factors = 1 + epsilon(precision) * random.choice((-1.0, 1.0), tensor.values.shape)
        return replace(tensor, values=converted(np.asarray(tensor.values * factors), tensor.dtype))

    return case.map_tensors(perturb)


def beyond_rounding(
    actual: Array, expected: Array, precision: str, reference: WideReference, position: int, gradient: bool = False
) -> Array:
    """Return a mask of the elements of `actual` that computing in `precision` does not explain."""
    actual, expected = wide(actual), wide(expected)
    least = _least_tolerance(expected, precision, reference.largest_input)
    if expected.size == 1 and np.abs(expected).max() < 1e-3 * reference.magnitude:
        # A single result has no mean magnitude to go by, and this one is what is left after far larger terms cancel.
        least = least + _ulps(precision) * epsilon(precision) * reference.magnitude
    if gradient:
        # A gradient is computed from rounded results, so `y * (1 - y)` errs by a ULP of the upstream gradient however
        # small it is. The cap lets an error still show in a gradient that is small throughout.
        largest = _finite(np.abs(expected)).max()
        cap = 16 * largest if bits(precision) <= 16 else 1.0
        least = least + _ulps(precision) * epsilon(precision) * (
            max(min(1.0, cap), largest) if largest > 1e-12 else 1.0
        )
    bad = ~_within(actual, expected, least)
    if bad.any():
        exact = reference.exact(position)
        noise = _finite(np.abs(expected - exact))
        bad &= ~_within(actual, exact, least + _allowance(noise, precision))
        if bad.any():
            noise = np.maximum(noise, reference.sensitivity(position, precision))
            bad &= ~_within(actual, exact, least + _allowance(noise, precision))
    return np.asarray(bad)


def is_accurate_to(lower: str, actual: Array, expected: Array, reference: WideReference, position: int) -> bool:
    """Say whether computing in the type `lower` explains all of `actual`."""
    if bits(lower) > 16:
        return not beyond_rounding(actual, expected, lower, reference, position).any()
    # Half types get a stricter test, because their generous allowance would take a 1% error for rounding.
    actual, expected = wide(actual), wide(expected)
    overflowed = np.isinf(actual) & (np.abs(expected) > np.finfo(np.float16).max)
    effect = reference.rounding_effect(position, lower)
    return bool(
        (overflowed | _within(actual, expected, _least_tolerance(expected, lower) + effect + np.median(effect))).all()
    )


def wide(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def _ulps(precision: str) -> int:
    """Half types are computed in fp32 and rounded once; wider ones meet their math library's error too."""
    return 16 if bits(precision) > 16 else 3 if bits(precision) > 4 else 1


def _least_tolerance(expected: Array, precision: str, terms: int = 0) -> Array:
    """The least tolerance is N × epsilon × max(abs(value), the result's mean magnitude)."""
    ulps, most = _LEAST_TOLERANCES.get(bits(precision), (_ulps(precision), 2.0**-4))
    relative = ulps * epsilon(precision)
    if terms > _LONG_SUM:  # Each term may add its rounding, and all in one direction.
        relative = max(relative, min(2 * terms * epsilon(precision), most))
    size = _finite(np.abs(expected))
    flushed = smallest_normal(precision)  # A device may flush subnormals to zero.
    return np.asarray(relative * np.maximum(size, size.mean()) + flushed)


def _allowance(noise: Array, precision: str) -> Array:
    # The median covers an element whose own noise is small by luck; the maximum would let one
    # element at a discontinuity excuse all the others.
    return np.asarray(_ulps(precision) * np.maximum(noise, np.median(noise)))


def _within(actual: Array, expected: Array, tolerance: Array) -> Array:
    if actual.dtype.kind == "c":  # Libraries differ in which part of a complex overflow is NaN.
        both_lost = ~np.isfinite(actual) & ~np.isfinite(expected)
    else:
        both_lost = np.isnan(actual) & np.isnan(expected)
    return np.asarray((actual == expected) | both_lost | (np.abs(actual - expected) <= tolerance))
