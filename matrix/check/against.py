"""The run or claims that code is checked against."""

import functools
from pathlib import Path

from matrix.model.cells import Limit
from matrix.model.claims import same_version
from matrix.model.errors import UserError
from matrix.model.products import same_product
from matrix.model.sheets import Sheet, cell_for, read_source, whole_sheets


class Against:
    """One version, on one product or on each that the claims name."""

    def __init__(self, file: Path, product: str | None, version: str | None) -> None:
        sheets = [sheet for sheet in whole_sheets(read_source(file)) if not sheet.environment.classes]
        if not sheets:
            raise UserError(f"{file} is a method table, which says nothing about a device.")
        self.sheets = _of_product(_of_version(sheets, version, file), product, file)
        self.framework = self.sheets[0].environment.framework
        self.limits = functools.cache(self._limits)

    def __contains__(self, api: object) -> bool:
        return any(sheet.run.row_for(str(api)) for sheet in self.sheets)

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


def _of_version(sheets: list[Sheet], version: str | None, file: Path) -> list[Sheet]:
    known = list(dict.fromkeys(sheet.environment.version for sheet in sheets))
    chosen = [one for one in known if not (version and one) or same_version(version, one)]
    if len(chosen) != 1:
        raise UserError(
            f"{file} is about version {', '.join(one or 'unknown' for one in known)}. Choose with --version."
        )
    # Of a version in two languages, the fuller.
    by_size = sorted((s for s in sheets if s.environment.version == chosen[0]), key=lambda s: len(s.run.results))
    return list({sheet.environment.product: sheet for sheet in by_size}.values())


def _of_product(sheets: list[Sheet], product: str | None, file: Path) -> list[Sheet]:
    general = [sheet for sheet in sheets if not sheet.environment.product]
    if not product:
        return general or sheets
    named = [
        s for s in sheets if any(same_product(name, product) for name in (s.environment.product, s.environment.chip))
    ]
    if not (named or general):
        raise UserError(f"{file} is about {', '.join(s.environment.product for s in sheets)}, not {product}.")
    return named or general
