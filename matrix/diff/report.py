"""Changes as Markdown that fits a PR comment, or as CSV."""

from collections import Counter
from pathlib import Path

from matrix.diff.changes import Change, Group, changes
from matrix.diff.pairs import pairs
from matrix.diff.sources import changed_files
from matrix.formats.markdown import table, text
from matrix.formats.spreadsheet import to_csv
from matrix.wording.catalogue import listing, say
from matrix.wording.target import sheet_name

MAX_COMMENT = 60_000  # bytes; GitHub takes 65,536 characters


def diff(old: str, new: str, data: Path, form: str, language: str) -> tuple[str, set[Group]]:
    found: list[tuple[str, Change]] = []
    for was, now in (pair for sides in changed_files(old, new, data) for pair in pairs(*sides)):
        title = " → ".join(dict.fromkeys(sheet_name(sheet, language) for sheet in (was, now)))
        found += ((title, change) for change in changes(was, now))
    report = _csv(found) if form == "csv" else _markdown(found, language)
    return report, {change.group for _, change in found}


def _csv(found: list[tuple[str, Change]]) -> str:
    columns = ("change", "api", "dtype", "before", "after", "target")
    rows = ((c.group, c.api, dtype, c.before, c.after, title) for title, c in found for dtype in c.columns)
    return to_csv(columns, rows)


def change_table(shown: list[Change], language: str) -> str:
    header = [say(language, key) for key in ("column.api", "diff.column", "diff.before", "diff.after")]
    return table(header, (_cells(change, language) for change in shown))


def _cells(change: Change, language: str) -> list[str]:
    # In code, so that a name mentions nobody and links to nothing.
    name = (
        f"`{change.api}`" if change.api.replace(".", "_").isidentifier() else text(change.api).replace("@", "@\u200b")
    )
    sides = (_in_words(side, language) for side in (change.before, change.after))
    return [name, *(text(words) or "-" for words in (listing(language, change.columns), *sides))]


def _in_words(brief: str, language: str) -> str:
    """In English the statuses are their own names."""
    status, space, details = brief.partition(" ")
    return say(language, f"short.{status}") + space + details if status and language != "en" else brief


def _markdown(found: list[tuple[str, Change]], language: str) -> str:
    if not found:
        return say(language, "diff.none") + "\n"
    cells: Counter[Group] = Counter()
    grouped: dict[Group, dict[str, list[Change]]] = {group: {} for group in Group}
    for title, change in found:
        cells[change.group] += len(change.columns)
        grouped[change.group].setdefault(title, []).append(change)
    blocks = [say(language, "diff.counts", **{group.value: cells[group] for group in Group})]
    room = MAX_COMMENT - 2000
    for group in filter(cells.__contains__, Group):  # the worst first, so that they are the last to be cut
        blocks.append(f"## {say(language, f'diff.{group}')}")
        left_out = 0
        for title, own in grouped[group].items():
            shown: list[Change] = []
            for change in own:
                if (
                    room := room
                    - len("|".join(_cells(change, language)).encode())
                    - (3 if shown else 200 + len(title.encode()))
                ) < 0:
                    break
                shown.append(change)
            blocks += [f"**{text(title)}**", change_table(shown, language)] if shown else []
            left_out += len(own) - len(shown)
        blocks += [say(language, "diff.more", count=left_out)] if left_out else []
    return "\n\n".join(blocks) + "\n"
