"""The run or claims that code is checked against."""

import functools
from pathlib import Path
from typing import NamedTuple

from matrix.model.cells import Limit
from matrix.model.errors import UserError
from matrix.model.sheets import Sheet, cell_for, whole_sheets
from matrix.model.versions import closest_versions
from matrix.storage.sources import read_source


class Choice(NamedTuple):
    """A file, and which of its tables are meant. An empty field leaves that open."""

    file: str
    product: str
    version: str
    framework: str


class Against:
    """One version of one framework, on one product or on each that the claims name."""

    def __init__(self, choice: Choice) -> None:
        sheets = [sheet for sheet in whole_sheets(read_source(Path(choice.file))) if not sheet.environment.classes]
        if not sheets:
            raise UserError(f"{choice.file} is a method table, which says nothing about a device.")
        self.choice = choice
        self.sheets = _of_product(_of_version(_of_framework(sheets, choice), choice), choice)
        self.framework = self.sheets[0].environment.framework
        self.has = functools.cache(self._has)
        self.limits = functools.cache(self._limits)

    def _has(self, api: str) -> bool:
        return any(sheet.run.row_for(api) for sheet in self.sheets)

    def _limits(self, api: str, dtype: str) -> list[Limit]:
        rows = (sheet.run.results.get(row_name(sheet, api) or "", {}) for sheet in self.sheets)
        cells = [cell for row in rows for cell in ([cell_for(row, dtype)] if dtype else row.values())]
        cells += [cell.backward for cell in cells if cell]
        return list(dict.fromkeys(limit for cell in cells if cell for limit in cell.limits))


def row_name(sheet: Sheet, api: str) -> str | None:
    """Its own row or, for a method that has none, that of the function which it is a form of."""
    framework, _, method = api.partition(".Tensor.")
    function = f"{framework}.{method.strip('_')}"
    return sheet.run.row_for(api) or (function if method and function in sheet.run.results else None)


def _of_framework(sheets: list[Sheet], choice: Choice) -> list[Sheet]:
    known = sorted({sheet.environment.framework for sheet in sheets})
    wanted = choice.framework or (known[0] if len(known) == 1 else "")
    if wanted not in known:
        raise UserError(f"{choice.file} is about {' and '.join(known)}. Choose with --framework.")
    return [sheet for sheet in sheets if sheet.environment.framework == wanted]


def _of_version(sheets: list[Sheet], choice: Choice) -> list[Sheet]:
    known = dict.fromkeys(sheet.environment.version for sheet in sheets)
    if len(chosen := closest_versions(choice.version, known)) != 1:
        listed = ", ".join(one or "unknown" for one in known)
        raise UserError(f"{choice.file} is about version {listed}. Choose with --version.")
    # Of a version in two languages, the fuller.
    by_size = sorted((s for s in sheets if s.environment.version == chosen[0]), key=lambda s: len(s.run.results))
    return list({sheet.environment.product: sheet for sheet in by_size}.values())


def _of_product(sheets: list[Sheet], choice: Choice) -> list[Sheet]:
    general = [sheet for sheet in sheets if not sheet.environment.product]
    if not choice.product:
        return general or sheets
    named = [sheet for sheet in sheets if sheet.environment.is_of(choice.product)]
    if not (named or general):
        listed = ", ".join(sheet.environment.product for sheet in sheets)
        raise UserError(f"{choice.file} is about {listed}, not {choice.product}.")
    return named or general
