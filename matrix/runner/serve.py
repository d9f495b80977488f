"""The main function of a worker process, which isolates the process and then answers the parent's requests."""

import contextlib
import gc
import os
import pkgutil
import resource
import subprocess
import traceback
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.protocol import Launch

LOG_NAME = "output.log"
# This shell script kills the worker when the parent ends. A thread could not do that reliably, because native code
# may hang while it holds the GIL.
_WATCHDOG = 'read _; kill -KILL "$1"; rm -rf "$2"; kill -KILL 0'


def serve(connection: Connection, launch: Launch, device: str, scratch: Path) -> None:
    _isolate(scratch)
    service = None
    try:
        while True:
            method, arguments = connection.recv()
            try:
                if service is None:
                    gc.disable()
                    service = pkgutil.resolve_name(launch.service)(
                        launch.backend, device, scratch / LOG_NAME, lambda step: connection.send(("step", step))
                    )
                    # Otherwise each collection would scan the framework's objects and copy their shared pages.
                    gc.freeze()
                    gc.enable()
                reply = ("result", getattr(service, method)(*arguments))
            except UserError as error:
                reply = ("refusal", error)
            connection.send(reply)
    except BaseException as error:
        if not isinstance(error, SystemExit):
            traceback.print_exc()
        code = error.code if isinstance(error, SystemExit) else 1
        os._exit(code if isinstance(code, int) else 1)  # Skip the exit hooks, which may hang on a dead device.


def _isolate(scratch: Path) -> None:
    """Give the worker its own session, log and temporary folder, and make it end when the parent ends."""
    os.setsid()
    log = os.open(scratch / LOG_NAME, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(scratch)
    os.environ["TMPDIR"] = str(scratch)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):  # When memory runs out, Linux should kill a worker before any other process.
        Path("/proc/self/oom_score_adj").write_text("1000")
    parent = parent_process()
    assert parent is not None
    subprocess.Popen(["/bin/sh", "-c", _WATCHDOG, "watchdog", str(os.getpid()), scratch], stdin=parent.sentinel)
