"""From a cell's plain verdict to its verdict at full depth."""

import os

import numpy as np
from msgspec.structs import replace

from matrix.model.cells import BEYOND_A_LIMIT, Cell, Depth, Limit, LimitKind, Reason, Status
from matrix.model.protocol import DEFAULT_MAX_ELEMENTS, MAX_ELEMENTS_VARIABLE
from probes.cases import call
from probes.depth.arguments import Arguments
from probes.depth.backward import backward_recipe
from probes.depth.bench import Bench, Suspect
from probes.depth.cleared import cleared_by
from probes.depth.search import Search
from probes.depth.sizes import EVERY_CELL
from probes.numerics import is_inexact
from probes.outcome import verdict
from probes.recipe import Recipe
from probes.service import DeviceService
from probes.steps import STEPS
from probes.trial import Attempt, Trial

_LEADING_DTYPES = ("fp32", "int64", "complex64", "bool")


def is_leading(trial: Trial) -> bool:
    """One dtype of each API is traced and taken to the largest size: the first of these that the CPU takes."""
    return trial.dtype in _LEADING_DTYPES and not any(
        map(trial.works_in, _LEADING_DTYPES[: _LEADING_DTYPES.index(trial.dtype)])
    )


def moving_operators(service: DeviceService, trial: Trial, attempts: list[Attempt]) -> set[str]:
    """Those that only move the inputs and results."""
    moving = Trial(trial.api, trial.dtype, Recipe(lambda *args: args), trial.host, trial.device)
    with service.watch.observe(always=True) as sighting:
        moving.run_on_device([Attempt(call(*attempts[0].case.tensors()))])
    return sighting.reached - {f"aten::{trial.api.rpartition('.')[2]}"}


def deepened(
    service: DeviceService, cell: Cell, trial: Trial, attempts: list[Attempt], leads: bool, lost: dict[str, Cell]
) -> Cell:
    bench = Bench(
        trial, attempts[0].reference_dtype, lost, lambda made: service.aftermath(made, trial.dtype, Depth.FULL)
    )
    most = int(os.environ[MAX_ELEMENTS_VARIABLE])
    if most <= DEFAULT_MAX_ELEMENTS and (trial.recipe.heavy or not leads):  # more is asked for on purpose
        most = min(most, EVERY_CELL)
    arguments = Arguments(service.backend.signatures(trial.api))
    search = Search(bench, arguments, attempts, most)
    # Only the plain cases decide `fallback`, but a warning spent here must be remembered.
    with service.watch.observe(traced=False):
        search.run()
    cell = _with_limits(cell, search.limits, search.largest)
    if not cell.listed:
        return cell
    passed = [attempt for attempt in attempts if not attempt.troubled]
    cell = replace(
        cell, cleared=cleared_by([attempt.case for attempt in passed] + bench.passed, arguments, trial.dtype)
    )
    if not is_inexact(trial.dtype):
        return cell
    STEPS.key = "backward"
    return replace(cell, backward=lost.get(STEPS.key) or _backward(service, bench, arguments, passed))


def _backward(service: DeviceService, bench: Bench, arguments: Arguments, passed: list[Attempt]) -> Cell:
    forward = bench.trial
    recipe = backward_recipe(service.backend, forward.recipe, passed)
    if recipe is None:
        return Cell(Status.UNTESTED, Depth.FULL, Reason.NO_PROBE)
    trial = Trial(forward.api, forward.dtype, recipe, forward.host, forward.device, forward.saturates)
    wider = passed[0].reference_dtype
    references = [(c, trial.try_on_cpu(c.recast(trial.dtype, wider or trial.dtype))) for c in trial.candidates()]
    # Where the true gradient is not finite, what a device makes of it is anyone's choice.
    attempts = [
        Attempt(case, result, wider)
        for case, result in references
        if result and result.tensors and all(np.isfinite(tensor.values).all() for tensor in result.tensors)
    ]
    if not attempts:
        unjudged = any(result and result.tensors for _, result in references)
        return (
            Cell(Status.UNTESTED, Depth.FULL, Reason.NO_PROBE) if unjudged else Cell(Status.NOT_APPLICABLE, Depth.FULL)
        )
    with service.watch.observe() as sighting:
        trial.run_on_device(attempts)
    if grave := service.aftermath(attempts, trial.dtype, Depth.FULL):
        raise Suspect(grave)
    trial.compare(attempts)
    for attempt in attempts:
        attempt.reference_dtype = ""  # the forward call has shown that the device takes this dtype
    cell = service.with_fallback(verdict(attempts, trial.dtype, Depth.FULL), sighting)
    if cell.status is Status.LIMITED:
        with service.watch.observe(traced=False):
            search = Search(Bench(trial, wider, bench.lost, bench.aftermath), arguments, attempts, 0)
            cell = replace(cell, limits=tuple(search.explanations()))
    return replace(cell, cases=0, failed=0, silent_host_operators=())


def _with_limits(plain: Cell, limits: list[Limit], largest: int) -> Cell:
    # If ordinary inputs go wrong for no reason found, edge inputs going wrong too is nothing new.
    unexplained = any(found.kind is LimitKind.UNEXPLAINED and found.status is plain.status for found in limits)
    if not plain.listed and unexplained:
        return plain
    if not limits:
        return replace(plain, largest=largest)
    worst = min(limits, key=lambda found: BEYOND_A_LIMIT.index(found.status))
    return replace(
        plain,
        status=worst.status,
        reason=None,
        case="",
        message="",
        difference=None,
        repro="",
        limits=tuple(limits),
        largest=largest,
    )
