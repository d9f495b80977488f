"""One cell's cases: run on the CPU, then on the device, and compared."""

import contextlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from matrix.model.dtypes import DTYPES
from matrix.model.protocol import Stage
from probes.calls.backend import Side
from probes.calls.execution import Result, execute
from probes.calls.steps import STEPS, Unprepared, without_frames
from probes.cases.case import Case, Tensor
from probes.cases.numerics import bits, kind
from probes.cases.recipe import Recipe
from probes.cases.spec import ApiSpec
from probes.judge.comparison import Comparison, Mismatch
from probes.repro.call_source import simplified, source_of

MAX_CASES = 10
_MAX_CANDIDATES = 20
_WIDER = {"bool": ("uint8", "fp64"), "int": ("int64", "fp64"), "float": ("fp32", "fp64"), "complex": ("complex128",)}


@dataclass(eq=False)
class Attempt:
    case: Case
    expected: Result | None = None
    reference_dtype: str = ""  # This is set if the CPU refuses the cell's own dtype.
    actual: Result | None = None
    error: Exception | None = None
    mismatch: Mismatch | None = None
    repro: Callable[[], str] = str

    @property
    def unprepared(self) -> bool:
        return isinstance(self.error, Unprepared)

    @property
    def troubled(self) -> bool:
        return bool(self.error or self.mismatch)

    @property
    def elements(self) -> int:
        """The most elements in an input or in the CPU's result."""
        tensors = (*self.case.tensors(), *(self.expected.tensors if self.expected else ()))
        return max((tensor.values.size for tensor in tensors), default=0)

    @property
    def trivial(self) -> bool:
        """Whether the call needs no kernel, as for a single value or for the index along an axis of one element."""
        results = self.expected.tensors if self.expected else []
        operands = self.case.tensors()
        all_zero = results and all(one.dtype == "int64" and not one.values.any() for one in results)
        if all_zero and operands and 1 in operands[0].values.shape:
            return True
        return all(tensor.values.size == 1 for tensor in operands + results)


def seed_for(api: str, dtype: str) -> int:
    return zlib.crc32(f"{api} {dtype}".encode())


@dataclass
class Trial:
    spec: ApiSpec
    dtype: str
    recipe: Recipe
    host: Side
    device: Side
    saturates: bool = False
    cpu_refusals: list[Attempt] = field(default_factory=list)

    @property
    def seed(self) -> int:
        return seed_for(self.spec.name, self.dtype)

    @cached_property
    def model_calls(self) -> list[Case]:
        return list(self.recipe.model_calls(self.dtype, self.seed))

    def candidates(self) -> list[Case]:
        cases = [*self.model_calls, *islice(self.recipe.cases(self.dtype, self.seed), _MAX_CANDIDATES)]
        if self.saturates:
            return [case for case in cases if all(np.isfinite(t.values).all() for t in case.tensors())]
        return cases

    def accepted_by_cpu(self, candidates: list[Case]) -> list[Attempt]:
        attempts = (Attempt(case, self._reference(case)) for case in candidates)
        most = MAX_CASES + len(self.model_calls)
        accepted = list(islice((attempt for attempt in attempts if attempt.expected), most))
        # A one-element `linspace` takes a shortcut past the kernel that refuses the dtype.
        return [] if self.cpu_refusals and all(attempt.trivial for attempt in accepted) else accepted

    def accepted_when_wider(self, candidates: list[Case]) -> list[Attempt]:
        """Return the same cases with references from a wider dtype, for a dtype that the CPU refuses."""
        for wider in _WIDER[kind(self.dtype)]:
            if bits(wider) > bits(self.dtype) or kind(wider) != kind(self.dtype):
                references = ((c, self._reference(c.recast(self.dtype, wider))) for c in candidates[:MAX_CASES])
                attempts = [Attempt(case, result, wider) for case, result in references if result]
                only_shortcuts = len(attempts) < len(candidates[:MAX_CASES]) and all(one.trivial for one in attempts)
                if attempts and not only_shortcuts:
                    return attempts
        return []

    def works_in_some_dtype(self) -> bool:
        return any(map(self.works_in, ("fp32", *DTYPES)))

    def works_in(self, dtype: str) -> bool:
        other = replace(self, dtype=dtype, saturates=False, cpu_refusals=[])
        return bool(other.accepted_by_cpu(other.candidates()[:3]))

    def refused_for_dtype(self) -> bool:
        """Say whether the CPU refused some case that it takes in fp64, which makes the dtype only partly usable."""
        return any(self.values_on_cpu(a.case.recast(self.dtype, "fp64")) for a in self.cpu_refusals[:MAX_CASES])

    def run_on_device(self, attempts: list[Attempt]) -> None:
        for number, attempt in enumerate(attempts):
            attempt.repro = partial(self._repro, attempt, attempt.reference_dtype)
            STEPS.announce(Stage.CALL, partial(attempt.case.describe, self.dtype), attempt.repro)
            STEPS.log_case(self.spec.name, self.dtype, number)
            self._seed(self.device, 1)
            try:
                attempt.actual = execute(self.device, self.recipe, attempt.case)
            except Exception as error:
                attempt.error = without_frames(error)

    def compare(self, attempts: list[Attempt]) -> None:
        STEPS.announce(Stage.REFERENCE)
        for attempt in attempts:
            if attempt.actual and attempt.expected:
                expected, case = attempt.expected, attempt.case
                if attempt.reference_dtype:
                    expected = _in_result_dtypes(expected, attempt.actual)
                comparison = Comparison(case, self.dtype, self.recipe.judge, self.values_on_cpu, self.saturates)
                attempt.mismatch = comparison.mismatch(expected, attempt.actual)

    def _repro(self, attempt: Attempt, wider: str) -> str:
        if not self.recipe.source:
            return ""
        with STEPS.unannounced():
            simpler = (
                self._simplified(attempt, wider, blank) for blank in ((True, False) if attempt.error else (False,))
            )
            simplest = next(filter(None, simpler), attempt)
        return source_of(self.recipe, simplest.case, simplest.mismatch, self.dtype, wider, self.seed)

    def _simplified(self, attempt: Attempt, wider: str, blank: bool) -> Attempt | None:
        """Return the attempt with simpler values, if those are valid and fail in the same way."""
        case = simplified(attempt.case, self.dtype, self.spec.operands_depend, blank)
        if case is None or not (expected := self.try_on_cpu(case.recast(self.dtype, wider or self.dtype))):
            return None
        again = Attempt(case, expected, wider)
        if attempt.troubled:  # Otherwise the call is still to be made, and it may kill the worker.
            self.run_on_device([again])
            with contextlib.suppress(IndexError, ValueError):  # The CPU's own result fails its judge.
                self.compare([again])
        return (
            again
            if (bool(again.mismatch), bool(again.error)) == (bool(attempt.mismatch), bool(attempt.error))
            else None
        )

    def try_on_cpu(self, case: Case) -> Result | None:
        STEPS.announce(Stage.REFERENCE)
        self._seed(self.host, 0)
        try:
            return execute(self.host, self.recipe, case)
        except Exception:
            return None

    def values_on_cpu(self, case: Case) -> list[Tensor] | None:
        result = self.try_on_cpu(case)
        return result.tensors if result else None

    def _reference(self, case: Case) -> Result | None:
        STEPS.announce(Stage.REFERENCE, partial(case.describe, self.dtype))
        self._seed(self.host, 0)
        try:
            result = execute(self.host, self.recipe, case)
        except Exception as error:
            if isinstance(error, Unprepared) and not error.is_from_a_helper:
                raise
            self.cpu_refusals.append(Attempt(case, error=error))
            return None
        return result if result.proves_something else None

    def _seed(self, side: Side, stream: int) -> None:
        # The sides draw different numbers, so that a run on the CPU tests the judges of random results too.
        if self.recipe.judge.canonical or self.recipe.judge.statistical:
            side.seed(self.seed + stream)


def _in_result_dtypes(expected: Result, actual: Result) -> Result:
    """Cast a wide reference to the device's result types. The CPU has none in a dtype that it refuses."""
    if len(expected.tensors) != len(actual.tensors):
        return expected
    pairs = zip(expected.tensors, actual.tensors, strict=True)
    return replace(expected, tensors=[theirs.cast(ours.dtype) for theirs, ours in pairs])
