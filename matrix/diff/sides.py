"""The pairs of tables that `diff` compares in two files."""

from collections.abc import Sequence
from pathlib import Path

from matrix.model.claims import Claims, Verdict
from matrix.model.errors import UserError
from matrix.storage.runs import RunFile
from matrix.storage.sources import table_of_run, tables_of_claims
from matrix.tables.matching import Mismatch, match
from matrix.tables.pairing import Pair, pairs
from matrix.tables.table import Table

Side = RunFile | Claims | None  # A side is None if the file is new or gone.


def compared_tables(old: Side, new: Side, data: Path) -> list[Pair]:
    if isinstance(old, RunFile) and isinstance(new, RunFile):
        return [Pair(*(table_of_run(run, data) for run in old.differences(new)))]  # Only rows that differ are read.
    was, now = _tables(old, data), _tables(new, data)
    if isinstance(old, Claims) and isinstance(new, RunFile):
        return [Pair(_published_about(now[0], was), now[0])]
    if isinstance(old, RunFile) and isinstance(new, Claims):
        return [Pair(was[0], _published_about(was[0], now))]
    if len(was) == len(now) == 1:  # The user chose these two tables, whatever they are about.
        return [Pair(was[0], now[0])]
    return list(pairs(was, now))


def has_results(side: Side) -> bool:
    """Say whether a side states anything that could be compared."""
    if isinstance(side, Claims):
        entries = (entry for edition in side.editions for entry in edition.entries)
        return any(claim.verdict is not Verdict.UNSTATED for entry in entries for claim in entry.claims.values())
    return bool(side and side.apis)


def _tables(side: Side, data: Path) -> Sequence[Table]:
    if isinstance(side, RunFile):
        return [table_of_run(side.run(), data)]
    return tables_of_claims(side, data) if side else []


def _published_about(measured: Table, published: Sequence[Table]) -> Table:
    """Choose the one table to compare a run with. Other products and versions are ignored, not reported as gone."""
    alike = [table for table in published if table.target.subject == measured.target.subject]
    matched = match(measured.target, alike)
    has_one_version = len({table.target.version for table in alike}) == 1
    if len(alike) == 1 or matched.found or (has_one_version and matched.mismatches == {Mismatch.VERSION}):
        return max(reversed(matched.nearest), key=lambda table: len(table.rows))
    raise UserError("the run's product and version are not among the claims'.")
