"""Starts worker processes, sends them requests with a deadline, and makes sure that they end."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from multiprocessing import forkserver
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from matrix.model.protocol import Launch, Step
from matrix.runner.serve import LOG_NAME, serve

START_TIMEOUT = 600.0
_MAX_LOG_BYTES = 64 << 20
_LAST_OUTPUT_BYTES = 16 << 10
# `multiprocessing` polls all child processes when it starts one. This lock keeps that from racing with a thread that
# is waiting for its own worker to exit.
_PROCESS_LOCK = threading.Lock()


class WorkerLost(Exception):
    """The worker died or ran out of time."""

    def __init__(self, how: str, timed_out: bool, step: Step | None, output: str) -> None:
        super().__init__(how)
        self.timed_out = timed_out
        self.step = step
        self.output = output  # This is the end of what the worker printed.


def _start_fork_server() -> None:
    """Start the fork server with Ctrl-C ignored, and discard what the framework prints as it loads or exits."""
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    streams = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as devnull:
            for stream in streams:
                os.dup2(devnull.fileno(), stream)
            forkserver.ensure_running()
    finally:
        for stream, saved in streams.items():
            os.dup2(saved, stream)
            os.close(saved)
        signal.signal(signal.SIGINT, interrupt)


class Launcher:
    """Holds the settings for starting workers, and stops all of them when its `with` block ends."""

    def __init__(self, launch: Launch, device: str) -> None:
        self.launch = launch
        self.device = device
        self.closed = False
        self.workers: set[Worker] = set()
        self.forks = bool(launch.preload) and sys.platform == "linux"
        # Set these before any worker starts, because a framework reads most of them only as it loads.
        for name, value in {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", **launch.variables}.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        # Make the import paths absolute, because workers change their current folder.
        sys.path[:] = [str(Path(entry).absolute()) for entry in sys.path]
        if self.forks:
            forkserver.set_forkserver_preload(["matrix.runner.preloading", serve.__module__, *launch.preload])
            try:
                _start_fork_server()
            except OSError:  # This happens when TMPDIR is too long for the server's socket path.
                self.forks = False

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with _PROCESS_LOCK:
            self.closed = True
            workers = list(self.workers)
        for worker in workers:
            worker.stop()


class Worker:
    def __init__(self, launcher: Launcher, card: str) -> None:
        self._launcher = launcher
        context = multiprocessing.get_context("forkserver") if launcher.forks else multiprocessing.get_context("spawn")
        with _PROCESS_LOCK:
            if launcher.closed:
                raise KeyboardInterrupt
            self._scratch = Path(tempfile.mkdtemp(prefix="matrix-worker-"))
            self._log = (self._scratch / LOG_NAME).open("a+b")
            self._connection, child_end = context.Pipe()
            arguments = (child_end, launcher.launch, card, self._scratch)
            self._process = context.Process(target=serve, args=arguments)
            try:
                self._process.start()
            except BaseException:
                shutil.rmtree(self._scratch)
                raise
            child_end.close()
            launcher.workers.add(self)

    def call(self, method: str, *arguments: object, timeout: float = START_TIMEOUT) -> Any:
        """Call a method of the worker's service and return its result. Raise `WorkerLost` if it dies or hangs."""
        deadline = time.monotonic() + timeout
        step = None
        with contextlib.suppress(EOFError, ConnectionError):
            self._connection.send((method, arguments))
            while ready := self._wait(deadline):
                if self._connection not in ready:
                    break
                kind, content = self._connection.recv()
                if kind == "refusal":
                    raise content
                if kind == "result":
                    return content
                step = content
                # Each keyed step gets the full timeout. Otherwise a slow CPU reference would use up the time, and the
                # device would seem to hang.
                if step.key or step.extra_seconds is not None:
                    deadline = time.monotonic() + timeout + (step.extra_seconds or 0)
            else:
                raise self._lost(step, f"no answer in {timeout:g} s")
        raise self._lost(step)

    def _wait(self, deadline: float) -> list[Any]:
        """Wait for a message, the worker's exit or the deadline. Empty the log whenever it grows too large."""
        while not (ready := wait([self._connection, self._process.sentinel], min(1, deadline - time.monotonic()))):
            if time.monotonic() >= deadline:
                break
            if os.fstat(self._log.fileno()).st_size > _MAX_LOG_BYTES:
                self._log.truncate(0)
        return ready

    def stop(self) -> None:
        with _PROCESS_LOCK:
            if self not in self._launcher.workers:
                return
            self._launcher.workers.remove(self)
            assert self._process.pid is not None
            self._process.kill()
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.join(10)  # A process that is stuck in a driver may survive even SIGKILL.
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _lost(self, step: Step | None, overdue: str = "") -> WorkerLost:
        """Stop the worker, and return the exception that describes how it ended."""
        if not overdue:
            wait([self._process.sentinel], 5)
        self.stop()
        if self._launcher.closed:
            raise KeyboardInterrupt  # We stopped the worker ourselves, so its death says nothing about the device.
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LAST_OUTPUT_BYTES))
        output = self._log.read().decode(errors="replace").strip()
        code = self._process.exitcode or 0
        names = {number.value: number.name for number in signal.Signals}
        how = f"killed by {names.get(-code, f'signal {-code}')}" if code < 0 else f"exited with status {code}"
        return WorkerLost(overdue or how, bool(overdue), step, output)
