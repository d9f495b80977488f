"""Notes that match nothing, or that a run contradicts."""

from collections.abc import Iterator

from matrix.model.cells import FAILS, Row
from matrix.model.claims import Claim, Verdict
from matrix.model.errors import suggestion
from matrix.model.notes import Note, Notes
from matrix.model.reconcile import is_refuted, reconciled
from matrix.model.sheets import Sheet, cell_for
from matrix.published.sentences import claim_of, read_line


def note_problems(notes: Notes, sheets: list[Sheet]) -> Iterator[str]:
    """Each with its file and line."""
    lists = {name for sheet in sheets for name in sheet.run.name_lists}
    for rule in notes.rules:
        if rule.members_of and rule.members_of not in lists and any(sheet.environment.classes for sheet in sheets):
            yield f"{notes.places[rule]}: no run has the list {rule.members_of!r}.{suggestion(rule.members_of, lists)}"
    for api, written in notes.by_api.items():
        having = [sheet for sheet in sheets if api in sheet.run.results]
        for note in written:
            if not having:
                known = {name for sheet in sheets for name in sheet.run.results}
                yield f"{notes.places[note]}: no run has {api!r}.{suggestion(api, known)}"
            elif not (applying := [sheet for sheet in having if note.applies_to(sheet.environment)]):
                scope = f"{note.product} {note.version}".strip()
                yield f"{notes.places[note]}: no run with {api} is of {scope}."
            else:
                yield from _contradicted(note, notes.places[note], [sheet for sheet in applying if not sheet.claims])


def _contradicted(note: Note, place: str, measured: list[Sheet]) -> Iterator[str]:
    lines = [read_line(line) for line in f"{note.zh}\n{note.en}".splitlines()]
    for sheet in measured:
        if not sheet.environment.classes:
            claim = claim_of(Verdict.YES, lines, sheet.environment.product)
            for said in _refuted(claim, sheet.run.results[note.api.strip()]):
                yield f"{place}: the run of {sheet.environment} contradicts this note: {said}."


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
