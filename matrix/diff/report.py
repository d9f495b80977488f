"""Changes as Markdown that fits a PR comment, or as CSV."""

from collections import Counter
from typing import NamedTuple

from matrix.formats.markdown import padded_table, table, text
from matrix.formats.spreadsheet import to_csv
from matrix.tables.comparing import Change, Group
from matrix.wording.catalogue import listing, say

MAX_COMMENT = 60_000  # In bytes. GitHub takes 65,536 characters.
_RESERVED = 2000  # The bytes kept for the counts, the groups' headings and the notices of rows that were left out.
_TABLE_HEADER = 200  # The most bytes that a table's header and the marks around its title take.
_LONGEST_CELL = 200  # In characters. The CSV has the whole text.

Titled = tuple[str, Change]  # A change, with the name of the pair of tables in which it was found.


class _Rows(NamedTuple):
    """One table of a comment."""

    title: str
    rows: list[list[str]]


def as_csv(found: list[Titled]) -> str:
    columns = ("change", "api", "dtype", "before", "after", "target")
    rows = ((c.group, c.api, dtype, c.before, c.after, title) for title, c in found for dtype in c.columns)
    return to_csv(columns, rows)


def change_header(language: str) -> list[str]:
    return [say(language, key) for key in ("column.api", "diff.column", "diff.before", "diff.after")]


def change_cells(change: Change, language: str) -> list[str]:
    # A name is written as code, so that GitHub does not turn it into a mention or a link.
    api = _shortened(change.api)
    name = f"`{api}`" if api.replace(".", "_").isidentifier() else text(api).replace("@", "@\u200b")
    sides = (_translated(side, language) for side in (change.before, change.after))
    return [name, *(text(_shortened(words)) or "-" for words in (listing(language, change.columns), *sides))]


def _shortened(words: str) -> str:
    return words if len(words) <= _LONGEST_CELL else words[: _LONGEST_CELL - 1] + "…"


def _translated(summary: str, language: str) -> str:
    """Translate the status that a cell's summary starts with. In English a status is its own name."""
    status, space, details = summary.partition(" ")
    return say(language, f"short.{status}") + space + details if status and language != "en" else summary


def as_comment(found: list[Titled], language: str) -> str:
    """Write the changes within `MAX_COMMENT` bytes. If they do not fit, the padding goes before any row does."""
    if not found:
        return say(language, "diff.none") + "\n"
    cells: Counter[Group] = Counter()
    for _, change in found:
        cells[change.group] += len(change.columns)
    blocks: list[str | _Rows] = [say(language, "diff.counts", **{group.value: cells[group] for group in Group})]
    room = MAX_COMMENT - _RESERVED
    for group in filter(cells.__contains__, Group):  # Regressions come first, so they are the last to be cut.
        by_title: dict[str, list[Change]] = {}
        for title, change in found:
            if change.group is group:
                by_title.setdefault(title, []).append(change)
        blocks.append(f"## {say(language, f'diff.{group}')}")
        left_out = 0
        for title, own in by_title.items():
            shown = _Rows(text(_shortened(title)), [])
            room -= _TABLE_HEADER + len(shown.title.encode())
            for row in (change_cells(change, language) for change in own):
                if (room := room - len(f"|{'|'.join(row)}|\n".encode())) < 0:
                    break
                shown.rows.append(row)
            blocks += [shown] if shown.rows else []
            left_out += len(own) - len(shown.rows)
        blocks += [say(language, "diff.more", count=left_out)] if left_out else []
    if room > 0 and len((padded := _joined(blocks, language, pad=True)).encode()) <= MAX_COMMENT:
        return padded
    return _joined(blocks, language, pad=False)


def _joined(blocks: list[str | _Rows], language: str, pad: bool) -> str:
    write, header = padded_table if pad else table, change_header(language)
    written = (one if isinstance(one, str) else f"**{one.title}**\n\n{write(header, one.rows)}" for one in blocks)
    return "\n\n".join(written) + "\n"
