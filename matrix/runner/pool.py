"""Where a probe's stations come from. Here: the cards of this machine."""

import os
import re
from collections.abc import Iterable
from itertools import cycle, islice
from typing import Protocol

import psutil

from matrix.model.cells import Depth
from matrix.model.errors import CardFault, UserError
from matrix.model.protocol import Launch, Opened, Survey
from matrix.runner.schedule import Stations
from matrix.runner.supervisor import Supervisor
from matrix.runner.worker import Launcher

WORKERS_PER_CARD = 4
_WORKER_BYTES = 1 << 30
_MOST_CARDS = 16  # tried for a first one that works, since only that one can say how many there are


class Pool(Protocol):
    def survey(self) -> Survey: ...

    def open(self) -> Opened: ...

    def stations(self, jobs: int | None, most: int) -> Stations: ...

    def close(self) -> None: ...


def first_card(device: str) -> str:
    """Of `npu`, `npu:1`, `npu:0,1,2` or `npu:all`."""
    several = re.fullmatch(r"(\w+):(?:all|(\d+)(?:,\d+)+)", device)
    return f"{several[1]}:{several[2] or 0}" if several else device


class LocalPool:
    def __init__(self, launch: Launch, device: str, depth: Depth, timeout: float) -> None:
        self._kind, _, self._listed = device.partition(":")
        self._launcher = Launcher(launch, first_card(device))
        self._first = Supervisor(self._launcher, depth, timeout)
        self._cards = [self._first.card]

    def survey(self) -> Survey:
        return self._first.survey()

    def open(self) -> Opened:
        listed = [int(index) for index in self._listed.split(",")] if "," in self._listed else []
        opened = self._open_any(range(1, _MOST_CARDS) if self._listed == "all" else listed[1:])
        if beyond := [index for index in listed if index >= opened.cards]:
            raise UserError(f"there is no {self._kind}:{beyond[0]}; {opened.cards} visible, numbered from 0.")
        indices = range(opened.cards) if self._listed == "all" else listed
        self._cards = list(dict.fromkeys([self._first.card, *(f"{self._kind}:{index}" for index in indices)]))
        return opened

    def stations(self, jobs: int | None, most: int) -> Stations:
        count = min(jobs or self._default_jobs(), most)
        others = map(self._first.another, islice(cycle(self._cards), 1, count))
        return Stations([self._first, *others], list(map(self._first.another, self._cards[count:])))

    def _open_any(self, others: Iterable[int]) -> Opened:
        """On the first card that works. If none does, the first card's fault is the one to report."""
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
                except UserError:  # there is no such card
                    break
            raise

    def _default_jobs(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        memory = psutil.virtual_memory().available // _WORKER_BYTES
        if self._kind == "cpu":
            return max(1, min(cores, memory))
        return max(1, min(max(cores, len(self._cards)), memory, WORKERS_PER_CARD * len(self._cards)))

    def close(self) -> None:
        self._launcher.close()
