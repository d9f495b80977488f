"""Making one call on one side, and bringing its result back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from matrix.model.dtypes import known_dtype
from probes.calls.backend import Side
from probes.calls.steps import Unprepared, preparing
from probes.cases.case import Case, DType, Tensor
from probes.cases.recipe import Recipe

_NUMBER_DTYPES = {bool: "bool", int: "int64", float: "fp64", complex: "complex128"}


@dataclass(frozen=True)
class Result:
    structure: str  # This text holds the nesting, and whatever is not a number.
    tensors: list[Tensor]

    @property
    def proves_something(self) -> bool:
        return not self.tensors or any(tensor.values.size for tensor in self.tensors)


def execute(side: Side, recipe: Recipe, case: Case) -> Result:
    """Make the call. Raise `Unprepared` if moving values fails, and the API's own error if the call does."""
    with preparing():
        side.activate()
        placed = case.map(side.place)
        side.synchronize()
    try:
        returned = recipe.function(*placed.args, **placed.kwargs)
    except Unprepared as error:
        error.is_from_a_helper = True
        raise
    if returned is NotImplemented:  # An operator method returns this in place of its error.
        raise TypeError("the operator returned NotImplemented")
    side.synchronize()  # An asynchronous device reports its errors here.
    with preparing():
        return read_result(side, placed.args[0] if recipe.in_place else returned)


def read_result(side: Side, returned: Any) -> Result:
    tensors: list[Tensor] = []
    return Result(_flatten(side, returned, tensors), tensors)


def _flatten(side: Side, value: Any, tensors: list[Tensor]) -> str:
    value = side.read(value)
    if isinstance(value, np.ndarray | np.generic):
        value = Tensor(np.asarray(value), known_dtype(value.dtype.name) or value.dtype.name)
    if isinstance(value, Tensor):
        tensors.append(value)
        return "tensor"
    if isinstance(value, list | tuple):
        return f"({', '.join([_flatten(side, item, tensors) for item in value])})"
    if dtype := _NUMBER_DTYPES.get(type(value)):
        tensors.append(Tensor(np.asarray(value), dtype))
        return type(value).__name__
    return value.name if isinstance(value, DType) else str(value)
