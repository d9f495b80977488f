"""A use of an API in somebody's code, and whether it is beyond a limit."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from matrix.model.cells import Limit, LimitKind

Condition = tuple[LimitKind, int | None, str, str]  # a limit without its evidence
LimitsOf = Callable[[str, str], Sequence[Limit]]  # by API and dtype


class Call(Struct):
    api: str
    dtype: str  # empty if it has none, or it is not known
    file: str
    line: int
    within: str = ""  # the library's line that made the call, or a notebook's cell
    count: int = 1
    rank: int | None = None
    backward: bool = False  # ran through it
    beyond: tuple[Condition, ...] = ()
    traced: bool = False
    possible: bool = False  # a method of something that may be no tensor
    wraps: bool = False  # a module, whose own calls are recorded too


class Operands(Protocol):
    """What limits ask of one call."""

    rank: int

    def holds(self, kind: LimitKind, value: str) -> bool:
        """For the kinds with no number and no argument."""

    def size(self) -> int: ...

    def magnitude(self) -> float: ...

    def argument(self, name: str) -> object:
        """As given, or its default."""


def condition_of(limit: Limit) -> Condition:
    return limit.kind, limit.bound, limit.name, limit.value


def is_beyond(limit: Limit, operands: Operands) -> bool:
    if limit.bound is not None:
        measure = {LimitKind.SIZE: operands.size, LimitKind.RANGE: operands.magnitude}.get(limit.kind)
        return (measure() if measure else operands.rank) > limit.bound
    if limit.kind is LimitKind.ARGUMENT:
        return is_refused_value(limit, operands.argument(limit.name))
    return operands.holds(limit.kind, limit.value)


def is_refused_value(limit: Limit, given: object) -> bool:
    if not limit.value:
        return given is not None
    return isinstance(given, bool | int | float | str | None) and str(given) == limit.value.strip('"')
