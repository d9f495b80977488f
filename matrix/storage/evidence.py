"""Finds everything that is known about a product, in the data folder and in what ships with the tool."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from matrix.model.errors import UserError
from matrix.model.notes import Notes
from matrix.model.products import is_ascend
from matrix.model.run import Subject
from matrix.model.versions import same_version, version_order
from matrix.storage.claims import read_claims
from matrix.storage.notes import read_notes
from matrix.storage.runs import RunFile, open_run
from matrix.storage.sources import tables_of_claims
from matrix.tables.matching import match, matches
from matrix.tables.retractions import with_retractions
from matrix.tables.runs import run_table, target_of
from matrix.tables.table import Table, Target

SHIPPED = Path(__file__).parent.parent / "evidence"


def evidence_files(data: Path, kind: str) -> list[Path]:
    """Return the files of `runs`, `predictions` or `claims`. The user's come first, and hide shipped ones by name."""
    files: dict[str, Path] = {}
    for folder in (data, SHIPPED):
        for path in sorted((folder / kind).glob("*.json")):
            files.setdefault(path.name, path)
    return list(files.values())


def is_shipped(path: Path) -> bool:
    """Say whether one of the `evidence_files` came with the tool."""
    return path.is_relative_to(SHIPPED)


def all_notes(data: Path) -> Notes:
    """Return the user's notes with the shipped ones, which belong to the shipped runs."""
    return read_notes(*dict.fromkeys((folder / "notes").resolve() for folder in (data, SHIPPED)))


def notes_on(path: Path, data: Path) -> Notes:
    """Return the notes that apply to a file. A shipped note never retracts what the user measured."""
    return all_notes(data) if is_shipped(path) else read_notes(data / "notes")


class Evidence(NamedTuple):
    tables: list[Table]
    measured_elsewhere: list[str]  # The other versions of the framework in which the product was measured.


def best_tables(product: str, framework: str, version: str, data: Path, preferred: str = "") -> Evidence:
    """Return the tables about a product in one version: measured ones, then predicted, then published.

    Without a `version`, that is the `preferred` one if there is a table for it, and otherwise the newest.
    """
    wanted = Target(Subject(framework, False), product=product)
    files = {path: open_run(path) for kind in ("runs", "predictions") for path in evidence_files(data, kind)}
    targets = {path: _target(file) for path, file in files.items()}
    runs = [(path, target) for path, target in targets.items() if matches(wanted, target)]
    published = list(_published(wanted, data))
    versions = sorted({one.version for one in (*(t for _, t in runs), *(t.target for t in published))} - {""})
    if not versions:
        known = ", ".join(sorted({target.product for target in targets.values() if target.framework == framework}))
        raise UserError(f"nothing is known about {framework} on {product!r}. Pass --against, or choose from: {known}.")
    fitting = [one for one in versions if same_version(one, version or preferred)]
    if version and not fitting:
        raise UserError(f"what is known about {product} is for {framework} {', '.join(versions)}, not {version}.")
    chosen = max(fitting or versions, key=version_order)
    paths = [path for path, target in runs if same_version(target.version, chosen)]
    tables = [
        *(run_table(with_retractions(files[path].run(), notes_on(path, data))) for path in paths),
        *(table for table in published if same_version(table.target.version, chosen)),
    ]
    others = (one.version for path, one in runs if path not in paths and path.parent.name == "runs")
    return Evidence(tables, sorted(set(others), key=version_order))


def _target(file: RunFile) -> Target:
    return target_of(file.run([]).environment)


def _published(wanted: Target, data: Path) -> Iterator[Table]:
    """Yield each version's table for the product. Pages that name no product are taken to be about Ascend."""
    for path in evidence_files(data, "claims"):
        tables = tables_of_claims(read_claims(path), data)
        for version in dict.fromkeys(table.target.version for table in tables):
            found = match(wanted._replace(version=version), tables).found
            if found and (found[0].target.product or is_ascend(wanted.product)):
                yield max(found, key=lambda table: len(table.rows))
