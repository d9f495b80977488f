"""The `export` job: a run as flat rows."""

from collections.abc import Iterator
from pathlib import Path

from matrix.formats.spreadsheet import to_csv
from matrix.model.notes import Notes, read_notes
from matrix.model.run import Run, reading_order
from matrix.model.runfile import read_run
from matrix.wording.limits import compact
from matrix.wording.methods import method_summary
from matrix.wording.remarks import cell_remarks

COLUMNS = (
    *("api", "dtype", "product", "status", "backward", "limits", "note"),
    *("depth", "reason", "case", "message", "max_abs_diff", "max_rel_diff"),
)


def export_csv(file: Path, data: Path, language: str) -> str:
    return to_csv(COLUMNS, _rows(read_run(file), read_notes(data / "notes"), language))


def _rows(run: Run, notes: Notes, language: str) -> Iterator[dict[str, str]]:
    for api in sorted(run.results, key=reading_order):
        written = notes.texts(api, run.environment, language)
        for column, cell in run.results[api].items():
            if run.environment.classes:
                number = notes.pull_request(api, column, run)
                said = [method_summary(cell, language), f"#{number}" if number else ""]
                dtype, product = "", column
            else:
                dtype, product, said = column, run.environment.product, cell_remarks(cell, run, language)
            yield {
                "api": api,
                "dtype": dtype,
                "product": product,
                "status": cell.status,
                "backward": cell.backward.status if cell.backward else "",
                "limits": "; ".join(map(compact, cell.limits)),
                "note": "; ".join(filter(None, [*said, *written])),
                "depth": cell.depth,
                "reason": cell.reason or "",
                "case": cell.case,
                "message": cell.message,
                "max_abs_diff": cell.difference.max_abs if cell.difference else "",
                "max_rel_diff": cell.difference.max_rel if cell.difference else "",
            }
