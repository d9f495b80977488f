"""Reads and writes the table with one row for each API, in Markdown or as pasted from a browser.

Its columns are the API, the verdict and the remarks. Some pages add a column for the API's name on the NPU.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from matrix.formats import markdown
from matrix.formats.pipe_rows import RowCell, has_separator, split_row
from matrix.model.claims import UNNAMED, Verdict
from matrix.published.layouts.page import (
    Edit,
    Names,
    NewEntry,
    Page,
    PageEntry,
    Span,
    escaped_name,
    newline_at,
    npu_name,
    numbered_lines,
    plain_name,
)
from matrix.published.layouts.verdicts import read_verdicts, verdict_of, written_verdicts
from matrix.published.rewording import Style
from matrix.published.sentences import Line, read_line
from matrix.wording.catalogue import say

_COLUMNS = {
    "verdict": r"(?:npu|昇腾|ascend)? ?(?:是否支持|支持情况|支持状态|"
    r"support(?:ed)?(?: or not| status| on npu)?[?？]?)|verdict",
    "npu_name": r"npu.*(?:名称|name|api|形式)",
    "api": r"(?:pytorch ?|torch ?)?(?:api|接口)(?: ?名称| name)?|name|名称",
    "remarks": r"限制.*|说明|备注|(?:restriction|limitation|constraint).*|remarks|notes?",
}
_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_PASTED_ROW = re.compile(
    r"\s*([A-Za-z_][\w.\\]*)(?:\s+(torch[\w.]+))?\s+(是|否|未验证|Yes|No|Unverified|-)(?:\s+|$)", re.I
)


def column_of(title: str) -> str:
    """Return the meaning of a column title, as a key of `_COLUMNS`, or an empty string if it is unknown."""
    title = title.strip("* \t").lower()
    return next((column for column, pattern in _COLUMNS.items() if re.fullmatch(pattern, title)), "")


def language_of(header: str) -> str:
    return "en" if header.isascii() else "zh"


def read_table(text: str) -> Page:
    page, names = Page(), Names()
    columns: list[str] = []
    for number, offset, line in numbered_lines(text):
        if not has_separator(line):
            # A heading ends the table. A blank line does not, because it may be a typing mistake.
            if line.startswith("#"):
                names.note_title(line)
                columns = []
            continue
        cells = split_row(line, offset)
        if not any(cell.source.strip("-: ") for cell in cells) or line.lstrip().startswith(">"):
            continue
        titles = [column_of(cell.source) for cell in cells] if "." not in cells[0].source else []
        if {"api", "verdict"} <= set(titles):
            columns, page.language = titles, language_of(line)
        elif columns:
            if len(cells) > len(columns):  # The remarks hold an unescaped pipe. Keep what Markdown would cut off.
                (start, _), (_, end) = cells[len(columns) - 1].span, cells[-1].span
                cells[len(columns) - 1 :] = [RowCell((start, end), text[start:end])]
            if entry := _read_row(page, names, number, dict(zip(columns, cells, strict=False))):
                entry.insertion = partial(_insertion, text, (offset, offset + len(line)), columns, entry)
                page.entries.append(entry)
        elif re.search(r"\b(?:torch|Tensor|paddle)\.\w", cells[0].source):
            page.unread.append((number, "a row under no header that names an API column and a 是否支持 column"))
    return page


def _read_row(page: Page, names: Names, number: int, cells: dict[str, RowCell]) -> PageEntry | None:
    written, *aside = _BREAK.split(cells["api"].source) if "api" in cells else [""]
    if not (api := names.full(written)):
        problem = f"{written[:80]!r} is not the name of an API"
    elif "verdict" not in cells:
        problem = f"{api} has too few cells"
    elif not (verdicts := read_verdicts(cells["verdict"].source)):
        problem = f"{api}: {cells['verdict'].source[:80]!r} is neither 是 nor 否"
    else:
        style, remarks = Style(page.language), cells["remarks"].source if "remarks" in cells else ""
        lines = [] if remarks in ("", "-") else list(map(read_line, _BREAK.split(remarks)))
        entry = PageEntry(api, number, verdicts, partial(_verdict_edits, cells["verdict"].span, style), lines)
        entry.style, entry.aside = style, tuple(aside)
        entry.npu_name = npu_name(cells["npu_name"].source) if "npu_name" in cells else ""
        if "remarks" in cells:
            entry.remark_edits = partial(_remark_edits, cells["remarks"].span, (_BREAK.findall(remarks) or ["<br>"])[0])
        return entry
    page.unread.append((number, problem))
    return None


def _verdict_edits(span: Span, style: Style, verdicts: dict[str, Verdict]) -> list[Edit]:
    return [(span, written_verdicts(verdicts, style, "<br>"))]


def _insertion(text: str, row: Span, columns: list[str], neighbour: PageEntry, entries: list[NewEntry]) -> Edit:
    """Return the edit that adds rows under this one, with its columns, padding and way of writing names."""
    line, newline = text[slice(*row)], newline_at(text, row[0])
    written = plain_name(_BREAK.split(split_row(line)[columns.index("api")].source)[0])
    left_out = neighbour.api.removesuffix(written)  # As `torch.` is in `Tensor.abs`.
    separator = " | " if " | " in line else "|"
    start, end = (separator.lstrip(), separator.rstrip()) if line.lstrip().startswith("|") else ("", "")
    rows = []
    for api, verdicts, lines in entries:
        cells = {
            "api": escaped_name(api.removeprefix(left_out)),
            "verdict": written_verdicts(verdicts, neighbour.style, "<br>"),
            "remarks": "<br>".join(map(str, lines)),
        }
        rows.append(newline + start + separator.join(cells.get(column) or "-" for column in columns) + end)
    return (row[1], row[1]), "".join(rows)


def _remark_edits(span: Span, line_break: str, lines: list[Line]) -> list[Edit]:
    return [(span, line_break.join(map(str, lines)) or "-")]


@dataclass
class _PastedRow:
    number: int
    offset: int
    start: re.Match[str]
    end: int


def read_pasted(text: str) -> Page:
    """Read a table that was copied from a browser, with spaces or tabs between its cells.

    A line that does not start a row continues the remarks of the row above.
    """
    page, names = Page(), Names()
    rows: list[_PastedRow] = []
    seen_header, in_remarks = False, False
    for number, offset, line in numbered_lines(text):
        if re.match(r"\s*API ?(?:名称|Name)\s.*(?:是否支持|Supported)", line, re.IGNORECASE):
            seen_header, page.language = True, language_of(line)
        elif (start := _PASTED_ROW.match(line)) and (seen_header or "." in start[1]):
            rows.append(_PastedRow(number, offset, start, offset + max(len(line.rstrip()), start.end())))
            in_remarks = True
        elif re.match(r"\s*(?:torch|Tensor|paddle)\.[\w.]+\s+\S", line) and (seen_header or rows):
            page.unread.append((number, f"{line.split()[0]}: no 是 or 否 follows the name"))
            in_remarks = False
        elif not rows or re.fullmatch(r"\s*(?:torch|paddle)(?:\.[\w.]+)?\s*", line):
            names.note_title(line)
            in_remarks = False  # This line may start another pasted page, whose introduction belongs to no row.
        elif line.strip() and in_remarks:
            rows[-1].end = offset + len(line.rstrip())
    for row in rows:
        if api := names.full(row.start[1]):
            page.entries.append(_pasted_entry(api, row, text, Style(page.language)))
        else:
            page.unread.append((row.number, f"{row.start[1][:80]!r} is not the name of an API"))
    return page


def _pasted_entry(api: str, row: _PastedRow, text: str, style: Style) -> PageEntry:
    start, span = row.start, (row.offset + row.start.end(), row.end)
    remarks = text[slice(*span)]
    return PageEntry(
        api,
        row.number,
        {UNNAMED: verdict_of(start[3]) or Verdict.UNSTATED},
        partial(_verdict_edits, (row.offset + start.start(3), row.offset + start.end(3)), style),
        [] if remarks in ("", "-") else list(map(read_line, remarks.splitlines())),
        partial(_remark_edits, span, newline_at(text, row.offset)) if start.end() > start.end(3) else None,
        style,
        start[2] or "",
        insertion=partial(_pasted_insertion, row, newline_at(text, row.offset), style),
    )


def _pasted_insertion(row: _PastedRow, newline: str, style: Style, entries: list[NewEntry]) -> Edit:
    gap = "\t" if "\t" in row.start[0] else " "
    rows = (
        gap.join([api, written_verdicts(verdicts, style, ""), newline.join(map(str, lines)) or "-"])
        for api, verdicts, lines in entries
    )
    return (row.end, row.end), "".join(newline + written for written in rows)


def write_table(entries: Iterable[NewEntry], language: str) -> str:
    """Return the Markdown table for the entries of one product."""
    rows = (
        [markdown.text(api), say(language, f"verdict.{verdict}"), "<br>".join(map(str, lines)) or "-"]
        for api, verdicts, lines in entries
        for verdict in verdicts.values()
    )
    return markdown.table([say(language, f"column.{name}") for name in ("api", "verdict", "remarks")], rows)
