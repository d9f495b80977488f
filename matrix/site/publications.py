"""A publication: all that a vendor published for one version, in each language and for each chip family."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from matrix.model.claims import UNNAMED, Claim, Entry, Verdict
from matrix.model.products import families
from matrix.model.run import rows_by_namespace
from matrix.site.links import slug
from matrix.storage.data_folder import Data
from matrix.storage.sources import tables_of_claims
from matrix.tables.claimed_cells import claimed_row
from matrix.tables.published import PublishedTable
from matrix.wording.catalogue import LANGUAGES
from matrix.wording.target import table_name

ByFamily = dict[str, PublishedTable]
"""The tables of one edition, by chip family. The one that names no product is under `UNNAMED`."""


@dataclass(eq=False)
class Publication:
    file: Path
    editions: dict[str, ByFamily]  # The key is a language. Where editions differ, the explorer follows the first.
    slug: str = ""
    has_namesake: bool = False  # Another file has the same version, so names say which file is meant.

    @cached_property
    def tables(self) -> list[PublishedTable]:
        return [table for edition in self.editions.values() for table in edition.values()]

    @cached_property
    def targets(self) -> ByFamily:
        """One table for each chip family, with the rows of every language and the APIs that only a side list has."""
        namespaces = sorted({name for table in self.tables for name in table.namespaces})
        listed = {api for table in self.tables for api in table.source_apis}
        merged = {}
        for family in dict.fromkeys(family for edition in self.editions.values() for family in edition):
            own = [edition[family] for edition in self.editions.values() if family in edition]
            unlisted = {api for table in own for api in table.traits_by_api} - listed
            rows = dict.fromkeys(unlisted, claimed_row(Claim(Verdict.UNSTATED)))
            entries: dict[str, Entry] = {}
            for table in reversed(own):
                rows |= table.rows
                entries |= table.entries
            merged[family] = replace(own[0], rows=rows, entries=entries, namespaces=namespaces)
        return merged

    @cached_property
    def pages(self) -> dict[str, list[str]]:
        """The APIs on each namespace's page."""
        rows = {api: row for table in self.targets.values() for api, row in table.rows.items()}
        first = next(iter(self.targets.values()))
        return {
            name: list(own) for name, own in rows_by_namespace(rows, first.namespaces, first.target.framework).items()
        }

    def name(self, language: str, family: str | None = None) -> str:
        """Name one chip family's table, or with no family the whole version."""
        table = self.table(next(iter(self.targets)) if family is None else family, language)
        name = table_name(table, language, with_product=family is not None or len(self.targets) == 1)
        return f"{name} · {self.file.stem}" if self.has_namesake else name

    def stem(self, namespace: str) -> str:
        return f"{self.slug}/{slug(namespace)}"

    def table(self, family: str, language: str) -> PublishedTable:
        """Return a chip family's table in a language or, if that language has none, in another."""
        return self.editions.get(language, {}).get(family) or self.targets[family]

    def edition_for(self, api: str, language: str) -> ByFamily:
        """Return the edition that a reader of this language is shown for an API. Their own comes first."""
        editions = sorted(self.editions.items(), key=lambda item: item[0] != language)
        with_row = (own for _, own in editions if api in next(iter(own.values())).source_apis)
        on_a_list = (own for _, own in editions if any(table.traits(api) for table in own.values()))
        return next(with_row, None) or next(on_a_list, editions[0][1])


def publications_of(data: Data) -> list[Publication]:
    """Join each edition to its translation, in whichever file that is, and name each publication after its file."""
    editions: dict[int, tuple[Path, ByFamily]] = {}
    for path, claims in data.claims.items():
        for table in tables_of_claims(claims, data.folder):
            editions.setdefault(id(table.edition), (path, {}))[1][_family(table)] = table
    found: list[Publication] = []
    for path, edition in sorted(editions.values(), key=lambda one: _first(one[1]).target.language != LANGUAGES[0]):
        table = _first(edition)
        if twins := [one for one in found if _may_translate(table, one)]:
            max(twins, key=lambda one: _likeness(table, one.tables[0])).editions[table.target.language] = edition
        else:
            found.append(Publication(path, {table.target.language: edition}))
    in_file = Counter(one.file for one in found)
    alike = Counter(_identity(one.tables[0]) for one in found)
    for one in found:
        one.has_namesake = alike[_identity(one.tables[0])] > 1
        one.slug = versioned_slug(one) if in_file[one.file] > 1 else slug(one.file.stem, keep=".")
    return found


def versioned_slug(publication: Publication, family: str = "") -> str:
    name, version = publication.file.stem, publication.tables[0].target.version
    return slug("-".join(filter(None, (name, "" if name.endswith(f"-{version}") else version, family))), keep=".")


def _family(table: PublishedTable) -> str:
    return min(families(table.target.product)) if table.target.product else UNNAMED


def _first(edition: ByFamily) -> PublishedTable:
    return next(iter(edition.values()))


def _identity(table: PublishedTable) -> tuple[object, ...]:
    return table.target.subject, table.target.version, table.axis, table.title


def _may_translate(table: PublishedTable, publication: Publication) -> bool:
    """Pages of an unknown version are taken for translations of each other only within one file."""
    other = publication.tables[0]
    is_related = bool(table.target.version) or table.claims is other.claims
    return _identity(table) == _identity(other) and is_related and table.target.language not in publication.editions


def _likeness(first: PublishedTable, second: PublishedTable) -> tuple[bool, int]:
    """Several branches may publish one version. A translation is in the same file, or lists the same APIs."""
    return first.claims is second.claims, -len(set(first.source_apis) ^ set(second.source_apis))
