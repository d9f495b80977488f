"""Adds new cells and rules to a run, for `probe` and `merge`, and says which findings were kept."""

import sys
from collections.abc import Collection, Mapping, Sequence

from matrix.model.cells import Depth, Limit, Row, Status
from matrix.model.dtypes import EVERY_DTYPE, NO_DTYPE
from matrix.model.run import Run, is_deep
from matrix.model.updating import has_finding, updated
from matrix.wording.catalogue import printable

_EXAMPLES = 3


def update_row(run: Run, api: str, measured: Row) -> set[str]:
    """Store newly measured cells. Return the columns that keep a finding which these did not try again."""
    row, kept = run.results.setdefault(api, {}), set[str]()
    # An API has either dtype cells or the one cell without a dtype.
    if others := {key: cell for key, cell in row.items() if (key == NO_DTYPE) != (NO_DTYPE in measured)}:
        if not _takes_over(measured, others):
            return {key for key, cell in others.items() if has_finding(cell)}
        row.clear()
    for dtype, cell in measured.items():
        row[dtype], is_kept = updated(row.get(dtype), cell)
        if is_kept:
            kept.add(dtype)
    return kept


def _takes_over(new: Row, old: Row) -> bool:
    """Say whether cells with dtypes replace the cell without one, or the reverse. They share no case."""

    def weight(row: Row) -> tuple[bool, ...]:
        is_tested = any(cell.status is not Status.UNTESTED for cell in row.values())
        return any(map(has_finding, row.values())), any(map(is_deep, row.values())), is_tested

    return any(has_finding(cell) or cell.depth is Depth.PREDICTED for cell in new.values()) or weight(new) >= weight(
        old
    )


def update_rules(run: Run, rules: Sequence[Limit], untried: Collection[str]) -> None:
    """Store newly measured rules of the device. An older rule stays if its dtype is among the `untried`."""
    by_dtype = {rule.value: rule for rule in run.rules if rule.value in untried}
    by_dtype |= {rule.value: rule for rule in rules}
    run.rules = tuple(by_dtype[dtype] for dtype in EVERY_DTYPE if dtype in by_dtype)
    run.untried_rules = tuple(dtype for dtype in run.untried_rules if dtype in untried)


def report_kept(kept: Mapping[str, Collection[str]]) -> None:
    """Print one line about the cells in `kept`, which holds the columns of each API."""
    if cells := [f"{api} {dtype}".rstrip() for api in sorted(kept) for dtype in sorted(kept[api])]:
        named = ", ".join(cells[:_EXAMPLES]) + (f" and {len(cells) - _EXAMPLES} more" if cells[_EXAMPLES:] else "")
        advice = "To try them, probe with the depth and --max-elements that found them."
        print(printable(f"Kept findings that were not tried again: {named}. {advice}"), file=sys.stderr)
