"""An accuracy report: what a plan's cases measured, on which device."""

from typing import Literal

from msgspec import Struct

from matrix.model.run import Environment
from matrix.model.vocabulary import Vocabulary


class Cause(Vocabulary):
    VALUES = "values"  # some elements are wrong
    PRECISION = "precision"  # a small error throughout
    NOT_FINITE = "not_finite"
    SHAPE = "shape"
    DTYPE = "dtype"
    DEVICE = "device"
    ERROR = "error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    NOT_RUN = "not_run"  # the inputs or the golden failed, which is no fault of the implementation


class Rule(Vocabulary):
    """What decided a case."""

    RELATIVE = "relative"
    SMALL_VALUE = "small_value"
    CPU_ERROR = "cpu_error"
    ATOL_RTOL = "atol_rtol"
    EXACT = "exact"


class Location(Struct, frozen=True, forbid_unknown_fields=True):
    region: Literal["tail", "head", "row_tail", "scattered"]
    extent: int  # of the region, in elements
    elements: int
    of: int
    worst: tuple[int, ...]
    output: int


class Outcome(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Errors are over the finite elements. A case passes if it has no cause."""

    cause: Cause | None = None
    message: str = ""
    location: Location | None = None
    pathway: str = ""
    max_diff: float | None = None
    mean_diff: float | None = None
    mere: float | None = None
    mare: float | None = None
    standard: str = ""
    threshold: str = ""
    rule: Rule | None = None
    of_threshold: float | None = None  # the error that the rule leaves, as a share of what it allows
    time_ms: float | None = None
    host_operators: tuple[str, ...] = ()


class CaseResult(Struct, frozen=True, forbid_unknown_fields=True):
    op: str
    kind: str
    dtype: str
    case_id: str
    shape: str
    attrs: str
    note: str
    result: Literal["PASS", "FAIL"]
    outcome: Outcome


class Report(Struct, forbid_unknown_fields=True):
    format_version: int
    generated: str
    tool: str
    plan: str
    seed: int
    device: str
    environment: Environment
    cases: list[CaseResult]

    def by_operator(self) -> dict[tuple[str, str], list[CaseResult]]:
        groups: dict[tuple[str, str], list[CaseResult]] = {}
        for case in self.cases:
            groups.setdefault((case.op, case.dtype), []).append(case)
        return groups


def failures(cases: list[CaseResult]) -> int:
    return sum(case.result == "FAIL" for case in cases)
