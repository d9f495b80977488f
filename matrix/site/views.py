"""The tables that the site shows, each with its address and with what several pages work out from it."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from matrix.model.cells import Cell, Row
from matrix.model.claims import Verdict
from matrix.model.dtypes import DTYPES
from matrix.model.versions import version_order
from matrix.site.codes import row_letters
from matrix.site.links import slug
from matrix.site.publications import Publication, publications_of, versioned_slug
from matrix.storage.data_folder import Data
from matrix.tables.axes import DTYPE_AXIS
from matrix.tables.notes import TableNotes
from matrix.tables.runs import run_table
from matrix.tables.table import Fact, Table
from matrix.tables.verdicts import verdict
from matrix.wording.catalogue import LANGUAGES
from matrix.wording.remarks import cell_remarks, wording_key
from matrix.wording.target import table_name

Result = TypeVar("Result")


@dataclass(eq=False)
class TableView:
    """A table on the site. Most of its rows and cells repeat, so each result is worked out once and remembered."""

    slug: str
    file: Path
    table: Table
    notes: TableNotes
    publication: Publication | None = None  # The chip families of one publication share its pages.
    family: str = ""

    def name(self, language: str) -> str:
        return self.publication.name(language, self.family) if self.publication else table_name(self.table, language)

    def table_in(self, language: str) -> Table:
        return self.publication.table(self.family, language) if self.publication else self.table

    @property
    def source_tables(self) -> Sequence[Table]:
        """The tables that this one is made of, which for claims is one for each language."""
        if not self.publication:
            return [self.table]
        return [edition[self.family] for edition in self.publication.editions.values() if self.family in edition]

    @property
    def folder(self) -> str:
        return self.publication.slug if self.publication else self.slug

    def stem(self, namespace: str) -> str:
        """Return the path of a namespace's page, under the folder of a language."""
        return f"{self.folder}/{slug(namespace)}"

    @functools.cached_property
    def pages(self) -> dict[str, dict[str, Row]]:
        return self.table.by_namespace()

    @functools.cached_property
    def groups(self) -> dict[str, list[tuple[Cell, list[str]]]]:
        """Each row's distinct cells, with the dtypes that have them. Equal cells were read as one object."""
        grouped = {}
        for api, row in self.table.rows.items():
            own: dict[int, tuple[Cell, list[str]]] = {}
            for dtype, cell in row.items():
                own.setdefault(id(cell), (cell, []))[1].append(dtype)
            grouped[api] = list(own.values())
        return grouped

    @functools.cached_property
    def cells(self) -> dict[int, Cell]:
        """Every distinct cell, by its `id`."""
        return {id(cell): cell for own in self.groups.values() for cell, _ in own}

    @functools.cached_property
    def _cell_wordings(self) -> dict[int, int]:
        """A number for each cell's `id`. Cells that get the same sentences share a number."""
        numbers: dict[object, int] = {}
        return {identity: numbers.setdefault(wording_key(cell), len(numbers)) for identity, cell in self.cells.items()}

    @functools.cached_property
    def row_wordings(self) -> dict[str, int]:
        """A number for each API. Rows that get the same sentences share a number."""
        numbers: dict[object, int] = {}
        of_cell = self._cell_wordings.__getitem__
        keys = ((api, (*row, *map(of_cell, map(id, row.values())))) for api, row in self.table.rows.items())
        return {api: numbers.setdefault(key, len(numbers)) for api, key in keys}

    @functools.cached_property
    def cell_remarks(self) -> dict[str, Callable[[Cell], list[str]]]:
        """For each language, a function that gives a cell's sentences."""
        examples = {self._cell_wordings[identity]: cell for identity, cell in self.cells.items()}

        def remembered(language: str) -> Callable[[Cell], list[str]]:
            kernels = self.table.silent_kernels
            said = {number: cell_remarks(cell, kernels, language) for number, cell in examples.items()}
            by_cell = {identity: said[number] for identity, number in self._cell_wordings.items()}
            return lambda cell: by_cell[id(cell)]

        return {language: remembered(language) for language in LANGUAGES}

    def map_rows(self, of_row: Callable[[Row], Result]) -> dict[str, Result]:
        """Apply a function to every row, calling it only once for rows that get the same sentences."""
        examples = {number: api for api, number in self.row_wordings.items()}
        results = {number: of_row(self.table.rows[api]) for number, api in examples.items()}
        return {api: results[number] for api, number in self.row_wordings.items()}

    @functools.cached_property
    def letters(self) -> dict[str, str]:
        return self.map_rows(row_letters)

    @functools.cached_property
    def letter_counts(self) -> dict[str, Counter[str]]:
        """How many rows have each letter, by dtype.

        An API that has no dtype is not counted. An untested or a published one might have any, so it counts under all.
        """
        is_published = self.table.fact is Fact.PUBLISHED
        counted = (one for one in self.letters.values() if len(one) > 1 or one == "u" or is_published)
        columns = zip(*((one * len(DTYPES)).lower()[: len(DTYPES)] for one in counted), strict=True)
        return dict(zip(DTYPES, map(Counter, columns), strict=False))

    @functools.cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return self.map_rows(functools.partial(verdict, axis=self.table.axis))

    @functools.cached_property
    def verdict_counts(self) -> dict[str, Counter[Verdict]]:
        """How many rows have each verdict, by namespace."""
        return {namespace: Counter(map(self.verdicts.__getitem__, rows)) for namespace, rows in self.pages.items()}


def views_of(data: Data) -> list[TableView]:
    """Return NPUs first, then predictions, claims, other accelerators and CPUs, with the newest version first."""
    views = list(_with_slugs(data))
    views.sort(key=lambda view: version_order(view.table.target.version), reverse=True)
    return sorted(views, key=_position)


def _with_slugs(data: Data) -> Iterator[TableView]:
    """Name each table after its file, which tells apart two runs of one chip."""
    taken: set[str] = set()
    for path, run in (data.runs | data.predictions).items():
        suffix = "-predicted" if run.environment.predicted else ""
        taken.add(own := slug(path.stem.removesuffix(suffix) + suffix, keep="."))
        yield TableView(own, path, table := run_table(run), TableNotes(data.notes, table))
    for publication in publications_of(data):
        publication.slug = _unused(publication.slug, taken)
        for family, target in publication.targets.items():
            has_own_name = family and len(publication.targets) > 1
            own = _unused(versioned_slug(publication, family), taken) if has_own_name else publication.slug
            yield TableView(own, publication.file, target, TableNotes(data.notes, target), publication, family)


def _unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    taken.add(own := next(one for one in itertools.chain([name], numbered) if one not in taken))
    return own


def by_publication(views: Iterable[TableView]) -> dict[Publication, dict[str, TableView]]:
    """Return the targets of each publication whose columns are dtypes, by chip family."""
    found: dict[Publication, dict[str, TableView]] = {}
    for view in views:
        if view.publication and view.table.axis == DTYPE_AXIS:
            found.setdefault(view.publication, {})[view.family] = view
    return found


def _position(view: TableView) -> tuple[object, ...]:
    target = view.table.target
    rank = {Fact.PREDICTED: 1, Fact.PUBLISHED: 2}.get(view.table.fact) or {"npu": 0, "cpu": 4}.get(target.device, 3)
    return target.subject.is_method_table, rank, target.framework != "torch", target.product
