"""From a cell's plain verdict to its verdict at full depth."""

from msgspec.structs import replace

from matrix.model.cells import Cell, Limit, LimitKind, Status

_WORST_FIRST = (Status.CRASH, Status.TIMEOUT, Status.WRONG, Status.DOWNCAST, Status.LIMITED)


def with_limits(plain: Cell, limits: list[Limit], largest: int) -> Cell:
    # If ordinary inputs go wrong for no reason found, edge inputs going wrong too is nothing new.
    unexplained = any(found.kind is LimitKind.UNEXPLAINED and found.status is plain.status for found in limits)
    if not plain.listed and unexplained:
        return plain
    if not limits:
        return replace(plain, largest=largest)
    worst = min(limits, key=lambda found: _WORST_FIRST.index(found.status))
    return replace(
        plain,
        status=worst.status,
        reason=None,
        case="",
        message="",
        difference=None,
        repro="",
        limits=tuple(limits),
        largest=largest,
    )
