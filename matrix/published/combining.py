"""Adds newly imported pages to the claims that a file already holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from msgspec.structs import replace

from matrix.model.claims import UNNAMED, Claim, Claims, Edition, Entry
from matrix.model.products import families
from matrix.model.versions import version_order


@dataclass
class Combined:
    claims: Claims
    kept: int = 0  # The number of earlier entries that the new pages do not speak of.
    gone: list[str] = field(default_factory=list)  # The APIs that a page no longer lists.
    outdated: list[tuple[str, str]] = field(default_factory=list)  # Each API with a translation that no longer fits.


def edition_key(edition: Edition) -> tuple[str, tuple[int, ...], bool, str, tuple[str, ...], bool]:
    """Return what tells editions apart, in the order in which a file has them."""
    order = edition.framework, version_order(edition.version), edition.language != "zh"
    return *order, edition.version, edition.classes, edition.all_versions


def combined(old: Claims, new: Claims, pages_read: Sequence[str]) -> Combined:
    unread = [line for line in old.unread if not line.startswith(tuple(f"{page}:" for page in pages_read))]
    result = Combined(replace(new, title=new.title or old.title, unread=unread + new.unread))
    editions = {edition_key(edition): _with_own_source(edition, old) for edition in old.editions}
    updated = set(map(edition_key, new.editions))
    result.kept = sum(len(edition.entries) for key, edition in editions.items() if key not in updated)
    for edition in (_with_own_source(edition, new) for edition in new.editions):
        if earlier := editions.get(edition_key(edition)):
            edition = _updated(earlier, edition, result)
        editions[edition_key(edition)] = edition
    result.claims = _with_shared_source(result.claims, [editions[key] for key in sorted(editions)], old)
    return result


def _with_own_source(edition: Edition, claims: Claims) -> Edition:
    return replace(edition, credit=edition.credit or claims.credit, date=edition.date or claims.date)


def _with_shared_source(claims: Claims, editions: list[Edition], old: Claims) -> Claims:
    """Give the file the credit and date that its editions share. An edition that has neither takes the file's."""
    shared = {}
    for name in ("credit", "date"):
        values = {getattr(edition, name) for edition in editions} - {""}
        shared[name] = values.pop() if len(values) == 1 else getattr(old, name)
        editions = [replace(one, **{name: ""}) if getattr(one, name) == shared[name] else one for one in editions]
    return replace(claims, editions=editions, **shared)


def _updated(old: Edition, new: Edition, result: Combined) -> Edition:
    """Return the new pages' entries, followed by the earlier ones that those do not replace."""
    new_pages, kept = _by_page(new.entries), []
    for name, entries in _by_page(old.entries).items():
        again = [entry for page, own in new_pages.items() if _is_same_name(page, name) for entry in own]
        kept += _left_by(again, entries, result)
    list_names = {listed.page for listed in new.listings}
    listings = [one for one in old.listings if not any(_is_same_name(one.page, name) for name in list_names)]
    result.kept += len(kept)
    credit, date = (
        "; ".join(dict.fromkeys(filter(None, (*before.split("; "), now)))) if kept else now or before
        for before, now in ((old.credit, new.credit), (old.date, new.date))
    )
    return replace(new, entries=new.entries + kept, listings=new.listings + listings, credit=credit, date=date)


def _left_by(new: list[Entry], old: list[Entry], result: Combined) -> list[Entry]:
    """Return the old entries that the new ones, from a page of the same name, leave standing.

    One name does not make one page: each product may have its own `torch.md`, and any two lists may be `apis.csv`. So
    an API that is missing now is removed only if the page still has at least half of its APIs.
    """
    by_api = {entry.api: entry for entry in new}
    stated = {family for entry in new for product in entry.claims for family in families(product)}

    def is_about_these_products(entry: Entry) -> bool:
        # Pages that named no product may be imported again, this time with --product.
        now = by_api[entry.api].claims.values() if entry.api in by_api else ()
        same = UNNAMED in entry.claims and replace(entry.claims[UNNAMED], english=()) in now
        return same or any(families(product) & stated for product in entry.claims)

    apis = {entry.api for entry in old if is_about_these_products(entry)}
    is_same_page = 2 * len(apis & by_api.keys()) >= len(apis)
    left = []
    for entry in old:
        if not is_about_these_products(entry) or not (is_same_page or entry.api in by_api):
            left.append(entry)
        elif entry.api not in by_api:
            result.gone.append(entry.api)
        if entry.api in apis and not (left and left[-1] is entry):
            _carry_translations(entry, [one for one in new if one.api == entry.api] if _has_any(entry) else [], result)
    return left


def _has_any(entry: Entry) -> bool:
    return any(claim.english for claim in entry.claims.values())


def _carry_translations(old: Entry, successors: list[Entry], result: Combined) -> None:
    """Give each sentence that is still there its translation, and note the translations that are left over."""
    english: dict[tuple[str, ...], tuple[str, ...]] = {}
    for claim in old.claims.values():
        if len(claim.english) == len(claim.sentences):
            english |= {(zh,): (en,) for zh, en in zip(claim.sentences, claim.english, strict=True) if zh != en}
        elif claim.english:
            english[claim.sentences] = claim.english

    def translated(claim: Claim) -> Claim:
        each = tuple(text for sentence in claim.sentences for text in english.get((sentence,), (sentence,)))
        whole = english.get(claim.sentences, each)
        return claim if whole == claim.sentences else replace(claim, english=whole)

    for entry in successors:
        entry.claims = {product: translated(claim) for product, claim in entry.claims.items()}
    used = {text for entry in successors for claim in entry.claims.values() for text in claim.english}
    result.outdated += [(old.api, text) for texts in english.values() for text in texts if text not in used]


def _by_page(entries: list[Entry]) -> dict[str, list[Entry]]:
    pages: dict[str, list[Entry]] = {}
    for entry in entries:
        pages.setdefault(entry.page, []).append(entry)
    return pages


def _is_same_name(first: str, second: str) -> bool:
    """A page's name depends on whether it, its version's folder or the whole tree was imported."""
    return all(a == b for a, b in zip(*(PurePosixPath(name).parts[::-1] for name in (first, second)), strict=False))
