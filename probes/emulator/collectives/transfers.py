"""Sends and receives that have started. As on a device, they hold the program up only when it waits for them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Transfer:
    work: Any  # It is gloo's.
    stream: int
    then: Callable[[], None] = lambda: None


class Transfers:
    def __init__(self, count: Any) -> None:
        """`count` is the C variable that tells `runtime.c` to pass on the calls that wait."""
        self.pending: list[Transfer] = []
        self._count = count
        self._before_event: dict[int, list[Transfer]] = {}
        self._lock = threading.RLock()

    def start(self, work: Any, stream: int) -> None:
        self.pending.append(Transfer(work, stream))
        self._count.value = 1

    def record_event(self, event: int, stream: int) -> None:
        self._before_event[event] = [transfer for transfer in self.pending if transfer.stream == stream]

    def wait_for_event(self, event: int) -> None:
        for transfer in self._before_event.pop(event, ()):
            self._finish(transfer)

    def wait_for_all(self) -> None:
        for transfer in list(self.pending):
            self._finish(transfer)

    def _finish(self, transfer: Transfer) -> None:
        with self._lock:
            if transfer not in self.pending:
                return
            self.pending.remove(transfer)
            self._count.value = len(self.pending)
            if not self.pending:
                self._before_event.clear()
        transfer.work.wait()
        transfer.then()
