"""Claims as tables, with one table for each version, language and chip family."""

from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property, partial

from matrix.model.claims import UNNAMED, Claim, Claims, Edition, Entry, Trait, Verdict
from matrix.model.products import same_product
from matrix.model.spellings import Spellings
from matrix.tables.axes import DTYPE_AXIS, EVERY_COLUMN, class_axis
from matrix.tables.claimed_cells import claimed_row
from matrix.tables.editions import in_order_of_trust, namespace_of, whole_editions, with_one_name_a_family
from matrix.tables.methods import MethodTable
from matrix.tables.table import Fact, Table, Target

_MOST_STRAYS = 3  # A namespace with this few APIs shares its parent's page, as `torch.autograd.grad_mode` does.


@dataclass(eq=False)
class PublishedTable(Table):
    """What somebody published about one product, or about products in general.

    Pages in the table layout name products only in the few rows that differ by product. Such a product's table also
    holds the rows that name no product.
    """

    fact = Fact.PUBLISHED
    claims: Claims
    edition: Edition
    entries: dict[str, Entry]  # These are the `main_entries`. `audit` reports the duplicates.
    load_spellings: Callable[[], Spellings]  # Claims hold no spellings, and most commands never need them.
    edition_apis: Set[str]
    by_product: Set[str] | None = None

    @property
    def source(self) -> Claims:
        return self.claims

    @cached_property
    def spellings(self) -> Spellings:
        return self.load_spellings()

    @property
    def title(self) -> str:
        return self.claims.title

    @property
    def product_specific(self) -> Set[str] | None:
        return self.by_product

    @cached_property
    def stated_apis(self) -> Set[str]:
        if self.by_product is None:
            return self.rows.keys()
        return {api for api, entry in self.entries.items() if self.target.product in entry.claims}

    @property
    def source_apis(self) -> Set[str]:
        return self.edition_apis

    def has_unread_dtypes(self, api: str) -> bool:
        if api not in self.entries or self.axis is not DTYPE_AXIS:
            return False
        claim = self.claim(api, self.target.product)
        return claim.verdict is Verdict.YES and claim.dtypes is None and claim.says_more_of_dtypes

    @cached_property
    def traits_by_api(self) -> dict[str, tuple[Trait, ...]]:
        found: dict[str, dict[Trait, None]] = {}
        for listed in self.edition.listings:
            if not listed.products or any(same_product(self.target.product, name) for name in listed.products):
                found.setdefault(listed.api, {})[listed.trait] = None
        return {api: tuple(trait for trait in Trait if trait in traits) for api, traits in found.items()}

    def traits(self, api: str) -> tuple[Trait, ...]:
        return self.traits_by_api.get(api, ())

    def claim(self, api: str, label: str) -> Claim:
        """Return the claim behind one part of a row. The label is a key of `parts`."""
        claims = self.entries[api].claims
        return claims.get(label) or claims[UNNAMED]


class PublishedMethods(MethodTable, PublishedTable):
    """A method table that somebody published."""


def edition_target(edition: Edition) -> Target:
    return Target(edition.subject, edition.version, language=edition.language)


def published_tables(claims: Claims, spellings_for: Callable[[Target], Spellings]) -> list[PublishedTable]:
    tables: list[PublishedTable] = []
    for edition in whole_editions(claims):
        build = _method_tables if edition.classes else _product_tables
        tables += build(edition, claims, partial(spellings_for, edition_target(edition)))
    return tables


def _product_tables(edition: Edition, claims: Claims, spellings: Callable[[], Spellings]) -> Iterator[PublishedTable]:
    stated: dict[str, dict[str, Entry]] = {}
    for entry in in_order_of_trust(with_one_name_a_family(edition.entries)):
        for product in entry.claims:
            stated.setdefault(product, {}).setdefault(entry.api, entry)
    apis = {entry.api for entry in edition.entries}
    general, namespaces = stated.get(UNNAMED, {}), _namespaces(edition)
    general_rows = {api: claimed_row(entry.claims[UNNAMED]) for api, entry in general.items()}
    by_product = {api for product, entries in stated.items() if product for api in entries} if general else None
    for product, own in stated.items():
        own_rows = {api: claimed_row(entry.claims[product]) for api, entry in own.items() if product}
        target, rows = edition_target(edition)._replace(product=product), general_rows | own_rows
        source = claims, edition, general | own
        yield PublishedTable(target, DTYPE_AXIS, rows, namespaces, *source, spellings, apis, by_product)


def _method_tables(edition: Edition, claims: Claims, spellings: Callable[[], Spellings]) -> Iterator[PublishedTable]:
    entries: dict[str, Entry] = {}
    for entry in edition.entries:
        if entry.claims:
            entries.setdefault(entry.api, entry)
    rows = {
        api: {name: claimed_row(Claim(claim.verdict))[EVERY_COLUMN] for name, claim in entry.claims.items()}
        for api, entry in entries.items()
    }
    if rows:
        axis = class_axis(edition.classes)
        yield PublishedMethods(
            edition_target(edition), axis, rows, _namespaces(edition), claims, edition, entries, spellings, set(entries)
        )


def _namespaces(edition: Edition) -> list[str]:
    counts = Counter(namespace_of(entry.api) for entry in edition.entries)
    parents = {name for name in counts if counts[name] > _MOST_STRAYS}
    return sorted(name for name in counts if name in parents or name.rpartition(".")[0] not in parents)
