"""What can be found wrong in claims with no device."""

import re
from collections.abc import Iterator

from matrix.audit.findings import Finding, Kind
from matrix.model.claims import Claim, Edition, Entry, Verdict
from matrix.model.dtypes import in_table_order
from matrix.model.inventory import Inventory


def first_entries(edition: Edition) -> dict[str, Entry]:
    return {entry.api: entry for entry in reversed(edition.entries)}


def duplicates(edition: Edition) -> Iterator[Finding]:
    first = first_entries(edition)
    for entry in edition.entries:
        if (original := first[entry.api]) is not entry:
            key = "audit.duplicate" if original.claims == entry.claims else "audit.duplicate_differs"
            yield Finding(Kind.DUPLICATE, entry.api, entry.place, edition.version, [], key, {"place": original.place})


def aliases(edition: Edition, inventory: Inventory) -> Iterator[Finding]:
    entries, seen = first_entries(edition), set()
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
    for entry in edition.entries:
        if inventory.lacks(entry.api) and not re.search(r"[._]npu(?:[._]|$)", entry.api):  # The vendor adds those.
            values: dict[str, object] = {"framework": f"{inventory.framework} {inventory.version}"}
            yield Finding(Kind.ABSENT, entry.api, entry.place, edition.version, [], "audit.absent", values)


def lists_without_tensors(edition: Edition, inventory: Inventory) -> Iterator[Finding]:
    for entry in edition.entries:
        known = inventory.apis.get(entry.api)
        if known and known.takes_tensor is False and not known.makes_tensor:
            for product, claim in entry.claims.items():
                if claim.dtypes and claim.verdict is Verdict.YES:
                    where = (entry.api, entry.place, edition.version, [product])
                    yield Finding(Kind.NO_TENSOR, *where, "audit.no_tensor", dtypes=claim.dtypes)


def lost_support(editions: list[Edition]) -> Iterator[Finding]:
    """Compare each entry with the nearest earlier version that has it on that product. Pass the oldest first."""
    latest: dict[tuple[str, str], tuple[str, Entry]] = {}
    for edition in editions:
        for entry in first_entries(edition).values():
            for product, claim in entry.claims.items():
                version, earlier = latest.get((entry.api, product), (edition.version, entry))
                before = earlier.claims[product]
                if version != edition.version and before.verdict is Verdict.YES:
                    lost = set(before.dtypes or ()) - set(claim.dtypes) if claim.dtypes else set()
                    lost |= {d for d in claim.refuses if d in (before.dtypes or [d]) and d not in before.refuses}
                    if claim.verdict is Verdict.NO or (lost and claim.verdict is Verdict.YES):
                        dtypes = tuple(in_table_order(lost)) if claim.verdict is Verdict.YES else ()
                        values: dict[str, object] = {"other": version, "place": earlier.place}
                        where = (entry.api, entry.place, edition.version, [product])
                        yield Finding(Kind.LOST, *where, "audit.lost", values, dtypes, version)
                if edition.version and (version != edition.version or earlier is entry):
                    latest[entry.api, product] = edition.version, entry
