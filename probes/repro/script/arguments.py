"""The names in which a stored call is written. Users' runs hold them, so they must keep their meaning."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from probes.calls.gradients import InPlace, gradients_of, output_leaves
from probes.cases.drawing import (
    ascending,
    drawn_apart,
    drawn_complex,
    drawn_floats,
    drawn_integers,
    drawn_mask,
    drawn_untied,
    marked,
)
from probes.cases.growing import drawn_rows, sorted_rows, stretched
from probes.cases.layouts import as_stored, as_viewed, in_memory
from probes.repro.script.for_torch import AUTOGRAD, permuted, put
from probes.repro.script.main import Tensor, held

__all__ = ["drawn_rows", "sorted_rows", "stretched"]
__all__ += ["ascending", "marked"]
__all__ += ["drawn_apart", "drawn_complex", "drawn_floats", "drawn_integers", "drawn_mask", "drawn_untied"]

inf = math.inf
nan = math.nan
in_place = InPlace
preparing = nullcontext


def tensor(values: Any, shape: Sequence[int], name: str, layout: str = "", on_host: bool = False) -> Any:
    """Make a tensor in which the values repeat until they fill the shape."""
    filled = np.resize(np.array(values), shape)
    if layout:
        return as_viewed(put(as_stored(filled, layout).copy(), name, on_host), layout, permuted)
    return put(filled, name, on_host)


def strided_tensor(values: Any, name: str, strides: Sequence[int], offset: int, on_host: bool = False) -> Any:
    memory, _ = in_memory(np.array(values), strides, offset)
    return put(memory, name, on_host).as_strided(np.shape(values), strides, offset)


def gradients(function: Callable[..., Any]) -> Callable[..., Any]:
    return partial(gradients_of, AUTOGRAD, function)


class GivenArguments:
    """A call's arguments, as a canonical form reads them."""

    def __init__(self, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.args = [held(value) if hasattr(value, "numpy") else value for value in args]
        self.kwargs = kwargs

    def argument(self, position: int | None, *names: str, default: Any = None) -> Any:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)


def judged(function: Callable[..., Any], canonical: Callable[..., list[Tensor]]) -> Callable[..., list[Tensor]]:
    """Several results are valid here, so they are compared in a form that all of them share."""

    def in_canonical_form(*args: Any, **kwargs: Any) -> list[Tensor]:
        given = GivenArguments(args, kwargs)
        return canonical(given, [held(result) for result in output_leaves(function(*args, **kwargs))])

    return in_canonical_form
