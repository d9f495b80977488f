"""From a cell's attempts to its status and evidence."""

import re

from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Reason, Status
from probes.calls.steps import cause
from probes.cases.numerics import is_inexact
from probes.cases.recipe import Misbehaved
from probes.devices.device import Device
from probes.devices.error_text import describe
from probes.judge.comparison import worst
from probes.trial.trial import Attempt

_HOST_OUT_OF_MEMORY = r"MemoryError|can't allocate memory|std::bad_alloc"


def cell_from_attempts(attempts: list[Attempt], dtype: str, depth: Depth) -> Cell:
    made = [attempt for attempt in attempts if not attempt.unprepared]
    if not made:
        return _with_evidence(Cell(Status.UNTESTED, depth, Reason.INPUT_FAILED), attempts[0], dtype)
    refused = [attempt for attempt in made if attempt.error]
    mismatch = worst([attempt.mismatch for attempt in made if attempt.mismatch])
    if wider := made[0].reference_dtype:
        # If an integer call has only a float reference, the two may rightly give different results.
        incomparable = mismatch and is_inexact(wider) != is_inexact(dtype)
        if incomparable or (refused and all(attempt.error or attempt.trivial for attempt in made)):
            return Cell(Status.NOT_APPLICABLE, depth)
    failed = sum(attempt.troubled for attempt in made)
    cell = Cell(Status.SUPPORTED, depth, cases=len(made), failed=failed, device_only=bool(wider))
    if mismatch:
        shown = next(attempt for attempt in made if attempt.mismatch is mismatch)
        return _with_evidence(replace(cell, status=mismatch.status, reason=mismatch.reason), shown, dtype)
    if not refused:
        return cell
    if isinstance(refused[0].error, Misbehaved):
        cell = replace(cell, status=Status.WRONG, reason=Reason.BEHAVIOUR)
    else:
        cell = replace(cell, status=Status.UNSUPPORTED if len(refused) == len(made) else Status.LIMITED)
    return _with_evidence(cell, refused[0], dtype)


def grave_error(attempts: list[Attempt], dtype: str, depth: Depth, quirks: Device) -> Cell | None:
    """Return the cell to report if some error was more than a refusal."""
    meanings = (
        (f"{_HOST_OUT_OF_MEMORY}|{quirks.out_of_memory}", Status.UNTESTED, Reason.OUT_OF_MEMORY),
        (quirks.broken_install, Status.UNTESTED, Reason.BROKEN_INSTALL),
        (quirks.timed_out, Status.TIMEOUT, None),
        (quirks.fatal, Status.CRASH, Reason.DEVICE_UNUSABLE),
    )
    for attempt in attempts:
        if attempt.error:
            text = f"{type(cause(attempt.error)).__name__}: {cause(attempt.error)}"
            for pattern, status, reason in meanings:
                if re.search(pattern, text):
                    return _blaming(attempts, attempt, Cell(status, depth, reason), dtype)
    return None


def left_unusable(attempts: list[Attempt], dtype: str, depth: Depth, trouble: str) -> Cell:
    cell = Cell(Status.CRASH, depth, Reason.DEVICE_UNUSABLE, message=trouble)
    first = next((attempt for attempt in attempts if attempt.troubled), None)
    return _blaming(attempts, first, cell, dtype) if first else cell


def _blaming(attempts: list[Attempt], attempt: Attempt, cell: Cell, dtype: str) -> Cell:
    if attempt is attempts[0] and attempt.unprepared and cell.status is not Status.UNTESTED:
        cell = replace(cell, status=Status.UNTESTED, reason=Reason.INPUT_FAILED)
    # Values from a dead device are leftover memory, so they prove nothing and differ between runs.
    attempt.mismatch = None
    return _with_evidence(cell, attempt, dtype)


def _with_evidence(cell: Cell, attempt: Attempt, dtype: str) -> Cell:
    cell = replace(
        cell, case=attempt.case.describe(dtype), repro="" if cell.status is Status.UNTESTED else attempt.repro()
    )
    if attempt.mismatch:
        return replace(cell, message=attempt.mismatch.message, difference=attempt.mismatch.difference)
    return replace(cell, message=describe(cause(attempt.error))) if attempt.error else cell
