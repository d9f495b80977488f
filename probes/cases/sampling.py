"""Choosing a few ordinary, varied cases from many."""

import functools
from collections.abc import Hashable, Iterator
from typing import Any

from probes.cases.case import Case, DType, Tensor, leaves
from probes.cases.numerics import SIGNIFICAND_BITS, bits, is_inexact

_MAX_ELEMENTS = 1 << 16


def most_varied_first(cases: list[tuple[str, Case]], dtype: str) -> Iterator[Case]:
    """Order (variant, case) pairs so that each adds as much as it can to those before it."""
    grades = [_how_ordinary(case, dtype) for _, case in cases]
    best = max(grades, default=())
    pool = [(_traits(variant, case), case) for (variant, case), g in zip(cases, grades, strict=True) if g == best]
    seen: set[Hashable] = set()
    while pool:
        gains = [len(traits - seen) for traits, _ in pool]
        traits, case = pool.pop(gains.index(max(gains)))
        seen |= traits
        yield case


def _how_ordinary(case: Case, dtype: str) -> tuple[bool, ...]:
    """The most ordinary cases are about this dtype alone, and have more than one value.

    A case in another float type would pin that type's faults on this one. A single value takes shortcuts
    that accept dtypes which the real kernel refuses.
    """
    arguments = leaves((case.args, case.kwargs))
    tensors = [leaf for leaf in arguments if type(leaf) is Tensor]
    named = {leaf.name for leaf in arguments if type(leaf) is DType}
    held = {tensor.dtype for tensor in tensors}
    sizes = [tensor.values.size for tensor in tensors]
    return (
        dtype in held | named,
        0 not in sizes,
        named <= {dtype},
        held.isdisjoint(_other_precisions(dtype)),
        not sizes or 1 < max(sizes) <= _MAX_ELEMENTS,
        not (sizes and sizes[0] == 1 and tensors[0] is case.argument(0)),
    )


@functools.cache
def _other_precisions(dtype: str) -> set[str]:
    return {other for other in SIGNIFICAND_BITS if is_inexact(dtype) and bits(other) != bits(dtype)}


def _traits(variant: str, case: Case) -> set[Hashable]:
    arguments: dict[Any, Any] = {**dict(enumerate(case.args)), **case.kwargs}
    shapes = {tensor.values.shape for tensor in case.tensors()}
    traits: set[Hashable] = {(variant, name, _trait(value)) for name, value in arguments.items()}
    return traits | {(variant,), (variant, tuple(arguments)), (variant, len(shapes) > 1)}


def _trait(value: Any) -> Hashable:
    if isinstance(value, Tensor):
        return value.dtype, value.values.ndim
    if type(value) in (list, tuple):
        return (len(value),)
    if type(value) in (int, float):  # Large sizes and offsets count as alike.
        return type(value).__name__, max(-1, min(round(value), 3)) if abs(value) < 1e9 else value
    return repr(value) if type(value) in (bool, str) else type(value).__name__
