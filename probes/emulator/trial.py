"""A cell's cases on the emulated device, where only what torch_npu and the facts decide counts as a finding."""

import re
from dataclasses import dataclass, field

from matrix.model.cells import Reason, Status
from probes.calls.steps import Unprepared, cause
from probes.devices.error_text import describe
from probes.emulator.ledger import LEDGER, Record
from probes.emulator.rescue import ABOUT_CANN
from probes.trial.trial import Attempt, Trial


class Unverified(Unprepared):
    """The emulator cannot tell what a chip would do with this call."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Refused(Exception):
    """The facts about a kernel exclude this call."""


def explained(error: Exception | None, record: Record) -> Exception | None:
    """Return the error that stands for a call in a prediction, or None if the call is predicted to work."""
    if error and record.refusals:
        return Refused(record.refusals[-1])
    if record.unknown:
        return Unverified(Reason.NO_FACTS, record.unknown[0])
    if error and (hidden := re.search(r"(aclnn\w+) or \w+ not in libopapi", str(cause(error)))):
        return Unverified(Reason.NO_FACTS, f"CANN's sources have no page for {hidden[1]}")
    if error and (record.doubts or ABOUT_CANN.search(str(cause(error)))):
        return Unverified(Reason.STAND_IN, next(iter(record.doubts), describe(cause(error))))
    return error


@dataclass
class EmulatedTrial(Trial):
    records: dict[Attempt, Record] = field(default_factory=dict)

    def run_on_device(self, attempts: list[Attempt]) -> None:
        for attempt in attempts:
            self.records[attempt] = record = LEDGER.begin()
            super().run_on_device([attempt])
            attempt.error = explained(attempt.error, record)
            if attempt.error:
                attempt.actual = None

    def compare(self, attempts: list[Attempt]) -> None:
        """Keep a result's narrower dtype as a finding. Any other difference may come from the stand-in."""
        super().compare(attempts)
        for attempt in attempts:
            if attempt.mismatch and attempt.mismatch.status is not Status.DOWNCAST and not attempt.reference_dtype:
                said = f"the result differs in its {attempt.mismatch.reason}: {attempt.mismatch.message}"
                attempt.error, attempt.mismatch = Unverified(Reason.STAND_IN, said.rstrip(": ")), None
            elif attempt.reference_dtype:  # The CPU has no result in this dtype to differ from.
                attempt.mismatch = None
