"""What `check` finds."""

from dataclasses import dataclass
from typing import NamedTuple

from matrix.model.calls import Call
from matrix.model.cells import Status
from matrix.model.vocabulary import Vocabulary


class Severity(Vocabulary):
    """How serious a finding is, with the worst first."""

    BLOCKER = "blocker"
    WRONG = "wrong"
    LIMIT = "limit"
    SUSPECT = "suspect"
    PORTING = "porting"
    FALLBACK = "fallback"
    CUSTOM = "custom"
    UNLISTED = "unlisted"
    UNVERIFIED = "unverified"

    @classmethod
    def of(cls, status: Status) -> "Severity":
        """Return the severity of a call that gets this status in place of `supported`."""
        return _BY_STATUS.get(status, cls.BLOCKER)

    @property
    def fails_the_check(self) -> bool:
        return self in (Severity.BLOCKER, Severity.WRONG, Severity.LIMIT)


_BY_STATUS = {
    Status.WRONG: Severity.WRONG,
    Status.DOWNCAST: Severity.WRONG,
    Status.LIMITED: Severity.LIMIT,
    Status.FALLBACK: Severity.FALLBACK,
    Status.UNTESTED: Severity.UNVERIFIED,
}


class Outcome(NamedTuple):
    """One thing that will happen to a call, or that is not known about it."""

    severity: Severity
    reason: str
    chain: str = ""
    source: str = ""  # The kind of fact that says so, if any does.


@dataclass
class Finding:
    severity: Severity
    api: str
    dtype: str
    reason: str
    chain: str
    source: str
    working: tuple[str, ...]  # The dtypes in which this would not happen.
    workaround: str
    products: list[str]
    calls: list[Call]

    @property
    def count(self) -> int:
        return sum(call.count for call in self.calls)

    @property
    def work(self) -> int:
        return sum(call.work for call in self.calls)
