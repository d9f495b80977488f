"""`show --repro`: the script for one failing cell."""

import sys
from collections.abc import Iterator

from matrix.model.cells import Cell, Limit, Row
from matrix.model.errors import UserError
from matrix.model.run import Run
from matrix.repro import repro_script
from matrix.wording.catalogue import printable


def repro(found: list[tuple[str, Run]], dtype: str | None, number: int) -> str:
    listed = [
        (f"{api} {label}", column, failure, run)
        for api, run in found
        for label, column, failure in failures({d: cell for d, cell in run.results[api].items() if dtype in (None, d)})
    ]
    if not listed and all(run.environment.predicted for _, run in found):
        raise UserError("a prediction has no repro scripts, because nothing in it failed on a chip.")
    if not listed:
        raise UserError(f"{found[0][0]} has no failing cell{f' in {dtype}' if dtype else ''}, so there is no repro.")
    if number > len(listed):
        raise UserError(f"there are only {len(listed)} repros.")
    if len(listed) > 1:
        titles = (
            f"  {position}: {title} on {run.environment.slug}" for position, (title, _, _, run) in enumerate(listed, 1)
        )
        print(f"This is repro {number}. `--repro N` gives another:", *map(printable, titles), sep="\n", file=sys.stderr)
    title, column, failure, run = listed[number - 1]
    return repro_script(run.environment, title, column, failure.message, failure.repro)


def failures(row: Row) -> Iterator[tuple[str, str, Cell | Limit]]:
    for dtype, cell in row.items():
        named: list[tuple[str, Cell | Limit | None]] = [(f"{cell.status}", cell)]
        named += [(f"{limit.status} beyond {limit.condition.compact}", limit) for limit in cell.limits]
        named.append((f"backward {cell.backward and cell.backward.status}", cell.backward))
        yield from (
            (f"{dtype} {label}".strip(), dtype, failure) for label, failure in named if failure and failure.repro
        )
