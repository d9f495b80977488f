"""Notes that match nothing, or that a run contradicts."""

from collections.abc import Iterator

from matrix.model.cells import FAILS, Row
from matrix.model.claims import Claim, Verdict
from matrix.model.errors import suggestion
from matrix.model.notes import Note, Notes
from matrix.published.sentences import claim_of, read_line
from matrix.tables.axes import DTYPE_AXIS, cell_for
from matrix.tables.methods import MethodTable
from matrix.tables.notes import applies_to
from matrix.tables.reconcile import is_refuted, reconciled
from matrix.tables.runs import MeasuredTable
from matrix.tables.table import Table


def note_problems(notes: Notes, tables: list[Table]) -> Iterator[str]:
    """Yield a sentence for each problem, starting with the note's file and line."""
    lists = {name for table in tables if isinstance(table, MeasuredTable) for name in table.run.name_lists}
    has_methods = any(isinstance(table, MethodTable) for table in tables)
    for rule in notes.rules:
        if rule.members_of and rule.members_of not in lists and has_methods:
            yield f"{notes.places[rule]}: no run has the list {rule.members_of!r}.{suggestion(rule.members_of, lists)}"
    for api, written in notes.by_api.items():
        rows = {table: table.rows[name] for table in tables for name in table.spellings.of(api) if name in table.rows}
        for note in written:
            applying = [table for table in rows if applies_to(note, table.target)]
            if not rows:
                known = {name for table in tables for name in table.rows}
                yield f"{notes.places[note]}: no run has {api!r}.{suggestion(api, known)}"
            elif not applying:
                scope = f"{note.product} {note.version}".strip()
                yield f"{notes.places[note]}: no run with {api} is of {scope}."
            for table in applying:
                if isinstance(table, MeasuredTable) and table.axis == DTYPE_AXIS:
                    yield from _contradicted(note, notes.places[note], table, rows[table])


def _contradicted(note: Note, place: str, table: MeasuredTable, row: Row) -> Iterator[str]:
    lines = [read_line(line) for line in f"{note.zh}\n{note.en}".splitlines()]
    for said in _refuted(claim_of(Verdict.YES, lines, table.target.product), row):
        yield f"{place}: the run of {table.run.environment} contradicts this note: {said}."


def _refuted(claim: Claim, row: Row) -> Iterator[str]:
    for dtype in claim.dtypes or ():
        if (cell := cell_for(row, dtype)) and cell.status in FAILS and not cell.listed:
            yield f"{dtype} is {cell.status}"
    yield from (f"{dtype} works" for dtype in claim.refuses if dtype in row and row[dtype].listed)
    if claim.fallback is not None and reconciled(claim, row).fallback is None:
        yield "nothing falls back"
    for claimed in claim.limits:
        cells = [cell for dtype, cell in row.items() if claimed.applies_to(dtype) and cell.listed]
        if cells and all(is_refuted(claimed.limit, cell) for cell in cells):
            yield f"cases beyond {claimed.condition.compact} pass"
