"""The one comparison of two tables: which cells differ, and whether for better or worse."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from matrix.model.cells import FAILS, Cell, Depth, Reason, Row, Status
from matrix.model.claims import ClaimedLimit
from matrix.model.run import reading_order
from matrix.model.vocabulary import Vocabulary
from matrix.tables.axes import EVERY_COLUMN, cell_for
from matrix.tables.published import PublishedTable
from matrix.tables.reconcile import covers, falls_back, measured_limits
from matrix.tables.said import entry_changes, side_list_changes
from matrix.tables.table import Table

_SILENT_OR_FATAL = (Status.WRONG, Status.CRASH, Status.TIMEOUT, Status.DOWNCAST)


class Group(Vocabulary):
    REGRESSION = "regression"
    REMOVED = "removed"
    FIX = "fix"
    NEW = "new"
    OTHER = "other"


class Change(NamedTuple):
    group: Group
    api: str
    columns: tuple[str, ...]
    before: str
    after: str


def changes(old: Table | None, new: Table | None) -> list[Change]:
    """Return the changes in reading order. One side is None if the table is new or gone."""
    was, now = _compared_rows(old, new), _compared_rows(new, old)
    if old and new:
        was, now = _under_the_same_names(was, now, old, new)
    found = list(_in_cells(was, now, old, new))
    if isinstance(old, PublishedTable) and isinstance(new, PublishedTable):
        said = [(api, sides) for api in was.keys() & now.keys() for sides in entry_changes(old, new, api)]
        came_or_went = old.rows.keys() ^ new.rows.keys()
        said += (one for one in side_list_changes(old, new).items() if one[0] not in came_or_went)
        found += (Change(Group.OTHER, api, (EVERY_COLUMN,), *sides) for api, sides in said)
    return sorted(found, key=lambda change: (reading_order(change.api), change.api))


def _in_cells(was: dict[str, Row], now: dict[str, Row], old: Table | None, new: Table | None) -> Iterator[Change]:
    # An API that a page lists and a run did not try has not been removed from anything.
    is_one_history = not (old and new) or old.fact is new.fact
    # Many claims share one row object, so each pair of rows is compared only once.
    known: dict[tuple[int, int], list[tuple[Group, tuple[str, ...], str, str]]] = {}
    for api in (api for api in was.keys() | now.keys() if was.get(api) != now.get(api)):
        key = id(was.get(api)), id(now.get(api))
        if key not in known:
            known[key] = _row_changes(was.get(api, {}), now.get(api, {}))
        # A list that became a sentence, or the reverse, may say the same as before.
        is_unclear = any(table and table.has_unread_dtypes(api) for table in (old, new))
        for group, columns, before, after in known[key]:
            is_listing = Status.UNSUPPORTED in (before, after) and columns != (EVERY_COLUMN,)
            is_certain = group is Group.NEW or not (is_unclear and is_listing)
            if is_one_history and api not in now:
                yield Change(Group.REMOVED, api, columns, before, after)
            else:
                yield Change(group if is_certain else Group.OTHER, api, columns, before, after)


def _compared_rows(table: Table | None, other: Table | None) -> dict[str, Row]:
    """Return the rows and columns of a table that take part in a comparison with the other."""
    if table is None:
        return {}
    rows, other = table.rows, other or table
    if table.product_specific is not None and other.product_specific is not None:
        # A row that names no product on either side is reported once, and not again under each product.
        specific = table.product_specific | other.product_specific
        names_product = bool(table.target.product or other.target.product)
        rows = {api: row for api, row in rows.items() if (api in specific) == names_product}
    if other.target.product:
        # A row that names no product has not come or gone if the other side has it for other products only.
        own = table.stated_apis if table.target.product else ()
        elsewhere = other.source_apis - other.rows.keys()
        rows = {api: row for api, row in rows.items() if api in own or api not in elsewhere} if elsewhere else rows
    if table.axis.name == other.axis.name and table.axis.columns != other.axis.columns:
        # A whole column that came or went, such as a class, is not a change in support.
        rows = {api: {name: row[name] for name in row if name in other.axis.columns} for api, row in rows.items()}
    return rows


def _under_the_same_names(
    was: dict[str, Row], now: dict[str, Row], old: Table, new: Table
) -> tuple[dict[str, Row], dict[str, Row]]:
    """Give both sides one name for each API that they spell differently."""
    only_old, only_new = was.keys() - now.keys(), now.keys() - was.keys()
    if not (only_old and only_new):
        return was, now
    links = [(name, api) for api in sorted(only_new) if (name := old.spellings.find(api, only_old))]
    links += [(api, name) for api in sorted(only_old) if (name := new.spellings.find(api, only_new))]
    renamed_old, renamed_new = {before for before, _ in links}, {after for _, after in links}
    old_rows = {api: row for api, row in was.items() if api not in renamed_old}
    new_rows = {api: row for api, row in now.items() if api not in renamed_new}
    for before, after in links:
        name = max(after, before, key=len)  # The longer name is the one that a vendor's page uses.
        old_rows[name], new_rows[name] = was[before], now[after]
    return old_rows, new_rows


def _row_changes(was: Row, now: Row) -> list[tuple[Group, tuple[str, ...], str, str]]:
    columns: dict[tuple[Group, str, str], list[str]] = {}
    general = EVERY_COLUMN in was, EVERY_COLUMN in now
    for column in (column for column in now | was if was.get(column) is not now.get(column)):
        if column == EVERY_COLUMN and was and now and not all(general):
            continue  # This cell is compared with each of the other side's columns instead.
        if change := _cell_change(cell_for(was, column), cell_for(now, column), *general):
            columns.setdefault(change, []).append(column)
    return [(group, tuple(names), before, after) for (group, before, after), names in columns.items()]


@functools.cache
def _cell_change(before: Cell | None, after: Cell | None, *general: bool) -> tuple[Group, str, str] | None:
    was, now = _summary(before), _summary(after)
    group = _group(before, after, *general) if was != now else None
    return (group, was, now) if group else None


@functools.cache
def _summary(cell: Cell | None) -> str:
    """Describe everything about a cell that a reader of the tables would notice."""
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
    """Classify a change, or return None if it is not worth reporting."""
    if after and (before is None or before.status is Status.UNTESTED):
        return None if _is_left_out(after) else Group.NEW
    assert before is not None
    if after is None or after.status is Status.UNTESTED:
        return None if _is_left_out(before) else Group.OTHER
    for general, cell, other in ((was_general, before, after), (is_general, after, before)):
        if general and other.status is Status.NOT_APPLICABLE:
            return None  # 是 with no list promises only the dtypes that the CPU supports.
        if general and cell.depth is not Depth.CLAIMED and other.reason is Reason.UNLISTED:
            return None  # A check of behaviour says nothing about dtypes.
    if _is_left_out(before) and _is_left_out(after):
        return None
    if _is_worse(after, before):
        return Group.NEW if _only_looked_deeper(after, before) else Group.REGRESSION
    if _is_worse(before, after):
        return Group.OTHER if _only_looked_deeper(before, after) else Group.FIX
    return Group.OTHER


def _is_left_out(cell: Cell) -> bool:
    """Say whether a page says nothing about this dtype, other than leaving it out of a list."""
    return cell.reason is Reason.UNLISTED or cell.status is Status.NOT_APPLICABLE


def _only_looked_deeper(worse: Cell, better: Cell) -> bool:
    """Say whether the worse cell differs only by findings that a smoke probe cannot make."""
    depths = (worse.depth, better.depth) == (Depth.FULL, Depth.SMOKE)
    return depths and worse.listed and falls_back(worse) <= falls_back(better)


def _is_worse(cell: Cell, than: Cell) -> bool:
    if cell.listed != than.listed:
        return than.listed

    def is_new(found: ClaimedLimit) -> bool:
        return not any(covers(known, found) for known in measured_limits(than))

    backward = cell.backward and than.backward and _is_worse(cell.backward, than.backward)
    return bool(
        (cell.status in _SILENT_OR_FATAL and than.status not in _SILENT_OR_FATAL)
        or (falls_back(cell) and not falls_back(than))
        or any(map(is_new, measured_limits(cell)))
        or (backward and cell.backward and cell.backward.status is not Status.UNTESTED)
    )
