"""Reads the vendor's side lists: tables of one column, under a title that says what their APIs have in common."""

import re

from matrix.formats.pipe_rows import has_separator, split_row
from matrix.model.claims import Listing, Trait
from matrix.published import phrases
from matrix.published.layouts.page import Names, Page, PageEntry, numbered_lines
from matrix.published.layouts.table import column_of, language_of
from matrix.published.sentences import named_products

_TITLES = {
    Trait.GRAPH: r"入图|graph",
    Trait.DTENSOR: r"dtensor",
    Trait.DETERMINISTIC: r"确定性|determinis",
    Trait.INF_NAN: r"inf\W{0,5}nan",
    Trait.PRIVATE: r"private api|私有(?:api|接口)",
}
_NEGATIVE = re.compile(r"不支持|\bnot\b|unsupported|\bnon-", re.IGNORECASE)
_BACKWARD = re.compile(r"\s*[(（]?(?:反向|\bbackward)[)）]?$", re.IGNORECASE)


def _trait_of(text: str) -> Trait | None:
    title = found[1] if (found := re.search(r"^\ufeff?# (.*)", text, re.MULTILINE)) else ""
    traits = (trait for trait, pattern in _TITLES.items() if re.search(pattern, title, re.IGNORECASE))
    return None if _NEGATIVE.search(title) else next(traits, None)


def read_side_list(text: str) -> Page | None:
    """Return the page's listings, or None if it has no table whose only column is the API's name."""
    page, names, trait = Page(), Names(), _trait_of(text)
    products: tuple[str, ...] = ()
    has_list = in_list = False
    for number, _, line in numbered_lines(text):
        cells = split_row(line) if has_separator(line) else []
        if len(cells) != 1:
            # The products that a list is about are named in the prose between it and the heading or list before.
            products = () if line.startswith("#") or (in_list and line.strip()) else products
            products += named_products(" ".join(re.findall(r"<term>[^<>]+</term>", line)))
            in_list &= not line.strip()
        elif column_of(cells[0].source) == "api":
            has_list = in_list = True
            page.language = language_of(re.sub(r"[^\u4e00-\u9fff]", "", text))
            if not trait:
                page.unread.append((number, "a list of APIs whose title does not say what they have in common"))
        elif in_list and trait and cells[0].source.strip("-: "):
            written = _BACKWARD.sub("", cells[0].source[:200]) if trait is Trait.DETERMINISTIC else cells[0].source
            if api := names.full(written):
                own = trait if written == cells[0].source else Trait.DETERMINISTIC_BACKWARD
                page.listings.append(Listing(api, "", number, own, products))
            else:
                page.unread.append((number, f"{written[:80]!r} is not the name of an API"))
    return page if has_list else None


def private_listings(text: str, entries: list[PageEntry]) -> list[Listing]:
    """Return a listing for each entry if the page is the one about private APIs, which has ordinary tables."""
    if _trait_of(text) is not Trait.PRIVATE:
        return []
    return [
        Listing(entry.api, "", entry.line, Trait.PRIVATE, until=stated_version(entry, phrases.PUBLIC_SINCE))
        for entry in entries
    ]


def stated_version(entry: PageEntry, phrase: re.Pattern[str]) -> str:
    """Return the version in the entry's line that consists of the phrase, or an empty string if it has none."""
    found = (phrase.fullmatch(line.body.rstrip("。. ")) for line in entry.lines if len(line.body) < 200)
    return next((match[match.lastindex or 0] for match in found if match), "")
