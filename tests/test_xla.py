"""The probe on torch_xla's CPU device, which is real, lazy and written by somebody else."""

import random
import subprocess
from collections import Counter

import pytest

from matrix.repro import repro_script
from matrix.show.repro import failures
from matrix.storage.runs import read_run
from tests.commands import ROOT, environment, matrix, selecting, statuses

PYTHON = ROOT / ".venv-xla/bin/python"
FINDINGS = ("wrong", "unsupported", "limited", "downcast", "crash", "timeout")

pytestmark = [
    pytest.mark.whole,
    pytest.mark.skipif(not PYTHON.exists(), reason="needs `make setup-xla`, which needs micromamba"),
]


def probe_xla(folder, apis, dtypes, depth="smoke"):
    options = ["--device=xla", f"--depth={depth}", "--jobs=1", "--out=run.json", *selecting(apis, dtypes)]
    matrix("probe", *options, cwd=folder, python=PYTHON, PJRT_DEVICE="CPU")
    return read_run(folder / "run.json")


def drawn_apis(count):
    listing = "from probes.torch.backend import TorchBackend; print(*TorchBackend('cpu').survey().probes)"
    done = subprocess.run([PYTHON, "-c", listing], env=environment(), capture_output=True, text=True, check=True)
    return random.Random(0).sample(sorted(done.stdout.split()), count)


def fails_as_reported(failure, done):
    """A script that fails for a reason of its own, such as a missing import, shows nothing."""
    if failure.message.startswith("killed by"):
        return done.returncode < 0
    expected = failure.message.partition(":")[0]
    expected = (expected,) if expected.endswith("Error") else ("AssertionError", "Misbehaved")
    return done.returncode != 0 and any(name in done.stderr for name in expected)


def untelling_repros(folder, run):
    """Return the findings whose script is missing, or does not fail as the run says."""
    untelling = {cell: "no repro" for cell, status in statuses(run).items() if status in FINDINGS}
    for api, row in run.results.items():
        for title, dtype, failure in failures(row):
            untelling.pop((api, dtype), None)
            script = folder / f"{api} {title}.py".replace("/", " ")
            script.write_text(repro_script(run.environment, title, dtype, failure.message, failure.repro))
            done = subprocess.run([PYTHON, script], env=environment(), capture_output=True, text=True, timeout=300)
            if not fails_as_reported(failure, done):
                untelling[api, title] = done.stderr[-300:] or "passes"
    return untelling


def test_every_finding_among_300_apis_has_a_repro_that_fails(tmp_path, capsys):
    run = probe_xla(tmp_path, drawn_apis(300), ["bf16", "fp32", "int64"])
    counts = Counter(statuses(run).values())
    with capsys.disabled():
        print(f"\nxla: {dict(counts)}")
    assert counts["supported"] > 400
    assert untelling_repros(tmp_path, run) == {}


def test_fallbacks_are_counted_and_reading_a_number_is_none(tmp_path):
    run = probe_xla(tmp_path, ["add", "median", "torch.Tensor.item"], ["fp32"])
    assert {api: str(row["fp32"].status) for api, row in run.results.items()} == {
        "torch.add": "supported",
        "torch.median": "fallback",
        "torch.Tensor.item": "supported",
    }
    assert run.results["torch.median"]["fp32"].host_operators == ("aten::median", "aten::median.dim_values")


def test_only_the_seeding_that_fails_is_blamed(tmp_path):
    """`torch.manual_seed` does not reach XLA's generator, and its printed script runs with no variable set."""
    run = probe_xla(tmp_path, ["manual_seed", "initial_seed"], [])
    assert statuses(run) == {("torch.manual_seed", ""): "wrong", ("torch.initial_seed", ""): "supported"}
    script = matrix("show", "torch.manual_seed", "--run=run.json", "--repro", cwd=tmp_path).stdout
    done = subprocess.run([PYTHON, "-c", script], cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert "Misbehaved: expected: the seed decides" in done.stderr


def test_every_limit_at_full_depth_has_a_repro_that_fails(tmp_path):
    apis = """add abs sum cumsum sort topk matmul softmax where clamp gather index_select cat tril var argmax
        nn.functional.conv2d nn.functional.gelu nn.LayerNorm Tensor.addcmul_"""
    run = probe_xla(tmp_path, [f"torch.{api}" for api in apis.split()], ["fp32", "int64"], "full")
    assert run.results["torch.cumsum"]["fp32"].limits
    assert untelling_repros(tmp_path, run) == {}


def test_an_error_in_compiling_a_graph_is_no_crash(tmp_path):
    assert statuses(probe_xla(tmp_path, ["erfinv"], ["int64"])) == {("torch.erfinv", "int64"): "unsupported"}
