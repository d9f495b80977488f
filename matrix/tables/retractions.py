"""Takes back the cells that a note says were misjudged. The run's file stays as the probe wrote it."""

from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.model.dtypes import NO_DTYPE, in_table_order
from matrix.model.notes import Notes
from matrix.model.run import Run
from matrix.tables.notes import applies_to
from matrix.tables.runs import target_of


def with_retractions(run: Run, notes: Notes) -> Run:
    """Return the run with each retracted cell untested. Every command that shows or uses a run's cells calls this."""
    results, target = dict(run.results), target_of(run.environment)
    for note in notes.retractions if not run.environment.classes else ():
        if applies_to(note, target) and (api := run.row_for(note.api.strip())):
            row = results[api]
            depth = next((cell.depth for cell in row.values()), Depth.FULL)
            dtypes = list(row) if NO_DTYPE in row else note.retracted_dtypes(row)
            row = row | dict.fromkeys(dtypes, Cell(Status.UNTESTED, depth, Reason.RETRACTED))
            results[api] = {dtype: row[dtype] for dtype in in_table_order(row)}
    return replace(run, results=results)
