"""Fault campaigns: plant faults on kernels drawn by a seed, probe, and score against the device's own log."""

import json
import random
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field

from matrix.model.dtypes import LONG_NAMES
from tests.commands import ROOT, environment, fault, probe, statuses


@dataclass(frozen=True)
class Kind:
    fault: str
    status: str
    dtypes: tuple = ()  # to probe; all if empty
    details: dict = field(default_factory=dict)
    costly: bool = False  # each hit takes new workers, so few APIs a kernel are probed


KINDS = {
    "wrong": Kind("wrong", "wrong"),
    "one_percent": Kind("wrong", "wrong", ("fp32",), {"size": 0.01}),
    "downcast": Kind("downcast", "downcast", ("fp32", "fp64", "complex128")),
    "unsupported": Kind("unsupported", "unsupported"),
    "fallback": Kind("fallback", "fallback"),
    "unnamed_fallback": Kind("unnamed_fallback", "fallback", ("fp32", "int64"), costly=True),
    "segfault": Kind("segfault", "crash", ("fp32",), costly=True),
    "exit": Kind("native_exit", "crash", ("fp16",), costly=True),
    "late_error": Kind("late_error", "crash", ("int32",), costly=True),
    "dead_queue": Kind("dead_queue", "crash", ("fp64",), costly=True),
    "hang": Kind("hang", "timeout", ("fp32",), costly=True),
    "out_of_memory": Kind("out_of_memory", "untested", ("bf16",), costly=True),
}


def logged(path):
    """(api, dtype) -> [(case, overload)], from the simulated device's log."""
    fired = defaultdict(list)
    for line in path.read_text().splitlines() if path.exists() else ():
        api, dtype, case, _, overload = json.loads(line)
        if api:
            fired[api, dtype].append((case, overload))
    return fired


class Baseline:
    """A fault-free run, and the kernels that each of its cells reaches."""

    def __init__(self, folder, apis=()):
        log = folder / "reached.log"
        self.run = probe(folder, apis, npu={"faults": [fault("*", "harmless")], "log": str(log)})
        self.statuses = statuses(self.run)
        self.apis = sorted(api for api, row in self.run.results.items() if "" not in row)
        self.reached = {
            cell: {overload.partition(".")[0] for _, overload in hits}
            for cell, hits in logged(log).items()
            if cell[1] and self.statuses[cell] == "supported"
        }


@dataclass
class Score:
    right: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    tainted: list = field(default_factory=list)

    @property
    def rate(self):
        return len(self.right) / (len(self.right) + len(self.missed))


def run_campaign(folder, baseline, kind, kernel_count, seed):
    draw = random.Random(seed)
    users = defaultdict(set)
    for (api, dtype), kernels in baseline.reached.items():
        for kernel in kernels if dtype in (kind.dtypes or [dtype]) else ():
            users[kernel].add(api)
    kernels = draw.sample(sorted(users), kernel_count)
    apis = baseline.apis
    if kind.costly:
        hit = [api for kernel in kernels for api in draw.sample(sorted(users[kernel]), min(2, len(users[kernel])))]
        spared = [api for api in apis if not any(api in users[kernel] for kernel in kernels)]
        apis = hit + draw.sample(spared, min(40, len(spared)))
    faults = [fault(kernel, kind.fault, **kind.details) for kernel in kernels]
    if kind.costly:  # in one dtype only, so that the canary has a sound kernel
        faults = [planted | {"dtypes": [LONG_NAMES[d] for d in kind.dtypes]} for planted in faults]
    options = ["--timeout=2"] if kind.fault == "hang" else []
    log = folder / "fired.log"
    run = probe(folder, apis, kind.dtypes, *options, npu={"faults": faults, "log": str(log)})
    fired = logged(log)
    changed = _changed(list(fired), faults) if kind.fault in ("wrong", "downcast") else fired

    score = Score()
    for (api, dtype), status in statuses(run).items():
        before = baseline.run.results[api][dtype]
        if (api, dtype) not in fired:
            if run.results[api][dtype] != before:
                score.tainted.append((api, dtype, status))
        elif before.status == "supported" and (api, dtype) in changed:
            some_pass = kind.fault == "unsupported" and len({case for case, _ in fired[api, dtype]}) < before.cases
            expected = "limited" if some_pass else kind.status
            (score.right if status == expected else score.missed).append((api, dtype, status))
    return score


def _changed(cells, faults):
    """A wrong intermediate need not reach the API's result."""
    oracle = [sys.executable, "-m", "tests.campaign_oracle"]
    variables = environment({"faults": faults}, OMP_NUM_THREADS="1")
    done = subprocess.run(oracle, input=json.dumps(cells), env=variables, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(map(tuple, json.loads(done.stdout)))
