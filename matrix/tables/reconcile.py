"""What a claim should say, given a run. Whatever the run did not test stays as it was."""

import math

from msgspec.structs import replace

from matrix.model.cells import FAILS, Cell, Depth, Limit, Row, Status
from matrix.model.claims import Claim, ClaimedLimit, Verdict
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import DTYPES, NO_DTYPE, in_table_order
from matrix.tables.axes import cell_for
from matrix.tables.claimed_cells import claimed_row
from matrix.tables.verdicts import verdict

_LARGEST_VALUE = {"bool": 1, "uint8": 255, "int8": 128, "int16": 1 << 15, "int32": 1 << 31, "fp16": 65504}


def reconciled(claim: Claim, row: Row) -> Claim:
    working = {dtype: cell for dtype, cell in row.items() if cell.listed}
    failing = {dtype for dtype, cell in row.items() if cell.status in FAILS and not cell.listed}
    if not (working or failing):
        return claim
    if NO_DTYPE in row:  # A check of behaviour says nothing about dtypes.
        return replace(claim, verdict=verdict(row))
    if lists_another_operand(claim, row):
        return claim
    outcome = verdict(_updated_cells(claim, row))
    if outcome is not Verdict.YES:
        is_withdrawn = claim.verdict is Verdict.YES
        return Claim(outcome, sentences=claim.sentences) if is_withdrawn else replace(claim, verdict=outcome)
    unknown = {dtype for dtype in DTYPES if dtype not in row or row[dtype].status is Status.UNTESTED}
    if claim.verdict is not Verdict.YES:
        as_native = (not (failing or unknown) or claim.says_more_of_dtypes) and claim.dtypes is None
        claim = replace(claim, verdict=Verdict.YES, dtypes=None if as_native else ())
    claim = _with_dtypes(claim, set(working), failing - set(left_to_a_person(claim, row)), unknown)
    if not working:
        return claim
    untested = unknown - set(claim.refuses) if claim.dtypes is None else unknown & set(claim.dtypes)
    return replace(claim, fallback=_fallback(claim, working, untested), limits=_limits(claim, working, untested))


def left_to_a_person(claim: Claim, row: Row) -> list[str]:
    """Return the failing dtypes that the page names only in sentences of its own, such as lists under conditions."""
    named = claim.dtypes_in_sentences if claim.verdict is Verdict.YES and claim.dtypes is None else ()
    is_working = any(cell.listed for cell in row.values())
    failing = (dtype for dtype, cell in row.items() if cell.status in FAILS and not cell.listed)
    return [dtype for dtype in failing if is_working and dtype in named and dtype not in claim.refuses]


def lists_another_operand(claim: Claim, row: Row) -> bool:
    """Say whether the claim's list of dtypes is not about the data that the row's cells are about.

    That is so if the API takes none of them as data, or if they are just the two dtypes of an index while the API
    computes in floats, as an embedding does.
    """
    cells = [row.get(dtype) for dtype in claim.dtypes or ()]
    takes_floats = "fp32" in row and row["fp32"].status not in (Status.NOT_APPLICABLE, Status.UNTESTED)
    takes_none = bool(cells) and all(cell and cell.status is Status.NOT_APPLICABLE for cell in cells)
    return takes_none or (claim.lists_index_dtypes and takes_floats)


def _updated_cells(claim: Claim, row: Row) -> Row:
    """Return the claim's cells, with the run's cell in place of each that the run has a result for."""
    published = claimed_row(claim)
    cells = {dtype: cell for dtype in (*DTYPES, *published) if dtype and (cell := cell_for(published, dtype))}
    listed = (claim.dtypes or ()) if claim.verdict is Verdict.YES else ()
    for dtype, cell in row.items():
        # A dtype that the CPU refuses stays in a published list, because the device may still accept it.
        if cell.status is not Status.UNTESTED and not (cell.status is Status.NOT_APPLICABLE and dtype in listed):
            cells[dtype] = cell
    return cells


def _with_dtypes(claim: Claim, working: set[str], failing: set[str], unknown: set[str]) -> Claim:
    """Update the lists of supported and refused dtypes, in a claim of which some dtype still works."""
    refuses = set(claim.refuses) - working
    # Beside sentences of the page's own about dtypes, a new list would hold under conditions that no case tried.
    if claim.dtypes is None and (unknown or refuses or not failing or claim.says_more_of_dtypes):
        return replace(claim, refuses=_as_before(claim.refuses, refuses | failing))
    dtypes = (set(claim.dtypes or ()) - failing) | working
    refuses |= failing & set(claim.dtypes or ()) if refuses else set()
    return replace(claim, dtypes=_as_before(claim.dtypes or (), dtypes), refuses=_as_before(claim.refuses, refuses))


def _as_before(before: tuple[str, ...], now: set[str]) -> tuple[str, ...]:
    """Keep the page's own order of dtypes, unless the dtypes have changed."""
    return before if set(before) == now else tuple(in_table_order(now))


def falls_back(cell: Cell) -> bool:
    return cell.status is Status.FALLBACK or bool(cell.host_operators)


def _fallback(claim: Claim, working: dict[str, Cell], untested: set[str]) -> tuple[str, ...] | None:
    seen = {dtype for dtype, cell in working.items() if falls_back(cell)}
    unrefuted = untested | {dtype for dtype, cell in working.items() if cell.silent_host_operators}
    now = seen | set(filter(claim.falls_back, unrefuted))
    if now and claim.fallback == ():  # "May fall back" is still true if only some dtypes do.
        return ()
    if not now:
        return None
    return () if now >= working.keys() | untested else _as_before(claim.fallback or (), now)


def measured_limits(cell: Cell) -> list[ClaimedLimit]:
    """Return a cell's limits as a claim would state them. A failing backward is one more limit."""
    found = [ClaimedLimit.of(limit.condition, limit.status) for limit in cell.limits]
    if cell.status is Status.LIMITED and not found:
        found.append(ClaimedLimit(LimitKind.UNEXPLAINED))
    if cell.backward and cell.backward.status in FAILS:
        found.append(ClaimedLimit(LimitKind.BACKWARD))
    return found


def is_refuted(limit: Limit, cell: Cell) -> bool:
    """Say whether a case beyond the limit ran and passed."""
    if limit.kind is LimitKind.BACKWARD:
        return bool(cell.backward and cell.backward.status in (Status.SUPPORTED, Status.FALLBACK))
    if any(found.condition == limit.condition for found in cell.limits):
        return False
    if limit.kind is LimitKind.UNEXPLAINED:
        return cell.depth is Depth.FULL and not cell.limits
    # Failures that the probe could not explain may be this very limit.
    is_unexplained = any(found.kind is LimitKind.UNEXPLAINED for found in measured_limits(cell))
    return cell.clears(limit.condition) and not is_unexplained


def covers(claimed: ClaimedLimit, found: ClaimedLimit) -> bool:
    """Say whether a reader who keeps to the published limit is safe from the measured one."""
    return claimed.condition.covers(found.condition)


def _limits(claim: Claim, working: dict[str, Cell], untested: set[str]) -> tuple[ClaimedLimit, ...]:
    found = {dtype: measured_limits(cell) for dtype, cell in working.items()}
    everything = working.keys() | untested

    def is_outdated(claimed: ClaimedLimit, dtype: str) -> bool:
        tighter = any(
            new.bound is not None and covers(new, claimed) and not covers(claimed, new) for new in found[dtype]
        )
        return tighter or is_refuted(claimed.limit, working[dtype])

    def is_confirmed(claimed: ClaimedLimit, dtype: str) -> bool:
        return any(covers(claimed, new) for new in found.get(dtype, ()))

    kept = []
    for claimed in claim.limits:
        scope = set(filter(claimed.applies_to, everything))
        outdated = {dtype for dtype in scope & working.keys() if is_outdated(claimed, dtype)}
        left = {dtype for dtype in scope - outdated if _can_exceed(dtype, claimed)}
        # Naming fewer dtypes says that these do have the limit, so a case must have shown it, or the page named them.
        if outdated and left and (claimed.dtypes or any(is_confirmed(claimed, dtype) for dtype in left)):
            kept.append(replace(claimed, dtypes=tuple(in_table_order(left))))
        elif left or not outdated:
            kept.append(claimed)
    added: dict[ClaimedLimit, list[str]] = {}
    for dtype in in_table_order(found):
        stated = [claimed for claimed in kept if claimed.applies_to(dtype)]
        for new in found[dtype]:
            # Whatever the page says about inputs is more use than "some inputs", unless those fail in silence.
            is_vaguer = new == ClaimedLimit(LimitKind.UNEXPLAINED) and (stated or claim.sentences)
            if not (is_vaguer or any(covers(claimed, new) for claimed in stated)):
                added.setdefault(new, []).append(dtype)
    return (*kept, *(replace(new, dtypes=() if set(ds) == everything else tuple(ds)) for new, ds in added.items()))


def _can_exceed(dtype: str, claimed: ClaimedLimit) -> bool:
    """Say whether the dtype has finite values beyond the limit. No fp16 lies outside [-65504, 65504]."""
    return claimed.kind is not LimitKind.RANGE or _LARGEST_VALUE.get(dtype, math.inf) > (claimed.bound or 0)
