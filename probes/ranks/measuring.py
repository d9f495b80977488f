"""Measures a cell on a group of ranks, which is kept for the next cell."""

import os
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from matrix.model.cells import BEYOND_A_LIMIT, Cell, Depth, Limit, Reason, Status, Tried
from matrix.model.conditions import AnyCondition
from matrix.model.protocol import CARDS_VARIABLE, Stage, Step
from probes.calls.backend import Backend
from probes.calls.scenarios import FailedLater
from probes.calls.steps import STEPS, Unavailable, Unprepared
from probes.cases.case import call
from probes.cases.recipe import OnRanks, RankCase
from probes.devices.error_text import describe
from probes.ranks.group import RANKS, START_SECONDS, Group, RankLost, Refused
from probes.ranks.repro import repro_source
from probes.trial.trial import Attempt
from probes.trial.verdict import cell_from_attempts, grave_error


class RankProber:
    def __init__(self, backend: Backend, report: Callable[[Step], None]) -> None:
        self._backend, self._report = backend, report
        self._kind = backend.device.name.partition(":")[0]
        self._group: Group | None = None
        self._cannot_start: Unprepared | None = None

    def release(self) -> None:
        """Stop the ranks, so that they hold no card."""
        if self._group and self._group.is_open:
            self._group.close()

    def trouble(self, probe: OnRanks) -> str:
        """Return what is wrong with the ranks' cards, or an empty string."""
        error = self._run(self._group, probe.setup.check_card) if self._group and self._group.is_open else None
        return describe(error) if error else ""

    def measure(
        self, probe: OnRanks, dtype: str, depth: Depth, lost_steps: dict[str, Cell]
    ) -> tuple[Cell, list[Attempt]]:
        plain, *variants = (case for case in probe.cases(dtype) if depth is Depth.FULL or not case.is_edge)
        attempts = [self._attempt(probe, plain, "")]
        # As everywhere, what the CPU refuses is taken to be no valid call.
        if dtype and self._is_refused_by_cpu(attempts[0], depth):
            return Cell(Status.NOT_APPLICABLE, depth, message=describe(attempts[0].error or Refused())), attempts
        cell = _cell_of([(plain, attempts[0])], dtype, depth)
        if cell.status is not Status.SUPPORTED:
            return cell, attempts
        results, lost = [(plain, attempts[0])], {}
        for case in variants:
            key = case.text if depth is Depth.FULL else ""
            if key in lost_steps:
                lost[case] = lost_steps[key]
                continue
            attempts.append(self._attempt(probe, case, key))
            if grave_error(attempts, dtype, depth, self._backend.quirks):
                return cell, attempts  # The worker reports that error in place of this cell.
            if not self._is_refused_by_cpu(attempts[-1], depth):
                results.append((case, attempts[-1]))
        if depth is not Depth.FULL:
            return _cell_of(results, dtype, depth), attempts
        found = {case: _cell_of([(case, attempt)], dtype, depth) for case, attempt in results[1:]} | lost
        return _with_limits(cell, [(case.beyond, found.get(case)) for case in variants if case.beyond]), attempts

    def _is_refused_by_cpu(self, attempt: Attempt, depth: Depth) -> bool:
        is_refused = self._kind == "cpu" and isinstance(attempt.error, Refused)
        return is_refused and not grave_error([attempt], "", depth, self._backend.quirks)

    def _attempt(self, probe: OnRanks, case: RankCase, key: str) -> Attempt:
        group, repro = self._open_group(probe), partial(repro_source, probe, case)
        confirming = STEPS.listener is not None

        def announce(stage: Stage) -> None:
            self._report(Step(stage, case.text, key, repro() if confirming else "", extra_seconds=0))

        announce(Stage.CALL if probe.per_dtype else Stage.INPUT)
        error = self._run(group, case.function, announce if confirming and not probe.per_dtype else None)
        if case.spoils_group:
            self.release()
        if isinstance(error, Unavailable):
            raise error
        return Attempt(call(), error=None if isinstance(error, FailedLater) else error, repro=repro)

    def _run(
        self, group: Group, function: Callable[[str], None], on_stage: Callable[[Stage], None] | None = None
    ) -> Exception | None:
        try:
            return group.run(function, on_stage)
        except RankLost as lost:
            lost.end_this_process_too()
            raise

    def _open_group(self, probe: OnRanks) -> Group:
        if self._cannot_start:  # Trying again for each cell could take minutes each time.
            raise self._cannot_start
        if not (self._group and self._group.is_open):
            self._report(Step(Stage.INPUT, extra_seconds=START_SECONDS))
            try:
                self._group = Group(probe.setup, self._cards(), self._backend.quirks.forkable)
            except Unprepared as error:
                self._cannot_start = error
                raise
        return self._group

    def _cards(self) -> list[str]:
        """Return a card for each rank, of those that the user named. The others may be somebody else's."""
        kind, visible = self._kind, self._backend.cards
        if kind == "cpu":
            return [kind] * RANKS
        named = os.environ.get(CARDS_VARIABLE, "")
        indices = range(visible) if named == "all" else dict.fromkeys(map(int, filter(None, named.split(","))))
        if visible < RANKS:
            raise Unavailable(f"it needs {RANKS} cards, and only {visible} is visible")
        if len(indices) < RANKS:
            raise Unavailable(f"it needs {RANKS} cards. Name both in --device, or give --device={kind}:all")
        return [f"{kind}:{index}" for index in indices][:RANKS]


def _cell_of(results: list[tuple[RankCase, Attempt]], dtype: str, depth: Depth) -> Cell:
    def gravity(result: tuple[RankCase, Attempt]) -> tuple[bool, ...]:
        attempt = result[1]
        return attempt.unprepared, not attempt.error, isinstance(attempt.error, Refused)

    ordered = sorted(results, key=gravity)  # The first failure gives the cell its status, so wrong values lead.
    cell = cell_from_attempts([attempt for _, attempt in ordered], dtype, depth)
    reason = Reason.VALUES if dtype and cell.status is Status.WRONG else cell.reason
    return replace(cell, reason=reason, case=ordered[0][0].text) if cell.message else cell


def _with_limits(cell: Cell, variants: list[tuple[AnyCondition, Cell | None]]) -> Cell:
    """Add what each variant gave, which differs from the plain case in one condition only."""
    limits, passed, left_out = [], [], []
    for condition, found in variants:
        if found is None or found.status is Status.UNTESTED:
            left_out.append(condition)
        elif found.status is Status.SUPPORTED:
            passed.append(condition)
        else:
            limit = Limit.of(condition, found.status if found.status in BEYOND_A_LIMIT else Status.LIMITED)
            limits.append(replace(limit, case=found.case, message=found.message, repro=found.repro))
    return replace(cell, tried=Tried.of(0, 0, passed, left_out)).with_limits(limits) if variants else cell
