"""Reads the layouts that have a section for each API, with a ✔ or ✘ for each product or with one line of verdicts."""

import re
from functools import partial

from matrix.formats.pipe_rows import RowCell, has_separator, split_row
from matrix.published.layouts.page import Names, Page, PageEntry, npu_name, numbered_lines, plain_name
from matrix.published.layouts.section_edits import Section, insertion, remark_edits, verdict_edits
from matrix.published.layouts.table import column_of, language_of
from matrix.published.layouts.verdicts import read_verdicts, verdict_of
from matrix.published.rewording import Style
from matrix.published.sentences import Line, read_line, verbatim

_PRODUCT_TITLES = ("硬件", "产品", "hardware", "product", "products")
_POSSIBLE_HEADER = re.compile(rf"^(?:[^\S\n]|\|)*(?:{'|'.join(_PRODUCT_TITLES)})\b.*", re.IGNORECASE | re.MULTILINE)
_LABEL = re.compile(r"^[^\S\n]*\*\*([^*:：\n]+)[:：]?\*\*[:：]? *", re.MULTILINE)
_NO_FACT = re.compile(r"原生文档|(?:native|original|pytorch) doc.*", re.IGNORECASE)
_SUPPORT_HEADING = re.compile(r"产品支持情况|supported products|product support", re.IGNORECASE)
_MEMBER_LEVEL = 7  # A member's line is below every level of heading.


def sections_language(text: str) -> str | None:
    """Return the language of a page that has sections, or None if it has another layout."""
    rows = (split_row(line[0]) for line in _POSSIBLE_HEADER.finditer(text))
    titles = (cells[0].source for cells in rows if _is_product_header(cells))
    labels = (label[1] for label in _LABEL.finditer(text) if column_of(label[1]) == "verdict")
    title = next(titles, None) or next(labels, None)
    return title and language_of(title)


def _is_product_header(cells: list[RowCell]) -> bool:
    return len(cells) == 2 and cells[0].source.lower() in _PRODUCT_TITLES


def read_sections(text: str) -> Page:
    page = Page(sections_language(text) or "zh")
    if linked := re.search(r"pytorch\.org/docs/(\d+\.\d+)/", text):
        page.version = linked[1]
    sections = _Reader(page).read(text)
    style = Style(page.language, "- ", "only_supports")
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        if section.verdicts and section.api:
            page.entries.append(_entry(section, section.api, text, style))
        elif not (section.is_reported or _is_mere_heading(section, following)):
            why = "has no verdict for any product" if section.api else "is not the name of an API"
            page.unread.append((section.number, f"{section.written[:80]!r} {why}"))
    page.unread.sort()
    return page


def _is_mere_heading(section: Section, following: Section | None) -> bool:
    """Say whether a section only groups others, as a module or a class may, or is prose."""
    if section.verdicts or section.label:
        return False
    is_name = section.api and "." in section.written
    return not is_name or bool(following and following.level > section.level)


class _Reader:
    """Sorts a page's lines into sections. A class's `<div>` holds those of its members."""

    def __init__(self, page: Page) -> None:
        self._page, self._names = page, Names()
        self._sections = [Section("", None, 1, 0)]
        self._current = self._heading = self._sections[0]  # The last heading's section ends with its last member.
        self._open: list[Section] = []  # The section of each `<div>` that is open.
        self._owner: str | None = None  # The last heading's API, which its members leave out of their names.
        self._title = ""

    def read(self, text: str) -> list[Section]:
        in_code = False
        for number, offset, line in numbered_lines(text):
            if not (stripped := line.strip()):
                continue
            is_fence = stripped.startswith("```")
            if in_code or is_fence:
                in_code ^= is_fence
                self._add_text(offset, line, is_code=True)
            elif stripped[0] == "#" or re.match(r">\s*<font", stripped):
                self._start_section(number, stripped)
            elif stripped.startswith("<div"):
                self._open.append(self._current)
                self._current.div = self._current.div or line
            elif stripped.startswith("</div"):
                self._close_div(offset + len(line))
            elif not stripped.startswith("<!--"):
                self._read_line(number, offset, line)
            self._current.end = self._heading.end = offset + len(line)
        return self._sections

    def _start_section(self, number: int, line: str) -> None:
        level = len(line) - len(line.lstrip("#")) or _MEMBER_LEVEL
        written = plain_name(line.lstrip("#> "))
        if level == 1:
            self._names.note_title(line)
            self._title, written, api = written, "", None
        elif level == _MEMBER_LEVEL:
            api = self._names.full(written if "." in written or not self._owner else f"{self._owner}.{written}")
        else:
            # A page about one API, as the vendor's own operators have, names the API in its title.
            written = self._title.replace("-", ".") if _SUPPORT_HEADING.fullmatch(written) else written
            api = self._owner = self._names.full(written)
            self._open.clear()
        self._current.has_ended_remarks = bool(self._current.label)
        self._current = Section(written, api, number, level, line)
        self._heading = self._heading if level == _MEMBER_LEVEL else self._current
        self._sections.append(self._current)

    def _close_div(self, end: int) -> None:
        """Text that follows belongs to the enclosing class or, if there is none, to the section that just closed."""
        closed = self._open.pop() if self._open else self._current
        closed.end, self._current.has_ended_remarks = end, bool(self._current.label)
        self._current = self._open[-1] if self._open and self._open[-1].verdicts else closed

    def _read_line(self, number: int, offset: int, line: str) -> None:
        section = self._current
        label = _LABEL.match(line) if "**" in line else None
        column, rest = (column_of(label[1]), line[label.end() :].rstrip()) if label else ("", "")
        if label and column == "remarks" and not section.label:
            section.label = (offset, offset + label.end())
            section.remarks += [(offset + label.end(), line[label.end() :], False)] * bool(rest)
        elif label and column == "npu_name":
            section.npu_name, section.has_ended_remarks = npu_name(rest), bool(section.label)
        elif label and column == "verdict" and not section.verdicts:
            section.has_ended_remarks = bool(section.label)
            if rest:  # Otherwise the product table follows.
                self._read_verdict_line(number, (offset + label.end(), offset + label.end() + len(rest)), rest)
                section.verdict_label = label[0]
        elif label and _NO_FACT.fullmatch(label[1]):
            section.has_ended_remarks = bool(section.label)
        elif not (section.label and not section.has_ended_remarks) and (cells := self._row(number, offset, line)):
            section.next_row = number + 1
            if not _is_product_header(cells) and cells[0].source.strip("-: "):
                section.verdicts_end = offset + len(line)
                self._read_mark(number, cells)
        else:
            self._add_text(offset, line, is_code=False)

    def _add_text(self, offset: int, line: str, is_code: bool) -> None:
        section = self._current
        if section.label and not section.has_ended_remarks:
            section.remarks.append((offset, line, is_code))
        else:
            section.aside.append(line if is_code else line.strip())

    def _read_verdict_line(self, number: int, span: tuple[int, int], written: str) -> None:
        section = self._current
        if verdicts := read_verdicts(written):
            section.verdicts, section.verdict_line, section.verdicts_end = verdicts, span, span[1]
        else:
            self._report(number, f"{written[:80]!r} is neither 是 nor 否")

    def _row(self, number: int, offset: int, line: str) -> list[RowCell]:
        """Return the line's cells if it belongs to a product table, or an empty list if it is other text."""
        section = self._current
        if not has_separator(line) or section.verdict_line:
            return []
        cells = split_row(line, offset)
        # A sentence can hold a pipe too, so a line without a leading pipe must start or continue the table.
        looks_like_row = len(cells) == 2 and line.lstrip().startswith("|") and bool(section.api or section.next_row)
        return cells if looks_like_row or _is_product_header(cells) or number == section.next_row else []

    def _read_mark(self, number: int, cells: list[RowCell]) -> None:
        section, product = self._current, plain_name(cells[0].source)
        if len(cells) < 2 or any(cell.source for cell in cells[2:]):
            problem = "has too few cells" if len(cells) < 2 else "has more cells than the header"
        elif (verdict := verdict_of(cells[1].source)) is None:
            problem = f"has {cells[1].source[:40]!r}, which is neither ✔ nor ✘"
        elif product in section.verdicts:
            problem = "is given twice"
        else:
            section.verdicts[product], section.marks[product] = verdict, cells[1].span
            return
        self._report(number, f"{product} {problem}")

    def _report(self, number: int, problem: str) -> None:
        self._current.is_reported = True
        self._page.unread.append((number, f"{self._current.written}: {problem}"))


def _entry(section: Section, api: str, text: str, style: Style) -> PageEntry:
    lines: list[Line] = []
    position = section.remarks[0][0] if section.remarks else 0
    for offset, line, is_code in section.remarks:
        lines += [verbatim("")] * (text.count("\n", position, offset) - 1)  # Keep the blank lines between remarks.
        lines.append(verbatim(line) if is_code else read_line(line))
        position = offset
    return PageEntry(
        api,
        section.number,
        section.verdicts,
        partial(verdict_edits, section, text, style),
        lines,
        partial(remark_edits, section, text, style),
        style,
        section.npu_name,
        tuple(section.aside),
        partial(insertion, section, text, style),
        has_row_for_each_product=bool(section.marks),
    )
