"""When two float results differ: is that more than rounding can explain?

A float64 result decides. An element passes if its error is of the order of the CPU's own, or of what a
last-bit change of the inputs does to it, with a floor in ULP of the result's overall magnitude.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from probes.cases.case import Case, Tensor
from probes.cases.numerics import Array, at_precision, bits, converted, epsilon, is_inexact, smallest_normal, widest

_PERTURBATIONS = 8
_LONG_SUM = 2048
# By significand: the floor in ULP, and the most that a long sum raises it to. Fused kernels use fast
# approximations, as cuDNN's LSTM does; the floor stays well below the rounding of the next narrower type.
_FLOORS = {24: (256, 2.0**-9), 53: (4096, 2.0**-30)}

Evaluate = Callable[[Case], list[Tensor] | None]


class Truth:
    """Wide results for one case, computed only if a comparison comes to need them."""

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
        """How far each element strays on the CPU when the inputs move by one ULP of `precision`."""
        exact = self.exact(position)
        moves = [_finite(np.abs(result[position].values - exact)) for result in self._computed(precision)]
        return np.asarray(np.max(moves, axis=0))

    def rounding_effect(self, position: int, precision: str) -> Array:
        """How far each element moves when the inputs are rounded to `precision`."""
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
            if precision:  # in the case's own types where the CPU has them, so that its rounding shows too
                random = np.random.default_rng(0)
                cases = [_shaken(self._case, precision, random) for _ in range(_PERTURBATIONS)]
                tried = [self._evaluate(case) or self._evaluate(case.retyped(widest)) for case in cases]
            else:
                tried = [self._evaluate(self._case.retyped(widest))]
            self._results[precision] = self._alike(tried) or (self._computed(None) if precision else [self._expected])
        return self._results[precision]


def _shaken(case: Case, precision: str, random: np.random.Generator) -> Case:
    # Integers that give a float result are converted first, and rounding begins there.
    tensors = case.tensors()
    integer_data = tensors[0].dtype if tensors and not any(is_inexact(tensor.dtype) for tensor in tensors) else ""

    def shake(tensor: Tensor) -> Tensor:
        if tensor.dtype == integer_data:
            tensor = tensor.cast(precision)
        if not is_inexact(tensor.dtype):
            return tensor
        factors = 1 + epsilon(precision) * random.choice((-1.0, 1.0), tensor.values.shape)
        return replace(tensor, values=converted(np.asarray(tensor.values * factors), tensor.dtype))

    return case.map_tensors(shake)


def beyond_rounding(
    actual: Array, expected: Array, precision: str, truth: Truth, position: int, gradient: bool = False
) -> Array:
    """A mask of the elements of `actual` that computing in `precision` does not explain."""
    actual, expected = wide(actual), wide(expected)
    floor = _floor(expected, precision, truth.largest_input)
    if expected.size == 1 and np.abs(expected).max() < 1e-3 * truth.magnitude:
        # A lone value has no overall magnitude, and this one is what is left after far larger terms cancel.
        floor = floor + _ulps(precision) * epsilon(precision) * truth.magnitude
    if gradient:
        # It is computed from saved results that have their own rounding: `y * (1 - y)` errs by a ULP of the
        # upstream gradient however small it is. The cap keeps gradients that are small throughout in sight.
        largest = _finite(np.abs(expected)).max()
        cap = 16 * largest if bits(precision) <= 16 else 1.0
        floor = floor + _ulps(precision) * epsilon(precision) * (
            max(min(1.0, cap), largest) if largest > 1e-12 else 1.0
        )
    bad = ~_within(actual, expected, floor)
    if bad.any():
        exact = truth.exact(position)
        noise = _finite(np.abs(expected - exact))
        bad &= ~_within(actual, exact, floor + _allowance(noise, precision))
        if bad.any():
            noise = np.maximum(noise, truth.sensitivity(position, precision))
            bad &= ~_within(actual, exact, floor + _allowance(noise, precision))
    return np.asarray(bad)


def is_accurate_to(lower: str, actual: Array, expected: Array, truth: Truth, position: int) -> bool:
    """Whether computing in the type `lower` explains all of `actual`."""
    if bits(lower) > 16:
        return not beyond_rounding(actual, expected, lower, truth, position).any()
    # Stricter for half types, whose generous allowance would take a 1% error for rounding.
    actual, expected = wide(actual), wide(expected)
    overflowed = np.isinf(actual) & (np.abs(expected) > np.finfo(np.float16).max)
    effect = truth.rounding_effect(position, lower)
    return bool((overflowed | _within(actual, expected, _floor(expected, lower) + effect + np.median(effect))).all())


def wide(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def _ulps(precision: str) -> int:
    """Half types are computed in fp32 and rounded once; wider ones meet their math library's error too."""
    return 16 if bits(precision) > 16 else 3 if bits(precision) > 4 else 1


def _floor(expected: Array, precision: str, terms: int = 0) -> Array:
    ulps, most = _FLOORS.get(bits(precision), (_ulps(precision), 2.0**-4))
    relative = ulps * epsilon(precision)
    if terms > _LONG_SUM:  # each term may add its rounding, and all in one direction
        relative = max(relative, min(2 * terms * epsilon(precision), most))
    size = _finite(np.abs(expected))
    flushed = smallest_normal(precision)  # as subnormals may be
    return np.asarray(relative * np.maximum(size, size.mean()) + flushed)


def _allowance(noise: Array, precision: str) -> Array:
    # The median covers an element whose own noise is small by luck; the maximum would let one
    # element at a discontinuity excuse all the others.
    return np.asarray(_ulps(precision) * np.maximum(noise, np.median(noise)))


def _within(actual: Array, reference: Array, tolerance: Array) -> Array:
    if actual.dtype.kind == "c":  # which part of a complex overflow is NaN is up to the library
        both_lost = ~np.isfinite(actual) & ~np.isfinite(reference)
    else:
        both_lost = np.isnan(actual) & np.isnan(reference)
    return np.asarray((actual == reference) | both_lost | (np.abs(actual - reference) <= tolerance))
