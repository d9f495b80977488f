"""Distributes APIs among cell runners, and reassigns the work of a runner whose card or machine fails."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Protocol

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.runner.card_lock import CardLock
from matrix.runner.supervisor import DeviceDown

RecordCell = Callable[[str, str, Cell], None]


class CellRunner(Protocol):
    """Measures cells on one card, one at a time. All but `retire` may raise `DeviceDown`."""

    @property
    def card(self) -> str: ...

    def prepare(self) -> None: ...

    def measure(self, api: str, dtype: str) -> Cell | None:
        """Return None if the cell timed out, and must be measured again with nothing else on the card."""

    def measure_alone(self, api: str, dtype: str) -> Cell: ...

    def retire(self) -> None: ...


class CellRunners(NamedTuple):
    working: Sequence[CellRunner]
    spare: Sequence[CellRunner]  # These are on unused cards, and each starts when another runner fails.


def measure_all(
    runners: CellRunners, wanted: dict[str, list[str]], record: RecordCell, on_ranks: Collection[str] = ()
) -> None:
    """Measure and record every wanted cell.

    If a card goes down, the other cards take over its work. Any other error is raised, and so is the loss of the last
    card. The APIs in `on_ranks` all go to one runner, so that the cards hold only one group of ranks.
    """
    scheduler = _Scheduler(wanted, record, runners, on_ranks)
    for runner in runners.working:
        scheduler.start(runner)
    with scheduler.changed:
        scheduler.changed.wait_for(lambda: scheduler.error or not scheduler.unfinished)
        if scheduler.error:
            raise scheduler.error


def _slowest_first(item: tuple[str, list[str]]) -> int:
    """Return a sort key that starts with nested names, because modules, optimizers and linear algebra are slowest."""
    return -item[0].replace(".Tensor", "").count(".")


class _Scheduler:
    """The queue of APIs to measure, and the threads that work through it, one for each runner."""

    def __init__(
        self, wanted: dict[str, list[str]], record: RecordCell, runners: CellRunners, on_ranks: Collection[str]
    ) -> None:
        self.changed = threading.Condition()
        self.error: BaseException | None = None
        self.unfinished = len(wanted)
        ordered = [(api, deque(dtypes)) for api, dtypes in sorted(wanted.items(), key=_slowest_first)]
        self._waiting = deque(work for work in ordered if work[0] not in on_ranks)
        self._waiting_for_ranks = deque(work for work in ordered if work[0] in on_ranks)
        self._on_ranks = on_ranks
        self._has_the_ranks: CellRunner | None = None
        self._record, self._spare = record, deque(runners.spare)
        self._runners_left = len(runners.working) + len(runners.spare)
        self._failed_cards: set[str] = set()
        self._cards_lost_during: dict[tuple[str, str], set[str]] = {}
        self._card_locks = {runner.card: CardLock() for runner in (*runners.working, *runners.spare)}

    def start(self, runner: CellRunner) -> None:
        threading.Thread(target=self._work, args=(runner,), daemon=True).start()

    def _work(self, runner: CellRunner) -> None:
        try:
            runner.prepare()  # Prepare before taking any work, because this may wait a long time for a machine.
            while work := self._take(runner):
                self._measure(runner, *work)
            runner.retire()
        except BaseException as error:
            with self.changed:
                self._runners_left -= 1
                if self._has_the_ranks is runner:
                    self._has_the_ranks = None
                if not isinstance(error, DeviceDown) or not self._runners_left:
                    self.error = self.error or (error if self.unfinished else None)
                elif runner.card not in self._failed_cards:
                    self._failed_cards.add(runner.card)
                    print(f"warning: {error} Any other card takes over its work.", file=sys.stderr)
                if self._spare and self.unfinished and not self.error:
                    self.start(self._spare.popleft())
                self.changed.notify_all()

    def _take(self, runner: CellRunner) -> tuple[str, deque[str]] | None:
        """Wait for the next API and return it with its remaining dtypes, or return None when the work is over."""

        def queue() -> deque[tuple[str, deque[str]]]:
            takes_ranks = self._waiting_for_ranks and (self._has_the_ranks or runner) is runner
            return self._waiting_for_ranks if takes_ranks else self._waiting

        with self.changed:
            self.changed.wait_for(lambda: queue() or self.error or not self.unfinished)
            if queue() is self._waiting_for_ranks:
                self._has_the_ranks = runner
            return queue().popleft() if queue() and not self.error else None

    def _measure_cell(self, runner: CellRunner, api: str, dtype: str) -> Cell:
        with self.changed:
            own = self._card_locks.setdefault(runner.card, CardLock())  # A remote runner learns its card as it starts.
            locks = list(self._card_locks.values()) if api in self._on_ranks else [own]
        with ExitStack() as held:
            for lock in locks:
                held.enter_context(lock.shared())
            if cell := runner.measure(api, dtype):
                return cell
        with ExitStack() as held:
            for lock in locks:
                held.enter_context(lock.alone())
            return runner.measure_alone(api, dtype)

    def _measure(self, runner: CellRunner, api: str, dtypes: deque[str]) -> None:
        try:
            while dtypes:
                self._record(api, dtypes[0], self._measure_cell(runner, api, dtypes[0]))
                dtypes.popleft()
        except DeviceDown as down:
            with self.changed:
                lost_cards = self._cards_lost_during.setdefault((api, dtypes[0]), set())
                lost_cards.update([runner.card] if down.during_a_cell else [])
            # Give up on this cell, because it might bring down every card. It is only marked untested, because
            # another cell on the same two cards may be the cause.
            if len(lost_cards) > 1:
                message = "two cards went down during this cell"
                self._record(
                    api, dtypes.popleft(), Cell(Status.UNTESTED, Depth.SMOKE, Reason.DEVICE_UNUSABLE, message=message)
                )
            raise
        finally:
            with self.changed:
                queue = self._waiting_for_ranks if api in self._on_ranks else self._waiting
                queue.extendleft([(api, dtypes)] if dtypes else [])
                self.unfinished -= not dtypes
                self.changed.notify_all()
