"""A worker's service for `probe --calls`: makes one saved call on the CPU and on the device, and compares them."""

import re
from dataclasses import replace

import msgspec
import numpy as np
import torch
from msgspec.structs import replace as with_fields

from matrix.model.cells import WORKS, Cell, Depth, Reason, Status
from matrix.model.inventory import Entry, Inventory
from matrix.model.protocol import Measured, ProbeKind, Survey
from matrix.model.saved_calls import NAMESPACES, Operand, SavedCall
from probes.calls.steps import STEPS, cause
from probes.cases.case import Case
from probes.cases.numerics import is_inexact
from probes.cases.recipe import Judge, Recipe
from probes.cases.registry import writes_in_place
from probes.devices.error_text import describe
from probes.judge.properties import RANDOM, UNINITIALISED, masked_scores
from probes.limits.backward import gradient_recipe, has_one_gradient
from probes.limits.variant_runner import WorkerUnfit
from probes.repro.function_source import with_source
from probes.torch.exceptions import FIRST_RESULT_ONLY
from probes.torch.inventory import VERSION, resolve
from probes.torch.saved.allowed import is_allowed
from probes.torch.saved.inputs import can_untie, case_for, drawn_tensor
from probes.torch.side import TORCH_DTYPES
from probes.torch.specs import TorchSpec
from probes.trial.trial import Attempt, Trial
from probes.trial.verdict import cell_from_attempts
from probes.worker.service import DeviceService

_DEPTH = Depth.SMOKE
_LEAST_DRAWS = 256  # With fewer, the tests of a distribution raise false alarms.
_DROPS_WHOLE_CHANNELS = re.compile(r"dropout\dd|feature_\w*dropout")
_ASSIGNING_OPERATOR = re.compile(r"__i(?!nvert)\w+__")
_ONLY_THE_FORM = "it ran, but its values cannot be compared: "


class Replayer(DeviceService):
    def survey(self) -> Survey:
        """List every name that a file could hold. Those that a saved call may name count as having a probe."""
        names = [f"{namespace}.{name}" for namespace in NAMESPACES for name in dir(resolve(namespace))]
        inventory = Inventory("torch", VERSION, list(NAMESPACES), dict.fromkeys(names, Entry()))
        return Survey(inventory, dict.fromkeys(filter(is_allowed, names), ProbeKind.PER_DTYPE))

    def measure(self, api: str, text: str, depth: Depth, lost_steps: dict[str, Cell] | None) -> Measured:
        """Measure the call whose JSON is `text`. `lost_steps` has the direction that ended an earlier worker."""
        call, lost = msgspec.json.decode(text, type=SavedCall), lost_steps or {}
        self.begin(confirming=lost_steps is not None)
        if "forward" in lost:
            return Measured(lost["forward"])
        replay, cell = _Replay(self, call), None
        try:
            STEPS.key = "forward"
            cell = replay.forward()
            if call.backward and cell.status in WORKS:
                STEPS.key = "backward"
                cell = with_fields(cell, backward=lost.get("backward") or replay.backward())
        except WorkerUnfit as unfit:
            return Measured(unfit.cell, needs_confirmation=True, step=STEPS.key)
        except Exception as error:
            failed = _untested(describe(cause(error)), Reason.PROBE_FAILED)
            cell = with_fields(cell, backward=failed) if cell else failed
        return Measured(cell, replace_worker=replay.used_up_a_warning or self.watch.has_used_up_an_unnamed_warning)


class _Replay:
    """One saved call, from its inputs to its cells."""

    def __init__(self, service: DeviceService, call: SavedCall) -> None:
        self._service, self._call, self._spec = service, call, TorchSpec(call.api)
        self._saturates = service.environment.settings.get("inf_nan") == "saturate"
        self.used_up_a_warning = False

    def forward(self) -> Cell:
        call, judge = self._call, self._spec.judge
        for dtype in sorted({call.dtype, *(one.dtype for one in call.operands if not one.on_host)}):
            if trouble := self._service.health.transfer_trouble(dtype):
                return Cell(trouble[0], _DEPTH, Reason.DTYPE_UNAVAILABLE, message=f"{dtype}: {trouble[1]}")
        case = case_for(call, self._spec, judge.only_ties and can_untie(call), self._saturates)
        if isinstance(attempt := self._on_cpu(self._recipe(judge), case), Cell):
            return attempt
        if self._has_drawn and (steady := self._without_dropout(case)):
            # What a device drops is its own choice, so the values are compared in the same call with no dropout.
            if (cell := self._on_device(self._recipe(UNINITIALISED), attempt)).status not in WORKS:
                return cell
            if isinstance(attempt := self._on_cpu(self._recipe(judge), steady), Cell):
                return attempt
        judge, obstacle = self._judge_of(attempt)
        self._made = self._recipe(judge), attempt
        cell = self._on_device(self._recipe(_minding_masks(judge, attempt)), attempt)
        is_unknown = obstacle and cell.status is Status.SUPPORTED
        return with_fields(cell, status=Status.UNTESTED, message=_ONLY_THE_FORM + obstacle) if is_unknown else cell

    def backward(self) -> Cell:
        forward, made = self._made
        if not has_one_gradient(forward.judge) or (forward.judge.only_ties and not can_untie(self._call)):
            return _untested("the gradient depends on random draws or on ties, which a device settles in its own way")
        assert made.expected is not None
        results = [one for one in made.expected.tensors if is_inexact(one.dtype)]
        upstream = [drawn_tensor(Operand(one.dtype, one.values.shape, low=-1), 1001) for one in results]
        floats = [one for one in self._call.operands if is_inexact(one.dtype)]
        only = [position for position, one in enumerate(floats) if one.requires_grad]
        recipe = gradient_recipe(self._service.backend.autograd, forward)
        attempt = self._on_cpu(recipe, Case(made.case.args, made.case.kwargs | {"upstream": upstream, "only": only}))
        if isinstance(attempt, Cell):
            return attempt
        assert attempt.expected is not None
        if not all(np.isfinite(one.values).all() for one in attempt.expected.tensors):
            return _untested("the gradient is not finite on the generated values")
        return with_fields(self._on_device(recipe, attempt), case=made.case.describe(self._call.dtype))

    def _recipe(self, judge: Judge) -> Recipe:
        api, args = self._call.api, self._call.args
        if api.startswith("torch.optim.") or api in FIRST_RESULT_ONLY:
            assert isinstance(self._spec.probe, Recipe)
            return replace(self._spec.probe, judge=judge)
        name, target = api.rpartition(".")[2], resolve(api)
        assigns = writes_in_place(name) or _ASSIGNING_OPERATOR.fullmatch(name) or self._call.kwargs.get("inplace")
        return with_source(Recipe(target, judge=judge, in_place=bool(assigns and args)), api, target)

    def _judge_of(self, attempt: Attempt) -> tuple[Judge, str]:
        """Return the judge of a call that has just run on the CPU, and why its values cannot be compared, if so."""
        judge = self._spec.judge
        assert attempt.expected is not None
        if self._spec.by_batch_only:
            return UNINITIALISED, "it needs operands of a special structure"
        if not self._has_drawn:
            return Judge() if judge.statistical else judge, ""
        if judge.canonical and not judge.statistical:
            return judge, ""
        if _DROPS_WHOLE_CHANNELS.search(self._call.api) or not judge.statistical:
            return UNINITIALISED, "its random values depend on each other"
        if any(one.values.size < _LEAST_DRAWS for one in attempt.expected.tensors):
            return UNINITIALISED, "it draws too few random values"
        return RANDOM, ""  # A spec's bounds on draws are about the probe's own arguments.

    def _without_dropout(self, case: Case) -> Case | None:
        arguments = self._spec.arguments
        names = [name for name in ("dropout_p", "dropout") if arguments.by_name(case).get(name)]
        return arguments.changed(case, names[0], 0.0) if names else None

    def _trial(self, recipe: Recipe) -> Trial:
        backend = self._service.backend
        return Trial(self._spec, self._call.dtype, recipe, backend.host, backend.device, self._saturates)

    def _on_cpu(self, recipe: Recipe, case: Case) -> Attempt | Cell:
        """Return the attempt with its reference, or an `untested` cell if the CPU refuses. Note whether it drew."""
        trial = self._trial(recipe)
        trial.host.seed(trial.seed)
        state = torch.get_rng_state()
        expected = trial.try_on_cpu(case)
        self._has_drawn = not torch.equal(state, torch.get_rng_state())
        if expected:
            return Attempt(case, expected)
        if wider := trial.accepted_when_wider([case]):  # A device may take a dtype that the CPU has no kernel for.
            return wider[0]
        trial.accepted_by_cpu([case])
        refusal = next((describe(cause(one.error)) for one in trial.cpu_refusals if one.error), "")
        cell = _untested(f"the CPU refuses the call on generated values: {refusal}")
        return with_fields(cell, case=case.describe(self._call.dtype))

    def _on_device(self, recipe: Recipe, made: Attempt) -> Cell:
        service, trial, dtype = self._service, self._trial(recipe), self._call.dtype
        attempts = [replace(made)]
        with service.watch.observe() as sighting:
            trial.run_on_device(attempts)
        if trouble := service.device_trouble(attempts, dtype, _DEPTH):
            raise WorkerUnfit(trouble)
        trial.compare(attempts)
        self.used_up_a_warning |= service.watch.has_used_up_a_warning(
            sighting, lambda: trial.run_on_device([Attempt(made.case)])
        )
        if attempts[0].error:
            attempts[0].reference_dtype = ""  # The model needs this dtype, whether the CPU has it or not.
        if (cell := cell_from_attempts(attempts, dtype, _DEPTH)).status is Status.NOT_APPLICABLE:
            cell = _untested(_ONLY_THE_FORM + "the CPU computes it only in floats")
        cell = service.with_fallback(cell, sighting)
        return with_fields(cell, case=made.case.describe(dtype))


def _minding_masks(judge: Judge, attempt: Attempt) -> Judge:
    assert attempt.expected is not None
    for result in attempt.expected.tensors if judge == Judge() else ():
        if is_inexact(result.dtype):
            largest = float(torch.finfo(TORCH_DTYPES[result.dtype]).max)
            if (np.isfinite(result.values) & (np.abs(result.values) >= largest / 2)).any():
                return masked_scores(largest)
    return judge


def _untested(message: str, reason: Reason | None = None) -> Cell:
    return Cell(Status.UNTESTED, _DEPTH, reason, message=message)
