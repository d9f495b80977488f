"""The run or claims that code is checked against."""

import functools
from pathlib import Path
from typing import NamedTuple

from matrix.model.claims import UNNAMED
from matrix.model.conditions import AnyCondition
from matrix.model.errors import UserError
from matrix.model.run import Subject
from matrix.storage.sources import read_tables
from matrix.tables.axes import DTYPE_AXIS, cell_for
from matrix.tables.matching import match
from matrix.tables.table import Table, Target


class Choice(NamedTuple):
    """A file, and which of its tables are meant. An empty product, version or framework is left open."""

    file: str
    product: str
    version: str
    framework: str
    data: str  # The data folder, which has the notes and the user's inventories.


class Against:
    """The tables of one version of one framework, for one product or for each that the claims name."""

    def __init__(self, choice: Choice) -> None:
        tables = [table for table in read_tables(Path(choice.file), Path(choice.data)) if table.axis == DTYPE_AXIS]
        if not tables:
            raise UserError(f"{choice.file} is a method table, which says nothing about a device.")
        self.choice = choice
        self.framework = _framework(tables, choice)
        self.tables = _chosen(tables, Target(Subject(self.framework, False), choice.version), choice)
        self.has = functools.cache(self._has)
        self.conditions = functools.cache(self._conditions)

    def _has(self, api: str) -> bool:
        return any(table.row_for(api) for table in self.tables)

    def _conditions(self, api: str, dtype: str) -> list[AnyCondition]:
        """Return the conditions to test a call against: limits, the device's rules, and inputs that were left out."""
        found: list[AnyCondition] = []
        for table in self.tables:
            row = table.rows.get(row_name(table, api) or "", {})
            for cell in filter(None, [cell_for(row, dtype)] if dtype else row.values()):
                limits = (*cell.limits, *table.rules_for(cell), *(cell.backward.limits if cell.backward else ()))
                found += [*(limit.condition for limit in limits), *cell.left_out]
        return list(dict.fromkeys(found))


def row_name(table: Table, api: str) -> str | None:
    """Return the name of the API's row. A method that has no row gets the row of the function with its name."""
    framework, _, method = api.partition(".Tensor.")
    function = f"{framework}.{method.strip('_')}"
    return table.row_for(api) or (function if method and function in table.rows else None)


def _framework(tables: list[Table], choice: Choice) -> str:
    known = sorted({table.target.framework for table in tables})
    wanted = choice.framework or (known[0] if len(known) == 1 else "")
    if wanted not in known:
        raise UserError(f"{choice.file} is about {' and '.join(known)}. Choose with --framework.")
    return wanted


def _chosen(tables: list[Table], wanted: Target, choice: Choice) -> list[Table]:
    of_version = match(wanted, tables).found
    if len({table.target.version for table in of_version}) != 1:
        versions = (table.target.version for table in tables if table.target.subject == wanted.subject)
        listed = ", ".join(version or "unknown" for version in dict.fromkeys(versions))
        raise UserError(f"{choice.file} is about version {listed}. Choose with --version.")
    # If a product is published in two languages, the table with more rows is used.
    by_product = {table.target.product: table for table in sorted(of_version, key=lambda table: len(table.rows))}
    if not choice.product and UNNAMED in by_product:
        return [by_product[UNNAMED]]
    if not (found := match(wanted._replace(product=choice.product), by_product.values()).found):
        raise UserError(f"{choice.file} is about {', '.join(by_product)}, not {choice.product}.")
    return found
