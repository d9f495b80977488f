"""`check` on a real model and a real library."""

import importlib.util
import subprocess
import sys

from tests.benchmarks.measure import best_of
from tests.commands import ROOT, command_line

_RUN = ROOT / "data/runs/torch-2.13.0-cpu.json"
_TRAIN = ROOT / "tests/models/train.py"


def _measured(command, folder):
    """The seconds and megabytes that the script itself reports."""
    done = subprocess.run(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True)
    return map(float, done.stdout.partition("measured ")[2].split()[:2])


def checking(folder):
    traced = command_line("check", _TRAIN, "--against", _RUN, "--trace", "--")
    (plain, _), (slowed, _) = (
        _measured([*command, "distilgpt2", "cpu", "3"], folder) for command in ([sys.executable, _TRAIN], traced)
    )
    (_, few), (_, many) = (_measured([*traced, "small", "cpu", steps], folder) for steps in ("100", "3000"))
    print(
        f"tracing distilgpt2: {slowed / plain:.2f} times; a small model's 100 and 3,000 steps: {few:.0f}, {many:.0f} MB"
    )
    (package,) = importlib.util.find_spec("transformers").submodule_search_locations
    print(
        f"scanning transformers: {best_of(1, command_line('check', package, '--against', _RUN), folder):.1f} s",
        flush=True,
    )
