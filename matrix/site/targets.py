"""What the site has tables of: each run, and each product and version in the claims."""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from matrix.model.cells import Cell, Row
from matrix.model.dtypes import DTYPES
from matrix.model.products import families
from matrix.model.sheets import Sheet, whole_sheets
from matrix.model.versions import version_order
from matrix.site.codes import row_letters
from matrix.site.links import slug
from matrix.storage.data_folder import Data
from matrix.wording.catalogue import LANGUAGES
from matrix.wording.remarks import cell_remarks, device_remarks, gist, verdict
from matrix.wording.target import sheet_name


@dataclass(eq=False)
class Target:
    slug: str
    source: Path
    sheet: Sheet

    def name(self, language: str) -> str:
        return sheet_name(self.sheet, language)

    @functools.cached_property
    def pages(self) -> dict[str, dict[str, Row]]:
        return self.sheet.run.by_namespace()

    @functools.cached_property
    def groups(self) -> dict[str, list[tuple[Cell, list[str]]]]:
        """Each row's cells with their dtypes. Equal cells were read as one object."""
        grouped = {}
        for api, row in self.sheet.run.results.items():
            own: dict[int, tuple[Cell, list[str]]] = {}
            for dtype, cell in row.items():
                own.setdefault(id(cell), (cell, []))[1].append(dtype)
            grouped[api] = list(own.values())
        return grouped

    @functools.cached_property
    def readings(self) -> dict[str, int]:
        """The same number for rows that read the same."""
        numbers: dict[object, int] = {}
        rows = self.sheet.run.results
        keys = ((api, (*row, *map(self._gists.__getitem__, map(id, row.values())))) for api, row in rows.items())
        return {api: numbers.setdefault(key, len(numbers)) for api, key in keys}

    @functools.cached_property
    def cells(self) -> dict[int, Cell]:
        return {id(cell): cell for own in self.groups.values() for cell, _ in own}

    @functools.cached_property
    def _gists(self) -> dict[int, int]:
        numbers: dict[object, int] = {}
        return {identity: numbers.setdefault(gist(cell), len(numbers)) for identity, cell in self.cells.items()}

    @functools.cached_property
    def cell_remarks(self) -> dict[str, Callable[[Cell], list[str]]]:
        """By language."""
        examples = {self._gists[identity]: cell for identity, cell in self.cells.items()}

        def remembered(language: str) -> Callable[[Cell], list[str]]:
            said = {number: cell_remarks(cell, self.sheet.run, language) for number, cell in examples.items()}
            by_cell = {identity: said[number] for identity, number in self._gists.items()}
            return lambda cell: by_cell[id(cell)]

        return {language: remembered(language) for language in LANGUAGES}

    def each_reading(self, of_row: Callable[[Row], str]) -> dict[str, str]:
        rows = self.sheet.run.results
        worked_out = {number: of_row(rows[api]) for number, api in {n: a for a, n in self.readings.items()}.items()}
        return {api: worked_out[number] for api, number in self.readings.items()}

    @functools.cached_property
    def letters(self) -> dict[str, str]:
        return self.each_reading(row_letters)

    @functools.cached_property
    def letter_counts(self) -> dict[str, Counter[str]]:
        """By dtype. An API that has no dtype counts under none, but an untested or a published one might have any."""
        counted = (one for one in self.letters.values() if len(one) > 1 or one == "u" or self.sheet.claims)
        columns = zip(*((one * len(DTYPES)).lower()[: len(DTYPES)] for one in counted), strict=True)
        return dict(zip(DTYPES, map(Counter, columns), strict=False))

    @functools.cached_property
    def verdict_counts(self) -> dict[str, Counter[str]]:
        verdicts = self.each_reading(verdict)
        return {namespace: Counter(map(verdicts.__getitem__, rows)) for namespace, rows in self.pages.items()}

    @functools.cached_property
    def device_remarks(self) -> dict[str, list[str]]:
        return {language: device_remarks(self.sheet.run, language) for language in LANGUAGES}

    def stem(self, namespace: str) -> str:
        return f"{self.slug}/{slug(namespace)}"

    @property
    def series(self) -> tuple[object, ...]:
        """Equal for the versions of one thing. A claim is never a version of a measurement."""
        one = self.sheet.environment
        return one.subject, bool(self.sheet.claims), one.device, one.chip


def targets_of(data: Data) -> list[Target]:
    """NPUs, claims, other accelerators, CPUs; and the newest version of each first."""
    # Named after the file, which tells apart two runs of one chip.
    targets = [Target(slug(path.stem, keep="."), path, Sheet(run)) for path, run in data.runs.items()]
    for path, claims in data.claims.items():
        sheets = whole_sheets(claims)
        for sheet in sheets:
            one = sheet.environment
            alike = [other for other in sheets if other.environment.target == one.target]
            apart = (one.version, *sorted(families(one.product)), sheet.language * (len(alike) > 1))
            name = "-".join(filter(None, (path.stem, *(apart if len(sheets) > 1 else ()))))
            taken = sum(target.slug.startswith(slug(name, ".")) for target in targets if target.source == path)
            unique = name if all(target.slug != slug(name, ".") for target in targets) else f"{name}-{taken + 1}"
            targets.append(Target(slug(unique, keep="."), path, sheet))
    targets.sort(key=lambda target: version_order(target.sheet.environment.version), reverse=True)
    return sorted(targets, key=_standing)


def _standing(target: Target) -> tuple[object, ...]:
    one = target.sheet.environment
    place = {"npu": 0, "": 1, "cpu": 3}.get(one.device, 2)  # a claim has no device
    return bool(one.classes), place, one.framework != "torch", one.product
