"""The source of a repro script's call, for a case that runs on several ranks."""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from probes.cases.recipe import Join, OnRanks, RankCase
from probes.ranks.group import RANKS
from probes.repro.function_source import standalone

_CALL = "def call():\n    if device == DEVICE:\n        on_ranks()(join(), check(), DEVICE)\n"


def repro_source(probe: OnRanks, case: RankCase) -> str:
    return "\n".join(
        [_CALL, standalone("check", case.shown or case.function, {}), _launcher_source(probe.setup.shown_join)]
    )


@functools.cache
def _launcher_source(join: Join) -> str:
    return "\n".join([standalone("join", join, {}), standalone("on_ranks", run_on_ranks, {})])


def run_on_ranks(join: Join, check: Callable[[str], None], kind: str) -> None:
    """Run this script again for each rank. In such a copy, make the call."""
    if "REPRO_RANK" in os.environ:
        rank = int(os.environ["REPRO_RANK"])
        card = kind if kind == "cpu" else f"{kind}:{rank}"
        join(card, rank, RANKS, os.environ["REPRO_STORE"])
        check(card)
        time.sleep(1)  # Another rank may still be receiving from this one.
        os._exit(0)
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"REPRO_STORE": str(Path(folder, "store"))}
        command = [sys.executable, sys.argv[0]]
        ranks = [subprocess.Popen(command, env=variables | {"REPRO_RANK": str(rank)}) for rank in range(RANKS)]
        try:
            while None in (codes := [process.poll() for process in ranks]) and not any(codes):
                time.sleep(0.1)
        finally:
            for process in ranks:
                process.kill()
    assert not any(codes), f"the ranks ended with {codes}"
