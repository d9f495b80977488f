"""Checking a program by running it on the CPU: in this process, or a script in one of its own."""

import contextlib
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from matrix.check.against import Against, Choice
from matrix.check.report import Report
from matrix.frameworks import launch_for
from matrix.model.calls import Call
from matrix.model.errors import UserError
from matrix.wording.catalogue import say


@contextlib.contextmanager
def tracing(
    against: str | Path,
    product: str | None = None,
    version: str | None = None,
    data: str | Path = "data",
    lang: str = "en",
    framework: str | None = None,
) -> Iterator[Report]:
    """Record the calls that this thread makes in the block. Print the report, or read its `blockers`."""
    choice = Choice(str(against), product or "", version or "", framework or "", str(data))
    report = Report(Against(choice), lang)
    with _recording(report.against, report.calls.append):
        yield report


def _recorder(against: Against) -> str:
    if not (recorder := launch_for(against.framework, "cpu").recorder):
        raise UserError(f"only torch programs can be traced. Leave out --trace to scan {against.framework} code.")
    return recorder


def _recording(against: Against, found: Callable[[Call], None]) -> contextlib.AbstractContextManager[None]:
    recording: Callable[..., contextlib.AbstractContextManager[None]] = pkgutil.resolve_name(_recorder(against))
    return recording(against.has, against.conditions, found)


def trace_script(report: Report, script: Path, arguments: list[str]) -> bool:
    """Trace a script in a process of its own, and say whether it ran to its end."""
    if not script.is_file() or script.suffix == ".ipynb":
        raise UserError(f"--trace runs one Python script, and {script} is none.")
    _recorder(report.against)
    with tempfile.NamedTemporaryFile(prefix="matrix-calls-") as journal:
        command = [sys.executable, "-c", f"from {__name__} import run_script; run_script()", journal.name]
        command += report.against.choice
        hidden = dict.fromkeys(("CUDA_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES"), "")
        variables = os.environ | hidden | {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
        # The script's output goes to standard error, so that it cannot get into a CSV.
        with subprocess.Popen([*command, script, *arguments], stdout=sys.stderr, env=variables) as process:
            try:
                process.wait()
            except KeyboardInterrupt:  # People stop a training loop this way, so what ran is still reported.
                process.terminate()
        latest = dict(msgspec.json.decode(line, type=tuple[int, Call]) for line in journal if line.endswith(b"\n"))
    report.calls += latest.values()
    if process.returncode:
        report.gaps.append(say(report.language, "check.script_failed", status=process.returncode))
    return not process.returncode


def run_script() -> None:
    journal_name, against, product, version, framework, data, script, *arguments = sys.argv[1:]
    sys.argv = [script, *arguments]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    calls: list[Call] = []
    tracer = os.getpid()
    with Path(journal_name).open("ab", buffering=0) as journal:

        def found(call: Call) -> None:
            """Write the call down at once, because the script may die before anything else can be written."""
            if os.getpid() == tracer:  # A forked data loader stays on the CPU, so its calls do not count.
                journal.write(msgspec.json.encode((len(calls), replace(call, count=1))) + b"\n")
                calls.append(call)

        try:
            with _recording(Against(Choice(against, product, version, framework, data)), found):
                sys.path[0] = str(Path(script).resolve().parent)
                runpy.run_path(script, run_name="__main__")
        finally:
            journal.write(msgspec.json.Encoder().encode_lines(enumerate(calls)) if os.getpid() == tracer else b"")
