"""What works in each of an API's rows, in a few lines."""

from collections.abc import Iterator, Mapping

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.show.known import Found
from matrix.tables.axes import cell_for
from matrix.tables.table import Fact
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.target import table_name

_SAYS_NOTHING = (Status.NOT_APPLICABLE, Status.UNTESTED)


def summary(rows: list[Found], language: str, dtype: str = "", backward: bool = False) -> Iterator[str]:
    """Name each table with its kind of fact. Neighbours that say the same are listed above one set of lines.

    The backward is described if it is asked for or falls short.
    """
    described = [list(_lines(found, language, dtype, backward)) for found in rows]
    for found, lines, following in zip(rows, described, [*described[1:], None], strict=False):
        measured = f" · {say(language, 'fact.measured')}" if found.table.fact is Fact.MEASURED else ""
        yield f"  [{table_name(found.table, language)}{measured}]"
        if lines != following:
            yield from (f"    {line}" for line in lines)


def _lines(found: Found, language: str, dtype: str, backward: bool) -> Iterator[str]:
    row = found.table.rows[found.api]
    if dtype:
        cell = cell_for(row, dtype)
        is_unstated = cell and cell.listed and dtype not in row  # A bare "yes" promises no dtype.
        yield labelled(language, dtype, _outcome(None if is_unstated else cell, language))
    yield _by_status(row, language)
    gradients = {name: cell.backward for name, cell in row.items() if cell.backward}
    if any(cell.status not in (Status.SUPPORTED, *_SAYS_NOTHING) for cell in gradients.values()) or (
        backward and gradients
    ):
        yield labelled(language, say(language, "backward"), _by_status(gradients, language))


def _outcome(cell: Cell | None, language: str) -> str:
    if cell is None:
        return say(language, "status.untested")
    if cell.reason is Reason.UNLISTED:
        return say(language, "show.unlisted")
    text = say(language, f"status.{cell.status}")
    why = [cell.message.partition("\n")[0][:200], *(limit.condition.compact for limit in cell.limits)]
    return aside(language, text, listing(language, filter(None, why))) if any(why) else text


def _by_status(cells: Mapping[str, Cell], language: str) -> str:
    groups: dict[str, list[str]] = {}
    for dtype, cell in sorted(cells.items(), key=lambda pair: list(Status).index(pair[1].status)):
        if cell.status not in _SAYS_NOTHING and cell.reason is not Reason.UNLISTED:
            label = say(language, f"short.{cell.status}")
            if cell.depth is Depth.CLAIMED and cell.listed and not dtype:
                label = aside(language, label, say(language, "show.no_list"))
            if cell.limits:
                label = aside(language, label, listing(language, (one.condition.compact for one in cell.limits)))
            groups.setdefault(label, []).extend(filter(None, [dtype]))
    parts = (labelled(language, label, listing(language, own)) if own else label for label, own in groups.items())
    untested = any(cell.status is Status.UNTESTED for cell in cells.values())
    return " | ".join(parts) or say(language, "short.untested" if untested else "short.not_applicable")
