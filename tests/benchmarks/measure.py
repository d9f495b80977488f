"""Timing a command, and watching its processes' memory."""

import contextlib
import subprocess
import time
from dataclasses import dataclass

import psutil


@dataclass
class Timing:
    seconds: float
    largest_process_mb: float


def timed(command, cwd, env=None, check=True):
    started, largest = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
                break
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    largest = max(largest, child.memory_info().rss)
    if check and process.returncode:
        raise SystemExit(f"{command[:5]} exited with status {process.returncode}")
    return Timing(time.perf_counter() - started, largest / 2**20)


def best_of(count, command, cwd):
    def once():
        started = time.perf_counter()
        subprocess.run(command, cwd=cwd, capture_output=True, check=True)
        return time.perf_counter() - started

    return min(once() for _ in range(count))
