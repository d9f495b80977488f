"""What changed from one version to the next, and since when an API has worked."""

from collections.abc import Iterable, Iterator

from matrix.diff.report import change_cells, change_header
from matrix.formats.markdown import page, table, text
from matrix.model.cells import Status
from matrix.model.versions import version_order
from matrix.site.links import link, path_of, switch
from matrix.site.views import TableView
from matrix.tables.axes import DTYPE_AXIS
from matrix.tables.comparing import Change, Group, changes
from matrix.tables.pairing import Pair, pairs
from matrix.tables.table import Table
from matrix.wording.catalogue import LANGUAGES, aside, say
from matrix.wording.target import pair_names

STEM = "changes"
_MOST_ROWS = 200  # The most rows that one group shows. The explorer has the rest.


def version_steps(tables: Iterable[Table]) -> list[list[Pair]]:
    """Return the pairs of tables for each step from one version to a later one, with the newest step first.

    Tables of different kinds of fact are never versions of each other.
    """
    histories: dict[object, dict[str, dict[object, Table]]] = {}
    for one in tables:
        versions = histories.setdefault((one.fact, one.target.subject), {})
        versions.setdefault(one.target.version, {}).setdefault(one.target, one)
    steps: list[list[Pair]] = []
    for versions in histories.values():
        newest_first = [list(versions[name].values()) for name in sorted(versions, key=version_order, reverse=True)]
        for position, new in enumerate(newest_first):
            steps += _steps_to(new, newest_first[position + 1 :])
    return steps


def _steps_to(new: list[Table], earlier: list[list[Table]]) -> Iterator[list[Pair]]:
    """Pair each table with the nearest earlier version that has a counterpart of it."""
    waiting = set(new)
    for old in earlier:
        found = list(pairs(old, new))
        compared = [pair for pair in found if pair.old and pair.new in waiting]
        # As in `diff`, a product that came or went between two compared files is reported too.
        files = {id(one.source) for pair in compared if waiting == set(new) for one in pair.tables}
        if compared:
            yield [one for one in found if one in compared or (not all(one) and id(one.tables[0].source) in files)]
        waiting.difference_update(pair.new for pair in compared)


def supported_since(tables: list[Table]) -> dict[Table, dict[str, str]]:
    """Give each working API the version since which it has worked without a break.

    The version follows a `≤` unless the version before it is known to fail. Pages that name no product are no evidence
    about a named one, so the two kinds have separate histories.
    """
    since: dict[Table, dict[str, str]] = {}
    for named in (True, False):
        steps = version_steps(one for one in tables if bool(one.target.product) == named)
        for old, new in (pair for step in reversed(steps) for pair in step):
            if old and new:
                since[old] = since.get(old) or _working_since(old, None, {})
                since[new] = _working_since(new, old, since[old])
    return since


def _working_since(current: Table, previous: Table | None, known: dict[str, str]) -> dict[str, str]:
    earlier, version = previous.rows if previous else {}, current.target.version
    return {
        api: known.get(api)
        or "≤" * all(cell.status is Status.UNTESTED for cell in earlier.get(api, {}).values()) + version
        for api, row in current.rows.items()
        if any(cell.listed for cell in row.values())
    }


def changes_pages(views: list[TableView]) -> dict[str, str]:
    """Return the Changes page in each language."""
    slugs = {table: view.slug for view in views for table in view.source_tables}
    blocks: dict[str, list[str]] = {language: [] for language in LANGUAGES}
    for step in version_steps(slugs):
        found = [list(changes(*pair)) for pair in step]
        for language in LANGUAGES:
            for pair, name, own in zip(step, pair_names(step, language), found, strict=True):
                blocks[language] += [f"## {text(name)}", _explorer_link(pair, slugs, language), *_groups(own, language)]
    return {
        language: page(
            say(language, "changes.title"),
            switch(language, STEM),
            *(own or [say(language, "changes.none")]),
            unsearched=True,
        )
        for language, own in blocks.items()
    }


def _explorer_link(pair: Pair, slugs: dict[Table, str], language: str) -> str:
    if not (pair.old and pair.new and pair.new.axis == DTYPE_AXIS):
        return ""
    query = f"target={slugs[pair.new]}&versus={slugs[pair.old]}&differences=1"
    return link(say(language, "changes.compare"), path_of(language, STEM), path_of(language, "explorer"), query)


def _groups(found: list[Change], language: str) -> Iterator[str]:
    if not found:
        yield say(language, "diff.none")
    for group in Group:
        if own := [change for change in found if change.group is group]:
            yield f"### {aside(language, say(language, f'diff.{group}'), len(own))}"
            yield table(change_header(language), (change_cells(change, language) for change in own[:_MOST_ROWS]))
            yield say(language, "changes.more", count=len(own) - _MOST_ROWS) if len(own) > _MOST_ROWS else ""
