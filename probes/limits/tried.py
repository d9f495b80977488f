"""Recording how far a cell's passing cases went, which is the evidence for dropping a published limit."""

from matrix.model.cells import Tried
from matrix.model.conditions import (
    AnyCondition,
    Argument,
    Broadcast,
    Empty,
    IndexDtype,
    Layout,
    NotFinite,
    Out,
    Unaligned,
    ZeroDim,
)
from probes.cases.arguments import Arguments, spelt
from probes.cases.operands import CaseOperands

# A broadcast counts only between operands that have dimensions, because a 0-d one may take a path of its own.
_ASKED: tuple[AnyCondition, ...] = (
    *(ZeroDim(), Empty(), Layout(), Broadcast("0d"), Out(), Unaligned()),
    *(NotFinite("NaN"), NotFinite("Inf")),
)
_LEAST_MAGNITUDE = 1000  # Smaller ones come from the plain cases, and would differ from seed to seed.


def tried_by(passed: list[CaseOperands], arguments: Arguments) -> Tried:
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
    return Tried.of(rank, magnitude if magnitude >= _LEAST_MAGNITUDE else 0, beyond)
