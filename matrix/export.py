"""The `export` job: a run, a prediction or claims as flat rows."""

from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from matrix.formats.spreadsheet import to_csv, to_xlsx
from matrix.model.cells import Cell, Reason
from matrix.model.notes import Notes
from matrix.model.run import reading_order
from matrix.storage.notes import read_notes
from matrix.storage.sources import read_tables
from matrix.tables.notes import TableNotes
from matrix.tables.runs import MeasuredMethods
from matrix.tables.table import Fact, Table
from matrix.wording.claims import own_sentences, side_facts
from matrix.wording.limits import left_out_sentence
from matrix.wording.methods import method_summary
from matrix.wording.remarks import cell_remarks
from matrix.wording.target import prediction_notices

COLUMNS = (
    *("api", "dtype", "product", "status", "backward", "limits", "note"),
    *("depth", "reason", "case", "message", "max_abs_diff", "max_rel_diff", "version", "source"),
)


def export(file: Path, data: Path, form: str, language: str) -> bytes:
    notes, tables = read_notes(data / "notes"), read_tables(file, data)
    rows = (row for table in tables for row in _rows(table, _exported_apis(table, tables, language), notes, language))
    return to_xlsx(COLUMNS, rows) if form == "xlsx" else to_csv(COLUMNS, rows).encode()


def _exported_apis(table: Table, tables: Sequence[Table], language: str) -> Set[str]:
    """Leave out the APIs that the same table also has in the wanted language, so that each is exported once."""
    preferred = table.target._replace(language=language)
    twin = next((other for other in tables if other.target == preferred and other.axis == table.axis), table)
    return table.stated_apis if twin is table else table.stated_apis - twin.stated_apis


def _rows(table: Table, apis: Set[str], notes: Notes, language: str) -> Iterator[tuple[str, ...]]:
    own_notes, notices = TableNotes(notes, table), prediction_notices([table], language)
    for api in sorted(apis, key=reading_order):
        written = [*own_notes.texts(api, language), *notices]
        for label, part in table.parts(api).items():
            for dtype, cell in part.items():
                if cell.reason is Reason.UNLISTED:  # The page does not mention this dtype.
                    continue
                note = "; ".join(filter(None, [*_remarks(table, api, label, cell, notes, language), *written]))
                backward = cell.backward.status if cell.backward else ""
                limits = "; ".join(limit.condition.compact for limit in (*cell.limits, *table.rules_for(cell)))
                sizes = (cell.difference.max_abs, cell.difference.max_rel) if cell.difference else ("", "")
                evidence = (cell.depth, cell.reason or "", cell.case, cell.message, *sizes)
                yield (
                    api,
                    dtype,
                    label,
                    cell.status,
                    backward,
                    limits,
                    note,
                    *evidence,
                    table.target.version,
                    table.fact,
                )


def _remarks(table: Table, api: str, label: str, cell: Cell, notes: Notes, language: str) -> list[str]:
    if isinstance(table, MeasuredMethods):
        number = notes.pull_request(api, label, table.run)
        return [method_summary(cell, language), f"#{number}" if number else ""]
    # A published 否 gives no reason, so a remark would only repeat the status.
    is_bare = table.fact is Fact.PUBLISHED and not cell.listed
    remarks = [] if is_bare else cell_remarks(cell, table.silent_kernels, language)
    remarks += [left_out_sentence(cell.left_out, language)] if cell.left_out else []
    return [*remarks, *own_sentences(table, api, label, language), *side_facts(table, api, language)]
