"""Writes the layouts that have a section for each API: edits to a section, and new sections."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from matrix.formats import markdown
from matrix.model.claims import Verdict
from matrix.published.layouts.page import Edit, NewEntry, Span, escaped_name, newline_at
from matrix.published.layouts.verdicts import written_verdicts
from matrix.published.rewording import Style
from matrix.published.sentences import Line
from matrix.wording.catalogue import labelled, say

_MARKS = {Verdict.YES: "✔", Verdict.NO: "✘"}
_DIV = '<div style="margin-left: 2em">'


@dataclass
class Section:
    """What stands under one heading, with its positions in the page."""

    written: str
    api: str | None
    number: int
    level: int
    heading: str = ""
    div: str = ""  # The line that opens its `<div>`, if it has one.
    end: int = 0
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    marks: dict[str, Span] = field(default_factory=dict)  # Where each product's ✔ or ✘ is.
    verdict_line: Span | None = None  # Where the verdicts are, if they stand on one line in place of a table.
    verdict_label: str = ""
    verdicts_end: int = 0
    next_row: int = 0  # This is the number of the line that would continue the product table.
    label: Span | None = None  # Where the label of the remarks is.
    # Each item holds a line's offset, its text, and whether it is code.
    remarks: list[tuple[int, str, bool]] = field(default_factory=list)
    has_ended_remarks: bool = False
    aside: list[str] = field(default_factory=list)
    npu_name: str = ""
    is_reported: bool = False  # Some of it could not be read, and the page says so.


def verdict_edits(section: Section, text: str, style: Style, verdicts: dict[str, Verdict]) -> list[Edit]:
    if section.verdict_line:
        return [(section.verdict_line, written_verdicts(verdicts, style, say(style.language, "comma")))]
    changed = {product: one for product, one in verdicts.items() if one is not section.verdicts.get(product)}
    edits = [(span, _MARKS[changed[name]]) for name, span in section.marks.items() if changed.get(name) in _MARKS]
    rows = _rows({product: one for product, one in changed.items() if product not in section.marks})
    newline, end = newline_at(text, section.verdicts_end), section.verdicts_end
    return edits + [((end, end), "".join(newline + row for row in rows))] * bool(rows)


def remark_edits(section: Section, text: str, style: Style, lines: list[Line]) -> list[Edit]:
    """Return the edit that replaces a section's remarks, adding or removing their label as needed."""
    newline = newline_at(text, section.verdicts_end)
    if not (section.label and section.remarks):
        start, end = section.label or (section.verdicts_end,) * 2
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


def insertion(section: Section, text: str, style: Style, entries: list[NewEntry]) -> Edit:
    """Return the edit that adds sections after this one, with the same form of heading and of verdicts."""
    blocks, newline = [], newline_at(text, section.end)
    for api, verdicts, lines in entries:
        if section.heading.startswith(">"):
            owner, _, member = api.rpartition(".")
            name = member if section.api == f"{owner}.{section.written}" else api
            heading = f'> <font size="3">{escaped_name(name)}{"()" * ("()" in section.heading)}</font>'
        else:
            heading = f"{'#' * section.level} {escaped_name(api)}"
        if section.verdict_line:
            stated = [section.verdict_label + written_verdicts(verdicts, style, say(style.language, "comma"))]
        else:
            stated = _product_table(verdicts, style.language)
        blocks += _blocks(heading, section.div, stated, lines, style.language)
    return (section.end, section.end), "".join(f"\n\n{block}" for block in blocks).replace("\n", newline)


def write_sections(entries: Iterable[NewEntry], language: str) -> str:
    """Return a section for each API. Unverified products get no row, and an API with no rows gets no section."""
    return "\n\n".join(
        block
        for api, verdicts, lines in entries
        if _rows(verdicts)
        for block in _blocks(f"### {markdown.text(api)}", _DIV, _product_table(verdicts, language), lines, language)
    )


def _blocks(heading: str, div: str, verdicts: list[str], lines: list[Line], language: str) -> list[str]:
    body = [*verdicts, *([_remarks(lines, language, "\n")] if lines else [])]
    return [heading, div, *body, "</div>"] if div else [heading, *body]


def _product_table(verdicts: dict[str, Verdict], language: str) -> list[str]:
    header = f"| {say(language, 'column.hardware')} | {say(language, 'column.verdict')} |\n| ---- | :----: |"
    return [labelled(language, f"**{say(language, 'support')}**", "").rstrip(), "\n".join([header, *_rows(verdicts)])]


def _rows(verdicts: dict[str, Verdict]) -> list[str]:
    return [f"| <term>{markdown.text(p)}</term> | {_MARKS[one]} |" for p, one in verdicts.items() if one in _MARKS]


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
