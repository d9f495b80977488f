"""Checking a script by running it: on the CPU, or on the emulated device."""

import contextlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from matrix.check import lifeline
from matrix.check.against import Against, Choice
from matrix.check.journal import Journal, read_journals
from matrix.check.report import Report
from matrix.check.traced import recorder_of
from matrix.emulator.predicting import emulation_variable
from matrix.model.emulation import SERVER_CARDS
from matrix.model.errors import UserError

_VARIABLE = "MATRIX_CHECK"
_EMULATING = "probes.torch.checking.emulating:recording"
_RECORDING = contextlib.ExitStack()  # A script's process records until it ends.


class Script(msgspec.Struct, frozen=True):
    """A script or a module to run, with its arguments."""

    path: str = ""
    module: str = ""
    arguments: tuple[str, ...] = ()
    on_device: bool = False  # The emulated device is torch's default one.


class _Instructions(msgspec.Struct, frozen=True):
    choice: Choice
    script: Script
    journals: str


def run_script(report: Report, script: Script) -> bool:
    """Add a script's calls to the report, and say whether it ran to its end."""
    against = report.against
    if script.path and (not Path(script.path).is_file() or script.path.endswith(".ipynb")):
        raise UserError(f"{script.path} is no Python script. Only a scan takes a folder or a notebook.")
    recorder_of(against)
    # The script may change its folder before it imports torch.
    located = {name: str(Path(path).absolute()) for name in ("file", "data") if (path := getattr(against.choice, name))}
    with tempfile.TemporaryDirectory(prefix="matrix-calls-") as journals:
        instructions = _Instructions(msgspec.structs.replace(against.choice, **located), script, journals)
        command = [
            sys.executable,
            *(["-m", script.module] if script.module else ["--", script.path]),
            *script.arguments,
        ]
        # The script's output goes to standard error, so that it cannot get into a CSV.
        with (
            lifeline.held(Path(journals)) if against.choice.chip else contextlib.nullcontext(),
            subprocess.Popen(command, stdout=sys.stderr, env=_variables(instructions)) as process,
        ):
            try:
                process.wait()
            except KeyboardInterrupt:  # People stop a training loop this way, so what ran is still reported.
                with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    process.wait(2)
                process.kill()  # A launcher that is asked to end would wait long for its ranks.
        report.add(*read_journals(Path(journals)))
    if process.returncode:
        report.add([], [("check.script_failed", str(process.returncode))])
    return not process.returncode


def _variables(instructions: _Instructions) -> dict[str, str]:
    paths = [str(Path(__file__).with_name("startup")), *filter(None, [os.environ.get("PYTHONPATH")])]
    own = {
        _VARIABLE: json.dumps(msgspec.to_builtins(instructions)),  # Unlike msgspec, it takes any file's name.
        "PYTHONPATH": os.pathsep.join(paths),
        "CUDA_VISIBLE_DEVICES": "",
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
        "TORCHDYNAMO_DISABLE": "1",  # Compiled code would hide its calls.
    }
    chip = instructions.choice.chip
    if not chip:
        return {**os.environ, **own, "ASCEND_RT_VISIBLE_DEVICES": ""}
    return {**os.environ, **own, **emulation_variable(chip, SERVER_CARDS), "GLOO_SOCKET_IFNAME": "lo"}


def start_recording() -> None:
    """Record the rest of this process, which is one of the script's and has just imported torch."""
    instructions = msgspec.convert(json.loads(os.environ[_VARIABLE]), _Instructions)
    against, script = Against(instructions.choice), instructions.script
    journal = Journal(against, Path(instructions.journals))
    if instructions.choice.chip:
        lifeline.depend_on(Path(instructions.journals))
        _RECORDING.enter_context(pkgutil.resolve_name(_EMULATING)(journal, script.path, script.on_device))
    else:
        _RECORDING.enter_context(pkgutil.resolve_name(recorder_of(against))(journal, is_whole_script=True))
