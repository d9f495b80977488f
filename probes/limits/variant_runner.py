"""Running one derived case, on the CPU and then on the device."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as with_fields

from matrix.model.cells import Cell, Depth, Limit, Status
from matrix.model.conditions import Condition
from probes.calls.steps import STEPS
from probes.cases.case import Case, call
from probes.cases.operands import CaseOperands
from probes.judge.properties import UNINITIALISED
from probes.limits.reference_checks import reference_is_unreliable
from probes.limits.variants import rank
from probes.trial.trial import Attempt, Trial
from probes.trial.verdict import cell_from_attempts

_MOST_KEPT = 1 << 17  # Arrays with more elements are let go, since a search holds on to many results.


class WorkerUnfit(Exception):
    """A step left the worker unfit. A fresh worker starts the cell again, and is told how that step ends."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell


class Outcome:
    """What became of one derived case."""

    def __init__(self, attempt: Attempt, failure: Cell | None) -> None:
        self.failure = failure  # None if the device agreed with the CPU.
        self.result_sizes = [tensor.values.size for tensor in (attempt.expected.tensors if attempt.expected else ())]
        self.elements = attempt.elements
        attempt.repro = str  # The repro refers back to the attempt, and that cycle would keep the arrays alive.
        self.attempt = attempt if self.elements <= _MOST_KEPT else Attempt(call())


@dataclass(frozen=True)
class Finding:
    """A condition, and a case beyond it that failed."""

    condition: Condition
    failed: Outcome
    base: Case | None = None  # The passing case that it was derived from.
    remake: Callable[[], Case | None] | None = None  # It makes the failing case again, if that was too large to keep.

    @property
    def case(self) -> Case:
        return (self.remake and self.remake()) or self.failed.attempt.case

    @property
    def limit(self) -> Limit:
        cell = self.failed.failure
        assert cell is not None
        limit = Limit.of(self.condition, Status.LIMITED if cell.status is Status.UNSUPPORTED else cell.status)
        return with_fields(limit, case=cell.case, message=cell.message, difference=cell.difference, repro=cell.repro)


@dataclass
class VariantRunner:
    trial: Trial
    reference_dtype: str
    lost_steps: dict[str, Cell]  # Results of the steps that crashed an earlier worker. They are not run again.
    device_trouble: Callable[[list[Attempt]], Cell | None]
    findings: list[Finding] = field(default_factory=list)
    passed: list[CaseOperands] = field(default_factory=list)
    accepted: list[CaseOperands] = field(default_factory=list)  # These ran, and their values were not compared.
    unmoved: list[str] = field(default_factory=list)  # The inputs of these steps could not be put on the device.
    compares: bool = True  # If not, only an error is a failure.
    is_thorough: bool = False  # One dtype of each API has every case varied, and not only a few.
    is_device_rule: Callable[[Limit], bool] = lambda limit: False
    key_prefix: str = ""  # It keeps the steps of a second search for the same kind of limit apart from the first's.

    def without_values(self) -> "VariantRunner":
        """Return a runner that compares only shapes and dtypes. What passes there is no evidence against a limit."""
        trial = replace(self.trial, recipe=replace(self.trial.recipe, judge=UNINITIALISED))
        return replace(self, trial=trial, passed=self.accepted)

    def uncompared(self) -> "VariantRunner":
        """Return a runner for inputs whose result is not defined, but which the device should still take."""
        return replace(self, compares=False, passed=self.accepted)

    def on_cpu(self, key: str, case: Case) -> Attempt | None:
        """Try a case without asking the device. Return None if the CPU refuses it."""
        if (key := self.key_prefix + key) in self.lost_steps:
            return None
        STEPS.key = key
        attempt = self.with_reference(case)
        return attempt if attempt.expected else None

    def operands(self, case: Case, result_size: int = 0) -> CaseOperands:
        return self.trial.spec.operands(case, self.trial.dtype, result_size)

    def mode(self, case: Case) -> tuple[object, ...]:
        """Return a case's string arguments and then its rank, if it has any. Each mode may reach another kernel."""
        words = [value for value in self.trial.spec.arguments.variable(case).values() if isinstance(value, str)]
        return (*words, rank(case)) if words else ()

    def is_beyond_a_limit(self, case: Case, result_size: int = 0) -> bool:
        operands = self.operands(case, result_size) if self.findings else None
        return any(operands and finding.condition.is_beyond(operands) for finding in self.findings)

    def first_valid(self, key: str, cases: Iterable[Case]) -> Outcome | None:
        outcomes = (self.run(f"{key}/{way}", case) for way, case in enumerate(cases))
        return next(filter(None, outcomes), None)

    def run(self, key: str, case: Case, is_defined: Callable[[Attempt], bool] = lambda attempt: True) -> Outcome | None:
        """Return None if the case says nothing, because the CPU refuses it or its inputs cannot be moved.

        A result that is not defined is not compared.
        """
        return self._run(key, case, lambda attempt: self if is_defined(attempt) else self.uncompared())

    def run_if(self, key: str, case: Case, is_defined: Callable[[Attempt], bool]) -> Outcome | None:
        """Run a case on the device only if the CPU's result is defined."""
        return self._run(key, case, lambda attempt: self if is_defined(attempt) else None)

    def _run(self, key: str, case: Case, choose: Callable[[Attempt], "VariantRunner | None"]) -> Outcome | None:
        if self.is_beyond_a_limit(case):  # It would fail, whatever else it is meant to test.
            return None
        key = self.key_prefix + key
        if lost := self.lost_steps.get(key):
            return None if lost.status is Status.UNTESTED else Outcome(Attempt(case), lost)
        STEPS.key = key
        attempt = self.with_reference(case)
        is_usable = attempt.expected and not self.is_beyond_a_limit(case, attempt.elements)
        runner = choose(attempt) if is_usable else None
        return runner._on_device(attempt) if runner else None

    def _on_device(self, attempt: Attempt) -> Outcome | None:
        self.trial.run_on_device([attempt])
        try:
            self.trial.compare([attempt] if self.compares else [])
        except (IndexError, ValueError):  # The CPU's own result fails its judge, so the input was not valid.
            return None
        if attempt.troubled:
            return self._failure(attempt)
        outcome = Outcome(attempt, None)
        if outcome.elements < _MOST_KEPT:
            self.passed.append(self.operands(attempt.case, outcome.elements))
        return outcome

    def with_reference(self, case: Case) -> Attempt:
        asked = case.recast(self.trial.dtype, self.reference_dtype) if self.reference_dtype else case
        return Attempt(case, self.trial.try_on_cpu(asked), self.reference_dtype)

    def _failure(self, attempt: Attempt) -> Outcome | None:
        if trouble := self.device_trouble([attempt]):
            raise WorkerUnfit(trouble)
        if attempt.unprepared:
            self.unmoved.append(STEPS.key)
            return None
        if attempt.mismatch and reference_is_unreliable(
            self.trial, attempt, lambda case: self.with_reference(case).expected
        ):
            return None
        attempt.reference_dtype = ""  # The plain cases have shown that the device takes this dtype.
        return Outcome(attempt, cell_from_attempts([attempt], self.trial.dtype, Depth.FULL))
