"""Which table of an old set is compared with which table of a new set."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matrix.tables.matching import match
from matrix.tables.table import Table


class Pair(NamedTuple):
    old: Table | None  # This is None if the table is new.
    new: Table | None  # This is None if the table is gone.

    @property
    def tables(self) -> list[Table]:
        return [table for table in self if table]


def pairs(old: Sequence[Table], new: Sequence[Table]) -> Iterator[Pair]:
    """Pair the tables that match each other, in the order of the new ones. The tables that are gone come last.

    A table that names no product is paired with each product that has no table of its own on the same side.
    """
    earlier = {table: _counterparts(table, new, old) for table in new}
    later = {table: _counterparts(table, old, new) for table in old}
    for table, counterparts in earlier.items():
        partners = [other for other in counterparts if table in later[other]]
        yield from (Pair(partner, table) for partner in partners)
        if not (partners or _is_covered(table, counterparts)):
            yield Pair(None, table)
    for table, counterparts in later.items():
        if not (any(table in earlier[other] for other in counterparts) or _is_covered(table, counterparts)):
            yield Pair(table, None)


def _counterparts(table: Table, own_side: Sequence[Table], other_side: Sequence[Table]) -> list[Table]:
    """Return the table's matches on the other side. With one version on each side, those two are being compared."""
    wanted = table.target
    versions = (
        {t.target.version for t in side if t.target.subject == wanted.subject} for side in (own_side, other_side)
    )
    if all(len(own) == 1 for own in versions):
        wanted = wanted._replace(version="")
    return match(wanted, other_side).found


def _is_covered(table: Table, counterparts: list[Table]) -> bool:
    """Say whether an unpaired table is neither new nor gone, because other pairs compare what it states.

    That is so for a translation, and for a table that names no product when each product has a pair of its own.
    """
    return any(not table.target.product or other.target.language != table.target.language for other in counterparts)
