"""What the site shows under a vendor's name: its own words where they were kept, and otherwise our wording."""

import functools
from collections.abc import Iterable, Sequence

from matrix.formats.markdown import text
from matrix.model.claims import Verdict
from matrix.tables.published import PublishedTable
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.claims import fact_sentences, own_sentences, side_facts


def is_quoted(table: PublishedTable, api: str, language: str) -> bool:
    """Say whether a reader of this language gets the page's own words."""
    return table.target.language == language and api in table.entries and bool(table.entries[api].text)


def remark_lines(table: PublishedTable, api: str, language: str) -> list[str]:
    """Return a product's remarks. Each is one line of HTML, which can also stand in a cell of a Markdown table."""
    if api not in table.entries:
        return []
    if is_quoted(table, api, language):
        return [_rendered("\n".join(table.entries[api].text))]
    claim = table.claim(api, table.target.product)
    # Beside a ✘, the lists and limits are about the other products.
    stated = [] if claim.verdict is Verdict.NO else fact_sentences(claim, language)
    rest = own_sentences(table, api, table.target.product, language)
    return [*map(text, stated), *map(text if claim.omitted else _rendered, rest)]


def shared_remarks(tables: Iterable[tuple[str, PublishedTable]], api: str, language: str) -> list[str]:
    """Return the remarks of several products, each once. None need say that it is not about a product with a ✘."""
    said = [
        (name, lines)
        for name, table in tables
        if (lines := remark_lines(table, api, language))
        or table.claim(api, table.target.product).verdict is not Verdict.NO
    ]
    return said_once(said, language)


def side_lines(table: PublishedTable, api: str, language: str) -> list[str]:
    return [f'<span class="trait">{text(fact)}</span>' for fact in side_facts(table, api, language)]


def said_once(lines: Sequence[tuple[str, list[str]]], language: str) -> list[str]:
    """Join the lines of several products. A line that is not about all of them says which it is about."""
    about: dict[str, dict[str, None]] = {}
    for product, own in lines:
        for line in own:
            about.setdefault(line, {})[product] = None
    by_products: dict[tuple[str, ...], list[str]] = {}
    for line, products in about.items():
        by_products.setdefault(tuple(products), []).append(line)
    shared = by_products.pop(tuple(dict.fromkeys(product for product, _ in lines)), [])
    return shared + [
        labelled(language, f"<b>{text(listing(language, products))}</b>", say(language, "semicolon").join(own))
        for products, own in by_products.items()
    ]


@functools.cache
def _rendered(markdown: str) -> str:
    from matrix.site.safe_html import safe_line  # This is slow to import, and many sites quote no vendor.

    return safe_line(markdown)
