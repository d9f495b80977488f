"""Ends a script's processes with the `check` that started them, however that ends. It needs Linux.

A rank that waits for another hears no Ctrl-C, and a launcher puts its ranks in sessions of their own. So each process
asks the kernel to kill it when a pipe closes, whose only writer is `check`.
"""

import contextlib
import fcntl
import os
import signal
from collections.abc import Iterator
from pathlib import Path

_PIPE = "lifeline"


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    os.mkfifo(folder / _PIPE)
    descriptor = os.open(folder / _PIPE, os.O_RDWR)
    try:
        yield
    finally:
        os.close(descriptor)


def depend_on(folder: Path) -> None:
    _attach(folder / _PIPE)
    os.register_at_fork(after_in_child=lambda: _attach(folder / _PIPE))


def _attach(pipe: Path) -> None:
    with contextlib.suppress(BlockingIOError):  # A read would wait, so `check` still holds the pipe.
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
            fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
            os.read(descriptor, 1)
        os.kill(os.getpid(), signal.SIGKILL)
