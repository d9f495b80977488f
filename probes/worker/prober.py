"""A worker's service: measures one cell at a time, and says when the worker cannot be trusted further."""

import functools
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from matrix.model.cells import PLAIN_STEP, WORKS, Cell, Depth, Reason, Status
from matrix.model.dtypes import NO_DTYPE
from matrix.model.protocol import Measured, Stage
from matrix.model.run import DEVICE_RULES
from probes.calls.steps import STEPS, Unavailable, Unprepared, cause, without_frames
from probes.cases.case import call
from probes.cases.recipe import Check, OnRanks, Recipe
from probes.cases.spec import ApiSpec
from probes.devices.error_text import describe
from probes.limits.variant_runner import WorkerUnfit
from probes.ranks.measuring import RankProber
from probes.repro.function_source import standalone
from probes.trial.trial import Attempt, Trial
from probes.trial.verdict import cell_from_attempts, grave_error, left_unusable
from probes.worker.device_rules import DeviceRules
from probes.worker.full_depth import at_full_depth, is_leading, transfer_operators
from probes.worker.service import DeviceService


@dataclass(frozen=True)
class Provisional:
    """A cell, before the device has been checked for whether it still works."""

    cell: Cell
    attempts: list[Attempt]
    replace_worker: bool = False


class Prober(DeviceService):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._fresh = True
        self._ranks = RankProber(self.backend, self._report)
        self._works_somewhere: dict[str, bool] = {}

    @functools.cached_property
    def rules(self) -> DeviceRules:
        return DeviceRules(self.backend, self.health, self.new_trial)

    def measure(self, api: str, dtype: str, depth: Depth, lost_steps: dict[str, Cell] | None) -> Measured:
        """Measure one cell. `lost_steps` is given only when a fresh worker confirms a cell that made another unfit.

        It holds the results of the edge inputs that crashed earlier workers, so that they are not run again.
        """
        if api == DEVICE_RULES:
            return self._rule(dtype, depth)
        spec = self.backend.spec(api)
        probe = spec.probe
        assert probe is not None
        if isinstance(probe, Check) and probe.alone and not self._fresh:
            return Measured(None)  # With no cell, the parent asks a fresh worker.
        self._fresh = False
        self.begin(confirming=lost_steps is not None)
        if not isinstance(probe, OnRanks):
            self._ranks.release()
        try:
            if isinstance(probe, OnRanks):
                found = self.on_ranks(probe, dtype, depth, lost_steps or {})
            elif isinstance(probe, Check):
                found = self.check(api, probe, depth)
            else:
                found = self._compute(spec, dtype, probe, depth, lost_steps or {})
        except WorkerUnfit as unfit:
            return Measured(unfit.cell, needs_confirmation=True, step=STEPS.key)
        except Exception as error:
            reason = Reason.UNAVAILABLE if isinstance(error, Unavailable) else Reason.PROBE_FAILED
            cell = Cell(Status.UNTESTED, depth, reason, message=describe(cause(error)))
            found = Provisional(cell, [Attempt(call(), error=Unprepared(cell.message))])
        STEPS.key = ""
        STEPS.announce(Stage.CALL)
        if grave := self.device_trouble(found.attempts, dtype, depth):
            return Measured(grave, needs_confirmation=True)
        return Measured(found.cell, replace_worker=found.replace_worker)

    def _rule(self, dtype: str, depth: Depth) -> Measured:
        """Measure one rule of the whole device. It is answered as a cell, so that it survives as a cell does."""
        self._fresh = False
        self.begin(confirming=False)
        with self.watch.observe(traced=False):
            limits, attempts = self.rules.about(dtype)
        if grave := self.device_trouble(attempts, dtype, depth):
            return Measured(grave, replace_worker=True)
        cell = Cell(Status.SUPPORTED, depth, limits=tuple(limits))
        return Measured(cell, replace_worker=self.watch.has_used_up_an_unnamed_warning)

    def _compute(
        self, spec: ApiSpec, dtype: str, recipe: Recipe, depth: Depth, lost_steps: dict[str, Cell]
    ) -> Provisional:
        saturates = self.environment.settings.get("inf_nan") == "saturate"
        trial = self.new_trial(spec, dtype, recipe, saturates)
        candidates = trial.candidates()
        attempts = trial.accepted_by_cpu(candidates)
        not_applicable = None
        if attempts:
            self._works_somewhere[spec.name] = True
        else:
            not_applicable = self._refused_by_cpu(trial, depth)
            attempts = trial.accepted_when_wider(candidates)
            if not attempts:
                return Provisional(not_applicable, [])
        if unavailable := self.health.transfer_trouble(dtype):
            status, message = unavailable
            cell = not_applicable or Cell(status, depth, Reason.DTYPE_UNAVAILABLE, message=message)
            return Provisional(cell, [Attempt(call(), error=Unprepared(message))])

        is_leading_dtype = depth is Depth.FULL and is_leading(trial)
        with self.watch.observe(always=is_leading_dtype) as sighting:
            trial.run_on_device(attempts)
        trial.compare(attempts)
        cell = self.with_fallback(cell_from_attempts(attempts, dtype, depth), sighting)
        if not_applicable and (cell.status is Status.NOT_APPLICABLE or cell.reason is Reason.INPUT_FAILED):
            cell = not_applicable
        elif cell.listed and not not_applicable:
            cell = replace(cell, partial=trial.refused_for_dtype())
        if cell.cases and depth is not Depth.PREDICTED:
            unmade = (number for number, attempt in enumerate(attempts) if attempt.unprepared)
            cell = replace(cell, skipped=tuple(f"{PLAIN_STEP} {number}" for number in unmade))
        # A device may warn of a fallback only once. A worker that has used up such a warning would miss the next.
        used_up = self.watch.has_used_up_a_warning(
            sighting, lambda: trial.run_on_device([Attempt(a.case) for a in attempts])
        )
        if is_leading_dtype:
            cell = replace(cell, operators=tuple(sorted(sighting.reached - transfer_operators(self, trial, attempts))))
        if depth is not Depth.SMOKE:
            cell = self.deepened(cell, trial, attempts, is_leading_dtype, lost_steps)
        return Provisional(cell, attempts, replace_worker=used_up or self.watch.has_used_up_an_unnamed_warning)

    def new_trial(self, spec: ApiSpec, dtype: str, recipe: Recipe, saturates: bool) -> Trial:
        return Trial(spec, dtype, recipe, self.backend.host, self.backend.device, saturates)

    def deepened(
        self, cell: Cell, trial: Trial, attempts: list[Attempt], is_leading_dtype: bool, lost_steps: dict[str, Cell]
    ) -> Cell:
        """Add to a cell what its plain cases do not show."""
        if cell.status not in (*WORKS, Status.WRONG) or all(attempt.troubled for attempt in attempts):
            return cell
        if grave := self.device_trouble(attempts, trial.dtype, cell.depth):
            raise WorkerUnfit(grave)
        return at_full_depth(self, cell, trial, attempts, is_leading_dtype, lost_steps, self.rules)

    def _refused_by_cpu(self, trial: Trial, depth: Depth) -> Cell:
        """Return a `not_applicable` cell. Raise if the cause is the recipe or the machine, and not the dtype."""
        error = trial.cpu_refusals[0].error if trial.cpu_refusals else None
        if trial.spec.name not in self._works_somewhere:
            self._works_somewhere[trial.spec.name] = trial.works_in_some_dtype()
        grave = grave_error(trial.cpu_refusals, trial.dtype, depth, self.backend.quirks)
        if error is None or grave or not self._works_somewhere[trial.spec.name]:
            raise error or ValueError("no case has values to check")
        return Cell(Status.NOT_APPLICABLE, depth, message=describe(cause(error)))

    def on_ranks(self, probe: OnRanks, dtype: str, depth: Depth, lost_steps: dict[str, Cell]) -> Provisional:
        cell, attempts = self._ranks.measure(probe, dtype, depth, lost_steps)
        if not grave_error(attempts, dtype, depth, self.backend.quirks) and (trouble := self._ranks.trouble(probe)):
            raise WorkerUnfit(left_unusable(attempts, dtype, depth, trouble))
        return Provisional(cell, attempts)

    def check(self, api: str, check: Check, depth: Depth) -> Provisional:
        def repro() -> str:
            calling = 'def call():\n    return check()(device if device == "cpu" else device + ":0")\n'
            return f"{calling}\n{standalone('check', check.shown or check.function, {})}"

        def on_device() -> Attempt:
            STEPS.announce(Stage.CALL, repro=repro)
            STEPS.log_case(api, NO_DTYPE, 0)
            try:
                self.backend.device.activate()
                try:
                    check.function(self.backend.device.name)
                finally:  # A late or ignored error explains a failed check better than its wrong values do.
                    self.backend.device.synchronize()
            except Unavailable:
                raise
            except Exception as error:
                return Attempt(call(), error=without_frames(error), repro=repro)
            return Attempt(call())

        self.backend.host.activate()
        if check.has_reference:
            check.function(self.backend.host.name)
        # If a check's helpers fall back, that says nothing about its API. But the warning must be remembered.
        with self.watch.observe(traced=not check.profiles) as sighting:
            attempts = [on_device()]
        retire = check.alone or self.watch.has_used_up_a_warning(sighting, on_device)
        return Provisional(cell_from_attempts(attempts, NO_DTYPE, depth), attempts, retire)
