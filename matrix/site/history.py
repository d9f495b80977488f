"""What changed between the versions of a target, and since when an API has worked."""

from collections.abc import Iterator
from itertools import pairwise

from matrix.diff.changes import Change, Group, changes
from matrix.diff.report import change_table
from matrix.formats.markdown import page, text
from matrix.model.cells import Status
from matrix.site.links import link, path_of, switch
from matrix.site.targets import Target
from matrix.wording.catalogue import LANGUAGES, aside, say

STEM = "changes"
_MOST_ROWS = 200  # of a group; the explorer has the rest


def in_series(targets: list[Target]) -> list[list[Target]]:
    """Those with several versions, the oldest first."""
    series: dict[tuple[object, ...], dict[str, Target]] = {}
    for target in reversed(targets):
        series.setdefault(target.series, {})[target.sheet.environment.version] = target
    return [list(versions.values()) for versions in reversed(series.values()) if len(versions) > 1]


def supported_since(targets: list[Target]) -> dict[Target, dict[str, str]]:
    """The version from which it has worked without a break, after `≤` unless the one before is known to lack it."""
    since: dict[Target, dict[str, str]] = {}
    for series in in_series(targets):
        for before, target in zip([None, *series], series, strict=False):
            version, earlier = target.sheet.environment.version, before.sheet.run.results if before else {}
            since[target] = {
                api: since.get(before or target, {}).get(api)
                or "≤" * all(cell.status is Status.UNTESTED for cell in earlier.get(api, {}).values()) + version
                for api, row in target.sheet.run.results.items()
                if any(cell.listed for cell in row.values())
            }
    return since


def changes_pages(targets: list[Target]) -> dict[str, str]:
    blocks: dict[str, list[str]] = {language: [] for language in LANGUAGES}
    for series in in_series(targets):
        for old, new in reversed(list(pairwise(series))):
            found = list(changes(old.sheet, new.sheet))
            for language in LANGUAGES:
                blocks[language] += _between(old, new, found, language)
    return {
        language: page(
            say(language, "changes.title"),
            switch(language, STEM),
            *(own or [say(language, "changes.none")]),
            unsearched=True,
        )
        for language, own in blocks.items()
    }


def _between(old: Target, new: Target, found: list[Change], language: str) -> Iterator[str]:
    was, now = old.sheet.environment.version, new.sheet.environment.version
    yield f"## {text(new.name(language).replace(now, f'{was} → {now}', 1))}"
    if not new.sheet.environment.classes:
        query = f"target={new.slug}&versus={old.slug}&differences=1"
        yield link(say(language, "changes.compare"), path_of(language, STEM), path_of(language, "explorer"), query)
    if not found:
        yield say(language, "diff.none")
    for group in Group:
        if own := [change for change in found if change.group is group]:
            yield f"### {aside(language, say(language, f'diff.{group}'), len(own))}"
            yield change_table(own[:_MOST_ROWS], language)
            yield say(language, "changes.more", count=len(own) - _MOST_ROWS) if len(own) > _MOST_ROWS else ""
