"""A run: what was measured, on which chip and versions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from matrix.model.cells import Cell, Depth, Limit, Row, Status
from matrix.model.dtypes import EVERY_DTYPE
from matrix.model.products import is_chip_of, same_product
from matrix.model.spellings import Spellings

UNKNOWN_CHIP = "unknown"
DEVICE_RULES = "device"  # A worker is asked for the rules of its device as for an API of this name.


class SilentKernel(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A kernel that the vendor's source shows computing on the host with no warning."""

    source: str
    when: dict[str, str] = {}  # The condition in each language. It is empty if the kernel always does so.


class Subject(NamedTuple):
    """What a table's rows are. Tables of different subjects never match."""

    framework: str
    is_method_table: bool


class Environment(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    framework: str
    version: str
    device: str
    chip: str
    product: str
    versions: dict[str, str] = {}
    settings: dict[str, str] = {}
    classes: tuple[str, ...] = ()  # The columns of a method table. Any other run's columns are dtypes.
    predicted: bool = False  # No chip was there: the cells are a `Prediction`.

    @property
    def target(self) -> tuple[str, ...]:
        return self.framework, self.version, self.device, self.chip, *self.classes, *["predicted"] * self.predicted

    @property
    def subject(self) -> Subject:
        return Subject(self.framework, bool(self.classes))

    @property
    def columns(self) -> tuple[str, ...]:
        """All the columns that a row may have, in order."""
        return self.classes or EVERY_DTYPE

    @property
    def stack(self) -> dict[str, str]:
        return self.versions | self.settings

    @property
    def slug(self) -> str:
        parts = self.target[:3] if self.device == "cpu" else self.target
        parts = (*parts[:2], "methods") if self.classes else parts
        return re.sub(r"[^\w.]+", "-", "-".join(parts)).strip("-.")

    def __str__(self) -> str:
        where = f"predicted for {self.chip}" if self.predicted else f"on {self.device} ({self.chip})"
        return f"{self.framework} {self.version}{' methods' if self.classes else ''} {where}"

    def is_of(self, product: str) -> bool:
        """Say whether this was measured on a product. The chip counts too, since `probe --product` takes any name."""
        return same_product(self.product, product) or is_chip_of(self.chip, product)

    def first_difference(self, other: "Environment") -> tuple[str, str, str] | None:
        """Return the first version or setting that differs, with its value here and in `other`."""
        names = sorted(self.stack | other.stack)
        pairs = ((name, self.stack.get(name, "absent"), other.stack.get(name, "absent")) for name in names)
        return next((pair for pair in pairs if pair[1] != pair[2]), None)


class Shard(Struct, frozen=True, forbid_unknown_fields=True):
    index: int  # The first shard is 1.
    count: int
    selection: str  # A hash of the APIs and options that all the shards were given.

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


UNDOCUMENTED = "undocumented"  # The name list of the APIs that the framework gives no docstring.


class Run(Struct):
    environment: Environment
    namespaces: list[str]
    results: dict[str, Row] = field(default_factory=dict)
    silent_kernels: dict[str, SilentKernel] = field(default_factory=dict)
    name_lists: dict[str, list[str]] = field(default_factory=dict)  # The framework's lists, such as base classes.
    shard: Shard | None = None
    spellings: dict[str, str] = field(default_factory=dict)  # Each other spelling of an API, with its row's name.
    rules: tuple[Limit, ...] = ()  # These limits hold across the device, so no cell repeats them.
    untried_rules: tuple[str, ...] = ()  # The rules about these dtypes were not measured. No dtype stands for rank.

    def row_for(self, api: str) -> str | None:
        """Return the name of the API's row, however it is spelt. For many look-ups, a table's `row_for` is faster."""
        return Spellings(self.spellings, self.name_lists).find(api, self.results)

    def by_namespace(self) -> dict[str, dict[str, Row]]:
        return rows_by_namespace(self.results, self.namespaces, self.environment.framework)


class Prediction(Run):
    """What the vendor's adapter and kernel sources imply. It has the shape of a run, and nothing in it was measured."""


def rows_by_namespace(rows: dict[str, Row], namespaces: Sequence[str], framework: str) -> dict[str, dict[str, Row]]:
    """Sort rows onto pages. An API goes to the longest namespace that its name starts with."""
    longest_first = sorted(namespaces, key=len, reverse=True)
    pages: dict[str, dict[str, Row]] = {namespace: {} for namespace in namespaces}
    for api in sorted(rows, key=reading_order):
        home = next((name for name in longest_first if api.startswith(f"{name}.")), None)
        pages.setdefault(home or framework, {})[api] = rows[api]
    return {namespace: own for namespace, own in pages.items() if own}


def is_deep(cell: Cell) -> bool:
    return cell.depth is Depth.FULL and cell.status is not Status.UNTESTED


def reading_order(api: str) -> tuple[bool, str, str]:
    """Sort alphabetically, ignoring case, with underscored names last."""
    return "._" in api, api.casefold(), api
