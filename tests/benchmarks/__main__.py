"""Prints the manual's speed figures: `python -m tests.benchmarks [--full] [--peer PATH_TO_TORCHCTS]`."""

import argparse
import shutil
import tempfile
from pathlib import Path

from matrix.model.cells import Depth
from matrix.model.runfile import read_run, write_run
from tests.benchmarks.measure import best_of, timed
from tests.benchmarks.torchcts import run_peer
from tests.commands import ROOT, command_line, published_apis, selecting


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


def light_commands(folder):
    run = read_run(folder / "run.json")
    large = {f"{api}{copy or ''}": row for copy in range(4) for api, row in run.results.items()}
    for label, targets, results in (("1 target", 1, run.results), ("10 targets", 10, large)):
        run.results = results
        for target in range(targets):
            write_run(folder / "data" / "runs" / f"{target}.json", run)
        commands = [["--help"], ["show", "torch.add"], ["export", "data/runs/0.json"], ["render"]]
        times = [f"{words[0]} {best_of(3, command_line(*words), folder):.2f} s" for words in commands]
        print(f"{label} of {len(results)} APIs: {', '.join(times)}", flush=True)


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="the `torchcts` program; adds some minutes")
    parser.add_argument("--full", action="store_true", help="time full depth too; adds some minutes")
    arguments = parser.parse_args()
    peer = arguments.peer
    with tempfile.TemporaryDirectory() as name:
        folder, apis = Path(name), published_apis()
        ours = probe_rate(f"{len(apis)} published APIs", folder, *selecting(apis))
        alone = probe_rate("the same, one worker", folder, "--jobs=1", *selecting(apis))
        paddle = probe_rate("all of Paddle", folder, "--framework=paddle")
        torch = probe_rate("all of torch", folder)
        print(f"Paddle's rate is {paddle / torch:.2f} times torch's")
        light_commands(folder)
        operators(folder)
        if arguments.full:
            smoke, full = (timed(command_line("probe", f"--depth={d}", f"--out={d}.json"), folder) for d in Depth)
            print(f"full depth: {full.seconds:.0f} s, {full.seconds / smoke.seconds:.0f} times smoke; ", end="")
            print(f"largest process {full.largest_process_mb:.0f} MB", flush=True)
        if peer:
            cells, seconds, inside = run_peer(peer.absolute(), apis, folder / "peer")
            theirs = cells / seconds
            print(f"TorchCTS: {cells} cells in {seconds:.0f} s ({inside:.0f} s inside tests), {theirs:.1f} a second")
            print(f"ratio: {ours / theirs:.0f} times, or {alone / theirs:.0f} times with one worker")


if __name__ == "__main__":
    main()
