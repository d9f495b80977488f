"""Prints the manual's speed figures: `python -m tests.benchmarks [PART]... [--peer PATH_TO_TORCHCTS]`."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from matrix.storage.runs import read_run
from tests.benchmarks.checking import checking, emulating
from tests.benchmarks.documents import claims, site
from tests.benchmarks.measure import best_of, timed
from tests.benchmarks.torchcts import run_peer
from tests.commands import ROOT, command_line, environment, selecting

_RUN = ROOT / "data/runs/torch-2.13.0-cpu.json"


def probe_rate(label, folder, *options):
    """Counts only the cells that the CPU accepts, by the wall clock, start-up included."""
    out = folder / "run.json"
    out.unlink(missing_ok=True)
    timing = timed(command_line("probe", "--depth=smoke", "--out", out, *options), folder)
    cells = sum(cell.listed for row in read_run(out).results.values() for dtype, cell in row.items() if dtype)
    rate = cells / timing.seconds
    print(f"{label}: {cells} cells in {timing.seconds:.1f} s, {rate:.0f} a second; ", end="")
    print(f"largest process {timing.largest_process_mb:.0f} MB", flush=True)
    return rate


def probing(folder, peer):
    started = time.perf_counter()
    loop = [sys.executable, "-m", "tests.benchmarks.bare_loop"]
    bare = json.loads(subprocess.run(loop, cwd=ROOT, env=environment(), capture_output=True, check=True).stdout)
    bare_rate = bare["cells"] / (time.perf_counter() - started)
    apis = sorted(set(bare["apis"]) & read_run(_RUN).results.keys())
    ours = probe_rate(f"the {len(apis)} APIs of OpInfo", folder, *selecting(apis))
    print(f"the bare loop: {bare_rate:.0f} a second; we are at {ours / bare_rate:.1f} times that")
    probe_rate("all of Paddle", folder, "--framework=paddle")
    one, two = (probe_rate(f"all of torch, {jobs} at a time", folder, f"--jobs={jobs}") for jobs in (1, 2))
    print(f"two workers: {two / one:.2f} times one", flush=True)
    if peer:
        cells, seconds, inside = run_peer(peer.absolute(), apis, folder / "peer")
        print(
            f"TorchCTS: {cells} cells in {seconds:.0f} s ({inside:.0f} s inside tests), {cells / seconds:.1f} a second"
        )
        print(f"we are at {ours * seconds / cells:.0f} times that", flush=True)


def depth(folder):
    smoke, full = (timed(command_line("probe", f"--depth={d}", f"--out={d}.json"), folder) for d in ("smoke", "full"))
    print(f"full depth: {full.seconds:.0f} s, {full.seconds / smoke.seconds:.0f} times smoke; ", end="")
    print(f"largest process {full.largest_process_mb:.0f} MB", flush=True)


def predicting(folder):
    timed(command_line("emulator", "setup"), folder)
    smoke = timed(command_line("probe", "--depth=smoke", "--out=smoke.json"), folder)
    whole = timed(command_line("predict", "--chip=A2", "--out=prediction.json"), folder)
    print(
        f"a prediction: {whole.seconds:.0f} s, {whole.seconds / smoke.seconds:.1f} times the CPU's smoke run; ", end=""
    )
    print(f"largest process {whole.largest_process_mb:.0f} MB", flush=True)


def commands(folder):
    """On the committed data."""
    older = ROOT / "data/runs/torch-2.7.1-cpu.json"
    light = [["--help"], ["show", "torch.add"], ["diff", older, _RUN], ["export", _RUN], ["render", "--check"]]
    print(", ".join(f"{words[0]} {best_of(3, command_line(*words), ROOT):.2f} s" for words in light), flush=True)


def operators(folder):
    source = ROOT / "data" / "operators"
    timed(command_line("operator", "render", source, "--out=two"), folder)
    for count in (500, 5000):
        for number in range(count):
            readme = folder / f"repository{count}" / str(number) / "README.md"
            readme.parent.mkdir(parents=True)
            shutil.copy(folder / "two" / ("radix_top_k", "masked_select_v3")[number % 2] / "README.md", readme)
        read = best_of(1, command_line("operator", "import", f"repository{count}", f"--out=yaml{count}"), folder)
        write = best_of(1, command_line("operator", "render", f"yaml{count}", f"--out=readmes{count}"), folder)
        print(f"{count} operators: import {read:.1f} s, render {write:.1f} s", flush=True)


PARTS = {
    part.__name__: part for part in (commands, operators, claims, site, checking, emulating, depth, predicting, probing)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--peer", type=Path, help="the `torchcts` program; adds some 20 minutes")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder), *([arguments.peer] if name == "probing" else []))


if __name__ == "__main__":
    main()
