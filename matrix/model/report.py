"""An accuracy report, which holds the results of a plan's cases and the device that they ran on."""

from typing import Literal

from msgspec import Struct

from matrix.model.run import Environment
from matrix.model.vocabulary import Vocabulary


class Cause(Vocabulary):
    """Why a case failed."""

    VALUES = "values"  # Some elements are wrong.
    PRECISION = "precision"  # There is a small error throughout the output.
    NOT_FINITE = "not_finite"
    SHAPE = "shape"
    DTYPE = "dtype"
    DEVICE = "device"
    ERROR = "error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    NOT_RUN = "not_run"  # Making the inputs or the golden result failed, so the implementation is not at fault.


class Rule(Vocabulary):
    """The comparison rule that decided whether a case passed."""

    RELATIVE = "relative"
    SMALL_VALUE = "small_value"
    CPU_ERROR = "cpu_error"
    ATOL_RTOL = "atol_rtol"
    EXACT = "exact"


class Location(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the wrong elements are. `elements` out of `of` are wrong, and `worst` is the index of the worst one."""

    region: Literal["tail", "head", "row_tail", "scattered"]
    extent: int  # This is the region's length in elements.
    elements: int
    of: int
    worst: tuple[int, ...]
    output: int


class Outcome(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The measurements of one case, which passed if `cause` is None.

    Errors cover only the finite elements. `mere` is the mean relative error, and `mare` the maximum.
    """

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
    of_threshold: float | None = None  # This is the error divided by the largest error that the rule allows.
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
        """Return the cases grouped by operator and dtype."""
        groups: dict[tuple[str, str], list[CaseResult]] = {}
        for case in self.cases:
            groups.setdefault((case.op, case.dtype), []).append(case)
        return groups


def failures(cases: list[CaseResult]) -> int:
    return sum(case.result == "FAIL" for case in cases)
