"""What an edition says once its shared pages, its duplicates and its many names for one product are resolved."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from matrix.model.claims import UNNAMED, Claim, Claims, Edition, Entry, Verdict
from matrix.model.products import families, family_product, same_product
from matrix.model.versions import same_version, version_order


def whole_editions(claims: Claims) -> list[Edition]:
    """Return the editions, with the pages that are about all versions added to each version."""
    shared = [edition for edition in claims.editions if edition.all_versions]
    whole = [edition for edition in claims.editions if not edition.all_versions]
    for pages in shared:
        own = [at for at, one in enumerate(whole) if (one.subject, one.language) == (pages.subject, pages.language)]
        for at in own:
            whole[at] = _with_shared_pages(whole[at], pages)
        whole += [] if own else [pages]
    return whole


def _with_shared_pages(edition: Edition, shared: Edition) -> Edition:
    products = dict.fromkeys(product for entry in edition.entries for product in entry.claims)
    listed = {entry.api for entry in edition.entries}  # An API that has become public is on the version's own pages.

    def for_this_edition(entry: Entry) -> Entry:
        claims = entry.claims
        if UNNAMED in claims and products and UNNAMED not in products:
            named = {name: claim for name, claim in claims.items() if name}
            others = (name for name in products if not any(same_product(name, known) for known in named))
            claims = dict.fromkeys(others, claims[UNNAMED]) | named
        if _is_before(edition.version, entry.since):
            claims = {
                name: Claim(Verdict.NO, sentences=claim.sentences, english=claim.english, omitted=claim.omitted)
                for name, claim in claims.items()
            }
        return replace(entry, claims=claims)

    added = [for_this_edition(entry) for entry in shared.entries if entry.api not in listed]
    current = [one for one in shared.listings if not one.until or _is_before(edition.version, one.until)]
    return replace(edition, entries=edition.entries + added, listings=edition.listings + current)


def _is_before(version: str, other: str) -> bool:
    return bool(version) and version_order(version) < version_order(other) and not same_version(version, other)


def in_order_of_trust(entries: list[Entry]) -> list[Entry]:
    """Return the entries with those of one API together, the one that speaks for the API first.

    That is the one on the API's own page. `Tensor.flatten` is also on the page about named tensors, where its list of
    dtypes is about that feature alone.
    """
    by_api: dict[str, list[Entry]] = {}
    for entry in entries:
        by_api.setdefault(entry.api, []).append(entry)
    return [entry for own in by_api.values() for entry in (sorted(own, key=_distance_from_home) if own[1:] else own)]


def main_entries(edition: Edition) -> dict[str, Entry]:
    """Return the entry that speaks for each API."""
    return {entry.api: entry for entry in reversed(in_order_of_trust(edition.entries))}


def duplicate_entries(edition: Edition) -> Iterator[tuple[Entry, Entry]]:
    """Yield each duplicate with the entry that it repeats. Entries about different products are no duplicates."""
    first: dict[tuple[str, str], Entry] = {}
    for entry in in_order_of_trust(edition.entries):
        earlier = [first.setdefault((entry.api, family), entry) for name in entry.claims for family in families(name)]
        if original := next((one for one in earlier if one is not entry), None):
            yield entry, original


def _distance_from_home(entry: Entry) -> int:
    """Count the parts of the API's name that its page's name lacks. An unrelated page is furthest away."""
    page = re.split(r"[-.]", PurePosixPath(entry.page).stem.lower())
    parts = entry.api.lower().split(".")
    return len(parts) - len(page) if parts[: len(page)] == page else len(parts)


def with_one_name_a_family(entries: list[Entry]) -> list[Entry]:
    """Return entries whose claims use one product name for each chip family: the one that the pages use most."""
    written = Counter(product for entry in entries for product in entry.claims if product)
    names: dict[str, str] = {}
    for product, _ in written.most_common():
        if len(families(product)) == 1:
            names.setdefault(min(families(product)), product)
    if len(names) == len(written):
        return entries

    def renamed(claims: dict[str, Claim]) -> dict[str, Claim]:
        found: dict[str, Claim] = {}
        for product, claim in claims.items():
            covered = [names.get(one) or family_product(one) for one in sorted(families(product))]
            for name in covered if product else [UNNAMED]:
                if name == product or name not in found:
                    found[name] = claim
        return found

    return [replace(entry, claims=renamed(entry.claims)) for entry in entries]


def namespace_of(api: str) -> str:
    """Return the namespace on whose page vendors list an API."""
    parts = api.split(".")
    if parts[1:3] in (["nn", "functional"], ["nn", "init"]) and len(parts) > 3:
        return ".".join(parts[:3])
    own_page = len(parts) > 2 and (parts[1] == "Tensor" or (parts[1].islower() and parts[1] != "quasirandom"))
    return ".".join(parts[:2]) if own_page else parts[0]
