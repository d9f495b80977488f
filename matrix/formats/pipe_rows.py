"""Splits a row of a Markdown pipe table into cells, by the rules of GitHub Flavored Markdown (GFM)."""

import re
from typing import NamedTuple

# A pipe after a backslash belongs to its cell. Any other pipe ends the cell, even inside backticks.
_SEPARATOR = re.compile(r"(?<!\\)\|")


class RowCell(NamedTuple):
    """One cell as it is written, without its padding, and the start and end of that text."""

    span: tuple[int, int]
    source: str

    @property
    def text(self) -> str:
        """Return the cell's Markdown with its pipes unescaped."""
        return self.source.replace("\\|", "|")


def has_separator(line: str) -> bool:
    """Return whether the line holds an unescaped pipe, and so may be a row."""
    return _SEPARATOR.search(line) is not None


def split_row(line: str, offset: int = 0) -> list[RowCell]:
    """Return the cells of a row. The pipes at its two ends are optional.

    `offset` is added to every span, so a caller that passes the line's position gets spans in the whole document.
    An empty cell has an empty span directly after the pipe that opens it.
    """
    cells = []
    for padded in _SEPARATOR.split(line):
        source = padded.strip()
        start = offset + padded.index(source)
        cells.append(RowCell((start, start + len(source)), source))
        offset += len(padded) + 1
    first = 0 if cells[0].source else 1
    return cells[first:] if cells[-1].source else cells[first:-1]


def escape_cell(text: str) -> str:
    """Return one line of Markdown in a form that stays a single cell between two pipes."""
    escaped = text.replace("|", "\\|")
    # Without a space, a final backslash would escape the pipe that closes the cell.
    return f"{escaped} " if escaped.endswith("\\") else escaped
