"""The values that the interpreter computes with, and what is known on one path through a function."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal, get_args

from matrix.model.kernels import HIGH_RANK, KERNEL_DTYPES

# None is a value about which nothing is known. Booleans, statuses and null pointers are integers, a dtype is its name,
# and a list is a tuple. The classes below are the other values.
Value = Any
Mark = Literal["overwritten", "unread", "promoted", "cast", "escaped"]  # These are sets in `Knowledge`.
MAX_PATHS = 12
ABSENT = "absent"  # The argument is a null pointer.
OTHER_DTYPE = "other"  # If this survives the checks, then they hold no complete list of dtypes.
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Marker(Enum):
    POSITIVE = auto()  # A size or an error status.
    END = auto()  # The iterator that a failed search returns.


class Aspect(Enum):
    ITSELF = auto()
    LIST = auto()
    SHAPE = auto()
    DTYPE = auto()
    RANK = auto()


@dataclass(frozen=True)
class Argument:
    """One aspect of an argument of the call. For a list, the dtype and the rank are those of its first element."""

    position: int
    aspect: Aspect

    def its(self, aspect: Aspect) -> "Argument":
        return Argument(self.position, aspect)


@dataclass(frozen=True)
class Map:
    entries: tuple[tuple[Value, Value], ...]


@dataclass(frozen=True)
class Record:
    """The fields of a plain struct, in which many calls pass their tensors to the checks."""

    fields: tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class Found:
    """The iterator that a successful search returns. In a map, `second` is the entry's value."""

    second: Value = None


_EVERYTHING: dict[Aspect, frozenset[Value]] = {
    Aspect.DTYPE: frozenset((*KERNEL_DTYPES, OTHER_DTYPE, ABSENT)),
    Aspect.RANK: frozenset((*range(HIGH_RANK + 1), ABSENT)),
}


def has_aspect(value: Value, *aspects: Aspect) -> bool:
    return isinstance(value, Argument) and value.aspect in aspects


@dataclass(frozen=True)
class Knowledge:
    """The dtypes and ranks that the arguments can still have."""

    narrowed: Mapping[Argument, frozenset[Value]] = field(default_factory=dict)
    equal: frozenset[tuple[Argument, Argument]] = frozenset()
    overwritten: frozenset[Argument] = frozenset()  # Later checks of these say nothing about what the caller passed.
    unread: frozenset[Argument] = frozenset()  # These were checked against a bound or a list that is not known.
    promoted: frozenset[Argument] = frozenset()  # These dtypes were promoted with another argument's.
    cast: frozenset[Argument] = frozenset()  # These tensors were cast to another dtype.
    escaped: frozenset[Argument] = frozenset()  # These were passed to a check that was not read.

    def is_unread(self, subject: Argument) -> bool:
        return subject in self.unread or any((subject, other) in self.equal for other in self.unread)

    def possible(self, subject: Argument) -> frozenset[Value]:
        return self.narrowed.get(subject, _EVERYTHING[subject.aspect])

    def joined(self, other: "Knowledge") -> "Knowledge":
        if other is self:
            return self
        theirs = other.narrowed
        narrowed = {
            key: values if values is theirs[key] else values | theirs[key]
            for key, values in self.narrowed.items()
            if key in theirs
        }
        marks = {mark: getattr(self, mark) | getattr(other, mark) for mark in get_args(Mark)}
        return Knowledge(narrowed, self.equal & other.equal, **marks)


@dataclass(frozen=True)
class Path:
    knowledge: Knowledge
    variables: Mapping[str, Value]

    def binding(self, variables: Mapping[str, Value]) -> "Path":
        return Path(self.knowledge, {**self.variables, **variables}) if variables else self

    def forgetting(self, names: Iterable[str]) -> "Path":
        return self.binding({name: None for name in names if self.variables.get(name) is not None})

    def marking(self, mark: Mark, *subjects: Argument) -> "Path":
        if (marked := getattr(self.knowledge, mark)).issuperset(subjects):
            return self
        return Path(replace(self.knowledge, **{mark: marked.union(subjects)}), self.variables)

    def narrowing(self, subject: Argument, allowed: Iterable[Value]) -> list["Path"]:
        """Return this path with the subject limited to `allowed`, or no path if that is impossible."""
        known = self.knowledge
        before = known.possible(subject)
        if not (after := before.intersection(allowed)):
            return []
        if after == before:
            return [self]
        paths = [Path(replace(known, narrowed={**known.narrowed, subject: after}), self.variables)]
        for first, second in known.equal:
            if first == subject:
                paths = [narrower for path in paths for narrower in path.narrowing(second, after)]
        return paths

    def equating(self, first: Argument, second: Argument) -> list["Path"]:
        known = self.knowledge
        equal = known.equal | {(first, second), (second, first)}
        linked = Path(replace(known, equal=equal), self.variables)
        shared = known.possible(first) & known.possible(second) - {ABSENT}
        return [both for path in linked.narrowing(first, shared) for both in path.narrowing(second, shared)]

    def with_presence(self, argument: Argument, present: bool) -> list["Path"]:
        paths = [self]
        for aspect, values in _EVERYTHING.items():
            allowed = values - {ABSENT} if present else {ABSENT}
            paths = [narrower for path in paths for narrower in path.narrowing(argument.its(aspect), allowed)]
        return paths


Outcomes = list[tuple[Path, Value]]


def merged(paths: list[Path]) -> list[Path]:
    """Join the paths that have equal variables. If too many remain, join them all and forget where they differ."""
    if len(paths) < 2:
        return paths
    distinct: list[Path] = []
    for path in paths:
        for index, earlier in enumerate(distinct):
            if earlier.variables == path.variables:
                distinct[index] = Path(earlier.knowledge.joined(path.knowledge), path.variables)
                break
        else:
            distinct.append(path)
    if len(distinct) <= MAX_PATHS:
        return distinct
    whole, *others = distinct
    for path in others:
        shared = {name: one if one == path.variables.get(name) else None for name, one in whole.variables.items()}
        whole = Path(whole.knowledge.joined(path.knowledge), shared)
    return [whole]


def merged_outcomes(outcomes: Outcomes) -> Outcomes:
    if len(outcomes) < 2:
        return outcomes
    by_value: dict[Value, list[Path]] = {}
    for path, value in outcomes:
        by_value.setdefault(value, []).append(path)
    if len(by_value) > MAX_PATHS:
        by_value = {None: [path for path, _ in outcomes]}
    return [(path, value) for value, paths in by_value.items() for path in merged(paths)]


def decided(true: Iterable[Path], false: Iterable[Path]) -> Outcomes:
    return [*((path, 1) for path in true), *((path, 0) for path in false)]


def negated(outcomes: Outcomes) -> Outcomes:
    return [(path, None if value is None else int(not value)) for path, value in outcomes]


def truth(path: Path, value: Value) -> Outcomes:
    """Return the outcomes of using a value as a condition. Each is 1, 0 or unknown."""
    return compared(path, "!=", value, 0)


def compared(path: Path, sign: str, left: Value, right: Value) -> Outcomes:
    if sign == "!=":
        return negated(compared(path, "==", left, right))
    if isinstance(left, int | str) and not isinstance(right, int | str):
        return compared(path, _MIRRORED.get(sign, sign), right, left)
    holds = COMPARISONS[sign]
    if isinstance(left, int) and isinstance(right, int):
        return [(path, int(holds(left, right)))]
    if left is Marker.POSITIVE and isinstance(right, int):
        results = {int(holds(size, right)) for size in _from(1, right)}
        return [(path, results.pop() if len(results) == 1 else None)]
    if has_aspect(left, Aspect.RANK) and isinstance(right, int):
        ranks = [(rank, holds(rank, right)) for rank in range(HIGH_RANK)]
        ranks += [(HIGH_RANK, holds(rank, right)) for rank in _from(HIGH_RANK, right)]
        true, false = ([rank for rank, result in ranks if result is wanted] for wanted in (True, False))
        return decided(path.narrowing(left, true), path.narrowing(left, false))
    return _equality(path, left, right) if sign == "==" else [(path, None)]


def _from(least: int, bound: int) -> set[int]:
    """Return numbers from `least` upwards that give every possible result of a comparison with `bound`."""
    return {least, max(least, bound), max(least, bound + 1)}


def _equality(path: Path, left: Value, right: Value) -> Outcomes:
    if isinstance(right, str) and (isinstance(left, str) or has_aspect(left, Aspect.DTYPE)):
        return contained(path, left, (right,))
    if has_aspect(left, Aspect.ITSELF, Aspect.LIST) and right == 0:
        return decided(path.with_presence(left, False), path.with_presence(left, True))
    if has_aspect(left, Aspect.SHAPE) and has_aspect(right, Aspect.SHAPE):
        return decided(path.equating(left.its(Aspect.RANK), right.its(Aspect.RANK)), [path])
    if has_aspect(left, Aspect.DTYPE, Aspect.RANK) and has_aspect(right, left.aspect):
        return [(path, 1)] if left == right else decided(path.equating(left, right), [path])
    if Marker.END in (left, right) and all(one is Marker.END or isinstance(one, Found) for one in (left, right)):
        return [(path, int(left is right))]
    return [(path, None)]


def contained(path: Path, item: Value, items: Value) -> Outcomes:
    """Return the outcomes of asking whether a list holds an item."""
    if not isinstance(items, tuple):
        return [(path, None)]
    if isinstance(item, int | str) and all(type(one) is type(item) for one in items):
        return [(path, int(item in items))]
    if has_aspect(item, Aspect.DTYPE) and all(isinstance(one, str) for one in items):
        # No caller passes a tensor whose dtype is undefined.
        unnamed = [OTHER_DTYPE] if set(items) - {*KERNEL_DTYPES, "undefined"} else []
        others = _EVERYTHING[Aspect.DTYPE].difference(items)
        return decided(path.narrowing(item, [*items, *unnamed]), path.narrowing(item, others))
    if len(items) > MAX_PATHS:
        return [(path, None)]
    outcomes, remaining = [], [path]
    for one in items:
        results = [result for current in remaining for result in compared(current, "==", item, one)]
        outcomes += [(current, 1) for current, equal in results if equal != 0]
        remaining = merged([current for current, equal in results if equal != 1])
    return merged_outcomes(outcomes + decided([], remaining))
