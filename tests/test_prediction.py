"""What `check` predicts of a model is what happens to it on the faulty device."""

import json
import random
import subprocess
import sys

import pytest

from tests.commands import ROOT, command_line, environment, fault, probe
from tests.published import rows_of
from tests.records import store

TRAIN = ROOT / "tests/models/train.py"
MODELS = ["small", *(pytest.param(name, marks=pytest.mark.whole) for name in ("distilgpt2", "resnet18"))]
_PLUMBING = ("copy_", "_copy_from", "empty", "empty_strided", "add", "_local_scalar_dense")


@pytest.fixture(autouse=True)
def short_inputs(monkeypatch):
    monkeypatch.setenv("TOKENS", "16")


def traced(folder, model, against):
    arguments = ["check", TRAIN, "--against", against, "--trace", "--format=csv", "--", model, "cpu"]
    done = subprocess.run(command_line(*arguments), cwd=folder, capture_output=True, text=True)
    findings = rows_of(done)
    fails = any(found["severity"] in ("blocker", "wrong", "limit") for found in findings)
    status = 1 if fails else 2 * ("No call was judged" in done.stderr)
    assert done.returncode == status, done.stderr
    return findings


def on_device(folder, model, faults):
    """Whether it ran to the end, and the kernels whose fault fired."""
    log = folder / "fired.log"
    log.write_text("")
    plan = {"faults": faults, "log": str(log)}
    done = subprocess.run([sys.executable, TRAIN, model, "npu"], env=environment(plan), capture_output=True, text=True)
    return done, {json.loads(line)[-1].partition(".")[0] for line in log.read_text().splitlines()}


def calls_of(folder, model):
    """Against a matrix with no rows, every distinct call is reported."""
    return {(found["api"], found["dtype"]) for found in traced(folder, model, store(folder, {}))}


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_nearly_every_call_has_a_row(tmp_path, capsys, model):
    known = json.loads((ROOT / "data/runs/torch-2.13.0-cpu.json").read_text())["results"]
    findings = traced(tmp_path, model, ROOT / "data/runs/torch-2.13.0-cpu.json")
    assert not [found for found in findings if found["severity"] == "blocker"]
    unknown = {found["api"] for found in findings} - set(known)
    apis = {api for api, _ in calls_of(tmp_path, model)}
    with capsys.disabled():
        print(f"\n{model}: {len(apis) - len(unknown)} of {len(apis)} APIs have a row; not {sorted(unknown)}")
    assert len(unknown) <= 0.02 * len(apis)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_prediction_matches_reality(tmp_path, model):
    done, reached = on_device(tmp_path, model, [fault("*", "harmless", "float32")])
    assert done.returncode == 0, done.stderr
    known = json.loads((ROOT / "data/runs/torch-2.13.0-cpu.json").read_text())["results"]
    apis = sorted({api for api, _ in calls_of(tmp_path, model) if api in known} | {"torch.kron"})
    kernels = random.Random(model).sample(sorted(reached - {*_PLUMBING}), 1 if model == "small" else 3)
    # The model hits none of these: another kernel, another dtype, and a rank that it never has.
    missed = [fault("kron", "unsupported"), *(fault(kernel, "unsupported", "float16") for kernel in kernels)]
    missed += [fault("tanh", "unsupported", when="rank_above", bound=6)]

    def predicted(faults):
        (tmp_path / "run.json").unlink(missing_ok=True)
        options = ["--depth=full", "--max-elements=4096"]
        probe(tmp_path, apis, ["fp16", "fp32", "int64"], *options, npu={"faults": faults})
        return [found for found in traced(tmp_path, model, "run.json") if found["severity"] in ("blocker", "limit")]

    assert predicted(missed) == []
    assert on_device(tmp_path, model, missed)[0].returncode == 0
    for kernel in kernels:
        faults = [*missed, fault(kernel, "unsupported", "float32")]
        assert on_device(tmp_path, model, faults)[0].returncode != 0
        assert predicted(faults), kernel
