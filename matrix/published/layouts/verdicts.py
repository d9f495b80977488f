"""Reads and writes a verdict (是否支持): a word or mark, or several with the products that each is about."""

import html
import re

from matrix.model.claims import UNNAMED, Verdict
from matrix.published.rewording import Style
from matrix.published.sentences import TERM, named_products, split_scope
from matrix.wording.catalogue import say

_WORDS = {
    **dict.fromkeys(("是", "yes", "y", "true", "支持", "已支持", "supported", "✔", "✓", "√", "✅"), Verdict.YES),
    **dict.fromkeys(("否", "no", "n", "false", "不支持", "暂不支持", "unsupported", "not supported"), Verdict.NO),
    **dict.fromkeys(("✘", "✗", "×", "✕", "✖", "❌"), Verdict.NO),
    **dict.fromkeys(("", "-", "未验证", "unverified"), Verdict.UNSTATED),
}
_LONGEST = 1000  # In characters.
_SEPARATOR = re.compile(r"\s*(?:<br\s*/?>|[，,；;。]|$)\s*", re.IGNORECASE)
_TERMS = rf"({TERM}(?:\s*(?:[/、,，和]|and |or )\s*{TERM})*)"
_EXCEPTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:暂?不支持|(?:currently |temporarily )?not (?:yet |currently )?supported (?:yet )?(?:on|for) )\s*{_TERMS}",
        rf"{_TERMS} (?:is|are) (?:currently )?not (?:yet |currently )?supported(?: yet)?",
    )
]


def verdict_of(cell: str) -> Verdict | None:
    """Return the verdict that a cell's word or mark stands for, or None if it is not a known one."""
    return _WORDS.get(html.unescape(cell).strip("*` \t\u3000\ufe0f").lower())


def read_verdicts(text: str) -> dict[str, Verdict] | None:
    """Return each product's verdict, as in `是，暂不支持<term>…</term>`, or None unless all is understood."""
    if (plain := verdict_of(text)) or len(text) > _LONGEST:
        return {UNNAMED: plain} if plain else None
    verdicts: dict[str, Verdict] = {}
    while text:
        if exception := next(filter(None, (pattern.match(text) for pattern in _EXCEPTIONS)), None):
            products, verdict, text = named_products(exception[1]), Verdict.NO, text[exception.end() :]
            end = _SEPARATOR.match(text)
        else:
            scope, products = split_scope(text)
            end = _SEPARATOR.search(text, len(scope))
            if not (end and (stated := verdict_of(text[len(scope) : end.start()]))):
                return None
            verdict = stated
        if not end or any(verdicts.setdefault(name, verdict) is not verdict for name in products or [UNNAMED]):
            return None
        text = text[end.end() :]
    return verdicts


def written_verdicts(verdicts: dict[str, Verdict], style: Style, separator: str) -> str:
    """Return what `read_verdicts` reads. A product that shares the general verdict is not named."""
    general = verdicts.get(UNNAMED)
    products_of: dict[Verdict, list[str]] = {general: []} if general else {}
    for product, verdict in verdicts.items():
        if verdict is not general:
            products_of.setdefault(verdict, []).append(product)
    return separator.join(
        say(style.language, "published.not_on", products=style.terms(products))
        if general and products and verdict is Verdict.NO
        else style.scope(products) + say(style.language, f"verdict.{verdict}")
        for verdict, products in products_of.items()
    )
