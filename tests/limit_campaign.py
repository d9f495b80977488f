"""Plants each kind of limit on kernels drawn by a seed from all that the APIs reach, and scores a full probe."""

import json
import random
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field

from matrix.model.dtypes import LONG_NAMES
from tests.campaign import logged
from tests.commands import ROOT, environment, fault, probe


def between_powers(low, high):
    return lambda draw: int(2 ** draw.uniform(low, high))


@dataclass(frozen=True)
class Kind:
    fault: str
    when: str
    limit: str  # A pattern of the limit's compact form, with {} for the bound.
    bound: object = lambda draw: None
    dtype: str = "fp32"


KINDS = {
    "strided": Kind("wrong", "strided", "contiguous"),
    "channels_last": Kind("unsupported", "channels_last", "no-layout-channels_last"),
    "through_float32": Kind("through_float32", "", "abs<=16777216", dtype="int32"),
    "nan": Kind("unsupported", "nan", "value!=NaN"),
    "nan_lost": Kind("nan_lost", "nan", "value!=NaN"),
    "empty": Kind("leftover", "empty", "numel>=1"),
    "zero_dim": Kind("unsupported", "zero_dim", "rank>=1"),
    "second_zero_dim": Kind("unsupported", "second_zero_dim", r"\w+\.shape!=\[\]|rank>=1"),
    "tail": Kind("wrong_tail", "", "aligned", dtype="fp16"),
    "backward": Kind("wrong", "backward", "backward"),
    "out": Kind("wrong", "out", "out=None"),
    "rank": Kind("unsupported", "rank_above", "rank<={}", lambda draw: draw.randint(5, 8)),
    "argument": Kind("unsupported", "argument", r"\w+(!=.+|=None)"),
    "broadcast": Kind("unsupported", "broadcast", "no-broadcast"),
    "several_broadcast": Kind("unsupported", "several_broadcast", "broadcast<=1"),
    "range": Kind("unsupported", "abs_above", "abs<={}", between_powers(7, 20)),
    "size": Kind("unsupported", "output_above", "numel<={}", between_powers(13, 22)),
    "length": Kind("unsupported", "length_above", r"\w+\.shape\[-1\]<={}", between_powers(8, 12)),
    "index_dtype": Kind("unsupported", "int32_index", "index!=int32"),
}


class Reach:
    """The kernels that each API reaches on a sound device."""

    def __init__(self, folder, apis=()):
        self._folder, self._apis, self._known = folder, apis, {}

    def of(self, dtype, backward):
        if (key := (dtype, backward)) not in self._known:
            log = self._folder / f"{dtype}-{backward}.log"
            plan = {"faults": [fault("*", "harmless", when="backward" if backward else "forward")], "log": str(log)}
            options = ["--depth=full", "--max-elements=64"] * backward
            run = probe(self._folder, self._apis, [dtype], *options, npu=plan, out=f"{log.stem}.json")
            self._known[key] = {
                api: {overload.partition(".")[0] for _, overload in hits}
                for (api, probed), hits in logged(log).items()
                if probed == dtype and run.results[api][dtype].status == "supported"
            }
        return self._known[key]


@dataclass
class Score:
    planted: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    inexact: list = field(default_factory=list)  # These were found, but under another condition or bound.

    @property
    def found(self):
        return len(self.planted) - len(self.missed)

    @property
    def exact(self):
        return self.found - len(self.inexact)


def _request(reach, name, count, seed):
    kind, draw = KINDS[name], random.Random(f"{name} {seed}")
    kernels_of, users = reach.of(kind.dtype, name == "backward"), defaultdict(list)
    # A bound on a kernel is the same bound on an API that does little else, so those are asked first.
    for api in sorted(draw.sample(sorted(kernels_of), len(kernels_of)), key=lambda api: len(kernels_of[api])):
        for kernel in kernels_of[api]:
            users[kernel].append(api)
    kernels = [(kernel, users[kernel], kind.bound(draw)) for kernel in draw.sample(sorted(users), len(users))]
    planted = {"fault": kind.fault, "when": kind.when, "dtype": LONG_NAMES[kind.dtype]}
    return {"name": name, "kernels": kernels, "count": count, **planted}


def draw_faults(reach, names, count, seed):
    """For each kind, draw kernels until the oracle has found `count` on which it can occur, each with an API."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.limit_oracle"],
        input=json.dumps([_request(reach, name, count, seed) for name in names]),
        env=environment({}, OMP_NUM_THREADS="1"),
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return {
        name: [
            fault(kernel, KINDS[name].fault, when=KINDS[name].when, bound=bound, api=api) for kernel, api, bound in own
        ]
        for name, own in zip(names, json.loads(done.stdout), strict=True)
    }


def scored(folder, faults):
    """Probe with each fault confined to its own API, and score each kind. Faults that share an API take turns."""
    scores = {name: Score(own) for name, own in faults.items()}
    waiting = [(name, planted) for name, own in faults.items() for planted in own]
    while waiting:
        dtype = KINDS[waiting[0][0]].dtype
        turn = {planted["api"]: (name, planted) for name, planted in waiting if KINDS[name].dtype == dtype}
        waiting = [one for one in waiting if one not in turn.values()]
        (folder / "run.json").unlink(missing_ok=True)
        run = probe(folder, turn, [dtype], "--depth=full", npu={"faults": [planted for _, planted in turn.values()]})
        for api, (name, planted) in turn.items():
            if not (said := findings(run.results[api][dtype])):
                scores[name].missed.append((planted["kernel"], api, planted["bound"]))
            elif not all(is_exact(KINDS[name], planted["bound"], finding) for finding in said):
                scores[name].inexact.append((planted["kernel"], api, planted["bound"], said))
    return scores


def findings(cell):
    said = [limit.condition.compact for limit in cell.limits]
    said += [str(cell.status)] * (cell.status not in ("supported", "untested") and not said)
    return said + ["backward"] * bool(cell.backward and cell.backward.status == "wrong")


def is_exact(kind, bound, finding):
    """A size grows by whole rows, so its bound counts if it is at most 1% short."""
    stated = finding.partition(" if ")[0]
    if kind.when == "output_above" and stated.startswith("numel<="):
        return 0.99 * bound <= int(stated.removeprefix("numel<=")) <= bound
    # A faulty forward kernel may be called in backward too.
    return stated == "backward" or bool(re.fullmatch(kind.limit.format(bound), stated))
