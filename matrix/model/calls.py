"""A use of an API in somebody's code."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from matrix.model.conditions import AnyCondition

ConditionsOf = Callable[[str, str], Sequence[AnyCondition]]  # It takes an API and a dtype.


class Call(Struct):
    api: str
    dtype: str  # Empty if the call has none, or if it is not known.
    file: str
    line: int
    within: str = ""  # The library's line that made the call, or a notebook's cell.
    count: int = 1
    rank: int | None = None
    backward: bool = False  # Backward ran through this call.
    beyond: tuple[AnyCondition, ...] = ()
    traced: bool = False
    possible: bool = False  # It is a method of something that may not be a tensor.
    wraps: bool = False  # It is a module, whose own calls are recorded too.
