"""Running the product as its users do."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from matrix.storage.runs import read_run

ROOT = Path(__file__).parent.parent
SIMULATED = ROOT / "tests" / "simulated"


def command_line(*arguments, python=sys.executable):
    return [str(python), "-m", "matrix", *map(str, arguments)]


def environment(npu=None, **variables):
    """With `npu`, a plan for the simulated device, which is then on the workers' path."""
    if npu is not None:
        variables |= {"PYTHONPATH": str(SIMULATED), "SIMULATED_NPU": json.dumps(npu)}
    variables.setdefault("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables


def matrix(*arguments, cwd, npu=None, status=0, python=sys.executable, quiet=True, stdin=None, **variables):
    done = subprocess.run(
        command_line(*arguments, python=python),
        cwd=cwd,
        env=environment(npu, **variables),
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr or not quiet
    return done


def _run_repro(folder, api, plan, *options):
    (folder / "repro.py").write_text(matrix("show", api, "--run=run.json", "--repro", *options, cwd=folder).stdout)
    return subprocess.run(
        [sys.executable, "repro.py"], cwd=folder, env=environment(plan), capture_output=True, text=True
    )


def assert_repro_tells_them_apart(folder, api, faults):
    sound = _run_repro(folder, api, {"noisy": True})
    assert sound.returncode == 0, sound.stderr
    assert _run_repro(folder, api, {"faults": faults}).returncode != 0


def selecting(apis=(), dtypes=()):
    return [*(f"--api={api if '.' in api else f'torch.{api}'}" for api in apis), *(f"--dtype={d}" for d in dtypes)]


def probe(folder, apis=(), dtypes=(), *options, npu=None, out="run.json", **variables):
    device = "cpu" if npu is None else "npu"
    arguments = ["probe", "--depth=smoke", f"--device={device}", "--out", out, *selecting(apis, dtypes), *options]
    matrix(*arguments, cwd=folder, npu=npu, **variables)
    return read_run(folder / out)


def statuses(run):
    return {(api, dtype): str(cell.status) for api, row in run.results.items() for dtype, cell in row.items()}


def fault(kernel, kind, *dtypes, **details):
    return {"kernel": kernel, "kind": kind, "dtypes": list(dtypes), **details}


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def walk_through(page, folder, variables):
    """Runs the shell blocks of a page of the manual, as a reader would."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "site_src/manual" / page).read_text(), re.DOTALL)
    done = subprocess.run(["bash", "-ec", "".join(blocks)], cwd=folder, text=True, capture_output=True, env=variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def published_apis():
    return [line for line in (ROOT / "tests" / "published_apis.txt").read_text().splitlines() if line[0] != "#"]
