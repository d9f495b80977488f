"""Backward: the same random upstream gradient on both sides, and the inputs' gradients compared."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from probes.calls.gradients import Autograd, InPlace, gradients_of
from probes.cases.case import Case, Draw
from probes.cases.numerics import bits, is_inexact
from probes.cases.recipe import Judge, Recipe
from probes.trial.trial import Attempt

_CASES = 4


def backward_recipe(
    autograd: Autograd, forward: Recipe, passed: list[Attempt], model_calls: list[Case]
) -> Recipe | None:
    """Return None where a gradient would depend on a choice that the device is free to make."""
    if not has_one_gradient(forward.judge):
        return None
    if forward.judge.only_ties:  # A device may share a gradient among ties as it likes, so there must be none.
        passed = sorted(filter(_can_be_untied, passed), key=lambda attempt: attempt.case.tensors()[0].values.size)
        if not passed:
            return None
    of_models = [attempt for attempt in passed if attempt.case in model_calls]
    chosen = of_models[:_CASES] + [attempt for attempt in passed if attempt not in of_models][:_CASES]
    return replace(gradient_recipe(autograd, forward), cases=partial(_cases, forward.judge, chosen))


def has_one_gradient(judge: Judge) -> bool:
    """Say whether every sound device gives the same gradient, once the operand has no ties."""
    return not judge.statistical and (not judge.canonical or judge.only_ties)


def gradient_recipe(autograd: Autograd, forward: Recipe) -> Recipe:
    return Recipe(
        partial(gradients_of, autograd, InPlace(forward.function) if forward.in_place else forward.function),
        judge=Judge(gradient=True),
        source=f"gradients({forward.source})",
        definitions=forward.definitions,
    )


def can_be_untied(size: int, dtype: str) -> bool:
    return size <= 1 << bits(dtype)


def _can_be_untied(attempt: Attempt) -> bool:
    first = attempt.case.tensors()[0]
    return can_be_untied(first.values.size, first.dtype)


def _untied(case: Case, seed: int) -> Case:
    first = case.tensors()[0]
    distinct = np.random.default_rng(seed).permutation(first.values.size).reshape(first.values.shape)
    return case.map_tensors(lambda tensor: Draw(first.dtype, seed).of(distinct / 8) if tensor is first else tensor)


def _cases(judge: Judge, passed: list[Attempt], dtype: str, seed: int) -> Iterator[Case]:
    for attempt in passed:
        results = [t for t in (attempt.actual.tensors if attempt.actual else []) if is_inexact(t.dtype)]
        case = _untied(attempt.case, seed) if judge.only_ties else attempt.case
        if results and any(is_inexact(tensor.dtype) for tensor in case.tensors()):
            upstream = [Draw(result.dtype, seed)(*result.values.shape, low=-1, high=1) for result in results]
            yield Case(case.args, case.kwargs | {"upstream": upstream})
