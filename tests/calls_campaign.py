"""Plants faults on kernels drawn by a seed, and scores `probe --calls` against what the model itself hits."""

import csv
import json
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, field

from tests.campaign import logged
from tests.commands import ROOT, command_line, environment, fault, matrix

STATUS_OF = {
    "wrong": "wrong",
    "unsupported": "unsupported",
    "fallback": "fallback",
    "segfault": "crash",
    "late_error": "crash",
}
_KINDS = ["wrong"] * 8 + ["unsupported"] * 3 + ["fallback"] * 3 + ["segfault", "late_error"]
_CONDITIONS = [
    *[{}] * 3,
    {"dtypes": ["bfloat16"]},
    {"dtypes": ["float32"]},
    {"when": "rank_above", "bound": 3},
    {"when": "size_above", "bound": 500},
    {"when": "strided"},
    {"when": "backward"},
]
_UNUSED_KERNELS = ("tan", "erfinv", "cummax", "kthvalue", "logaddexp", "atan2")
_CANARY = "add"  # A worker checks its device with this kernel.


def rows_in(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class Score:
    named: int = 0
    at_once: int = 0  # These were named before any fault was mended.
    missed: list = field(default_factory=list)
    not_hit: int = 0
    others: list = field(default_factory=list)  # These calls are listed, though no fault of the model's fired in them.


class Campaign:
    def __init__(self, folder, models):
        self.folder, self.models = folder, models
        shutil.copy(ROOT / "tests/models/calling.py", folder)
        matrix("check", "calling.py", "--trace", "--save=model.calls", "--", "cpu", *models, cwd=folder)
        self.kernels = sorted(self.hit_by_the_model([fault("*", "harmless")]) - {_CANARY})

    def hit_by_the_model(self, faults):
        """Run the models themselves on the device, with faults that fire as these would and do no harm."""
        log = self.folder / "model.log"
        log.write_text("")
        plan = {"faults": [one | {"kind": "harmless"} for one in faults], "log": str(log)}
        command = [sys.executable, "calling.py", "npu", *self.models]
        done = subprocess.run(command, cwd=self.folder, env=environment(plan), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return {json.loads(line)[-1].partition(".")[0] for line in log.read_text().splitlines()}

    def play(self, seed, count, score):
        """One fault may stop a call before another fires. So the named ones are mended, and the probe is run again."""
        draw = random.Random(seed)
        kernels = draw.sample(self.kernels, count) + draw.sample(_UNUSED_KERNELS, 2)
        faults = {kernel: fault(kernel, draw.choice(_KINDS)) | draw.choice(_CONDITIONS) for kernel in kernels}
        # The dispatcher's fallback, which a device announces once, holds for every call of an operator.
        faults |= {kernel: fault(kernel, "fallback") for kernel, one in faults.items() if one["kind"] == "fallback"}
        hit = self.hit_by_the_model(faults.values())
        score.not_hit += len(faults) - len(hit)
        is_first = True
        while named := self._named(faults, hit, score):
            score.named, score.at_once = score.named + len(named), score.at_once + len(named) * is_first
            faults, is_first = {kernel: one for kernel, one in faults.items() if kernel not in named}, False
            if not hit & faults.keys():
                break
        score.missed += [faults[kernel] for kernel in sorted(hit & faults.keys())]
        return score

    def _named(self, faults, hit, score):
        """Return the kernels that fired in a call which the probe lists, with the status that their fault deserves."""
        log = self.folder / "probe.log"
        log.write_text("")
        plan = {"faults": list(faults.values()), "log": str(log), "noisy": True}
        command = command_line("probe", "--device=npu", "--calls=model.calls", "--out=out")
        done = subprocess.run(command, cwd=self.folder, env=environment(plan), capture_output=True, text=True)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
        fired = {cell: {overload.partition(".")[0] for _, overload in hits} for cell, hits in logged(log).items()}
        named = set()
        for row in rows_in(self.folder / "out"):
            if row["status"] not in ("supported", "untested"):
                suspects = fired.get((row["api"], row["dtype"]), set()) & hit
                causes = {kernel for kernel in suspects if STATUS_OF[faults[kernel]["kind"]] == row["status"]}
                named |= causes
                score.others += [] if causes else [(row["api"], row["direction"], row["status"], row["case"])]
        return named
