"""A page's edits as a unified diff, for `sync --dry-run`."""

import difflib
from collections.abc import Iterator

from matrix.published.layouts.page import Edit, edited, in_page_order


def unified_diff(name: str, text: str, edits: list[Edit]) -> Iterator[str]:
    """Only the lines around the edits are compared. On a whole page, difflib is misled by sections that look alike."""
    yield from (f"--- {name}", f"+++ {name}")
    position, old_line, added = 0, 1, 0
    for start, end, own in _regions(text, edits):
        old_line += text.count("\n", position, start)
        position = start
        shifted = [((first - start, last - start), replacement) for (first, last), replacement in own]
        before, after = (part.splitlines() for part in (text[start:end], edited(text[start:end], shifted)))
        line = old_line
        # `patch` needs as much context after a change as before it, so one unchanged line stays at each end.
        while min(len(before), len(after)) > 2 and before[:2] == after[:2]:
            before, after, line = before[1:], after[1:], line + 1
        while min(len(before), len(after)) > 2 and before[-2:] == after[-2:]:
            before, after = before[:-1], after[:-1]
        if before != after:
            yield f"@@ -{line},{len(before)} +{line + added},{len(after)} @@"
            yield from _hunk(before, after)
        added += len(after) - len(before)


def _hunk(before: list[str], after: list[str]) -> list[str]:
    """The unchanged line at each end is kept from difflib, which might align it with a line inside."""
    first = int(before[:1] == after[:1])
    last = int(before[first:][-1:] == after[first:][-1:])
    was, now = (lines[first : len(lines) - last] for lines in (before, after))
    changed = list(difflib.unified_diff(was, now, n=len(before), lineterm=""))[3:]
    return [*(f" {line}" for line in before[:first]), *changed, *(f" {line}" for line in before[len(before) - last :])]


def _regions(text: str, edits: list[Edit]) -> list[tuple[int, int, list[Edit]]]:
    """Group the edits into regions of whole lines, with one more line on each side. Regions do not overlap."""
    regions: list[tuple[int, int, list[Edit]]] = []
    for edit in in_page_order(edits):
        start, end = edit[0]
        start = text.rfind("\n", 0, max(text.rfind("\n", 0, start), 0)) + 1
        for _ in range(2):
            end = text.find("\n", end) + 1 or len(text)
        own = [edit]
        if regions and start < regions[-1][1]:
            start, _, own = regions.pop()
            own.append(edit)
        regions.append((start, end, own))
    return regions
