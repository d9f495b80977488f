"""Trying one derived case, on the CPU and then on the device."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from matrix.model.cells import Cell, Depth, Status
from probes.cases import Case, call
from probes.depth.doubts import is_in_doubt
from probes.judges import UNINITIALISED
from probes.outcome import verdict
from probes.steps import STEPS
from probes.trial import Attempt, Trial

_KEPT = 1 << 17  # elements; a search holds on to several results


class Suspect(Exception):
    """A step left the worker unfit. A fresh one starts the cell again, knowing how that step ends."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell


@dataclass
class Tried:
    attempt: Attempt
    failure: Cell | None  # None if the device agreed with the CPU

    def __post_init__(self) -> None:
        results = self.attempt.expected.tensors if self.attempt.expected else []
        self.elements = max((tensor.values.size for tensor in (*self.attempt.case.tensors(), *results)), default=0)
        self.result_sizes = [tensor.values.size for tensor in results]
        self.attempt.repro = str  # which refers back to it, and would keep its arrays until the next collection
        if self.elements > _KEPT:
            self.attempt = Attempt(call())


@dataclass
class Bench:
    trial: Trial
    reference_dtype: str
    lost: dict[str, Cell]  # steps that cost earlier workers their lives
    aftermath: Callable[[list[Attempt]], Cell | None]
    excluded: Callable[[Case], bool] = field(default=lambda case: False)
    passed: list[Case] = field(default_factory=list)  # the small ones

    def without_values(self) -> "Bench":
        """The same bench, comparing only what is not a value: shapes, dtypes and whether the call runs."""
        return replace(self, trial=replace(self.trial, recipe=replace(self.trial.recipe, judge=UNINITIALISED)))

    def first_valid(self, key: str, cases: Iterable[Case | None]) -> Tried | None:
        tried = (self.run(f"{key}/{way}", case) for way, case in enumerate(cases) if case)
        return next(filter(None, tried), None)

    def run(self, key: str, case: Case, fit: Callable[[Attempt], bool] = lambda attempt: True) -> Tried | None:
        """None if the case says nothing: the CPU refuses it, `fit` rejects it, or its inputs cannot be moved."""
        if self.excluded(case):
            return None
        if key in self.lost:
            return None if self.lost[key].status is Status.UNTESTED else Tried(Attempt(case), self.lost[key])
        STEPS.key = key
        attempt = self._with_reference(case)
        if attempt.expected is None or not fit(attempt):
            return None
        self.trial.run_on_device([attempt])
        try:
            self.trial.compare([attempt])
        except (IndexError, ValueError):  # the CPU's own result fails its judge, so the input was not valid
            return None
        if not attempt.troubled:
            self.passed += [] if key.startswith("size") else [case]
            return Tried(attempt, None)
        if grave := self.aftermath([attempt]):
            raise Suspect(grave)
        if attempt.unprepared or (
            attempt.mismatch and is_in_doubt(self.trial, attempt, lambda case: self._with_reference(case).expected)
        ):
            return None
        attempt.reference_dtype = ""  # the plain cases have shown that the device takes this dtype
        return Tried(attempt, verdict([attempt], self.trial.dtype, Depth.FULL))

    def _with_reference(self, case: Case) -> Attempt:
        asked = case.recast(self.trial.dtype, self.reference_dtype) if self.reference_dtype else case
        return Attempt(case, self.trial.try_on_cpu(asked), self.reference_dtype)
