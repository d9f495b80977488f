"""Reads and writes the layout that has a section for each API, with a ✔ or ✘ for each product."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from matrix.formats import markdown
from matrix.formats.pipe_rows import RowCell, has_separator, split_row
from matrix.model.claims import Verdict
from matrix.published.layouts.page import (
    Edit,
    Names,
    Page,
    PageEntry,
    Span,
    newline_at,
    numbered_lines,
    plain_name,
    verdict_of,
)
from matrix.published.rewording import Style
from matrix.published.sentences import Line, read_line, verbatim
from matrix.wording.catalogue import labelled, say

_PRODUCT_TITLES = ("硬件", "产品", "hardware", "product", "products")
_POSSIBLE_HEADER = re.compile(rf"^(?:[^\S\n]|\|)*(?:{'|'.join(_PRODUCT_TITLES)})\b.*", re.IGNORECASE | re.MULTILINE)
_LABEL = re.compile(r"\s*\*\*([^*:：]+)[:：]?\*\*[:：]? *")
_MARKS = {Verdict.YES: "✔", Verdict.NO: "✘"}


@dataclass
class _Section:
    """What has been read so far under one heading, with its positions in the page."""

    written: str
    api: str | None
    number: int
    may_be_group: bool  # A heading that only groups other sections need not name an API.
    marks: dict[str, tuple[Span, Verdict]] = field(default_factory=dict)
    table_end: int = 0
    next_row: int = 0  # This is the number of the line that would continue the product table.
    label: Span | None = None
    # Each item holds a line's offset, its text, and whether it is code.
    remarks: list[tuple[int, str, bool]] = field(default_factory=list)
    aside: list[str] = field(default_factory=list)
    npu_name: str = ""
    closed: bool = False


def product_header(text: str) -> str | None:
    """Return the title of the product column in the page's first product table, or None if it has no such table."""
    rows = (split_row(line[0]) for line in _POSSIBLE_HEADER.finditer(text))
    return next((cells[0].source for cells in rows if _is_product_header(cells)), None)


def _is_product_header(cells: list[RowCell]) -> bool:
    return len(cells) == 2 and cells[0].source.lower() in _PRODUCT_TITLES


def read_sections(text: str) -> Page:
    header = product_header(text)
    page, names = Page("en" if header and header.isascii() else "zh"), Names()
    if linked := re.search(r"pytorch\.org/docs/(\d+\.\d+)/", text):
        page.version = linked[1]
    sections = [_Section("", None, 1, True, closed=True)]
    owner, in_code = None, False
    for number, offset, line in numbered_lines(text):
        section, stripped = sections[-1], line.strip()
        is_fence = stripped.startswith("```")
        if in_code or is_fence:
            in_code ^= is_fence
            section.remarks += [(offset, line, True)] if section.label and not section.closed else []
        elif stripped.startswith("# "):
            names.note_title(stripped)
        elif stripped.startswith("##"):
            written = plain_name(stripped.lstrip("# "))
            owner = names.full(written)
            sections.append(_Section(written, owner, number, "." not in written or not owner))
        elif re.match(r">\s*<font", stripped):
            member = plain_name(stripped[1:])
            api = names.full(member if "." in member or not owner else f"{owner}.{member}")
            section.may_be_group |= section.api == owner  # A class may serve only as the heading of its members.
            sections.append(_Section(member, api, number, False))
        elif stripped.startswith("</div"):
            section.closed = True
        elif stripped and not stripped.startswith("<div") and not section.closed:
            _read_line(page, section, number, offset, line)
    style = Style(page.language, "- ", "only_supports")
    for section in sections:
        if section.marks and section.api:
            page.entries.append(_entry(section, section.api, text, style))
        elif section.marks or section.label or not section.may_be_group:
            why = "has no row for any product" if section.api else "is not the name of an API"
            page.unread.append((section.number, f"{section.written[:80]!r} {why}"))
    return page


def _read_line(page: Page, section: _Section, number: int, offset: int, line: str) -> None:
    label = None if section.label else _LABEL.match(line)
    if label and re.match("限制|restriction|limitation|constraint", label[1], re.IGNORECASE):
        section.label = (offset, offset + label.end())
        section.remarks += [(offset + label.end(), line[label.end() :], False)] * bool(line[label.end() :].strip())
    elif label:  # Among the other labels, only the NPU name holds a fact that we keep.
        section.npu_name = line[label.end() :].strip() if label[1].startswith("NPU") else section.npu_name
    elif section.label:
        section.remarks.append((offset, line, False))
    elif cells := _product_row(section, number, offset, line):
        section.next_row = number + 1
        if not _is_product_header(cells) and cells[0].source.strip("-: "):
            section.table_end = offset + len(line)
            _read_mark(page, section, number, cells)
    else:
        section.aside.append(line.strip())


def _product_row(section: _Section, number: int, offset: int, line: str) -> list[RowCell]:
    """Return the line's cells if it belongs to a product table, or an empty list if it is other text."""
    if not has_separator(line):
        return []
    cells = split_row(line, offset)
    # A sentence can hold a pipe too, so a line without a leading pipe must start or continue the table.
    looks_like_row = len(cells) == 2 and line.lstrip().startswith("|")
    return cells if looks_like_row or _is_product_header(cells) or number == section.next_row else []


def _read_mark(page: Page, section: _Section, number: int, cells: list[RowCell]) -> None:
    product = plain_name(cells[0].source)
    if len(cells) < 2 or any(cell.source for cell in cells[2:]):
        problem = "has too few cells" if len(cells) < 2 else "has more cells than the header"
    elif (verdict := verdict_of(cells[1].source)) is None:
        problem = f"has {cells[1].source[:40]!r}, which is neither ✔ nor ✘"
    elif product in section.marks:
        problem = "is given twice"
    else:
        section.marks[product] = (cells[1].span, verdict)
        return
    page.unread.append((number, f"{section.written}: {product} {problem}"))


def _entry(section: _Section, api: str, text: str, style: Style) -> PageEntry:
    lines: list[Line] = []
    position = section.remarks[0][0] if section.remarks else 0
    for offset, line, is_code in section.remarks:
        lines += [verbatim("")] * (text.count("\n", position, offset) - 1)  # Keep the blank lines between remarks.
        lines.append(verbatim(line) if is_code else read_line(line))
        position = offset
    verdicts = {product: verdict for product, (_, verdict) in section.marks.items()}
    edits = partial(_verdict_edits, section), partial(_remark_edits, section, text, style)
    return PageEntry(
        api, section.number, verdicts, edits[0], lines, edits[1], style, section.npu_name, (*section.aside,)
    )


def _verdict_edits(section: _Section, verdicts: dict[str, Verdict]) -> list[Edit]:
    changed = ((span, verdicts[product]) for product, (span, now) in section.marks.items() if verdicts[product] != now)
    return [(span, _MARKS[verdict]) for span, verdict in changed]


def _remark_edits(section: _Section, text: str, style: Style, lines: list[Line]) -> list[Edit]:
    """Return the edit that replaces a section's remarks, adding or removing their label as needed."""
    newline = newline_at(text, section.table_end)
    if not (section.label and section.remarks):
        start, end = section.label or (section.table_end,) * 2
        return [((start, end), ("" if section.label else newline * 2) + _remarks(lines, style.language, newline))]
    start, end = section.remarks[0][0], section.remarks[-1][0] + len(section.remarks[-1][1])
    if not any(str(line).strip() for line in lines):
        return [((len(text[: section.label[0]].rstrip("\r\n")), end), "")]
    if start != section.label[1]:
        return [((start, end), newline.join(map(str, lines)))]
    if len(lines) == 1:
        return [((start, end), lines[0].scope + lines[0].body)]
    after_label = section.label[0] + len(text[slice(*section.label)].rstrip())
    return [((after_label, end), newline * 2 + _bullets(lines, newline))]


def _bullets(lines: list[Line], newline: str) -> str:
    return newline.join(
        str(line if line.lead or not line.body or line.body[0] == " " else replace(line, lead="- ")) for line in lines
    )


def _remarks(lines: list[Line], language: str, newline: str) -> str:
    label = labelled(language, f"**{say(language, 'column.remarks')}**", "").rstrip()
    return (
        f"{label} {lines[0].scope}{lines[0].body}"
        if len(lines) == 1
        else label + newline * 2 + _bullets(lines, newline)
    )


def write_sections(entries: Iterable[tuple[str, dict[str, Verdict], list[Line]]], language: str) -> str:
    """Return a section for each API. Unverified products get no row, and an API with no rows gets no section."""
    blocks = []
    for api, verdicts, lines in entries:
        rows = [f"| <term>{markdown.text(p)}</term> | {_MARKS[v]} |" for p, v in verdicts.items() if v in _MARKS]
        if rows:
            header = f"| {say(language, 'column.hardware')} | {say(language, 'column.verdict')} |\n| ---- | :----: |"
            blocks += [
                f"### {markdown.text(api)}",
                '<div style="margin-left: 2em">',
                labelled(language, f"**{say(language, 'support')}**", "").rstrip(),
                "\n".join([header, *rows]),
                *([_remarks(lines, language, "\n")] if lines else []),
                "</div>",
            ]
    return "\n\n".join(blocks)
