"""Spreading APIs over workers."""

import os
import queue
import threading
from collections.abc import Callable

import psutil

from matrix.model.cells import Cell
from matrix.runner.supervisor import Supervisor

_WORKER_BYTES = 1 << 30
_WORKERS_PER_CARD = 4


def default_jobs(device: str) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(cores, psutil.virtual_memory().available // _WORKER_BYTES)
    return max(1, jobs if device == "cpu" else min(jobs, _WORKERS_PER_CARD))


def measure_all(
    supervisors: list[Supervisor], wanted: dict[str, list[str]], record: Callable[[str, str, Cell], None]
) -> None:
    """Measure every wanted dtype of every API. The first error stops all workers and is raised."""
    apis = iter(list(wanted.items()))  # shared: taking an item from a list iterator is atomic
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def drive(supervisor: Supervisor) -> None:
        try:
            for api, dtypes in apis:
                for dtype in dtypes:
                    record(api, dtype, supervisor.measure(api, dtype))
            supervisor.retire()
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    for supervisor in supervisors:
        threading.Thread(target=drive, args=(supervisor,), daemon=True).start()
    try:
        for _ in supervisors:
            if error := endings.get():
                raise error
    finally:
        supervisors[0].launcher.close()
