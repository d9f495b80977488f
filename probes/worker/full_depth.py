"""From a cell's plain verdict to its verdict at full depth."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec.structs import replace as with_fields

from matrix.model.cells import Cell, Depth, Limit, Reason, Status
from matrix.model.conditions import LimitKind
from matrix.model.protocol import DEFAULT_MAX_ELEMENTS
from probes.calls.steps import STEPS
from probes.cases.case import call
from probes.cases.numerics import is_inexact
from probes.cases.recipe import Recipe
from probes.limits.backward import backward_recipe
from probes.limits.cost import ELEMENTS_OF_EVERY_CELL, asked_elements
from probes.limits.search import explain_failures, find_limits
from probes.limits.tried import tried_by
from probes.limits.variant_runner import VariantRunner, WorkerUnfit
from probes.trial.trial import Attempt, Trial
from probes.trial.verdict import cell_from_attempts
from probes.worker.device_rules import DeviceRules
from probes.worker.service import DeviceService

_LEADING_DTYPES = ("fp32", "int64", "complex64", "bool")
_NOT_JUDGED = Cell(Status.UNTESTED, Depth.FULL, Reason.NO_PROBE)


def is_leading(trial: Trial) -> bool:
    """One dtype of each API is traced and taken to the largest size. It is the first of these that the CPU takes."""
    return trial.dtype in _LEADING_DTYPES and not any(
        map(trial.works_in, _LEADING_DTYPES[: _LEADING_DTYPES.index(trial.dtype)])
    )


def transfer_operators(service: DeviceService, trial: Trial, attempts: list[Attempt]) -> set[str]:
    """Return the operators that a trace shows only because inputs and results are moved."""
    with service.watch.observe(always=True) as sighting:
        replace(trial, recipe=Recipe(lambda *args: args)).run_on_device([Attempt(call(*attempts[0].case.tensors()))])
    return sighting.reached - {f"aten::{trial.spec.name.rpartition('.')[2]}"}


def at_full_depth(
    service: DeviceService,
    cell: Cell,
    trial: Trial,
    attempts: list[Attempt],
    is_leading_dtype: bool,
    lost_steps: dict[str, Cell],
    rules: DeviceRules,
) -> Cell:
    device_trouble = partial(service.device_trouble, dtype=trial.dtype, depth=Depth.FULL)
    runner = VariantRunner(trial, attempts[0].reference_dtype, lost_steps, device_trouble, is_device_rule=rules.state)
    runner.is_thorough = is_leading_dtype
    usual_elements, asked = DEFAULT_MAX_ELEMENTS if is_leading_dtype else ELEMENTS_OF_EVERY_CELL, asked_elements()
    # A user who asks for more than the default gets it in every cell.
    most_elements = asked if asked > DEFAULT_MAX_ELEMENTS else min(asked, usual_elements)
    # Only the plain cases decide `fallback`, but a warning that the device gives here, once, must be remembered.
    with service.watch.observe(traced=False):
        cell = _with_limits(cell, *find_limits(runner, attempts, most_elements))
    if not cell.listed:
        return cell
    cell = with_fields(cell, tried=tried_by(runner, cell.largest, usual_elements))
    cell = with_fields(cell, skipped=(*cell.skipped, *runner.unmoved))
    if not is_inexact(trial.dtype):
        return cell
    STEPS.key = "backward"
    passed = [attempt for attempt in attempts if not attempt.troubled]
    return with_fields(cell, backward=lost_steps.get(STEPS.key) or _backward(service, runner, passed))


def _backward(service: DeviceService, forward: VariantRunner, passed: list[Attempt]) -> Cell:
    recipe = backward_recipe(service.backend.autograd, forward.trial.recipe, passed, forward.trial.model_calls)
    if recipe is None:
        return _NOT_JUDGED
    trial = replace(forward.trial, recipe=recipe, cpu_refusals=[])
    runner = VariantRunner(trial, forward.reference_dtype, forward.lost_steps, forward.device_trouble)
    runner.key_prefix = "backward "
    attempts = [runner.with_reference(case) for case in trial.candidates()]
    gradients = {attempt: attempt.expected.tensors for attempt in attempts if attempt.expected}
    # Where the true gradient is not finite, a device may make of it what it likes.
    attempts = [one for one, found in gradients.items() if found and all(np.isfinite(t.values).all() for t in found)]
    if not attempts:
        return _NOT_JUDGED if any(gradients.values()) else Cell(Status.NOT_APPLICABLE, Depth.FULL)
    with service.watch.observe() as sighting:
        trial.run_on_device(attempts)
    if trouble := runner.device_trouble(attempts):
        raise WorkerUnfit(trouble)
    trial.compare(attempts)
    for attempt in attempts:
        attempt.reference_dtype = ""  # The forward call has shown that the device takes this dtype.
    cell = service.with_fallback(cell_from_attempts(attempts, trial.dtype, Depth.FULL), sighting)
    if cell.status is Status.LIMITED:
        with service.watch.observe(traced=False):
            cell = with_fields(cell, limits=tuple(explain_failures(runner, attempts)))
    return with_fields(cell, cases=0, failed=0, silent_host_operators=())


def _with_limits(plain: Cell, limits: list[Limit], largest: int) -> Cell:
    # If ordinary inputs go wrong and nothing explains it, it is no news that edge inputs go wrong too.
    unexplained = any(limit.kind is LimitKind.UNEXPLAINED and limit.status is plain.status for limit in limits)
    if not plain.listed and unexplained:
        return plain
    return with_fields(plain.with_limits(limits), largest=largest)
