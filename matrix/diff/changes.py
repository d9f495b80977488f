"""The cells that differ between two sheets, and whether for better or worse."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from matrix.model.cells import FAILS, Cell, Depth, Reason, Row, Status
from matrix.model.claims import ClaimedLimit
from matrix.model.dtypes import NO_DTYPE
from matrix.model.reconcile import covers, falls_back, measured_limits
from matrix.model.run import reading_order
from matrix.model.sheets import Sheet, cell_for
from matrix.model.vocabulary import Vocabulary

_SILENT_OR_FATAL = (Status.WRONG, Status.CRASH, Status.TIMEOUT, Status.DOWNCAST)


class Group(Vocabulary):
    REGRESSION = "regression"
    FIX = "fix"
    NEW = "new"
    OTHER = "other"


class Change(NamedTuple):
    group: Group
    api: str
    columns: tuple[str, ...]
    before: str
    after: str


def changes(old: Sheet, new: Sheet) -> Iterator[Change]:
    was, now = old.run.results, new.run.results
    if old.environment.classes != new.environment.classes and old.environment.classes and new.environment.classes:
        shared = set(old.environment.classes) & set(new.environment.classes)  # a class that came or went is no news
        was, now = ({api: {c: row[c] for c in row if c in shared} for api, row in side.items()} for side in (was, now))
    known: dict[tuple[int, int], list[tuple[Group, tuple[str, ...], str, str]]] = {}  # claims share their rows
    for api in sorted((api for api in was.keys() | now.keys() if was.get(api) != now.get(api)), key=reading_order):
        key = id(was.get(api)), id(now.get(api))
        if key not in known:
            known[key] = _row_changes(was.get(api, {}), now.get(api, {}))
        yield from (Change(group, api, columns, before, after) for group, columns, before, after in known[key])


def _row_changes(was: Row, now: Row) -> list[tuple[Group, tuple[str, ...], str, str]]:
    columns: dict[tuple[Group, str, str], list[str]] = {}
    general = NO_DTYPE in was, NO_DTYPE in now
    for column in (column for column in now | was if was.get(column) is not now.get(column)):
        if column == NO_DTYPE and was and now and not all(general):
            continue  # its meaning is compared under each dtype of the other side
        if change := _cell_change(cell_for(was, column), cell_for(now, column), *general):
            columns.setdefault(change, []).append(column)
    return [(group, tuple(dtypes), before, after) for (group, before, after), dtypes in columns.items()]


@functools.cache
def _cell_change(before: Cell | None, after: Cell | None, *general: bool) -> tuple[Group, str, str] | None:
    was, now = _brief(before), _brief(after)
    group = _group(before, after, *general) if was != now else None
    return (group, was, now) if group else None


@functools.cache
def _brief(cell: Cell | None) -> str:
    """All that a reader of the tables would notice."""
    if cell is None:
        return ""
    details = [
        *(limit.condition.compact for limit in cell.limits),
        *["fallback"] * (falls_back(cell) and cell.status is not Status.FALLBACK),
    ]
    if cell.backward and (cell.backward.status in FAILS or cell.backward.status in (Status.LIMITED, Status.FALLBACK)):
        details.append(f"backward {cell.backward.status}")
    return f"{cell.status} ({'; '.join(details)})" if details else cell.status.value


def _group(before: Cell | None, after: Cell | None, was_general: bool, is_general: bool) -> Group | None:
    if before is None or before.status is Status.UNTESTED:
        return None if after and _goes_without_saying(after) else Group.NEW
    if after is None or after.status is Status.UNTESTED:
        return None if _goes_without_saying(before) else Group.OTHER
    for general, other in ((was_general, after), (is_general, before)):
        if general and other.status is Status.NOT_APPLICABLE:
            return None  # 是 with no list promises what the CPU does, which is not this dtype
    if _goes_without_saying(before) and _goes_without_saying(after):
        return None
    if _is_worse(after, before):
        return Group.NEW if _only_looked_deeper(after, before) else Group.REGRESSION
    if _is_worse(before, after):
        return Group.OTHER if _only_looked_deeper(before, after) else Group.FIX
    return Group.OTHER


def _goes_without_saying(cell: Cell) -> bool:
    return cell.reason is Reason.UNLISTED or cell.status is Status.NOT_APPLICABLE


def _only_looked_deeper(worse: Cell, better: Cell) -> bool:
    """A limit that a smoke probe could not see has neither come nor gone."""
    depths = (worse.depth, better.depth) == (Depth.FULL, Depth.SMOKE)
    return depths and worse.listed and falls_back(worse) <= falls_back(better)


def _is_worse(cell: Cell, than: Cell) -> bool:
    if cell.listed != than.listed:
        return than.listed

    def is_news(found: ClaimedLimit) -> bool:
        return not any(covers(known, found) for known in measured_limits(than))

    backward = cell.backward and than.backward and _is_worse(cell.backward, than.backward)
    return bool(
        (cell.status in _SILENT_OR_FATAL and than.status not in _SILENT_OR_FATAL)
        or (falls_back(cell) and not falls_back(than))
        or any(map(is_news, measured_limits(cell)))
        or (backward and cell.backward and cell.backward.status is not Status.UNTESTED)
    )
