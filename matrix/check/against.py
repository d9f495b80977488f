"""The tables that code is checked against."""

import contextlib
import functools
import re
from importlib import metadata
from pathlib import Path

from msgspec import Struct

from matrix.model.cells import FAILS, Cell, Reason, Status
from matrix.model.claims import UNNAMED, ClaimedLimit, Verdict
from matrix.model.conditions import AnyCondition
from matrix.model.emulation import soc_named
from matrix.model.errors import UserError
from matrix.model.notes import Notes
from matrix.model.products import is_ascend, product_of
from matrix.model.run import Subject
from matrix.published.sentences import claim_of, read_line
from matrix.storage.evidence import all_notes, best_tables
from matrix.storage.notes import read_notes
from matrix.storage.sources import read_tables
from matrix.tables.axes import DTYPE_AXIS, cell_for
from matrix.tables.matching import match
from matrix.tables.notes import TableNotes
from matrix.tables.runs import RunTable
from matrix.tables.table import Fact, Table, Target
from matrix.wording.catalogue import LANGUAGES


class Choice(Struct, frozen=True):
    """Which tables are meant. An empty field is left open, and with no file the best evidence is used."""

    file: str = ""
    product: str = ""
    version: str = ""
    framework: str = ""
    data: str = "data"  # The data folder, which has the notes and the user's inventories.
    chip: str = ""  # The chip that is emulated, if one is.
    needs_tables: bool = True  # A script whose calls are only saved needs none.


class Against:
    """The tables of one version of one framework, for one product or for each that the claims name."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        # Each product has a stack of tables, in which the first with a verdict on a call decides.
        self.stacks, self.measured_elsewhere = _stacks(choice)
        self.tables = [table for stack in self.stacks for table in stack]
        self.framework = self.tables[0].target.framework if self.tables else "torch"
        self.has = functools.cache(self._has)
        self.conditions = functools.cache(self._conditions)
        self.may_fall_back = functools.cache(self._may_fall_back)

    @functools.cached_property
    def notes(self) -> Notes:
        data = Path(self.choice.data)
        return read_notes(data / "notes") if self.choice.file else all_notes(data)

    @functools.cached_property
    def table_notes(self) -> dict[Table, TableNotes]:
        return {table: TableNotes(self.notes, table) for table in self.tables}

    def noted_limits(self, table: Table, api: str, dtype: str) -> list[ClaimedLimit]:
        """Return the limits that people's notes state for a call, in the sentences that `import` understands."""
        if api not in (notes := self.table_notes[table]):
            return []
        lines = [read_line(text) for language in LANGUAGES for text in notes.texts(api, language)]
        return [one for one in claim_of(Verdict.YES, lines, table.target.product).limits if one.applies_to(dtype)]

    @functools.cached_property
    def is_ascend(self) -> bool:
        targets = [table.target for table in self.tables]
        return any(target.device == "npu" or not target.product or is_ascend(target.product) for target in targets)

    def names_in(self, module: str) -> set[str] | None:
        """Return the public names of one of the vendor's modules, or None if no table records them."""
        lists = (table.run.name_lists.get(module) for table in self.tables if isinstance(table, RunTable))
        return set(names) if (names := next(filter(None, lists), None)) else None

    def deciding(self, stack: list[Table]) -> list[Table]:
        """Leave out the predictions if there is an emulated device, which is asked about each call itself."""
        return [table for table in stack if not (self.choice.chip and table.fact is Fact.PREDICTED)]

    def troubled(self) -> list[str]:
        """Return the APIs that some table says fail, have a limit or fall back."""

        def is_troubled(cell: Cell) -> bool:
            fails = cell.status in FAILS and cell.reason is not Reason.UNLISTED
            return fails or cell.status in (Status.LIMITED, Status.FALLBACK)

        rows = (row for table in self.tables for row in table.rows.items())
        return sorted({api for api, row in rows if any(map(is_troubled, row.values()))})

    def _has(self, api: str) -> bool:
        return any(table.row_for(api) for table in self.tables)

    def _may_fall_back(self, api: str) -> bool:
        cells = (cell for table in self.tables for cell in table.rows.get(row_name(table, api) or "", {}).values())
        return any(any(cell.host_operators) or cell.silent_host_operators for cell in cells)

    def _conditions(self, api: str, dtype: str) -> list[AnyCondition]:
        """Return the conditions to test a call against: limits, the device's rules, and inputs that were left out."""
        found = [limit.condition for table in self.tables for limit in self.noted_limits(table, api, dtype)]
        for table in self.deciding(self.tables):
            row = table.rows.get(row_name(table, api) or "", {})
            for cell in filter(None, [cell_for(row, dtype)] if dtype else row.values()):
                limits = (*cell.limits, *table.rules_for(cell), *(cell.backward.limits if cell.backward else ()))
                found += [*(limit.condition for limit in limits), *cell.left_out]
        return list(dict.fromkeys(found))


def row_name(table: Table, api: str) -> str | None:
    """Return the name of the API's row. A method that has no row gets the row of the function with its name."""
    # The vendor lists `torch.npu.X` under the name `torch.cuda.X`, and `Tensor.npu` under `Tensor.cuda`.
    as_cuda = (
        re.sub(r"\.npu\b", ".cuda", api.replace("torch_npu.npu.", "torch.npu."))
        if table.fact is Fact.PUBLISHED
        else api
    )
    return table.row_for(as_cuda) or (function_of(table, api) if ".Tensor." in api else None)


def function_of(table: Table, api: str) -> str | None:
    """Return the row of the function that does the work of a method or a module, as `F.linear` does `nn.Linear`'s."""
    owner, _, name = api.rpartition(".")
    framework, is_module = table.target.framework, owner.endswith(".nn") and name[:1].isupper()
    if not (is_module or owner.endswith(".Tensor")):
        return None
    plain = name.replace("_", "").lower()
    # An operator such as `__radd__` or `__iadd__` is an `add` too, and `GroupNorm` a `group_norm`.
    names = [plain, plain[1:]] if name[:3] in ("__r", "__i") else [plain]
    names += [plain[:-2]] if is_module and plain[-2:] in ("1d", "2d", "3d") else []
    modules = (f"{framework}.nn.functional", framework)[:: 1 if is_module else -1]
    functions = _functions(table)
    return next((functions[module, one] for one in names for module in modules if (module, one) in functions), None)


@functools.cache
def _functions(table: Table) -> dict[tuple[str, str], str]:
    parts = ((*api.rsplit(".", 1), api) for api in table.rows if "." in api and not api.endswith("_"))
    return {(module, name.replace("_", "")): api for module, name, api in parts if name[0] != "_"}


def _stacks(choice: Choice) -> tuple[list[list[Table]], list[str]]:
    """Return each product's tables, and the versions whose measurements were passed over without being asked to."""
    product, data = product_of(soc_named(choice.chip)) if choice.chip else choice.product, Path(choice.data)
    if choice.file:
        return [[table] for table in _from_file(choice, product)], []
    if not choice.needs_tables:
        return [[]], []
    if not product:
        raise UserError("name the hardware with --product, such as A2, or a run or claims with --against.")
    framework = choice.framework or "torch"
    try:
        tables, elsewhere = best_tables(product, framework, choice.version, data, _installed_version(framework))
    except UserError:
        if choice.chip and not choice.version:
            return [[]], []  # The emulator needs no table.
        raise
    return [tables], [] if choice.version else elsewhere


def _installed_version(framework: str) -> str:
    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(framework)
    return ""


def _from_file(choice: Choice, product: str) -> list[Table]:
    tables = [table for table in read_tables(Path(choice.file), Path(choice.data)) if table.axis == DTYPE_AXIS]
    if not tables:
        raise UserError(f"{choice.file} is a method table, which says nothing about a device.")
    wanted = Target(Subject(_framework(tables, choice), False), choice.version)
    tables = [table for table in tables if table.target.subject == wanted.subject]
    # Pages that name no version stand in for the wanted one only if the file names none at all.
    of_version = match(wanted, [table for table in tables if table.target.version] or tables).found
    if len({table.target.version for table in of_version}) != 1:
        listed = ", ".join(version or "unknown" for version in dict.fromkeys(one.target.version for one in tables))
        raise UserError(f"{choice.file} is about version {listed}. Choose with --version.")
    # If a product is published in two languages, the table with more rows is used.
    by_product = {table.target.product: table for table in sorted(of_version, key=lambda table: len(table.rows))}
    if not product and UNNAMED in by_product:
        return [by_product[UNNAMED]]
    if not (found := match(wanted._replace(product=product), by_product.values()).found):
        raise UserError(f"{choice.file} is about {', '.join(by_product)}, not {product}.")
    return found[:1] if choice.chip else found


def _framework(tables: list[Table], choice: Choice) -> str:
    known = sorted({table.target.framework for table in tables})
    wanted = choice.framework or (known[0] if len(known) == 1 else "")
    if wanted not in known:
        raise UserError(f"{choice.file} is about {' and '.join(known)}. Choose with --framework.")
    return wanted
