"""Backward: the same random upstream gradient on both sides, and the inputs' gradients compared."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from probes.calls.backend import Backend
from probes.calls.steps import preparing
from probes.cases.case import Case, Draw, leaves
from probes.cases.numerics import bits, is_inexact
from probes.cases.recipe import Judge, Recipe
from probes.trial.trial import Attempt

_CASES = 4


def backward_recipe(backend: Backend, forward: Recipe, passed: list[Attempt]) -> Recipe | None:
    """None where a gradient would depend on a choice that the device is free to make."""
    if forward.judge.statistical or (forward.judge.canonical and not forward.judge.only_ties):
        return None
    if forward.judge.only_ties:  # ties share out a gradient in any way they like, so there must be none
        passed = sorted(filter(_can_be_untied, passed), key=lambda attempt: attempt.case.tensors()[0].values.size)
        if not passed:
            return None
    return Recipe(
        partial(_gradients, backend, forward),
        partial(_cases, forward.judge, passed[:_CASES]),
        Judge(gradient=True),
        source=f"gradients({forward.source})",
        definitions=forward.definitions,
    )


def _can_be_untied(attempt: Attempt) -> bool:
    first = attempt.case.tensors()[0]
    return first.values.size <= 1 << bits(first.dtype)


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


def _gradients(backend: Backend, forward: Recipe, *args: Any, upstream: list[Any], **kwargs: Any) -> Any:
    floats = [leaf for leaf in leaves((args, kwargs)) if backend.autograd.is_differentiable(leaf)]
    try:
        with preparing():  # the forward call has a verdict of its own
            inputs, outputs = _recorded(backend, forward, floats, Case(args, kwargs))
    except Exception:
        with preparing():  # running statistics and class weights take no gradient
            inputs, outputs = _recorded(backend, forward, floats[:1], Case(args, kwargs))
    return backend.autograd.gradients(list(zip(outputs, upstream, strict=True)), inputs)


def _recorded(backend: Backend, forward: Recipe, floats: list[Any], case: Case) -> tuple[list[Any], list[Any]]:
    autograd = backend.autograd
    inputs = {id(tensor): autograd.as_input(tensor) for tensor in floats}
    use: Callable[[Any], Any] = (lambda leaf: leaf.clone()) if forward.in_place else (lambda leaf: leaf)
    case = case.map(lambda leaf: use(inputs[id(leaf)]) if id(leaf) in inputs else leaf)
    returned = forward.function(*case.args, **case.kwargs)
    results = _flat(case.args[0] if forward.in_place else returned)
    return list(inputs.values()), [result for result in results if autograd.is_differentiable(result)]


def _flat(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _flat(item)] if isinstance(value, list | tuple) else [value]
