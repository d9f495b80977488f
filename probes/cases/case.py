"""A call's arguments, held in NumPy so that every framework and device starts from the same values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from probes.cases.layouts import as_stored
from probes.cases.numerics import Array, converted, is_complex, is_inexact


@dataclass(eq=False, slots=True)
class Tensor:
    values: Array
    dtype: str
    on_host: bool = False  # It is an operand that must stay on the CPU, or a result that was found there.
    layout: str = ""  # With "transposed", "channels_last" or "strided", it has the same values but is not contiguous.
    # A large operand keeps its original rows and the name of the function that grew them, so that a script stays short.
    grown_from: tuple[Array, str] | None = None
    # An operand of a saved call has a model's own strides and offset, and the expression that draws its values.
    strides: tuple[int, ...] = ()
    offset: int = 0
    drawn_by: str = ""

    def stored(self) -> "Tensor":
        """Return the contiguous tensor of which this one is a view. Moving a view would make it contiguous."""
        return replace(self, values=as_stored(self.values, self.layout), layout="")

    def cast(self, dtype: str) -> "Tensor":
        return replace(self, values=converted(self.values, dtype), dtype=dtype)


@dataclass(frozen=True)
class DType:
    name: str


class TheDevice:
    """Stands for the device in an argument list."""


DEVICE = TheDevice()


_NESTS = frozenset((list, tuple, dict))


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if (nest := type(tree)) not in _NESTS:
        return function(tree)
    if nest is dict:
        return {key: map_leaves(function, item) for key, item in tree.items()} if tree else {}
    return nest([map_leaves(function, item) if type(item) in _NESTS else function(item) for item in tree])


def leaves(tree: Any) -> list[Any]:
    if (nest := type(tree)) not in _NESTS:
        return [tree]
    found: list[Any] = []
    for item in tree.values() if nest is dict else tree:
        if type(item) not in _NESTS:
            found.append(item)
        elif item:
            found += leaves(item)
    return found


@dataclass(eq=False, slots=True)
class Case:
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)

    def map(self, function: Callable[[Any], Any]) -> "Case":
        return Case(map_leaves(function, self.args), map_leaves(function, self.kwargs))

    def map_tensors(self, function: Callable[[Tensor], Tensor]) -> "Case":
        return self.map(lambda leaf: function(leaf) if isinstance(leaf, Tensor) else leaf)

    def tensors(self) -> list[Tensor]:
        return [leaf for leaf in leaves((self.args, self.kwargs)) if type(leaf) is Tensor]

    def retyped(self, new_dtype: Callable[[str], str]) -> "Case":
        def retype(leaf: Any) -> Any:
            if isinstance(leaf, Tensor):
                return leaf.cast(new_dtype(leaf.dtype))
            return DType(new_dtype(leaf.name)) if isinstance(leaf, DType) else leaf

        return self.map(retype)

    def recast(self, old: str, new: str) -> "Case":
        return self.retyped(lambda dtype: new if dtype == old else dtype)

    def argument(self, position: int | None, *names: str, default: Any = None) -> Any:
        """Return an argument, whether it was passed by position or under one of its names."""
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)

    def describe(self, dtype: str) -> str:
        """Write the arguments briefly. The cell's own dtype is not named, so that equal cells read the same."""

        def brief(value: Any) -> str:
            if isinstance(value, Tensor):
                return (
                    ("tensor" if value.dtype == dtype else value.dtype)
                    + str(list(value.values.shape))
                    + (f" {value.layout}" if value.layout else "")
                    + (f" strides {list(value.strides)}" if value.strides else "")
                )
            if isinstance(value, DType):
                return "dtype" if value.name == dtype else value.name
            if type(value) in (list, tuple):
                return f"[{', '.join(map(brief, value))}]"
            if type(value) is dict:
                return f"{{{', '.join(f'{name}: {brief(item)}' for name, item in value.items())}}}"
            if isinstance(value, TheDevice):
                return "device"
            if callable(value) or isinstance(value, np.ndarray):
                return f"<{type(value).__name__}>"
            return repr(value)

        named = (f"{name}={brief(value)}" for name, value in self.kwargs.items())
        return ", ".join([*map(brief, self.args), *named])


def call(*args: Any, **kwargs: Any) -> Case:
    return Case(args, kwargs)


def exactly(values: Any, dtype: str) -> Tensor:
    return Tensor(converted(np.asarray(values), dtype), dtype)


class Draw:
    """Makes a recipe's operands in one dtype, from that cell's seed."""

    def __init__(self, dtype: str, seed: int) -> None:
        self.dtype = DType(dtype)
        self.random = np.random.default_rng(seed)

    def __call__(self, *shape: int, low: float = -9, high: float = 9) -> Tensor:
        dtype = self.dtype.name
        if is_inexact(dtype):
            values = self.random.uniform(low, high, shape)
            return exactly(values + 1j * self.random.uniform(low, high, shape) if is_complex(dtype) else values, dtype)
        low = max(low, 0) if dtype.startswith("u") or dtype == "bool" else low
        high = min(high, 1) if dtype == "bool" else high
        return exactly(self.random.integers(min(int(np.ceil(low)), int(high)), int(high), shape, endpoint=True), dtype)

    def of(self, values: Any) -> Tensor:
        return exactly(values, self.dtype.name)

    def indices(self, *shape: int, below: int) -> Tensor:
        """Return indices that do not repeat along the last axis."""
        return exactly(self.random.random((*shape[:-1], below)).argsort()[..., : shape[-1]], "int64")
