"""Runs a run's repro scripts on the simulated device, with its faults and without. Prints those that do not tell."""

import json
import os
import random
import re
import signal
import sys
from pathlib import Path

import torch  # noqa: F401
from torch_npu import faults

from matrix.repro import repro_script
from matrix.show.repro import failures
from matrix.storage.runs import read_run
from tests.test_false_alarms import SIMULATOR_LACKS


def error_of(script, faulty):
    """In a child, since a script may crash or change a setting."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        faults.enabled = faulty
        signal.alarm(8)
        sys.modules["probes"] = None  # a script must not need it
        sys.stdout = None
        try:
            exec(script, {"__name__": "__main__"})
        except BaseException as error:
            os.write(writing, f"{type(error).__name__}: {error}"[:300].encode())
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, errors="replace") as pipe:
        return pipe.read() or ("died" if os.waitpid(child, 0)[1] else "")


def main(path):
    run, draw, untelling = read_run(Path(path)), random.Random(0), {}
    chosen = {api: draw.choice(found) for api, row in run.results.items() if (found := list(failures(row)))}
    chosen = {api: failure for api, failure in chosen.items() if not re.search(SIMULATOR_LACKS, api)}
    for api, (title, dtype, failure) in chosen.items():
        script = repro_script(run.environment, title, dtype, failure.message, failure.repro)
        if complaint := error_of(script, faulty=False) or ("" if error_of(script, faulty=True) else "passes"):
            untelling[f"{api} {title}"] = complaint
    print(json.dumps({"ran": len(chosen), "untelling": untelling}))


if __name__ == "__main__":
    main(sys.argv[1])
