"""Defines the interface of a pool of cell runners, and the pool that uses this machine's cards."""

import os
import re
from collections.abc import Iterable
from itertools import cycle, islice
from typing import Protocol

import psutil

from matrix.model.cells import Depth
from matrix.model.errors import CardFault, UserError
from matrix.model.protocol import DeviceInfo, Launch, Survey
from matrix.runner.schedule import CellRunners
from matrix.runner.supervisor import Supervisor
from matrix.runner.worker import Launcher

WORKERS_PER_CARD = 4
_WORKER_BYTES = 1 << 30
# We try at most this many cards to find one that works, because only a working card can report the card count.
_MAX_CARDS_TRIED = 16


class Pool(Protocol):
    """A source of cell runners: either this machine's cards or a Ray cluster."""

    def survey(self) -> Survey: ...

    def open(self) -> DeviceInfo: ...

    def runners(self, jobs: int | None, max_count: int) -> CellRunners: ...

    def close(self) -> None: ...


def worker_bytes(opened: DeviceInfo) -> int:
    """Return the host memory to allow for each worker, with the processes that its driver starts."""
    return _WORKER_BYTES + opened.helper_bytes


def first_card(device: str) -> str:
    """Return the first card of a device name such as `npu`, `npu:1`, `npu:0,1,2` or `npu:all`."""
    several = re.fullmatch(r"(\w+):(?:all|(\d+)(?:,\d+)+)", device)
    return f"{several[1]}:{several[2] or 0}" if several else device


class LocalPool:
    def __init__(self, launch: Launch, device: str, depth: Depth, timeout: float) -> None:
        self._kind, _, self._card_list = device.partition(":")
        self._launcher = Launcher(launch, first_card(device))
        self._first = Supervisor(self._launcher, depth, timeout)
        self._cards = [self._first.card]
        self._worker_bytes = _WORKER_BYTES

    def survey(self) -> Survey:
        return self._first.survey()

    def open(self) -> DeviceInfo:
        listed = [int(index) for index in self._card_list.split(",")] if "," in self._card_list else []
        opened = self._open_any(range(1, _MAX_CARDS_TRIED) if self._card_list == "all" else listed[1:])
        if beyond := [index for index in listed if index >= opened.cards]:
            raise UserError(f"there is no {self._kind}:{beyond[0]}; {opened.cards} visible, numbered from 0.")
        indices = range(opened.cards) if self._card_list == "all" else listed
        self._cards = list(dict.fromkeys([self._first.card, *(f"{self._kind}:{index}" for index in indices)]))
        self._worker_bytes = worker_bytes(opened)
        return opened

    def runners(self, jobs: int | None, max_count: int) -> CellRunners:
        count = min(jobs or self._default_jobs(), max_count)
        others = map(self._first.for_card, islice(cycle(self._cards), 1, count))
        return CellRunners([self._first, *others], list(map(self._first.for_card, self._cards[count:])))

    def _open_any(self, others: Iterable[int]) -> DeviceInfo:
        """Open the first card that works. If none does, raise the first card's error."""
        try:
            return self._first.open()
        except CardFault:
            for index in others:
                self._first.retire()
                self._first = Supervisor(self._launcher, self._first.depth, self._first.timeout)
                self._first.card = f"{self._kind}:{index}"
                try:
                    return self._first.open()
                except CardFault:
                    continue
                except UserError:  # There is no such card.
                    break
            raise

    def _default_jobs(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        memory = psutil.virtual_memory().available // self._worker_bytes
        if self._kind == "cpu":
            return max(1, min(cores, memory))
        return max(1, min(max(cores, len(self._cards)), memory, WORKERS_PER_CARD * len(self._cards)))

    def close(self) -> None:
        self._launcher.close()
