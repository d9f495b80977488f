"""The peer: TorchCTS's forward OpInfo tests, on the same APIs and dtypes."""

import os
import subprocess
from xml.etree import ElementTree

from matrix.model.dtypes import DTYPES, LONG_NAMES
from tests.benchmarks.measure import timed


def run_peer(program, apis, folder):
    """Returns the cells that it ran, its seconds, and the seconds spent inside its tests."""
    folder.mkdir()
    init = [program, "init", "--template", "complete", "--non-interactive"]
    subprocess.run(init, cwd=folder, check=True, capture_output=True)
    names = " or ".join(f"clean-{api.removeprefix('torch.')}-" for api in apis)
    command = [program, "run", "--device", "cpu", "--suite", "opinfo", "--level", "8"]
    command += [f"--dtype={LONG_NAMES[dtype]}" for dtype in DTYPES]
    command += ["-k", f"test_op_forward and ({names})", f"--junitxml={folder / 'tests.xml'}"]
    before = os.times()
    seconds = timed(command, folder, check=False).seconds
    # Its processor time, if that is less: a busy machine must not flatter us.
    seconds = min(seconds, sum(os.times()[2:4]) - sum(before[2:4]))
    ran = [case for case in ElementTree.parse(folder / "tests.xml").iter("testcase") if case.find("skipped") is None]
    return len(ran), seconds, sum(float(case.get("time")) for case in ran)
