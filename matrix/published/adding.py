"""`sync --add`: which APIs the pages lack, and where each belongs."""

from bisect import bisect
from collections.abc import Callable, Iterable

from matrix.model.claims import Claim, Verdict
from matrix.model.run import reading_order
from matrix.model.spellings import Spellings
from matrix.published.layouts.detection import Published
from matrix.published.layouts.page import Edit, NewEntry, PageEntry
from matrix.published.rewording import reworded

Place = tuple[Published, PageEntry]
# Gives an API's claims by product, as an entry beside this one should state them.
ClaimsFor = Callable[[str, Published, PageEntry], dict[str, Claim]]


def additions(
    pages: list[Published], missing: Iterable[str], spellings: Spellings, claims_for: ClaimsFor
) -> tuple[list[tuple[Published, Edit]], list[str], list[str]]:
    """Return the edits that add the missing APIs, the APIs that they add, and the APIs that no page is for."""
    by_owner: dict[str, list[Place]] = {}
    for published in pages:
        for entry in published.page.entries:
            if entry.insertion:
                by_owner.setdefault(entry.api.rpartition(".")[0], []).append((published, entry))
    homes = {owner: _on_main_page(places) for owner, places in by_owner.items()}
    after: dict[int, tuple[Place, list[NewEntry]]] = {}
    homeless = []
    for api in sorted(missing, key=reading_order):
        name, siblings = _name_and_siblings(spellings.of(api), homes)
        if not siblings:
            homeless.append(api)
            continue
        # The vendor's order is by topic, so the sibling just before it in the alphabet is the best guess.
        place = siblings[max(bisect(siblings, reading_order(name), key=_order) - 1, 0)]
        claims = {
            product: one for product, one in claims_for(api, *place).items() if one.verdict is not Verdict.UNSTATED
        }
        if claims:
            after.setdefault(id(place[1]), (place, []))[1].append(_new_entry(name, claims, place[1]))
    edits = [(page, entry.insertion(new)) for (page, entry), new in after.values() if entry.insertion]
    return edits, [api for _, new in after.values() for api, _, _ in new], homeless


def _name_and_siblings(names: list[str], homes: dict[str, list[Place]]) -> tuple[str, list[Place]]:
    """Return the spelling that the pages would use, with the entries of the nearest class or module."""
    # The framework's own page, such as `torch`, takes no API of a module that has no page.
    owners = [
        (name, name.rsplit(".", steps)[0])
        for steps in (1, 2, 3)
        for name in names
        if steps == 1 or name.count(".") > steps
    ]
    return next(((name, homes[owner]) for name, owner in owners if owner in homes), (names[0], []))


def _on_main_page(places: list[Place]) -> list[Place]:
    """Return the siblings on the page that has most of them, in alphabetical order."""
    pages: dict[str, list[Place]] = {}
    for place in places:
        pages.setdefault(place[0].name, []).append(place)
    main_page = max(pages.values(), key=len)
    return sorted(main_page, key=_order)


def _order(place: Place) -> tuple[bool, str, str]:
    return reading_order(place[1].api)


def _new_entry(api: str, claims: dict[str, Claim], neighbour: PageEntry) -> NewEntry:
    working = {product: claim for product, claim in claims.items() if claim.verdict is Verdict.YES}
    verdicts = {product: claim.verdict for product, claim in claims.items()}
    return api, verdicts, reworded([], working, neighbour.style)
