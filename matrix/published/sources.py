"""What a run or claims say that a page's entries should state."""

import functools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from matrix.model.claims import UNNAMED, Claim, Claims, Edition, Entry, Verdict
from matrix.model.errors import UserError
from matrix.model.products import same_product
from matrix.model.spellings import Spellings
from matrix.published.layouts.detection import Published
from matrix.published.layouts.page import PageEntry
from matrix.published.sentences import claim_of
from matrix.storage.sources import inventory_spellings
from matrix.tables.editions import in_order_of_trust
from matrix.tables.matching import match, matches
from matrix.tables.methods import MethodTable
from matrix.tables.published import edition_target
from matrix.tables.reconcile import left_to_a_person, reconciled
from matrix.tables.table import Table, Target


def page_target(published: Published) -> Target:
    return Target(published.subject, published.version, language=published.page.language)


class Source(ABC):
    """A run or claims, as they bear on the pages of one version and language."""

    spellings: Spellings

    def __init__(self, pages: list[Published], product: str | None, adds: bool) -> None:
        self.pages, self._product, self._adds = pages, product, adds
        self.problems: list[tuple[Published, PageEntry, str]] = []  # What only a person can put into words.

    @abstractmethod
    def wanted(self, published: Published, entry: PageEntry) -> dict[str, Claim]:
        """Return the claims that an entry should state, for those of its products that the source knows about."""

    @abstractmethod
    def missing(self, listed: Iterable[str]) -> set[str]:
        """Return the source's APIs that are not among the listed ones, under any spelling."""

    @abstractmethod
    def new_claims(self, api: str, published: Published, neighbour: PageEntry) -> dict[str, Claim]:
        """Return the claims of a new entry, under the names that the page has for its products."""

    @functools.cached_property
    def _page_products(self) -> list[str]:
        named = Counter(name for page in self.pages for entry in page.page.entries for name in entry.verdicts if name)
        return [name for name, _ in named.most_common()]


class RunSource(Source):
    def __init__(self, table: Table, pages: list[Published], product: str | None, adds: bool) -> None:
        super().__init__(pages, product, adds)
        self._table, self.spellings, measured = table, table.spellings, table.target
        self._is_measured = functools.cache(lambda name: matches(Target(measured.subject, product=name), measured))
        if not isinstance(table, MethodTable) and product and not self._is_measured(product):
            raise UserError(f"the run was measured on {measured.product}, which says nothing about {product}.")
        entries = [(published, entry) for published in pages for entry in published.page.entries]
        if not product and (unnamed := [page for page, entry in entries if UNNAMED in entry.claims()]):
            raise UserError(
                f"{unnamed[0].path} names no product. If it describes {measured.product}, on which the run was "
                "measured, say so with --product."
            )
        # Pages that say 是，暂不支持X are, wherever they name no product, about products other than X alone.
        self._is_exception = any(
            name and self._is_measured(name) for _, one in entries if UNNAMED in one.verdicts for name in one.verdicts
        )
        self._name = next(filter(self._is_measured, self._page_products), product or measured.product)

    def wanted(self, published: Published, entry: PageEntry) -> dict[str, Claim]:
        if (api := self._table.row_for(entry.api)) is None:
            return {}
        claims = entry.claims()
        if isinstance(self._table, MethodTable):
            return {
                name: reconciled(claims[name], row) for name, row in self._table.parts(api).items() if name in claims
            }
        row, own = self._table.rows[api], [name for name in claims if name and self._is_measured(name)]
        if not own and UNNAMED in claims:
            own = [self._name if self._is_exception else UNNAMED]
            claims = {own[0]: claims[UNNAMED]}
        elif not own and self._adds and entry.has_row_for_each_product:
            own = [self._name]
            claims = {self._name: claim_of(Verdict.UNSTATED, entry.lines, self._name)}
        for name in own:
            if dtypes := left_to_a_person(claims[name], row):
                why = f"{', '.join(dtypes)} failed, and its own sentences speak of that"
                self.problems.append((published, entry, why))
        wanted = {name: reconciled(claims[name], row) for name in own}
        return {name: claim for name, claim in wanted.items() if name in entry.claims() or claim != claims[name]}

    def missing(self, listed: Iterable[str]) -> set[str]:
        return self._table.rows.keys() - set(map(self._table.row_for, listed))

    def new_claims(self, api: str, published: Published, neighbour: PageEntry) -> dict[str, Claim]:
        name = self._name if self._is_exception or neighbour.has_row_for_each_product else UNNAMED
        return {name: reconciled(Claim(Verdict.UNSTATED), self._table.rows[api])}


class ClaimsSource(Source):
    def __init__(self, claims: Claims, data: Path, pages: list[Published], product: str | None, adds: bool) -> None:
        super().__init__(pages, product, adds)
        edition = _edition_for(pages[0], claims)
        self._entries: dict[str, list[Entry]] = {}
        for entry in in_order_of_trust(edition.entries):
            self._entries.setdefault(entry.api, []).append(entry)
        self.spellings = inventory_spellings(data, edition_target(edition))
        self._seen: Counter[tuple[str, str]] = Counter()

    def wanted(self, published: Published, entry: PageEntry) -> dict[str, Claim]:
        # If a name is listed twice, its first row gets the first claim and its second row the second.
        known = self._entries.get(self.spellings.find(entry.api, self._entries) or "", [])
        known = (
            [one for one in known if one.page == published.name]
            or [one for one in known if Path(one.page).name == published.path.name]
            or known
        )
        self._seen[published.name, entry.api] += 1
        theirs = known[min(self._seen[published.name, entry.api], len(known)) - 1].claims if known else {}
        now, more = entry.claims(), self._page_products if self._adds and entry.has_row_for_each_product else []
        if UNNAMED in now and UNNAMED in theirs and not self._product:  # The general claim comes with its exceptions.
            more = [name for name in theirs if not any(same_product(name, own) for own in now)]
        wanted = self._for_products([*now, *more], theirs, published)
        for name, claim in wanted.items():
            # The source has put its dtypes into sentences, which are not copied, so the page keeps its list.
            if name in now and claim.verdict is Verdict.YES and claim.dtypes is None and claim.says_more_of_dtypes:
                kept = now[name].dtypes and tuple(one for one in now[name].dtypes or () if one not in claim.refuses)
                wanted[name] = replace(claim, dtypes=kept)
        return wanted

    def missing(self, listed: Iterable[str]) -> set[str]:
        return self._entries.keys() - {self.spellings.find(api, self._entries) for api in listed}

    def new_claims(self, api: str, published: Published, neighbour: PageEntry) -> dict[str, Claim]:
        theirs = self._entries[api][0].claims
        if neighbour.has_row_for_each_product:
            return self._for_products(self._page_products, theirs, published)
        return self._for_products([UNNAMED] if self._product else theirs, theirs, published)

    def _for_products(self, names: Iterable[str], theirs: dict[str, Claim], published: Published) -> dict[str, Claim]:
        found = {name: self._claim_for(name, theirs, published) for name in names}
        return {name: claim for name, claim in found.items() if claim and claim.verdict is not Verdict.UNSTATED}

    def _claim_for(self, name: str, claims: dict[str, Claim], published: Published) -> Claim | None:
        """Choose the source's claim for one product of a page's entry."""
        subject, product = published.subject, self._product
        if product and not matches(Target(subject, product=product), Target(subject, product=name)):
            return None
        if name in claims:
            return claims[name]
        # A claim that names no product is written to a named product only if the user asks for that product.
        usable = [known for known in claims if known or product]
        wanted = Target(subject, product=name or product or UNNAMED)
        found = [claims[known] for known in match(wanted, usable, lambda known: Target(subject, product=known)).found]
        if not wanted.product and len(set(found)) > 1:
            raise UserError(f"{published.path} names no product, and the claims differ by product. Pass --product.")
        return found[0] if found else None


def _edition_for(published: Published, claims: Claims) -> Edition:
    editions = [edition for edition in claims.editions if edition.all_versions == published.all_versions]
    first, *others = match(page_target(published)._replace(language=""), editions, edition_target).found
    if any(other.version != first.version for other in others):
        raise UserError(f"{published.path} could be about several of the claims' versions. Pass --version.")
    return match(page_target(published), [first, *others], edition_target).found[0]
