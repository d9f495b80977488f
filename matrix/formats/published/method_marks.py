"""Paddle's method table, in Markdown or pasted: a mark or a PR's number for each member of each class."""

import re
from functools import partial

from matrix.formats.published.page import Edit, Page, PageEntry, Span, numbered_lines, plain_name, verdict_of
from matrix.model.claims import Verdict

_CLASSES = ("Tensor", "Variable", "OpResult", "Value")
_SEPARATOR = r"\t|\||,|;"
CLASS_HEADER = re.compile(
    rf"(?:{_SEPARATOR})[^\t|,;\n]{{0,20}}Tensor\W{{0,3}}(?:{_SEPARATOR})[^\t|,;\n]{{0,20}}Variable", re.I
)


def read_method_marks(text: str) -> Page:
    page = Page()
    for number, offset, line in numbered_lines(text):
        cells = [cell for cell in re.finditer(r"[^\t|,;\s](?:[^\t|,;]*[^\t|,;\s])?", line) if cell[0].strip("-:")]
        if not page.classes:
            if CLASS_HEADER.search(line):
                named = (name for cell in cells[-3:] for name in _CLASSES if name.lower() in cell[0].lower())
                page.classes = tuple(named)
        elif cells:
            _read_row(page, number, offset, cells)
    return page


def _read_row(page: Page, number: int, offset: int, cells: list[re.Match[str]]) -> None:
    member = plain_name(cells[0][0]).strip('"')
    verdicts = [Verdict.YES if re.match(r"\[?#\d+", cell[0]) else verdict_of(cell[0].strip('"')) for cell in cells[1:]]
    if not member.isidentifier() or None in verdicts or len(verdicts) != len(page.classes):
        return page.unread.append(
            (number, f"{member[:80]!r} needs ✅, ❌ or a PR for each of {len(page.classes)} classes")
        )
    known = dict(zip(page.classes, filter(None, verdicts), strict=True))
    spans = {name: (offset + c.start(), offset + c.end()) for name, c in zip(page.classes, cells[1:], strict=True)}
    requests = tuple(
        f"{name} {pr[0]}" for name, c in zip(known, cells[1:], strict=True) if (pr := re.search(r"#\d+", c[0]))
    )
    edits = partial(_verdict_edits, spans, known)
    return page.entries.append(PageEntry(f"paddle.Tensor.{member}", number, known, edits, aside=requests))


def _verdict_edits(spans: dict[str, Span], before: dict[str, Verdict], after: dict[str, Verdict]) -> list[Edit]:
    return [
        (spans[name], "✅" if after[name] is Verdict.YES else "❌") for name in spans if after[name] != before[name]
    ]
