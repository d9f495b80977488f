"""Makes a case from a saved call, with drawn values that are valid for it."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

from matrix.model.saved_calls import Complex, Constant, DTypeName, Operand, SavedCall, Slice
from probes.cases import drawing
from probes.cases.case import DEVICE, Case, DType, Tensor, map_leaves
from probes.cases.layouts import in_memory
from probes.cases.numerics import converted, is_complex, is_inexact
from probes.cases.restrictions import WRITES_AT_INDICES
from probes.cases.spec import ApiSpec
from probes.limits.backward import can_be_untied
from probes.torch.inventory import resolve
from probes.torch.side import TORCH_DTYPES

_CONSTANTS = {"device": DEVICE, "...": ..., "inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_INDEX_DTYPES = ("int64", "int32")


def case_for(call: SavedCall, spec: ApiSpec, untied: bool, saturates: bool) -> Case:
    """If `untied`, the first operand gets values that all differ. A device that `saturates` is given no infinity."""
    seeds, operands = itertools.count(0, 2), call.operands
    # An index comes before the values that are written, which may be integers too.
    indices = [one for one in operands[1:-1] or operands[1:] if one.dtype in _INDEX_DTYPES]
    overwrites = WRITES_AT_INDICES in spec.restrictions and not any(word in call.api for word in ("add", "reduce"))
    # Which of two writes to one place wins is up to the device. Where indices may repeat, all write the same value.
    collides = overwrites and indices and not any(_can_be_apart(one, indices, call) for one in indices)

    def made(leaf: Any) -> Any:
        if not isinstance(leaf, Operand):
            return _constant(leaf)
        seed = next(seeds)
        if saturates and leaf.marker == "-inf":
            leaf = replace(leaf, marker="lowest")
        if collides and leaf is operands[-1] and leaf.dtype == operands[0].dtype and leaf is not indices[0]:
            return drawn_tensor(replace(leaf, low=1, high=1, marker=None), seed)
        if overwrites and leaf is not operands[0] and leaf.dtype in _INDEX_DTYPES:
            leaf = replace(leaf, low=max(leaf.low, 0) if leaf.high >= 0 else leaf.low, marker=None)
            return drawn_tensor(leaf, seed, drawing.drawn_apart)
        if untied and leaf is operands[0]:
            return drawn_tensor(replace(leaf, marker=None), seed, drawing.drawn_untied)
        return drawn_tensor(leaf, seed)

    return Case(map_leaves(made, call.args), map_leaves(made, call.kwargs))


def can_untie(call: SavedCall) -> bool:
    first = next(iter(call.operands), None)
    if not first or not is_inexact(first.dtype) or 0 in first.strides:
        return False
    return can_be_untied(math.prod(first.shape), first.dtype)


def _can_be_apart(index: Operand, indices: list[Operand], call: SavedCall) -> bool:
    """Say whether the index has enough values for each write to get a place of its own."""
    axis = call.kwargs.get("dim", next(iter(call.args[1:]), None))
    is_along_axis = "scatter" in call.api and type(axis) is int and -len(index.shape) <= axis < len(index.shape)
    choices = index.high - max(index.low, 0) + 1
    if is_along_axis and type(axis) is int:
        return index.shape[axis] <= choices
    writes = math.prod(np.broadcast_shapes(*(one.shape for one in indices)))
    return writes == math.prod(index.shape) <= choices


def _constant(leaf: Any) -> Any:
    if isinstance(leaf, Constant):
        return _CONSTANTS[leaf.name] if leaf.name in _CONSTANTS else resolve(leaf.name)
    if isinstance(leaf, Slice):
        return slice(leaf.start, leaf.stop, leaf.step)
    if isinstance(leaf, Complex):
        return complex(leaf.real, leaf.imag)
    return DType(leaf.name) if isinstance(leaf, DTypeName) else leaf


def drawn_tensor(operand: Operand, seed: int, draw: Callable[..., Any] | None = None) -> Tensor:
    """Draw an operand's values, and keep the expression with which a repro script draws the same."""
    dtype, shape, bounds = operand.dtype, list(operand.shape), (operand.low, operand.high)
    steps: list[tuple[Any, ...]] = [(draw or _usual_draw(operand), shape, seed, *bounds)]
    if dtype == "bool" and operand.low != operand.high:
        steps = [(drawing.drawn_mask, shape, seed, operand.trues)]
    if operand.ascending:
        steps.append((drawing.ascending, None if is_inexact(dtype) else bounds))
    elif operand.marker:
        steps.append((drawing.marked, seed, _marker(operand)))
    values: list[Any] = []
    source: list[str] = []
    for function, *arguments in steps:
        values = [function(*values, *arguments)]
        source = [f"{function.__name__}({', '.join([*source, *map(repr, arguments)])})"]
    held = np.asarray(converted(np.asarray(values[0]), dtype))
    strides = operand.strides if held.size else ()
    held = in_memory(held, strides, operand.offset)[1].copy() if strides else held
    return Tensor(held, dtype, operand.on_host, strides=strides, offset=operand.offset, drawn_by=source[0])


def _usual_draw(operand: Operand) -> Callable[..., Any]:
    if not is_inexact(operand.dtype) or operand.low == operand.high:
        return drawing.drawn_integers
    return drawing.drawn_complex if is_complex(operand.dtype) else drawing.drawn_floats


def _marker(operand: Operand) -> float:
    if operand.marker == "lowest":
        return float(torch.finfo(TORCH_DTYPES[operand.dtype]).min)
    return -math.inf if operand.marker == "-inf" else int(operand.marker or 0)
