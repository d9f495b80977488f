"""Reads Paddle's method table, which has a mark or a PR number for each member of each class."""

import re
from dataclasses import dataclass
from functools import partial

from matrix.formats.pipe_rows import RowCell, split_row
from matrix.model.claims import Verdict
from matrix.published.layouts.page import Edit, Page, PageEntry, Span, numbered_lines, plain_name
from matrix.published.layouts.verdicts import verdict_of

_CLASSES = ("Tensor", "Variable", "OpResult", "Value")


@dataclass(frozen=True)
class _Header:
    """The header's line number and cell separator, and the column index of the members and of each class."""

    number: int
    separator: str
    member: int
    classes: dict[str, int]


def _cells(line: str, separator: str, offset: int = 0) -> list[RowCell]:
    """Return the cells of a Markdown row, or of a row that was pasted or saved from a spreadsheet."""
    if separator == "|":
        return split_row(line, offset)
    cells = []
    for cell in line.split(separator):
        start = offset + len(cell) - len(cell.lstrip(' "'))
        cells.append(RowCell((start, start + len(content := cell.strip(' "'))), content))
        offset += len(cell) + 1
    return cells


def method_header(text: str) -> _Header | None:
    """Return the header of a method table near the start of the text, or None if there is none."""
    for number, _, line in numbered_lines(text[:5000]):
        for separator in "\t|,;" if "variable" in line.lower() and line[:1] != "#" else ():
            titles = [re.sub(r"[\W_]", "", title).lower() for _, title in _cells(line, separator)]
            classes = {name: at for name in _CLASSES for at, title in enumerate(titles) if title.endswith(name.lower())}
            others = [at for at, title in enumerate(titles) if title and at not in classes.values()]
            if {"Tensor", "Variable"} <= classes.keys():
                named = (at for at in others if re.search("ma?e?th|member|name|api|方法|名", titles[at]))
                return _Header(number, separator, next(named, others[0] if others else 0), classes)
    return None


def read_method_marks(text: str, header: _Header) -> Page:
    page = Page(classes=tuple(header.classes))
    for number, offset, line in numbered_lines(text):
        if number > header.number and line.strip("-:|,;`\t "):
            _read_row(page, header, number, dict(enumerate(_cells(line, header.separator, offset))))
    return page


def _read_row(page: Page, header: _Header, number: int, cells: dict[int, RowCell]) -> None:
    member = plain_name(cells[header.member].source) if header.member in cells else ""
    marks = {name: cells[at] for name, at in header.classes.items() if at in cells}
    requests = {name: pr[1] for name, (_, mark) in marks.items() if (pr := re.match(r"\[?(#\d+)", mark))}
    read = {name: Verdict.YES if name in requests else verdict_of(mark) for name, (_, mark) in marks.items()}
    verdicts = {name: verdict for name, verdict in read.items() if verdict}
    if not member.isidentifier():
        page.unread.append((number, f"{member[:80]!r} is not the name of a member"))
    elif len(verdicts) < len(header.classes):
        page.unread.append((number, f"{member} needs ✅, ❌ or a PR for each of {', '.join(header.classes)}"))
    else:
        edits = partial(_verdict_edits, {name: span for name, (span, _) in marks.items()}, verdicts)
        aside = tuple(f"{name} {request}" for name, request in requests.items())
        page.entries.append(PageEntry(f"paddle.Tensor.{member}", number, verdicts, edits, aside=aside))


def _verdict_edits(spans: dict[str, Span], before: dict[str, Verdict], after: dict[str, Verdict]) -> list[Edit]:
    changed = (name for name in spans if after[name] is not before[name])
    return [(spans[name], "✅" if after[name] is Verdict.YES else "❌") for name in changed]
