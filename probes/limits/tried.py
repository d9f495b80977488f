"""Recording how far a cell's passing cases went, and which inputs that may be valid were left out."""

import math
from collections.abc import Iterator

from matrix.model.cells import Tried
from matrix.model.conditions import (
    AnyCondition,
    Argument,
    Broadcast,
    Empty,
    IndexDtype,
    Layout,
    Length,
    LimitKind,
    NotFinite,
    Out,
    Range,
    Rank,
    Size,
    Unaligned,
    ZeroDim,
)
from probes.cases.arguments import spelt
from probes.cases.numerics import is_complex, is_inexact
from probes.cases.restrictions import VALUES
from probes.judge.properties import UNINITIALISED
from probes.limits.variant_runner import VariantRunner
from probes.trial.trial import Trial

# A broadcast counts only between operands that have dimensions, because a 0-d one may take a path of its own.
_ASKED: tuple[AnyCondition, ...] = (
    *(ZeroDim(), Empty(), Layout(), Layout("channels_last"), Broadcast("0d"), Out(), Unaligned()),
    *(NotFinite("NaN"), NotFinite("Inf")),
)
_LEAST_MAGNITUDE = 1000  # Smaller ones come from the plain cases, and would differ from seed to seed.


def has_values(trial: Trial) -> bool:
    """Say whether an input decides the result's values. It does not if they are random or uninitialised."""
    return not trial.recipe.judge.statistical and trial.recipe.judge is not UNINITIALISED


def is_compared(trial: Trial, kind: LimitKind) -> bool:
    """Say whether the results of one kind of edge input are compared in this cell."""
    if trial.recipe.judge.statistical:  # A random result can be judged only in bulk, and from ordinary values.
        return kind in (LimitKind.LAYOUT, LimitKind.OUT)
    # Libraries differ in which part of a complex result overflows.
    return trial.spec.compares(kind) and not (kind in VALUES and (is_complex(trial.dtype) or not has_values(trial)))


def tried_by(runner: VariantRunner, largest: int, wanted: int) -> Tried:
    """`largest` is the most elements that passed, and `wanted` the most that such a cell is given by default."""
    passed, arguments = runner.passed, runner.trial.spec.arguments
    beyond = {condition for condition in _ASKED if any(map(condition.is_beyond, passed))}
    for operands in passed:
        beyond.update(map(IndexDtype, operands.index_dtypes()))
        for name, value in arguments.variable(operands.case).items():
            if isinstance(value, bool | str) and name.isidentifier():
                beyond.add(Argument(name, spelt(value)))
            elif value is not None and name in ("dtype", "dim", "axis"):
                beyond.add(Argument(name))
    rank = max((len(shape) for operands in passed for shape in operands.shapes()), default=0)
    magnitude = int(max((operands.magnitude() for operands in passed), default=0))
    left_out = [
        condition
        for condition in _left_out(runner, rank, magnitude, largest, wanted)
        if not any(finding.condition.kind is condition.kind for finding in runner.findings)
    ]
    return Tried.of(rank, magnitude if magnitude >= _LEAST_MAGNITUDE else 0, beyond, left_out)


def _left_out(runner: VariantRunner, rank: int, magnitude: int, largest: int, wanted: int) -> Iterator[AnyCondition]:
    trial, passed = runner.trial, runner.passed
    operand_count = max(len(operands.named) for operands in passed)
    possible: list[AnyCondition] = [Rank(rank), ZeroDim(), Empty()] * bool(operand_count)
    possible += [Broadcast()] * (operand_count > 1)
    if trial.dtype != "bool" and any(operands.data for operands in passed):
        possible.append(Range(10 ** math.ceil(math.log10(max(magnitude, 10)))))
        possible += [NotFinite("NaN"), NotFinite("Inf")] * is_inexact(trial.dtype)

    def is_tried(kind: LimitKind) -> bool:
        is_run = trial.spec.allows(kind) and not (trial.saturates and kind is LimitKind.NOT_FINITE)
        return is_run and (is_compared(trial, kind) or not has_values(trial))

    yield from (one for one in possible if not (is_tried(one.kind) or any(map(one.is_beyond, passed))))
    if operand_count and (trial.spec.by_batch_only or not is_tried(LimitKind.LENGTH)):
        name = next(name for operands in passed for name, _ in operands.named)
        shapes = [shape for one in passed for own, shape in one.named_shapes() if own == name]
        for axis in (-2, -1):
            lengths = [shape[axis] for shape in shapes if len(shape) >= -axis]
            yield from [Length(max(lengths), name, str(axis))] if lengths else []
    if 1 < (size := max(largest, *(operands.size() for operands in passed))) < wanted // 2:
        yield Size(size)
