"""What can be found wrong in claims with no device."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from matrix.audit.findings import Finding, Kind
from matrix.model.claims import Claim, Edition, Verdict
from matrix.model.dtypes import in_table_order
from matrix.model.inventory import Inventory
from matrix.model.products import families
from matrix.model.versions import version_order
from matrix.tables.editions import duplicate_entries, main_entries


class _Stated(NamedTuple):
    version: str
    place: str
    claim: Claim


def duplicates(edition: Edition) -> Iterator[Finding]:
    for entry, original in duplicate_entries(edition):
        key = "audit.duplicate" if original.claims == entry.claims else "audit.duplicate_differs"
        yield Finding(Kind.DUPLICATE, entry.api, entry.place, edition.version, [], key, {"place": original.place})


def aliases(edition: Edition, inventory: Inventory) -> Iterator[Finding]:
    entries, seen = main_entries(edition), set()
    for api, known in inventory.apis.items():
        pair = frozenset((api, known.alias_of))
        if api not in entries or known.alias_of not in entries or pair in seen:
            continue
        seen.add(pair)
        entry, other = entries[api], entries[known.alias_of]
        for product, claim in entry.claims.items():
            theirs = other.claims.get(product)
            if not theirs or Verdict.UNSTATED in (claim.verdict, theirs.verdict):
                continue
            where = (Kind.ALIAS, api, entry.place, edition.version, [product])
            values: dict[str, object] = {"other": other.api, "place": other.place}
            if claim.verdict is not theirs.verdict:
                yield Finding(*where, f"audit.alias_{claim.verdict}", values, other=other.api)
            elif (
                claim.verdict is Verdict.YES
                and claim.dtypes
                and theirs.dtypes
                and set(claim.dtypes) != set(theirs.dtypes)
            ):
                values |= {"here": _beyond(claim, theirs), "there": _beyond(theirs, claim)}
                differing = in_table_order(set(claim.dtypes) ^ set(theirs.dtypes))
                yield Finding(*where, "audit.alias", values, tuple(differing), other.api)


def _beyond(claim: Claim, other: Claim) -> list[str]:
    return in_table_order(set(claim.dtypes or ()) - set(other.dtypes or ()))


def absent_names(edition: Edition, inventory: Inventory) -> Iterator[Finding]:
    for entry in main_entries(edition).values():
        if inventory.lacks(entry.api) and not re.search(r"[._]npu(?:[._]|$)", entry.api):  # The vendor adds those.
            values: dict[str, object] = {"framework": f"{inventory.framework} {inventory.version}"}
            yield Finding(Kind.ABSENT, entry.api, entry.place, edition.version, [], "audit.absent", values)


def lists_without_tensors(edition: Edition, inventory: Inventory) -> Iterator[Finding]:
    for entry in main_entries(edition).values():
        known = inventory.apis.get(entry.api)
        if known and known.takes_tensor is False and not known.makes_tensor:
            for product, claim in entry.claims.items():
                if claim.dtypes and claim.verdict is Verdict.YES:
                    where = (entry.api, entry.place, edition.version, [product])
                    yield Finding(Kind.NO_TENSOR, *where, "audit.no_tensor", dtypes=claim.dtypes)


def lost_support(editions: list[Edition]) -> Iterator[Finding]:
    """Compare each entry with the nearest earlier version that has it on that product, in its language if it can."""
    latest: dict[object, dict[str, _Stated]] = {}
    dated = sorted((edition for edition in editions if edition.version), key=lambda e: version_order(e.version))
    for version, twins in groupby(dated, key=lambda edition: edition.version):
        stated: dict[object, dict[str, _Stated]] = {}
        for edition in twins:
            for entry in main_entries(edition).values():
                for product, claim in entry.claims.items():
                    key = edition.framework, bool(edition.classes), entry.api, min(families(product))
                    stated.setdefault(key, {})[edition.language] = _Stated(version, entry.place, claim)
                    if languages := latest.get(key):
                        earlier = languages.get(edition.language) or next(iter(languages.values()))
                        if (dtypes := _lost(earlier.claim, claim)) is not None:
                            values: dict[str, object] = {"other": earlier.version, "place": earlier.place}
                            where = (entry.api, entry.place, version, [product])
                            yield Finding(Kind.LOST, *where, "audit.lost", values, dtypes, earlier.version)
        latest |= stated


def _lost(before: Claim, claim: Claim) -> tuple[str, ...] | None:
    """Return the dtypes that are no longer supported. Empty means the whole API, and None means nothing."""
    if before.verdict is not Verdict.YES or claim.verdict is Verdict.UNSTATED:
        return None
    if claim.verdict is Verdict.NO:
        return ()
    lost = set(before.dtypes or ()) - set(claim.dtypes) if claim.dtypes else set()
    lost |= {dtype for dtype in claim.refuses if dtype in (before.dtypes or [dtype]) and dtype not in before.refuses}
    return tuple(in_table_order(lost)) or None
