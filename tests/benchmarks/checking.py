"""`check` on a real model and a real library."""

import importlib.util
import os
import subprocess
import sys
from typing import NamedTuple

from tests.benchmarks.measure import best_of
from tests.commands import ROOT, command_line

_RUN = ROOT / "data/runs/torch-2.13.0-cpu.json"
_TRAIN = ROOT / "tests/models/train.py"
_STEPS = "16"  # The allocators take about eight steps to reach their peak.


class _Measured(NamedTuple):
    """What the script itself reports, which leaves out its imports. The memory is the peak so far."""

    seconds: float
    processor_seconds: float
    halfway_mb: float
    final_mb: float


def _measured(command, folder, **variables):
    options = {"cwd": folder, "env": os.environ | variables, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, text=True, check=True, **options)
    return _Measured(*map(float, done.stdout.partition("measured ")[2].split()[:4]))


def emulating(folder):
    emulated = command_line("check", _TRAIN, "--emulate=A2", "--")
    for label, variables in (("inference", {"INFERENCE": "1"}), ("training", {})):
        plain = _measured([sys.executable, _TRAIN, "distilgpt2", "cpu", _STEPS], folder, **variables)
        slowed = _measured([*emulated, "distilgpt2", "npu", _STEPS], folder, **variables)
        print(
            f"emulating {_STEPS} steps of distilgpt2, {label}: {slowed.seconds:.1f} s, "
            f"{slowed.seconds / plain.seconds:.2f} times the CPU's run "
            f"({slowed.processor_seconds / plain.processor_seconds:.2f} in processor time); "
            f"{slowed.halfway_mb:.0f} MB halfway and {slowed.final_mb:.0f} at the end, against {plain.final_mb:.0f}",
            flush=True,
        )
    few, many = (_measured([*emulated, "small", "npu", steps], folder).final_mb for steps in ("100", "3000"))
    print(f"emulating a small model's 100 and 3,000 steps: {few:.0f}, {many:.0f} MB", flush=True)


def checking(folder):
    traced = command_line("check", _TRAIN, "--against", _RUN, "--trace", "--")
    plain, slowed = (
        _measured([*command, "distilgpt2", "cpu", "3"], folder).seconds
        for command in ([sys.executable, _TRAIN], traced)
    )
    few, many = (_measured([*traced, "small", "cpu", steps], folder).final_mb for steps in ("100", "3000"))
    print(
        f"tracing distilgpt2: {slowed / plain:.2f} times; a small model's 100 and 3,000 steps: {few:.0f}, {many:.0f} MB"
    )
    (package,) = importlib.util.find_spec("transformers").submodule_search_locations
    print(
        f"scanning transformers: {best_of(1, command_line('check', package, '--against', _RUN), folder):.1f} s",
        flush=True,
    )
