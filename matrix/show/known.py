"""The files that `show` answers from, and the rows that they hold for an API."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from matrix.model.cells import Reason, Row
from matrix.model.claims import Claims
from matrix.model.errors import UserError, suggestion
from matrix.model.notes import Notes
from matrix.model.products import is_ascend
from matrix.storage.claims import read_claims
from matrix.storage.evidence import evidence_files, is_shipped, notes_on
from matrix.storage.runs import RunFile, open_run
from matrix.storage.sources import inventory_spellings, tables_of_claims
from matrix.tables.matching import match, matches
from matrix.tables.notes import TableNotes
from matrix.tables.published import edition_target
from matrix.tables.retractions import with_retractions
from matrix.tables.runs import run_table, target_of
from matrix.tables.table import Fact, Table, Target


class Found(NamedTuple):
    """One table's row for an API."""

    api: str  # The name as this table spells it.
    table: Table
    notes: Notes
    shipped: bool

    @property
    def is_about_ascend(self) -> bool:
        target = self.table.target
        is_general = self.table.fact is Fact.PUBLISHED and not target.product  # Such pages are torch_npu's.
        return is_general or target.device == "npu" or is_ascend(target.product)

    def note_texts(self, language: str) -> list[str]:
        return TableNotes(self.notes, self.table).texts(self.api, language)


class Known:
    """The given files or else the data folder's, with those that ship with the tool."""

    def __init__(self, data: Path, files: list[Path] | None, product: str = "") -> None:
        self.data, self.files, self.product = data, files, product
        if not (files or data.is_dir() or data == Path("data")):  # The shipped files must not hide a misspelt folder.
            raise UserError(f"there is no folder {data}.")
        paths = files or [path for kind in ("runs", "predictions") for path in evidence_files(data, kind)]
        self.runs: dict[Path, RunFile] = {path: open_run(path) for path in paths}
        self._notes: dict[bool, Notes] = {}

    @cached_property
    def claims(self) -> dict[Path, Claims]:
        return {} if self.files else {path: read_claims(path) for path in evidence_files(self.data, "claims")}

    def rows(self, name: str) -> list[Found]:
        """Return an API's rows. For one product the best kind of fact comes first, and otherwise the user's own."""

        def order(found: Found) -> tuple[int, ...]:
            fact = found.table.fact
            if self.product:
                return list(Fact).index(fact), found.shipped
            return found.shipped, fact is Fact.PUBLISHED, found.table.target.device != "npu"

        return sorted([*self._in_runs(name), *self._in_claims(name)], key=order)

    def all_rows(self) -> Iterator[dict[str, Row]]:
        """Yield the rows of each table that has dtypes. Claims name no operators, so only their names are read."""
        yield from (file.run().results for file in self.runs.values() if not file.run([]).environment.classes)
        editions = (edition for claims in self.claims.values() for edition in claims.editions if not edition.classes)
        for edition in editions:
            yield {entry.api: {} for entry in edition.entries} | {listed.api: {} for listed in edition.listings}

    def has_own_row(self, api: str) -> bool:
        return any(api in file.apis and not is_shipped(path) for path, file in self.runs.items())

    def missing(self, name: str) -> UserError:
        """Return the error for an API that has no row."""
        if self.product and (elsewhere := Known(self.data, self.files).rows(name)):
            products = ", ".join(sorted({found.table.target.product for found in elsewhere} - {""}))
            return UserError(f"nothing is known about {name} on {self.product!r}. Choose from: {products}.")
        names = {api for file in self.runs.values() for api in file.apis}
        return UserError(f"no run has {name!r}.{suggestion(name, names)}")

    def _notes_on(self, path: Path) -> Notes:
        if (shipped := is_shipped(path)) not in self._notes:
            self._notes[shipped] = notes_on(path, self.data)
        return self._notes[shipped]

    def _wanted(self, target: Target) -> Target:
        return Target(target.subject, target.version, self.product, target.language)

    def _in_runs(self, name: str) -> Iterator[Found]:
        for path, file in self.runs.items():
            target = target_of((run := file.run([])).environment)
            if not matches(self._wanted(target), target):
                continue
            run.results = {api: {} for api in file.apis}  # Finding the row needs only the names.
            if api := run.row_for(name) or run.row_for(f"{target.framework}.{name}"):  # The prefix may be left out.
                # These rows are read too, because a dtype that the device cannot hold is mentioned beside every API.
                unavailable, notes = file.mentioning(Reason.DTYPE_UNAVAILABLE), self._notes_on(path)
                table = run_table(with_retractions(file.run([api, *unavailable]), notes))
                yield Found(api, table, notes, is_shipped(path))

    def _in_claims(self, name: str) -> Iterator[Found]:
        for path, claims in self.claims.items():
            editions = []
            for edition in claims.editions:  # Only the entries for this name are turned into cells.
                spellings = inventory_spellings(self.data, edition_target(edition))
                wanted = {*spellings.of(name), *spellings.of(f"{edition.framework}.{name}")}
                editions.append(replace(edition, entries=[one for one in edition.entries if one.api in wanted]))
            tables = tables_of_claims(replace(claims, editions=editions), self.data)
            for table in tables:
                if not self.product:
                    apis = table.stated_apis
                elif table in match(self._wanted(table.target), tables).found:
                    apis = table.rows.keys() if table.target.product or is_ascend(self.product) else set()
                else:
                    continue
                yield from (Found(api, table, self._notes_on(path), is_shipped(path)) for api in sorted(apis))
