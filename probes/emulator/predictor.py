"""A worker's service for `predict`: the probe's own steps, on the emulated device."""

from dataclasses import replace
from functools import partial

from msgspec.structs import replace as with_fields

from matrix.model.cells import WORKS, Cell, Depth, Limit, Reason, Status
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import NO_DTYPE
from matrix.model.products import product_of
from matrix.model.protocol import DeviceInfo
from probes.cases.numerics import is_inexact
from probes.cases.recipe import Check, Judge, Misbehaved, OnRanks, Recipe
from probes.cases.spec import ApiSpec
from probes.devices.error_text import describe
from probes.emulator.ledger import LEDGER, Record
from probes.emulator.start import CANN_VERSION, emulation, kernel_facts
from probes.emulator.trial import EmulatedTrial, Unverified, explained
from probes.judge.properties import UNINITIALISED
from probes.limits.backward import backward_recipe
from probes.limits.search import explain_failures, find_rank_limit
from probes.limits.variant_runner import VariantRunner
from probes.trial.trial import Attempt, Trial
from probes.trial.verdict import cell_from_attempts, grave_error
from probes.worker.prober import Prober, Provisional

_BACKWARD_CASES = 2


class Predictor(Prober):
    def open(self) -> DeviceInfo:
        opened, soc = super().open(), emulation().soc
        # The stand-in makes up CANN's and the driver's versions. The sources of the facts take their place.
        versions = {name: opened.environment.versions[name] for name in ("torch", "torch_npu")}
        self.environment = with_fields(
            opened.environment,
            chip=soc,
            product=product_of(soc),
            versions=versions | {name: credit.commit for name, credit in kernel_facts().repositories.items()},
            settings=opened.environment.settings | {"assumed_cann": CANN_VERSION},
            predicted=True,
        )
        return replace(opened, environment=self.environment)

    def device_trouble(self, attempts: list[Attempt], dtype: str, depth: Depth) -> Cell | None:
        """The emulated device cannot be left unusable, so it needs no test after each cell."""
        return grave_error(attempts, dtype, depth, self.backend.quirks)

    def new_trial(self, spec: ApiSpec, dtype: str, recipe: Recipe, saturates: bool) -> Trial:
        # Values come from the CPU, so they are not compared. There is no failure on a chip for a repro to repeat.
        recipe = replace(recipe, judge=UNINITIALISED, source="")
        return EmulatedTrial(spec, dtype, recipe, self.backend.host, self.backend.device, saturates)

    def deepened(
        self, cell: Cell, trial: Trial, attempts: list[Attempt], is_leading_dtype: bool, lost_steps: dict[str, Cell]
    ) -> Cell:
        assert isinstance(trial, EmulatedTrial)
        if cell.status is Status.NOT_APPLICABLE:
            return cell
        cell = _with_evidence(cell, attempts, [trial.records[attempt] for attempt in attempts])
        # The CPU refuses this dtype, and nothing says that the chip differs.
        if attempts[0].reference_dtype and (cell.status is Status.UNTESTED or _narrows_its_result(trial)):
            return Cell(Status.NOT_APPLICABLE, cell.depth)
        passed = [attempt for attempt in attempts if not attempt.troubled]
        # If only some cases give a narrower result, as a pooling does with `return_indices`, that is a limit.
        if not (cell.status in WORKS or (cell.status is Status.DOWNCAST and passed)):
            return cell
        device_trouble = partial(self.device_trouble, dtype=trial.dtype, depth=cell.depth)
        runner = VariantRunner(
            trial, attempts[0].reference_dtype, lost_steps, device_trouble, is_device_rule=self.rules.state
        )
        with self.watch.observe(traced=False):
            if trial.spec.allows(LimitKind.RANK) and any(trial.records[one].bounds_rank for one in passed):
                find_rank_limit(runner, passed)
            limits = explain_failures(runner, attempts)
        if cell.status is Status.DOWNCAST and not limits:
            limits = [Limit(LimitKind.UNEXPLAINED, cell.status, case=cell.case, message=cell.message)]
        cell = cell.with_limits(limits)
        return with_fields(cell, backward=self._backward(runner, passed)) if is_inexact(trial.dtype) else cell

    def _backward(self, forward: VariantRunner, passed: list[Attempt]) -> Cell:
        assert isinstance(forward.trial, EmulatedTrial)
        recipe = backward_recipe(self.backend.autograd, replace(forward.trial.recipe, judge=Judge()), passed, [])
        assert recipe is not None
        trial = replace(forward.trial, recipe=replace(recipe, judge=UNINITIALISED, source=""), cpu_refusals=[])
        references = map(replace(forward, trial=trial).with_reference, trial.candidates())
        attempts = [one for one in references if one.expected and one.expected.tensors][:_BACKWARD_CASES]
        if not attempts:
            return Cell(Status.NOT_APPLICABLE, Depth.PREDICTED)
        with self.watch.observe() as sighting:
            trial.run_on_device(attempts)
        for attempt in attempts:
            attempt.reference_dtype = ""  # The forward call is predicted to take this dtype.
        cell = self.with_fallback(cell_from_attempts(attempts, trial.dtype, Depth.PREDICTED), sighting)
        known = {link for attempt in passed for link in trial.records[attempt].links}
        cell = _with_evidence(cell, attempts, [trial.records[attempt] for attempt in attempts], known)
        return with_fields(cell, cases=0, failed=0, silent_host_operators=())

    def on_ranks(self, probe: OnRanks, dtype: str, depth: Depth, lost_steps: dict[str, Cell]) -> Provisional:
        message = "calls on several ranks are not predicted"
        return Provisional(Cell(Status.UNTESTED, depth, Reason.STAND_IN, message=message), [])

    def check(self, api: str, check: Check, depth: Depth) -> Provisional:
        record = LEDGER.begin()
        found = super().check(api, check, depth)
        attempt = replace(found.attempts[0], repro=str)
        attempt.error = explained(attempt.error, record)
        # A check also tests streams, memory and the like, which the stand-in only pretends to have.
        if attempt.error and attempt.error is found.attempts[0].error and not _is_from_torch_npu(attempt.error):
            attempt.error = Unverified(Reason.STAND_IN, describe(attempt.error))
        elif check.needs_hardware and not attempt.error:
            attempt.error = Unverified(Reason.STAND_IN, "the stand-in only pretends to do this")
        cell = _with_evidence(cell_from_attempts([attempt], NO_DTYPE, depth), [attempt], [record])
        return replace(found, cell=cell, attempts=[attempt])


def _narrows_its_result(trial: Trial) -> bool:
    """Say whether the call would write floats into integers. CANN forbids that too, though no list shows it."""
    return any("can't be cast to the desired output type" in str(attempt.error) for attempt in trial.cpu_refusals)


def _is_from_torch_npu(error: Exception) -> bool:
    """Say whether the error carries torch_npu's code for a feature that it does not support, or names the backend."""
    is_declined = "ERR00007" in str(error) or "Backend doesn't support" in str(error)
    return not isinstance(error, Misbehaved) and (is_declined or isinstance(error, NotImplementedError))


def _with_evidence(
    cell: Cell, attempts: list[Attempt], records: list[Record], known: set[tuple[str, str]] | None = None
) -> Cell:
    """Add the chain of calls, without the `known` links. One call that cannot be judged makes the cell unverified."""
    links = dict.fromkeys(link for record in records for link in record.links if link not in (known or ()))
    chain = "; ".join(" → ".join(filter(None, link)) for link in links)
    if unverified := next((one.error for one in attempts if isinstance(one.error, Unverified)), None):
        return Cell(Status.UNTESTED, cell.depth, unverified.reason, message=str(unverified), chain=chain)
    return with_fields(cell, chain=chain)
