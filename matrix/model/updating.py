"""What a cell becomes when it is measured again: a new failure always lands, and a finding stays until it is retried.

A probe's cases are seeded. So a probe that goes as deep and as large as an earlier one, and skips no other step, has
run the cases that showed each earlier finding, or has found a limit that they lie beyond.
"""

import re
from typing import NamedTuple

from msgspec.structs import replace

from matrix.model.cells import BEYOND_A_LIMIT, FAILS, PLAIN_STEP, Cell, Depth, Limit, Status
from matrix.model.conditions import LimitKind, Unexplained
from matrix.model.protocol import DEFAULT_MAX_ELEMENTS

_FINDINGS = FAILS | {Status.LIMITED, Status.FALLBACK}
_NEED_LARGE_INPUTS = (LimitKind.SIZE, LimitKind.LENGTH, LimitKind.UNALIGNED, LimitKind.UNEXPLAINED)


class Update(NamedTuple):
    cell: Cell
    is_kept: bool = False  # The cell holds a finding that the newer measurement did not try again.


def has_finding(cell: Cell | None) -> bool:
    return bool(cell and (cell.status in _FINDINGS or has_finding(cell.backward)))


def updated(old: Cell | None, new: Cell) -> Update:
    """Return what to store for a cell that was `old`, and has now been measured as `new`."""
    if old is None or old == new or old.status is Status.UNTESTED or new.depth is Depth.PREDICTED:
        return Update(new)
    if new.earlier:  # It comes from another file, and is two measurements itself.
        return updated(updated(old, new.earlier).cell, _latest(new))
    missed_a_plain_case = any(step.startswith(PLAIN_STEP) for step in _newly_skipped(old, new))
    if new.status is Status.UNTESTED or (missed_a_plain_case and has_finding(old) and not has_finding(new)):
        return Update(old, has_finding(old))
    if old.depth is Depth.SMOKE:
        return updated(old.earlier, new)
    if new.depth is Depth.SMOKE and _adds_nothing(new, old):
        return Update(old, has_finding(old) and (old.listed or old.status is not new.status))
    if _fails_on_plain_cases(old):
        return updated(old.earlier, new)
    if new.depth is Depth.SMOKE:
        return Update(_over_a_deeper_cell(new, old), has_finding(old))
    if not new.listed:  # No edge input was tried, so what they showed is kept until the plain cases pass again.
        is_kept = bool(old.limits or has_finding(old.backward) or old.earlier)
        return Update(replace(new, earlier=old.earlier or old) if is_kept else new, is_kept)
    return _with_what_was_not_retried(updated(old.earlier, new).cell, old)


def goes_as_far(elements: int | None, cell: Cell) -> bool:
    """Say whether a probe with this `--max-elements` tries inputs as large as the cell's probe did."""
    return (elements or DEFAULT_MAX_ELEMENTS) >= (cell.max_elements or DEFAULT_MAX_ELEMENTS)


def _newly_skipped(old: Cell, new: Cell) -> set[str]:
    return set(new.skipped) - set(old.skipped)


def _fails_on_plain_cases(cell: Cell) -> bool:
    """Say whether the plain cases alone decided the cell. If not, it works, or its search was given up."""
    return not cell.listed and bool(cell.failed or all(step.startswith(PLAIN_STEP) for step in cell.skipped))


def _adds_nothing(smoke: Cell, deep: Cell) -> bool:
    """Say whether all that a smoke cell found is in the full-depth cell already."""
    if smoke.status is Status.SUPPORTED:
        return deep.status is not Status.NOT_APPLICABLE
    if not deep.listed:
        return smoke.status is deep.status or (smoke.listed and not _fails_on_plain_cases(deep))
    if not set(smoke.host_operators) <= set(deep.host_operators):
        return False
    if smoke.status is Status.FALLBACK:
        return bool(deep.host_operators) or deep.status is Status.FALLBACK
    # A refusal's numbers are those of the input, and a limit's evidence may be another input.
    refusals = {re.sub(r"\d+", "", limit.message) for limit in deep.limits}
    is_alike = smoke.status is not Status.LIMITED or re.sub(r"\d+", "", smoke.message) in refusals
    return 0 < smoke.failed <= deep.failed and is_alike and any(one.status is smoke.status for one in deep.limits)


def _over_a_deeper_cell(smoke: Cell, deep: Cell) -> Cell:
    """Return the smoke cell with the deeper one under it. If the API still works, that one's findings show too."""
    if not smoke.listed:
        return replace(smoke, earlier=deep)
    limits = (*deep.limits, *[_as_limit(smoke)] * bool(deep.limits and smoke.status is Status.LIMITED))
    shown = replace(smoke, limits=limits, largest=deep.largest, backward=deep.backward, operators=deep.operators)
    return replace(shown, status=shown.with_limits(limits).status, earlier=deep)


def _latest(cell: Cell) -> Cell:
    """Return the cell as it was measured, before an earlier one was put under it."""
    if not cell.listed:
        return replace(cell, earlier=None)
    status = Status.LIMITED if cell.failed else Status.FALLBACK if cell.limits else cell.status
    return replace(cell, status=status, limits=(), largest=0, backward=None, operators=(), earlier=None)


def _as_limit(cell: Cell) -> Limit:
    limit = Limit.of(Unexplained(), cell.status if cell.status in BEYOND_A_LIMIT else Status.LIMITED)
    return replace(limit, case=cell.case, message=cell.message, difference=cell.difference, repro=cell.repro)


def _with_what_was_not_retried(new: Cell, old: Cell) -> Update:
    kept = [limit for limit in (old.limits if old.listed else [_as_limit(old)]) if not _is_retried(limit, old, new)]
    has_no_backward = new.backward is None or new.backward.status is Status.UNTESTED
    if keeps_backward := has_no_backward and has_finding(old.backward):
        new = replace(new, backward=old.backward)
    if not kept:
        return Update(new, keeps_backward)
    kinds = {limit.kind for limit in kept}
    # The cell now speaks for both probes, so that only one that does as much as both can clear it.
    both = replace(
        new.with_limits([*new.limits, *kept]),
        largest=max(new.largest, old.largest) if LimitKind.SIZE in kinds else new.largest,
        tried=new.tried and replace(new.tried, left_out=tuple(one for one in new.left_out if one.kind not in kinds)),
        max_elements=new.max_elements if goes_as_far(new.max_elements, old) else old.max_elements,
        skipped=tuple(step for step in new.skipped if step in old.skipped),
    )
    return Update(both, True)


def _is_retried(limit: Limit, old: Cell, new: Cell) -> bool:
    """Say whether the new cell has the last word on an old limit, be that a pass or a finding of its own."""
    condition, is_size = limit.condition, limit.kind is LimitKind.SIZE
    if limit in new.limits or new.clears(replace(condition, when=None) if is_size else condition):
        return True
    if limit.kind is not LimitKind.UNEXPLAINED and any(found.condition == condition for found in new.limits):
        return True
    if _newly_skipped(old, new) or (limit.kind in _NEED_LARGE_INPUTS and not goes_as_far(new.max_elements, old)):
        return False
    # An older file does not say how large its probe went, so a size is never taken on trust.
    return not is_size or any(found.condition.covers(condition) for found in new.limits)
