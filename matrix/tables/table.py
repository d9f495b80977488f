"""The interface that every table has, whichever kind of fact it holds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from matrix.model.cells import Cell, Limit, Row
from matrix.model.claims import Trait
from matrix.model.run import SilentKernel, Subject, rows_by_namespace
from matrix.model.spellings import Spellings
from matrix.model.vocabulary import Vocabulary
from matrix.tables.axes import Axis


class Fact(Vocabulary):
    """Where a table's cells come from."""

    MEASURED = "measured"
    PREDICTED = "predicted"
    PUBLISHED = "published"


class Target(NamedTuple):
    """What a table is about. An empty field is one that its source does not state."""

    subject: Subject
    version: str = ""
    product: str = ""
    language: str = ""
    device: str = ""
    chip: str = ""

    @property
    def framework(self) -> str:
        return self.subject.framework


@dataclass(eq=False)
class Table(ABC):
    """Rows of cells about one target. A row is an API, and its cells lie along the axis."""

    fact: ClassVar[Fact]
    target: Target
    axis: Axis
    rows: dict[str, Row]
    namespaces: Sequence[str]

    @property
    @abstractmethod
    def source(self) -> object:
        """The content of the file that the table comes from."""

    @property
    @abstractmethod
    def spellings(self) -> Spellings: ...

    @property
    def title(self) -> str:
        """What to call the table if its target names no product."""
        return ""

    @property
    def silent_kernels(self) -> Mapping[str, SilentKernel]:
        """The kernels that the cells name as running on the host with no warning."""
        return {}

    @property
    def product_specific(self) -> Set[str] | None:
        """The APIs that the source states separately for each product, if its other rows name no product."""
        return None

    @property
    def stated_apis(self) -> Set[str]:
        """The APIs that the source states for this very target, and not for products in general."""
        return self.rows.keys()

    @property
    def source_apis(self) -> Set[str]:
        """The APIs that the source has a row for in this version, for this product or for any other."""
        return self.rows.keys()

    def rules_for(self, cell: Cell) -> tuple[Limit, ...]:
        """Return the limits of the whole device that apply to a cell, beside its own."""
        return ()

    def has_unread_dtypes(self, api: str) -> bool:
        """Say whether the row lists no dtypes, but has a sentence about dtypes that did not become data."""
        return False

    def traits(self, api: str) -> tuple[Trait, ...]:
        """Return what the vendor's side lists say of an API, which need not have a row."""
        return ()

    def parts(self, api: str) -> dict[str, Row]:
        """Return the parts of a row that each get a verdict of their own. By default the row is one, by its product."""
        return {self.target.product: self.rows[api]}

    def row_for(self, api: str) -> str | None:
        """Return the name of the API's row, however the API is spelt."""
        return api if api in self.rows else self.spellings.find(api, self.rows)

    def by_namespace(self) -> dict[str, dict[str, Row]]:
        return rows_by_namespace(self.rows, self.namespaces, self.target.framework)
