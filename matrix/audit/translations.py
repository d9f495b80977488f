"""Where the Chinese and the English pages of one version state different facts."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from matrix.audit.findings import Finding, Kind
from matrix.model.claims import UNNAMED, Claim, ClaimedLimit, Edition, Entry, Verdict
from matrix.model.dtypes import in_table_order
from matrix.model.products import same_product
from matrix.tables.editions import main_entries
from matrix.wording.catalogue import say


class _Difference(NamedTuple):
    about: str  # The end of its sentence's key in the catalogue.
    chinese: list[str]  # What only the Chinese page states.
    english: list[str]
    dtypes: tuple[str, ...] = ()


def translations(editions: list[Edition], unread: list[str]) -> Iterator[Finding]:
    """Compare each version that is there in both languages. `unread` is the file's list of entries not read."""
    english = {(one.subject, one.version): one for one in editions if one.language == "en"}
    unread_names = set(re.findall(r"\w+(?:\.\w+)+", " ".join(unread)))
    for chinese in editions:
        if chinese.language == "zh" and (twin := english.get((chinese.subject, chinese.version))):
            ours, theirs = main_entries(chinese), main_entries(twin)
            yield from _on_one_side(chinese, ours, theirs.keys() | unread_names)
            yield from _on_one_side(twin, theirs, ours.keys() | unread_names)
            for api, entry in ours.items():
                if api in theirs:
                    yield from _in_entry(entry, theirs[api], chinese.version)


def _on_one_side(edition: Edition, entries: dict[str, Entry], others: set[str]) -> Iterator[Finding]:
    """Report the entries that the other language lacks. A page of which it has no entry is one finding."""
    pages: dict[str, list[Entry]] = {}
    for entry in edition.entries:
        pages.setdefault(entry.page, []).append(entry)
    for listed in pages.values():
        lacking = [entry for entry in listed if entry.api not in others and entries[entry.api] is entry]
        is_whole = len(lacking) == len(listed) > 1
        key = f"audit.translation.{'page' if is_whole else 'entry'}_{edition.language}"
        for entry in lacking[:1] if is_whole else lacking:
            values: dict[str, object] = {"count": len(listed)} if is_whole else {}
            yield Finding(Kind.TRANSLATION, entry.api, entry.place, edition.version, [], key, values)


def _in_entry(chinese: Entry, english: Entry, version: str) -> Iterator[Finding]:
    others = [name for name in english.claims if not any(same_product(name, own) for own in chinese.claims)]
    for product in [*chinese.claims, *others]:
        ours, theirs = _claim_for(chinese, product), _claim_for(english, product)
        if product == UNNAMED and not (ours and theirs):
            continue  # This claim is compared with each of the other side's products instead.
        for about, only_chinese, only_english, dtypes in _differences(ours, theirs):
            values: dict[str, object] = {"zh": only_chinese, "en": only_english, "place": english.place}
            where = (chinese.api, chinese.place, version, [product])
            yield Finding(Kind.TRANSLATION, *where, f"audit.translation.{about}", values, dtypes)


def _claim_for(entry: Entry, product: str) -> Claim | None:
    named = (claim for name, claim in entry.claims.items() if same_product(name, product))
    return next(named, entry.claims.get(UNNAMED))


def _differences(chinese: Claim | None, english: Claim | None) -> Iterator[_Difference]:
    if not (chinese and english) or chinese.verdict is not english.verdict:
        sides = (("zh", chinese), ("en", english))
        said = ([say(language, f"verdict.{claim.verdict}")] if claim else [] for language, claim in sides)
        yield _Difference("verdict", next(said), next(said))
        return
    if chinese.verdict is not Verdict.YES:
        return
    for about, beyond in _FACTS.items():
        ours, theirs = beyond(chinese, english), beyond(english, chinese)
        if ours or theirs:
            dtypes = in_table_order({*ours, *theirs}) if about in ("dtypes", "refuses") else ()
            yield _Difference(about, ours, theirs, tuple(dtypes))


def _supported(claim: Claim, other: Claim) -> list[str]:
    return [] if other.says_more_of_dtypes else in_table_order(set(claim.dtypes or ()) - set(other.dtypes or ()))


def _refused(claim: Claim, other: Claim) -> list[str]:
    return [] if other.says_more_of_dtypes else in_table_order(set(claim.refuses) - set(other.refuses))


def _fallbacks(claim: Claim, other: Claim) -> list[str]:
    if claim.fallback is None or other.omitted or "cpu" in " ".join(other.sentences).lower():
        return []
    if not claim.fallback:
        return [] if other.fallback == () else ["✔"]
    return [dtype for dtype in claim.fallback if dtype not in (other.fallback or ())]


def _limits(claim: Claim, other: Claim) -> list[str]:
    ours, theirs = ({_limit_text(limit): limit.kind for limit in side.limits} for side in (claim, other))
    rivals = {kind for stated, kind in theirs.items() if stated not in ours}  # Both were read, and they differ.
    is_all_read = not (other.sentences or other.omitted)
    return [stated for stated, kind in ours.items() if stated not in theirs and (is_all_read or kind in rivals)]


def _limit_text(limit: ClaimedLimit) -> str:
    compact = limit.condition.compact
    return f"{compact} ({' '.join(in_table_order(limit.dtypes))})" if limit.dtypes else compact


# Each returns what the first claim states and the second does not, unless a sentence that was not understood may.
_FACTS: dict[str, Callable[[Claim, Claim], list[str]]] = {
    "dtypes": _supported,
    "refuses": _refused,
    "fallback": _fallbacks,
    "limits": _limits,
}
