"""The `export` job: a run or claims as flat rows."""

from collections.abc import Iterator
from pathlib import Path

from matrix.formats.spreadsheet import to_csv, to_xlsx
from matrix.model.cells import Cell, Reason
from matrix.model.notes import Notes
from matrix.model.run import reading_order
from matrix.model.sheets import Sheet, sheets_of
from matrix.storage.notes import read_notes
from matrix.storage.sources import read_source
from matrix.wording.claims import own_sentences
from matrix.wording.methods import method_summary
from matrix.wording.remarks import cell_remarks

COLUMNS = (
    *("api", "dtype", "product", "status", "backward", "limits", "note"),
    *("depth", "reason", "case", "message", "max_abs_diff", "max_rel_diff", "version"),
)


def export(file: Path, data: Path, form: str, language: str) -> bytes:
    notes = read_notes(data / "notes")
    rows = (
        row for sheet in _one_language(sheets_of(read_source(file)), language) for row in _rows(sheet, notes, language)
    )
    return to_xlsx(COLUMNS, rows) if form == "xlsx" else to_csv(COLUMNS, rows).encode()


def _one_language(sheets: list[Sheet], language: str) -> list[Sheet]:
    """Where a version is published in both, an API has its rows once."""
    preferred = {sheet.environment.target: sheet for sheet in sheets if sheet.language == language}
    for sheet in sheets:
        if (other := preferred.get(sheet.environment.target, sheet)) is not sheet:
            sheet.run.results = {api: row for api, row in sheet.run.results.items() if api not in other.run.results}
    return sheets


def _rows(sheet: Sheet, notes: Notes, language: str) -> Iterator[tuple[str, ...]]:
    environment = sheet.environment
    for api in sorted(sheet.run.results, key=reading_order):
        written = notes.texts(api, environment, language)
        for column, cell in sheet.run.results[api].items():
            if cell.reason is Reason.UNLISTED:  # the page does not say so
                continue
            dtype, product = ("", column) if environment.classes else (column, environment.product)
            note = "; ".join(filter(None, [*_said(sheet, api, product, cell, notes, language), *written]))
            backward, limits = (
                cell.backward.status if cell.backward else "",
                "; ".join(limit.condition.compact for limit in cell.limits),
            )
            sizes = (cell.difference.max_abs, cell.difference.max_rel) if cell.difference else ("", "")
            evidence = (cell.depth, cell.reason or "", cell.case, cell.message, *sizes)
            yield api, dtype, product, cell.status, backward, limits, note, *evidence, environment.version


def _said(sheet: Sheet, api: str, product: str, cell: Cell, notes: Notes, language: str) -> list[str]:
    if sheet.claims:
        stated = cell_remarks(cell, sheet.run, language) if cell.listed else []
        return [*stated, *own_sentences(sheet.entries[api].claims[product], language)]
    if sheet.environment.classes:
        number = notes.pull_request(api, product, sheet.run)
        return [method_summary(cell, language), f"#{number}" if number else ""]
    return cell_remarks(cell, sheet.run, language)
