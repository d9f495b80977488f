"""Everything in a data folder that pages are made from."""

from dataclasses import dataclass
from pathlib import Path

from matrix.model.claims import Claims
from matrix.model.notes import Notes
from matrix.model.operator import Operator
from matrix.model.report import Report
from matrix.model.run import Run
from matrix.storage.claims import read_claims
from matrix.storage.notes import read_notes
from matrix.storage.operators import read_operators
from matrix.storage.reports import read_reports
from matrix.storage.runs import read_runs
from matrix.tables.retractions import with_retractions


@dataclass(frozen=True)
class Data:
    folder: Path
    runs: dict[Path, Run]
    predictions: dict[Path, Run]
    claims: dict[Path, Claims]
    notes: Notes
    operators: dict[Path, Operator]
    reports: dict[Path, Report]


def read_data(folder: Path) -> Data:
    runs, notes = read_runs(folder / "runs"), read_notes(folder / "notes")
    claims = {path: read_claims(path) for path in sorted((folder / "claims").glob("*.json"))}
    predictions, operators = read_runs(folder / "predictions", predicted=True), read_operators(folder / "operators")
    runs, predictions = (
        {path: with_retractions(run, notes) for path, run in read.items()} for read in (runs, predictions)
    )
    return Data(folder, runs, predictions, claims, notes, operators, read_reports(folder / "reports"))
