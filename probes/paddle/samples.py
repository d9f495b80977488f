"""Turns a docstring example, which uses one dtype, into samples in every dtype."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from probes.calls.execution import execute
from probes.cases.case import Case, DType, Tensor, exactly, leaves
from probes.cases.numerics import Array, is_complex, is_inexact, kind
from probes.cases.recipe import Recipe
from probes.cases.sampling import most_varied_first
from probes.paddle.examples import record_calls
from probes.paddle.side import PaddleSide

Retyping = Callable[[str], Case]


def samples(function: Any, name: str, dtype: str, seed: int) -> Iterator[Case]:
    return most_varied_first([("", retype(dtype)) for retype in _retypings(function, name)], dtype)


@functools.lru_cache(maxsize=4)
def _retypings(function: Any, name: str) -> list[Retyping]:
    """Return a function for each recorded call, which gives that call in a chosen dtype."""
    calls = record_calls(function, name)
    # For a function that creates tensors, use only the calls without tensor arguments. The other calls pass sizes as
    # tensors, whose dtype is not the one under test.
    makers = [functools.partial(_with_output_dtype, case) for case in calls if not case.tensors()]
    factories: list[Retyping] = [make for make in makers if any(_run(function, make(d)) for d in ("fp32", "int64"))]
    return factories or [_retyping(function, case) for case in calls if case.tensors()]


def _with_output_dtype(case: Case, dtype: str) -> Case:
    if any(isinstance(argument, DType) for argument in case.args):
        return case.retyped(lambda _: dtype)
    return Case(case.args, case.kwargs | {"dtype": DType(dtype)})


def _retyping(function: Any, case: Case) -> Retyping:
    """Return a function that converts the call's data to a dtype. Indices, labels and masks keep their own."""
    tensors = case.tensors()
    leading = next((tensor for tensor in tensors if is_inexact(tensor.dtype)), tensors[0])
    data = [tensor for tensor in tensors if tensor.dtype == leading.dtype]
    if not is_inexact(leading.dtype) and len(data) > 1:
        # Integer data cannot be told from indices by dtype. A tensor is data if passing it as floats gives the same
        # result.
        first_argument = [tensor for tensor in data if any(tensor is leaf for leaf in leaves(case.args[0]))]
        choices = (data, first_argument, [data[0], data[-1]])
        data = next((choice for choice in choices if _same_as_floats(function, case, choice)), data)
    return functools.partial(_in_dtype, case, data)


def _same_as_floats(function: Any, case: Case, data: list[Tensor]) -> bool:
    floats = case.map_tensors(lambda tensor: tensor.cast("fp32") if tensor in data else tensor)
    before, after = _run(function, case), _run(function, floats)
    return bool(before and after and np.array_equal(before[0].values, after[0].values))


def _run(function: Any, case: Case) -> list[Tensor]:
    try:
        return execute(PaddleSide("cpu"), Recipe(function), case).tensors
    except Exception:
        return []


def _in_dtype(case: Case, data: list[Tensor], dtype: str) -> Case:
    def retype(leaf: Any) -> Any:
        if isinstance(leaf, Tensor) and leaf in data:
            return exactly(_values_for(leaf.values, dtype), dtype)
        names_data = isinstance(leaf, DType) and data and leaf.name == data[0].dtype and is_inexact(leaf.name)
        return DType(dtype) if names_data else leaf

    return case.map(retype)


def _values_for(values: Array, dtype: str) -> Array:
    """Return values for `dtype` that are close enough to the example's to stay valid. Equal values stay equal."""
    if dtype == "bool":
        return np.asarray(np.ceil(np.abs(values) * 3) % 2 == 1)
    if kind(dtype) == "int":
        real = np.nan_to_num(values.real.astype(np.float64), posinf=9, neginf=-9)
        # Round away from zero, because a value may be a divisor.
        return np.asarray(np.sign(real) * np.ceil(np.abs(real)))
    # Perturb the values, because round numbers are exact in any precision and would hide a downcast.
    perturbation = np.nan_to_num(np.abs(values).astype(np.float64) * 0.6180339887 % 1)
    shrunk = values * (1 - 0.03 * perturbation)
    return np.asarray(shrunk + 0.3j * perturbation if is_complex(dtype) and values.dtype.kind != "c" else shrunk)
