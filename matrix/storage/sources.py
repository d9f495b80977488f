"""Opening a file that may hold either a run or claims, and turning it into tables."""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from matrix.model.claims import Claims
from matrix.model.run import Run
from matrix.model.spellings import Spellings
from matrix.storage.claims import FORMAT_VERSION
from matrix.storage.files import parse_json, read_bytes
from matrix.storage.inventories import nearest_inventory
from matrix.storage.notes import read_notes
from matrix.storage.runs import RunFile
from matrix.tables.published import PublishedTable, published_tables
from matrix.tables.retractions import with_retractions
from matrix.tables.runs import RunTable, run_table
from matrix.tables.table import Table, Target


def read_source(path: Path) -> Run | Claims:
    source = open_source(read_bytes(path), str(path))
    return source.run() if isinstance(source, RunFile) else source


def open_source(content: bytes, name: str) -> RunFile | Claims:
    is_claims = re.search(rb'"editions"\s*:', content)
    return parse_json(content, name, Claims, "claims", FORMAT_VERSION) if is_claims else RunFile(content, name)


def read_tables(path: Path, data: Path) -> Sequence[Table]:
    source = read_source(path)
    return [table_of_run(source, data)] if isinstance(source, Run) else tables_of_claims(source, data)


def table_of_run(run: Run, data: Path) -> RunTable:
    """Return a run as a table, less the cells that the data folder's notes retract."""
    return run_table(with_retractions(run, read_notes(data / "notes")))


def tables_of_claims(claims: Claims, data: Path) -> list[PublishedTable]:
    return published_tables(claims, partial(inventory_spellings, data))


@cache
def inventory_spellings(data: Path, target: Target) -> Spellings:
    """Return the spellings in the nearest inventory, from the data folder or from those that ship with the tool."""
    inventory = nearest_inventory(data / "inventory", target.framework, target.version)
    return Spellings(inventory.spellings if inventory else {})
