"""A claim as a row of cells."""

import functools

from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Reason, Row, Status
from matrix.model.claims import Claim, ClaimedLimit, Verdict
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import DTYPES, in_table_order
from matrix.tables.axes import EVERY_COLUMN

_REFUSED = Cell(Status.UNSUPPORTED, Depth.CLAIMED)
_UNSTATED = Cell(Status.UNTESTED, Depth.CLAIMED)
UNLISTED = Cell(Status.UNSUPPORTED, Depth.CLAIMED, Reason.UNLISTED)


def claimed_row(claim: Claim) -> Row:
    """Return a claim's cells. Claims that state the same facts share one row, so do not change it."""
    return _row_of(replace(claim, sentences=(), english=(), omitted=None, subject=""))


@functools.cache
def _row_of(claim: Claim) -> Row:
    if claim.verdict is Verdict.NO:
        return {EVERY_COLUMN: _REFUSED}
    if claim.verdict is Verdict.UNSTATED:
        return {EVERY_COLUMN: _UNSTATED} | dict.fromkeys(in_table_order(claim.refuses), _REFUSED)
    # A claim with no list of dtypes gets one cell for all of them, and a cell for each dtype that it singles out.
    singled_out = [*(claim.fallback or ()), *(dtype for limit in claim.limits for dtype in limit.dtypes)]
    row = dict.fromkeys(() if claim.dtypes is None else DTYPES, UNLISTED)
    for dtype in [EVERY_COLUMN, *singled_out] if claim.dtypes is None else claim.dtypes:
        row[dtype] = _working(claim.falls_back(dtype), *(one for one in claim.limits if one.applies_to(dtype)))
    row |= dict.fromkeys(claim.refuses, _REFUSED)
    return {dtype: row[dtype] for dtype in in_table_order(row)}


@functools.cache
def _working(falls_back: bool, *claimed: ClaimedLimit) -> Cell:
    limits = tuple(one.limit for one in claimed if one.kind is not LimitKind.BACKWARD)
    backward = _REFUSED if len(limits) < len(claimed) else None
    status = Status.FALLBACK if falls_back else Status.SUPPORTED
    if limits:
        status = next((limit.status for limit in limits if limit.status is not Status.LIMITED), Status.LIMITED)
    on_host = ("",) if limits and falls_back else ()  # A page does not say which operator falls back.
    return Cell(status, Depth.CLAIMED, limits=limits, backward=backward, host_operators=on_host)
