"""Decides whether a text is an API or an error, and answers it."""

from collections.abc import Iterable

from matrix.model.errors import UserError
from matrix.show.known import Known
from matrix.show.lookup import api_lines
from matrix.show.repro import repro
from matrix.show.summary import summary
from matrix.tables.runs import RunTable
from matrix.wording.catalogue import printable, say


def show(text: str, known: Known, dtype: str, language: str) -> str:
    rows = known.rows(text)
    if not rows:
        from matrix.show.errors import error_lines  # Looking up an API stays quick without it.

        return _printed(error_lines(text, known, dtype, language))
    own = [found for found in rows if not found.shipped]
    if known.product or not own:
        return _printed(api_lines(rows, language))
    lines = list(api_lines(own, language))
    if shipped := [found for found in rows if found.shipped and found.is_about_ascend]:
        lines += ["", say(language, "show.shipped"), *summary(shipped, language, dtype)]
    return _printed(lines)


def show_repro(name: str, known: Known, dtype: str | None, number: int) -> str:
    """Return a script for a failing cell. The shipped runs count only if none of the user's has the API."""
    if not (rows := known.rows(name)):
        raise known.missing(name)
    runs = [(found.api, found.table.run, found.shipped) for found in rows if isinstance(found.table, RunTable)]
    if not runs:
        raise UserError(f"no run has {name!r}, and a published table has no repro scripts.")
    only_shipped = all(shipped for _, _, shipped in runs)
    return repro([(api, run) for api, run, shipped in runs if shipped == only_shipped], dtype, number)


def _printed(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))
