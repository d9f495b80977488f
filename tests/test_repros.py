"""One repro of every API that a fault reaches fails on the faulty device, and passes on the sound one."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from matrix.repro import repro_script
from matrix.show.repro import failures
from matrix.storage.runs import read_run
from tests.commands import ROOT, environment, fault, probe
from tests.records import NPU

# Between them these reach functions, methods, modules, optimizers, distributions, checks and ambiguous results.
KERNELS = """
    mul div sum mean exp log sqrt addmm mm bmm sort topk argmax max min cummax median kthvalue mode _unique2
    _linalg_svd linalg_qr _linalg_eigh linalg_eig linalg_lu_factor_ex normal_ uniform_ bernoulli_ randperm multinomial
    where cat index convolution native_batch_norm _softmax cumsum clamp abs neg eq fill_ linalg_vector_norm
"""
SOME = "sort argmax linalg.svd linalg.lu_factor multinomial distributions.Normal.cdf nn.utils.prune.l1_unstructured"


def test_every_stored_repro_is_a_whole_script_that_passes_the_linter(tmp_path):
    """No name is missing or defined twice, whichever helpers a script needs."""
    runs = [*(ROOT / "data/runs").glob("*cuda*.json"), *(ROOT / "tests/stored").glob("*/runs/*.json")]
    sources = {
        (run.environment.framework, dtype, failure.repro): run.environment
        for run in map(read_run, runs)
        for row in run.results.values()
        for _, dtype, failure in failures(row)
    }
    for number, ((_, dtype, source), measured_on) in enumerate(sources.items()):
        (tmp_path / f"torch{number}.py").write_text(repro_script(measured_on, "title", dtype, "", source))
    every_helper = "def call():\n    return gradients(judged(in_place(tensor, dtype, drawn_rows, sorted_rows, nan)))\n"
    paddle = replace(NPU, framework="paddle", versions={})
    (tmp_path / "paddle.py").write_text(repro_script(paddle, "title", "fp32", "", f'{every_helper}COMPARE = "draws"'))
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--target-version=py310",
        "--select=F811,F821",
        tmp_path,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(sources) > 100) == (0, True), done.stdout
    assert "_STANDARD_ERRORS = 6.5" in (tmp_path / "paddle.py").read_text()
    assert "import torch" not in (tmp_path / "paddle.py").read_text()


def outcome(folder, apis, dtypes, kind):
    plan = {"noisy": True, "faults": [fault(kernel, kind) for kernel in KERNELS.split()]}
    probe(folder, apis, dtypes, "--timeout=4", npu=plan)  # a wrong kernel can keep a rejection sampler looping
    runner = [sys.executable, "-m", "tests.repro_runner", folder / "run.json"]
    variables = environment(plan, OMP_NUM_THREADS="1")
    done = subprocess.run(runner, env=variables, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("kind", ["wrong", "unsupported"])
def test_slice(tmp_path, kind):
    found = outcome(tmp_path, [f"torch.{api}" for api in SOME.split()], ["fp32"], kind)
    assert found["untelling"] == {}
    assert found["ran"] >= 6


@pytest.mark.whole
@pytest.mark.parametrize("kind", ["wrong", "unsupported"])
def test_whole(tmp_path, capsys, kind):
    found = outcome(tmp_path, [], ["bf16", "fp32", "int64", "complex64"], kind)
    with capsys.disabled():
        print(f"\n{kind}: {found}")
    assert found["untelling"] == {}
    assert found["ran"] > 400
