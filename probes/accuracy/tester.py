"""The worker's service for the `accuracy` command, which runs one case of a plan at a time."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Status
from matrix.model.plan import CaseJob
from matrix.model.protocol import Measured, Stage
from matrix.model.report import Cause, Outcome
from probes.accuracy.functions import find_function
from probes.accuracy.golden import Golden, make_case
from probes.accuracy.pathways import Failed, InFramework, Program, median_milliseconds
from probes.accuracy.standards import judge
from probes.calls.steps import STEPS, Unprepared, cause, preparing
from probes.cases.case import Case, Tensor, call
from probes.cases.numerics import bits, is_inexact, kind
from probes.cases.recipe import Recipe
from probes.devices.error_text import describe
from probes.trial.trial import Attempt
from probes.worker.service import DeviceService


class Tester(DeviceService):
    def mistake_in(self, job: CaseJob) -> tuple[str, str] | None:
        """Return the first field that names something that cannot be loaded, with the reason, or None."""
        loaders: dict[str, Callable[[], object]] = {
            "implementation": lambda: self._pathway(job),
            "golden": lambda: find_function(job.operator.golden, job.folder),
            "prepare": lambda: job.operator.prepare and find_function(job.operator.prepare, job.folder),
        }
        for field, load in loaders.items():
            try:
                load()
            except Exception as error:
                text = " ".join(str(error).split())
                return field, text if type(error) is LookupError else f"{type(error).__name__}: {text}"
        return None

    def measure(self, job: CaseJob, dtype: str, depth: Depth, lost: dict[str, Cell] | None) -> Measured:
        self.begin(confirming=lost is not None)
        pathway, attempt, retire = self._pathway(job), Attempt(call()), False
        try:
            with preparing():
                case = make_case(job)
            # Run the implementation before the golden. Otherwise an output could reuse the golden's freed memory, and
            # elements that the kernel never writes would look right.
            STEPS.announce(Stage.CALL, lambda: pathway.name)
            with self.watch.observe() as sighting:
                outputs = pathway.run(case)
            retire = self.watch.has_used_up_a_warning(sighting, partial(pathway.run, case))
            outcome = replace(self._judged(job, case, outputs), host_operators=tuple(sorted(sighting.on_host)))
            outcome = replace(outcome, time_ms=float(f"{median_milliseconds(pathway.timer(case)):.3g}"))
        except Exception as error:
            attempt.error = error
            reason = error.cause if isinstance(error, Failed) else Cause.ERROR
            outcome = Outcome(Cause.NOT_RUN if isinstance(error, Unprepared) else reason, describe(cause(error)))
        outcome = replace(outcome, pathway=pathway.name)
        STEPS.announce(Stage.CALL, lambda: pathway.name)
        if failure_cell := self.device_trouble([attempt], dtype, depth):
            return Measured(failure_cell, needs_confirmation=True, outcome=outcome)
        return Measured(Cell(Status.SUPPORTED, depth), replace_worker=retire, outcome=outcome)

    def _pathway(self, job: CaseJob) -> InFramework | Program:
        if job.operator.implementation.exec:
            return Program(job)
        return InFramework(job, self.backend.device, self.environment.framework)

    def _judged(self, job: CaseJob, case: Case, outputs: Callable[[list[Tensor]], list[Tensor]]) -> Outcome:
        with preparing():
            golden = Golden(job, self.backend.host)
            expected = golden.exact(case)
            if not expected:
                raise ValueError("the golden function returned no tensor")
        actual = outputs([Tensor(tensor.values, golden.output_dtype(tensor)) for tensor in expected])
        if len(actual) != len(expected):
            raise Failed(Cause.SHAPE, f"got {len(actual)} outputs, expected {len(expected)}")
        for ours, theirs in zip(actual, expected, strict=True):
            _check_form(ours, theirs, golden.output_dtype(theirs), job.dtype)
        actual, expected = (self._canonical(job, case, tensors) for tensors in (actual, expected))
        with preparing():
            outcomes = [
                judge(ours, theirs, job.operator.standard, partial(golden.cpu_error, position, ours.dtype), position)
                for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True))
            ]
        return max(outcomes, key=lambda outcome: (outcome.cause is not None, outcome.of_threshold or 0))

    def _canonical(self, job: CaseJob, case: Case, tensors: list[Tensor]) -> list[Tensor]:
        """Return the outputs in canonical form if the golden is an API with several right answers, such as `topk`."""
        probe = self.backend.spec(job.operator.golden).probe if job.operator.golden in self.apis else None
        if not (isinstance(probe, Recipe) and probe.judge.canonical):
            return tensors
        try:
            return probe.judge.canonical(case, tensors) or tensors
        except IndexError:
            raise Failed(Cause.VALUES, "an index in the result is out of range") from None


def _check_form(ours: Tensor, theirs: Tensor, wanted: str, input_dtype: str) -> None:
    """Raise `Failed` if an output has the wrong shape, device or dtype."""
    if ours.values.shape != theirs.values.shape:
        raise Failed(Cause.SHAPE, f"got {list(ours.values.shape)}, expected {list(theirs.values.shape)}")
    if ours.on_host:
        raise Failed(Cause.DEVICE, "")
    # Indices may have any integer width, and an integer input does not fix the precision of a float output.
    narrower = is_inexact(wanted) and is_inexact(input_dtype) and bits(ours.dtype) < bits(wanted)
    if kind(ours.dtype) != kind(wanted) or narrower:
        raise Failed(Cause.DTYPE, f"got {ours.dtype}, expected {wanted}")
