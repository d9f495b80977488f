"""Finds a table in a Markdown document, whether it is written with pipes or in HTML."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from matrix.formats.pipe_rows import split_row

_HTML_TABLE = r"^[ \t]*<table\b(?s:.*?)</table>"
_PIPE_TABLE = r"^.*\|.*\n {0,3}(?=.*-)(?=.*\|)[-:| \t]+$(?:\n.*\|.*)*"
_CODE_FENCE = r"^[ \t]*```(?s:.*?)^[ \t]*```"
_BLOCK = re.compile(
    f"(?P<fence>{_CODE_FENCE})|(?P<html>{_HTML_TABLE})|(?P<pipes>{_PIPE_TABLE})", re.MULTILINE | re.IGNORECASE
)
_MAX_SPAN = 200


@dataclass(frozen=True)
class Table:
    """A table's cells as Markdown, and the text around the table. Every row is as long as the header."""

    header: list[str]
    rows: list[list[str]]
    before: str
    after: str


def first_table(text: str) -> Table | None:
    """Return the first table outside a code fence, or None if there is none.

    Also return None if a row has more cells than the header, because reading the table would lose them.
    """
    match = next((match for match in _BLOCK.finditer(text) if not match["fence"]), None)
    if match is None:
        return None
    header, *rows = (_html_rows if match["html"] else _pipe_rows)(match[0]) or [[]]
    if any(any(row[len(header) :]) for row in rows):
        return None
    rows = [(row + [""] * len(header))[: len(header)] for row in rows if any(row)]
    return Table([cell.strip("*") for cell in header], rows, text[: match.start()], text[match.end() :])


def _pipe_rows(block: str) -> list[list[str]]:
    header, _, *lines = block.split("\n")
    return [[cell.text for cell in split_row(line)] for line in (header, *lines)]


def _html_rows(block: str) -> list[list[str]]:
    """Return the rows of an HTML table, repeating a merged cell in every position that it covers.

    Return no rows if the table holds a caption or another table, which a grid of cells cannot represent.
    """
    if len(re.findall("<table|<caption", block, re.IGNORECASE)) > 1:
        return []
    rows = LexborHTMLParser(block).css("tr")
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in (child for child in row.iter() if child.tag in ("td", "th")):
            while column in grid[number]:
                column += 1
            down, across = (_span(cell.attributes.get(name)) for name in ("rowspan", "colspan"))
            content = _as_markdown(cell.inner_html or "")
            for covered in grid[number : number + down]:
                covered.update(dict.fromkeys(range(column, column + across), content))
    return [[cells.get(column, "") for column in range(max(cells) + 1)] for cells in grid if cells]


def _span(value: str | None) -> int:
    """Return the number in a `rowspan` or `colspan` attribute, or 1 if it is missing or invalid."""
    return max(1, min(int(value), _MAX_SPAN)) if value and value.strip().isdecimal() and len(value) < 9 else 1


def _as_markdown(html: str) -> str:
    """Return a cell's HTML on one line. Stars outside formulas are escaped, so that they do not become emphasis."""
    return re.sub(r"(\$[^$]*\$|\\\*)|\*", lambda match: match[1] or "\\*", " ".join(html.split()))
