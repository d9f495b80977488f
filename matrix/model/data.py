"""Everything in a data folder that pages are made from."""

from dataclasses import dataclass
from pathlib import Path

from matrix.model.claims import Claims, read_claims
from matrix.model.notes import Notes, read_notes
from matrix.model.operator import Operator, read_operators
from matrix.model.report import Report, read_reports
from matrix.model.run import Run
from matrix.model.runfile import read_runs


@dataclass(frozen=True)
class Data:
    folder: Path
    runs: dict[Path, Run]
    claims: dict[Path, Claims]
    notes: Notes
    operators: dict[Path, Operator]
    reports: dict[Path, Report]


def read_data(folder: Path) -> Data:
    runs, notes = read_runs(folder / "runs"), read_notes(folder / "notes")
    claims = {path: read_claims(path) for path in sorted((folder / "claims").glob("*.json"))}
    return Data(folder, runs, claims, notes, read_operators(folder / "operators"), read_reports(folder / "reports"))
