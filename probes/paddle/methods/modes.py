"""Runs a call in the mode of one of Paddle's tensor classes: eager, the old static IR, or the new one (PIR)."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import paddle
from paddle.base.framework import Variable

from matrix.model.dtypes import LONG_NAMES
from probes.calls.steps import preparing
from probes.cases.case import Case, Tensor, leaves, map_leaves
from probes.cases.recipe import Recipe
from probes.paddle.side import PaddleSide, from_numpy, to_numpy

EAGER = "Tensor"
OLD_IR = "Variable"
_PIR = "OpResult" if hasattr(paddle.pir, "OpResult") else "Value"
CLASSES = {EAGER: paddle.Tensor, OLD_IR: Variable, _PIR: getattr(paddle.pir, _PIR)}
HOST = PaddleSide("cpu")


def run_in(class_name: str, recipe: Recipe, case: Case) -> tuple[Any, Any]:
    """Return the call's result and its first argument after the call. A static mode builds and runs a program."""
    if class_name == EAGER:
        with preparing():
            placed = case.map(HOST.place)
        return recipe.function(*placed.args, **placed.kwargs), placed.args[0]
    with _static_program(class_name) as program:
        feed: dict[str, Any] = {}

        def as_input(argument: Any) -> Any:
            if not isinstance(argument, Tensor):
                return HOST.place(argument)
            name = f"input{len(feed)}"
            feed[name] = to_numpy(argument)
            fed = paddle.static.data(name, argument.values.shape, LONG_NAMES[argument.dtype])
            # An in-place method needs a copy, because it must not write to a fed tensor.
            return paddle.assign(fed) if recipe.in_place else fed

        with preparing():
            placed = case.map(as_input)
        outcome = _as_nested_lists(recipe.function(*placed.args, **placed.kwargs)), placed.args[0]
        symbols = {id(leaf): leaf for leaf in leaves(outcome) if _is_fetchable(leaf)}
        fetched = (
            paddle.static.Executor(paddle.CPUPlace()).run(program, feed, list(symbols.values())) if symbols else []
        )
    values = dict(zip(symbols, fetched, strict=True))
    returned, first = map_leaves(lambda leaf: from_numpy(values[id(leaf)]) if id(leaf) in values else leaf, outcome)
    return returned, first


def _as_nested_lists(returned: Any) -> Any:
    return [_as_nested_lists(item) for item in returned] if isinstance(returned, list | tuple) else returned


def _is_fetchable(leaf: Any) -> bool:
    """Return whether this is a symbolic dense tensor, whose values the executor can fetch."""
    if isinstance(leaf, Variable):
        return "ARRAY" not in str(leaf.type)
    return isinstance(leaf, paddle.pir.Value | CLASSES[_PIR]) and leaf.is_dense_tensor_type()


@contextmanager
def _static_program(class_name: str) -> Iterator[Any]:
    paddle.enable_static()
    try:
        # A Paddle version may have no guard for its default IR, which needs none.
        guard = getattr(paddle.pir_utils, "OldIrGuard" if class_name == OLD_IR else "IrGuard", nullcontext)
        with guard(), paddle.static.scope_guard(paddle.static.Scope()):
            program = paddle.static.Program()
            with paddle.static.program_guard(program, paddle.static.Program()):
                yield program
    finally:
        paddle.disable_static()
