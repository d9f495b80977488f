"""A worker's service: measures one cell at a time, and says when the worker cannot be trusted further."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from matrix.model.cells import WORKS, Cell, Depth, Reason, Status
from matrix.model.dtypes import NO_DTYPE
from matrix.model.protocol import Measured, Stage
from probes.cases import call
from probes.depth.bench import Suspect
from probes.depth.deepen import deepened, is_leading, moving_operators
from probes.outcome import grave_error, verdict
from probes.recipe import Check, Recipe
from probes.scrub import describe
from probes.service import DeviceService
from probes.standalone import standalone
from probes.steps import STEPS, Unprepared, cause
from probes.trial import Attempt, Trial


@dataclass(frozen=True)
class _Finding:
    """A cell, before the device has been asked whether it is still well."""

    cell: Cell
    attempts: list[Attempt]
    retire: bool = False


class Prober(DeviceService):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._fresh = True
        self._works_somewhere: dict[str, bool] = {}

    def measure(self, api: str, dtype: str, depth: Depth, lost: dict[str, Cell] | None) -> Measured:
        probe = self.backend.probe(api)
        if isinstance(probe, Check) and probe.alone and not self._fresh:
            return Measured(None)
        self._fresh = False
        self.begin(confirming=lost is not None)
        try:
            found = (
                self._check(api, probe, depth)
                if isinstance(probe, Check)
                else self._compute(api, dtype, probe, depth, lost or {})
            )
        except Suspect as suspect:
            return Measured(suspect.cell, suspect=True, step=STEPS.key)
        except Exception as error:
            cell = Cell(Status.UNTESTED, depth, Reason.PROBE_FAILED, message=describe(cause(error)))
            found = _Finding(cell, [Attempt(call(), error=Unprepared(cell.message))])
        STEPS.key = ""
        STEPS.announce(Stage.CALL)
        if grave := self.aftermath(found.attempts, dtype, depth):
            return Measured(grave, suspect=True)
        return Measured(found.cell, retire=found.retire)

    def _compute(self, api: str, dtype: str, recipe: Recipe, depth: Depth, lost: dict[str, Cell]) -> _Finding:
        saturates = self.environment.settings.get("inf_nan") == "saturate"
        trial = Trial(api, dtype, recipe, self.backend.host, self.backend.device, saturates)
        candidates = trial.candidates()
        attempts = trial.accepted_by_cpu(candidates)
        not_applicable = None
        if attempts:
            self._works_somewhere[api] = True
        else:
            not_applicable = self._refused_by_cpu(trial, depth)
            attempts = trial.accepted_when_wider(candidates)
            if not attempts:
                return _Finding(not_applicable, [])
        if unavailable := self.health.transfer_trouble(dtype):
            status, message = unavailable
            cell = not_applicable or Cell(status, depth, Reason.DTYPE_UNAVAILABLE, message=message)
            return _Finding(cell, [Attempt(call(), error=Unprepared(message))])

        leads = depth is Depth.FULL and is_leading(trial)
        with self.watch.observe(always=leads) as sighting:
            trial.run_on_device(attempts)
        trial.compare(attempts)
        cell = self.with_fallback(verdict(attempts, dtype, depth), sighting)
        if not_applicable and cell.status is Status.NOT_APPLICABLE:
            cell = not_applicable
        elif cell.listed and not not_applicable:
            cell = replace(cell, partial=trial.refused_for_dtype())
        deaf = self.watch.left_deaf(sighting, lambda: trial.run_on_device([Attempt(a.case) for a in attempts]))
        if leads:
            cell = replace(cell, operators=tuple(sorted(sighting.reached - moving_operators(self, trial, attempts))))
        some_pass = cell.status in (*WORKS, Status.WRONG) and not all(attempt.troubled for attempt in attempts)
        if depth is Depth.FULL and some_pass:
            if grave := self.aftermath(attempts, dtype, depth):
                raise Suspect(grave)
            cell = deepened(self, cell, trial, attempts, leads, lost)
        return _Finding(cell, attempts, retire=deaf or self.watch.missed_a_warning)

    def _refused_by_cpu(self, trial: Trial, depth: Depth) -> Cell:
        """Raises unless the dtype, and not the recipe or the machine, is what the CPU objects to."""
        error = trial.cpu_refusals[0].error if trial.cpu_refusals else None
        if trial.api not in self._works_somewhere:
            self._works_somewhere[trial.api] = trial.works_in_some_dtype()
        grave = grave_error(trial.cpu_refusals, trial.dtype, depth, self.backend.quirks)
        if error is None or grave or not self._works_somewhere[trial.api]:
            raise error or ValueError("no case has values to check")
        return Cell(Status.NOT_APPLICABLE, depth, message=describe(error))

    def _check(self, api: str, check: Check, depth: Depth) -> _Finding:
        def repro() -> str:
            calling = 'def call():\n    return check()(device if device == "cpu" else device + ":0")\n'
            return f"{calling}\n{standalone('check', check.function, {})}"

        def on_device() -> Attempt:
            STEPS.announce(Stage.CALL, repro=repro)
            try:
                self.backend.device.activate()
                check.function(self.backend.device.name)
                self.backend.device.synchronize()
            except Exception as error:
                return Attempt(call(), error=error, repro=repro)
            return Attempt(call())

        self.backend.host.activate()
        check.function(self.backend.host.name)
        # What a check's helpers send to the host says nothing about its API, but must be remembered.
        with self.watch.observe() as sighting:
            attempts = [on_device()]
        retire = check.alone or self.watch.left_deaf(sighting, on_device)
        return _Finding(verdict(attempts, NO_DTYPE, depth), attempts, retire)
