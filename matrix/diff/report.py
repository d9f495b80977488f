"""Changes as Markdown that fits a PR comment, or as CSV."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from matrix.diff.titles import joint_title
from matrix.formats.markdown import padded_table, table, text
from matrix.formats.spreadsheet import to_csv
from matrix.tables.comparing import Change, Group
from matrix.tables.pairing import Pair
from matrix.tables.said import Said
from matrix.wording.catalogue import listing, say

MAX_COMMENT = 60_000  # In bytes. GitHub takes 65,536 characters.
_RESERVED = 2000  # The bytes kept for the counts, the groups' headings and the notices of rows that were left out.
_TABLE_HEADER = 200  # The most bytes that a table's header and the marks around its title take.
_LONGEST_CELL = 200  # In characters. The CSV has the whole text.
_LONGEST_TITLE = 1000  # In characters.
_CONTEXT = 40  # The characters that a shortened cell keeps before the first one that changed.

Found = tuple[Pair, Change]  # A change, with the pair of tables in which it was found.


class _Rows(NamedTuple):
    """One table of a comment."""

    title: str
    rows: list[list[str]]


def as_csv(found: list[Found], names: Mapping[Pair, str]) -> str:
    """Write a row for each cell of each pair. A removed API is an `other` change with nothing in `after`."""
    rows = (
        (Group.OTHER if c.group is Group.REMOVED else c.group, c.api, dtype, c.before, c.after, names[pair])
        for pair, c in found
        for dtype in c.columns
    )
    return to_csv(("change", "api", "dtype", "before", "after", "target"), rows)


def change_header(language: str) -> list[str]:
    return [say(language, key) for key in ("column.api", "diff.column", "diff.before", "diff.after")]


def change_cells(change: Change, language: str) -> list[str]:
    # A name is written as code, so that GitHub does not turn it into a mention or a link.
    api = _shortened(change.api)
    name = f"`{api}`" if api.replace(".", "_").isidentifier() else text(api).replace("@", "@\u200b")
    sides = [_translated(side, language) for side in (change.before, change.after)]
    if max(map(len, sides)) > _LONGEST_CELL:
        shared = next((at for at, (was, now) in enumerate(zip(*sides, strict=False)) if was != now), 0)
        sides = [f"{side[:_CONTEXT]}…{side[shared - _CONTEXT :]}" if shared > 2 * _CONTEXT else side for side in sides]
    return [name, *(text(_shortened(words)) or "-" for words in (listing(language, change.columns), *sides))]


def _shortened(words: str, longest: int = _LONGEST_CELL) -> str:
    return words if len(words) <= longest else words[: longest - 1] + "…"


def _translated(summary: str, language: str) -> str:
    """Translate the status that a cell's summary starts with. In English a status is its own name."""
    status, space, details = summary.partition(" ")
    key = f"diff.{status}" if status in tuple(Said) else f"short.{status}"
    return say(language, key) + space + details if status and language != "en" else summary


def as_comment(notices: str, found: list[Found], names: Mapping[Pair, str], language: str) -> str:
    """Write the changes within `MAX_COMMENT` bytes. If they do not fit, the padding goes before any row does.

    A change that several versions, products or languages share is one row, under a title that names them all.
    """
    sharing: dict[Change, list[Pair]] = {}
    for pair, change in found:
        sharing.setdefault(change, []).append(pair)
    cells: Counter[Group] = Counter()
    for change in sharing:
        cells[change.group] += len(change.columns)
    counts = say(language, "diff.counts", **{group.value: cells[group] for group in Group})
    blocks: list[str | _Rows] = [notices + counts]
    room = MAX_COMMENT - _RESERVED - len(notices.encode())
    for group in filter(cells.__contains__, Group):  # Regressions come first, so they are the last to be cut.
        by_pairs: dict[tuple[Pair, ...], list[Change]] = {}
        for change, shared_by in sharing.items():
            if change.group is group:
                by_pairs.setdefault(tuple(shared_by), []).append(change)
        blocks.append(f"## {say(language, f'diff.{group}')}")
        left_out = 0
        for compared, own in by_pairs.items():
            shown = _Rows(text(_shortened(joint_title(compared, names, language), _LONGEST_TITLE)), [])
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
