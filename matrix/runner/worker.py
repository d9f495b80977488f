"""A worker process as the parent sees it: requests with a deadline, and a sure end."""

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
# Starting one process polls the others, which would race with a thread that is reaping its own.
_BOOKKEEPING = threading.Lock()


class WorkerLost(Exception):
    """The worker died or ran out of time."""

    def __init__(self, how: str, timed_out: bool, step: Step | None, last_words: str) -> None:
        super().__init__(how)
        self.timed_out = timed_out
        self.step = step
        self.last_words = last_words


def _start_fork_server() -> None:
    """It inherits an ignored Ctrl-C and no terminal: what a framework prints as it loads or exits is noise."""
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    streams = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for stream in streams:
                os.dup2(nowhere.fileno(), stream)
            forkserver.ensure_running()
    finally:
        for stream, saved in streams.items():
            os.dup2(saved, stream)
            os.close(saved)
        signal.signal(signal.SIGINT, interrupt)


class Launcher:
    """Starts workers, and on leaving its `with` block ends all of them."""

    def __init__(self, launch: Launch, device: str) -> None:
        self.launch = launch
        self.device = device
        self.closed = False
        self.living: set[Worker] = set()
        self.forks = bool(launch.preload) and sys.platform == "linux"
        # Most of a framework's switches are read once, as it loads.
        for name, value in {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", **launch.variables}.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        # Workers change folder, which must not change what these mean.
        sys.path[:] = [str(Path(entry).absolute()) for entry in sys.path]
        if self.forks:
            forkserver.set_forkserver_preload(["matrix.runner.preloading", serve.__module__, *launch.preload])
            try:
                _start_fork_server()
            except OSError:  # as when TMPDIR is too long for its socket
                self.forks = False

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with _BOOKKEEPING:
            self.closed = True
            living = list(self.living)
        for worker in living:
            worker.stop()


class Worker:
    def __init__(self, launcher: Launcher, card: str) -> None:
        self._launcher = launcher
        context = multiprocessing.get_context("forkserver") if launcher.forks else multiprocessing.get_context("spawn")
        with _BOOKKEEPING:
            if launcher.closed:
                raise KeyboardInterrupt
            self._scratch = Path(tempfile.mkdtemp(prefix="matrix-worker-"))
            self._log = (self._scratch / LOG_NAME).open("a+b")
            self._connection, theirs = context.Pipe()
            arguments = (theirs, launcher.launch, card, self._scratch)
            self._process = context.Process(target=serve, args=arguments)
            try:
                self._process.start()
            except BaseException:
                shutil.rmtree(self._scratch)
                raise
            theirs.close()
            launcher.living.add(self)

    def call(self, method: str, *arguments: object, timeout: float = START_TIMEOUT) -> Any:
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
                if step.key:  # or a slow CPU reference would leave the device no time, and look like its hang
                    deadline = time.monotonic() + timeout
            else:
                raise self._lost(step, f"no answer in {timeout:g} s")
        raise self._lost(step)

    def _wait(self, deadline: float) -> list[Any]:
        """Meanwhile a flood of output is kept from filling the disk."""
        while not (ready := wait([self._connection, self._process.sentinel], min(1, deadline - time.monotonic()))):
            if time.monotonic() >= deadline:
                break
            if os.fstat(self._log.fileno()).st_size > _MAX_LOG_BYTES:
                self._log.truncate(0)
        return ready

    def stop(self) -> None:
        with _BOOKKEEPING:
            if self not in self._launcher.living:
                return
            self._launcher.living.remove(self)
            assert self._process.pid is not None
            self._process.kill()
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.join(10)  # a process stuck inside a driver may outlast even SIGKILL
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _lost(self, step: Step | None, overdue: str = "") -> WorkerLost:
        if not overdue:
            wait([self._process.sentinel], 5)
        self.stop()
        if self._launcher.closed:
            raise KeyboardInterrupt  # we ended it ourselves, so it is evidence of nothing
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        code = self._process.exitcode or 0
        names = {number.value: number.name for number in signal.Signals}
        how = f"killed by {names.get(-code, f'signal {-code}')}" if code < 0 else f"exited with status {code}"
        return WorkerLost(overdue or how, bool(overdue), step, lines[-1] if lines else "")
