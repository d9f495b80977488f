"""Spreading APIs over stations, and handing on the work of one whose card or machine dies."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.runner.supervisor import DeviceDown

Record = Callable[[str, str, Cell], None]


class Station(Protocol):
    """One place where cells are measured, one at a time. Both `prepare` and `measure` may raise `DeviceDown`."""

    @property
    def card(self) -> str: ...

    def prepare(self) -> None: ...

    def measure(self, api: str, dtype: str) -> Cell: ...

    def retire(self) -> None: ...


class Stations(NamedTuple):
    working: Sequence[Station]
    spare: Sequence[Station]  # on the cards that none of those uses


def measure_all(stations: Stations, wanted: dict[str, list[str]], record: Record) -> None:
    """Returns when every cell is recorded. Any error but a dead card that others can stand in for is raised."""
    board = _Board(wanted, record, stations)
    for station in stations.working:
        board.start(station)
    with board.changed:
        board.changed.wait_for(lambda: board.error or not board.unfinished)
        if board.error:
            raise board.error


def _slowest_first(item: tuple[str, list[str]]) -> int:
    """Modules, optimizers and linear algebra take longest, and are the ones with longer names."""
    return -item[0].replace(".Tensor", "").count(".")


class _Board:
    def __init__(self, wanted: dict[str, list[str]], record: Record, stations: Stations) -> None:
        self.changed = threading.Condition()
        self.error: BaseException | None = None
        self.unfinished = len(wanted)
        self._waiting = deque((api, deque(dtypes)) for api, dtypes in sorted(wanted.items(), key=_slowest_first))
        self._record, self._spare = record, deque(stations.spare)
        self._living = len(stations.working) + len(stations.spare)
        self._dead: set[str] = set()
        self._present_at_deaths: dict[tuple[str, str], set[str]] = {}

    def start(self, station: Station) -> None:
        threading.Thread(target=self._serve, args=(station,), daemon=True).start()

    def _serve(self, station: Station) -> None:
        try:
            station.prepare()  # before taking any work, since it may wait long for a machine
            while work := self._take():
                self._measure(station, *work)
            station.retire()
        except BaseException as error:
            with self.changed:
                self._living -= 1
                if not isinstance(error, DeviceDown) or not self._living:
                    self.error = self.error or (error if self.unfinished else None)
                elif station.card not in self._dead:
                    self._dead.add(station.card)
                    print(f"warning: {error} Any other card takes over its work.", file=sys.stderr)
                if self._spare and self.unfinished and not self.error:
                    self.start(self._spare.popleft())
                self.changed.notify_all()

    def _take(self) -> tuple[str, deque[str]] | None:
        with self.changed:
            self.changed.wait_for(lambda: self._waiting or self.error or not self.unfinished)
            return self._waiting.popleft() if self._waiting and not self.error else None

    def _measure(self, station: Station, api: str, dtypes: deque[str]) -> None:
        try:
            while dtypes:
                self._record(api, dtypes[0], station.measure(api, dtypes[0]))
                dtypes.popleft()
        except DeviceDown as down:
            with self.changed:
                killed = self._present_at_deaths.setdefault((api, dtypes[0]), set())
                killed.update([station.card] if down.by_a_cell else [])
            if len(killed) > 1:  # It might go on to kill every card. But it may only have shared both with the culprit.
                message = "two cards went down during this cell"
                self._record(
                    api, dtypes.popleft(), Cell(Status.UNTESTED, Depth.SMOKE, Reason.DEVICE_UNUSABLE, message=message)
                )
            raise
        finally:
            with self.changed:
                self._waiting.extendleft([(api, dtypes)] if dtypes else [])
                self.unfinished -= not dtypes
                self.changed.notify_all()
