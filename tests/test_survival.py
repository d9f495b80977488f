"""Workers and the parent die; no finished cell is lost, and nothing is left behind."""

import contextlib
import os
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest

from matrix.storage.runs import read_run
from tests.commands import command_line, environment, eventually, fault, matrix, probe, selecting, statuses

APIS = [
    "abs",
    "cos",
    "erf",
    "log_",
    "logsumexp",
    "manual_seed",
    "rand",
    "set_num_interop_threads",
    "sin",
    "tan",
    "topk",
]
DTYPES = ["fp16", "fp32", "int32"]
FAULTS = [
    fault("cos", "segfault", "float32"),
    fault("erf", "unsupported"),
    fault("log_", "fallback"),
    fault("sin", "wrong"),
    fault("topk", "dead_queue", "int32"),
    fault("abs", "unsupported", when="rank_above", bound=5),
]
ARGUMENTS = ["probe", "--device=npu", "--out=run.json", "--max-elements=9000", *selecting(APIS, DTYPES)]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    matrix(*ARGUMENTS, "--jobs=1", cwd=folder, npu={"faults": FAULTS})
    return folder / "run.json"


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_faults_are_pinned_on_their_cells(undisturbed):
    run = read_run(undisturbed)
    assert {key for key, status in statuses(run).items() if status == "crash"} == {
        ("torch.cos", "fp32"),
        ("torch.topk", "int32"),
    }
    assert run.results["torch.cos"]["fp32"].message == "killed by SIGSEGV"
    assert run.results["torch.cos"]["fp32"].case.startswith("tensor[")
    assert run.results["torch.set_num_interop_threads"][""].status == "supported"


@pytest.mark.slow
def test_two_workers_write_the_same_bytes(undisturbed, tmp_path):
    matrix(*ARGUMENTS, "--jobs=2", cwd=tmp_path, npu={"faults": FAULTS})
    assert (tmp_path / "run.json").read_bytes() == undisturbed.read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_bytes(undisturbed, tmp_path, ending):
    hanging, scratch = tmp_path / "hanging", tmp_path / "scratch"
    scratch.mkdir()
    plan = {"faults": [*FAULTS, fault("tan", "hang", "float32", once=str(hanging))]}
    parent = subprocess.Popen(
        command_line(*ARGUMENTS, "--jobs=1"),
        cwd=tmp_path,
        env=environment(plan, TMPDIR=str(scratch)),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    eventually(hanging.exists)
    family = psutil.Process(parent.pid).children(recursive=True)
    if ending is signal.SIGINT:
        assert "another probe" in matrix(*ARGUMENTS, cwd=tmp_path, npu=plan, status=2).stderr
        os.killpg(parent.pid, ending)  # as a terminal does
    else:
        parent.kill()
    said = parent.communicate(timeout=60)[1]
    eventually(lambda: all(map(is_gone, family)))
    assert list(scratch.glob("matrix-worker-*")) == []
    if ending is signal.SIGINT:
        assert parent.returncode == 130
        assert "the same command resumes" in said
        assert "Traceback" not in said
    with (tmp_path / "run.json.journal").open("ab") as journal:
        journal.write(b'["torch.tan","fp3')  # torn

    plan["faults"].append(fault("abs", "segfault", "float16"))  # shows if a finished cell is measured again
    assert "Resuming after 24 finished cells" in matrix(*ARGUMENTS, cwd=tmp_path, npu=plan).stderr
    assert (tmp_path / "run.json").read_bytes() == undisturbed.read_bytes()


@pytest.mark.slow
def test_a_crash_that_a_fresh_worker_does_not_repeat_is_not_reported(tmp_path):
    marker = tmp_path / "crashed"
    run = probe(tmp_path, ["sin"], ["fp32"], npu={"faults": [fault("sin", "segfault", once=str(marker))]})
    assert marker.exists()
    assert run.results["torch.sin"]["fp32"].status == "supported"


@pytest.mark.slow
def test_a_crash_in_a_helper_is_not_blamed_on_the_api(tmp_path):
    run = probe(tmp_path, ["no_grad", "clone"], ["fp32"], npu={"faults": [fault("clone", "segfault")]})
    assert statuses(run) == {("torch.clone", "fp32"): "crash", ("torch.no_grad", ""): "untested"}


@pytest.mark.slow
def test_a_device_that_goes_down_stops_the_run_and_blames_no_cell(tmp_path):
    arguments = ["probe", "--device=npu", "--out=run.json", "--jobs=1", *selecting(["abs", "cos", "sin"], ["fp32"])]
    plan = {"faults": [fault("cos", "device_down")], "down_marker": str(tmp_path / "down")}
    said = matrix(*arguments, cwd=tmp_path, npu=plan, status=2).stderr
    assert "the device npu is down" in said
    assert "1 finished cells are kept" in said
    assert "another chip" in matrix(*arguments, cwd=tmp_path, npu={"soc": "Ascend910B1"}, status=2).stderr
    assert "--max-elements" in matrix(*arguments, "--max-elements=99", cwd=tmp_path, npu={}, status=2).stderr
    matrix(*arguments, cwd=tmp_path, npu={})
    assert set(statuses(read_run(tmp_path / "run.json")).values()) == {"supported"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.whole) for seed in range(1, 6))])
def test_kills_at_random_moments(undisturbed, tmp_path, seed):
    draw, journal, family = random.Random(seed), tmp_path / "run.json.journal", []

    def finished():
        return journal.read_bytes().count(b"\n") if journal.exists() else 0

    parent = subprocess.Popen(command_line(*ARGUMENTS, "--jobs=2"), cwd=tmp_path, env=environment({"faults": FAULTS}))
    for lines in sorted(draw.sample(range(2, 20), 3)):
        eventually(lambda lines=lines: finished() >= lines or parent.poll() is not None)
        with contextlib.suppress(psutil.Error, IndexError):
            family += psutil.Process(parent.pid).children(recursive=True)
            workers = [
                one for one in family if not is_gone(one) and "matrix-worker-" in one.cwd() and "python" in one.name()
            ]
            draw.choice(workers).kill()
    time.sleep(draw.random() / 4)
    parent.kill()
    parent.wait()
    eventually(lambda: all(map(is_gone, family)))
    kept = finished() - 1
    said = matrix(*ARGUMENTS, cwd=tmp_path, npu={"faults": FAULTS}).stderr
    assert kept < 1 or f"Resuming after {kept} finished" in said
    assert (tmp_path / "run.json").read_bytes() == undisturbed.read_bytes()


@pytest.mark.slow
def test_a_full_disk_loses_no_finished_cell(undisturbed, tmp_path):
    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    variables = environment({"faults": FAULTS}, PYTHONDONTWRITEBYTECODE="1")
    full = subprocess.run(
        command_line(*ARGUMENTS), cwd=tmp_path, env=variables, preexec_fn=with_little_room, capture_output=True
    )
    assert (full.returncode, b"Traceback" in full.stderr) == (2, False), full.stderr
    assert not (tmp_path / "run.json").exists()
    assert "Resuming after" in matrix(*ARGUMENTS, cwd=tmp_path, npu={"faults": FAULTS}).stderr
    assert (tmp_path / "run.json").read_bytes() == undisturbed.read_bytes()


@pytest.mark.slow
def test_a_worker_that_floods_its_output_or_exhausts_its_memory_costs_one_cell(tmp_path):
    faults = [fault("sin", "flood"), fault("cos", "devour"), fault("tan", "killed_for_memory")]
    run = probe(tmp_path, ["sin", "cos", "tan", "abs"], ["fp32"], "--timeout=2", npu={"faults": faults})
    assert {api: (row["fp32"].status, row["fp32"].reason) for api, row in run.results.items()} == {
        "torch.abs": ("supported", None),
        "torch.cos": ("untested", "out_of_memory"),
        "torch.sin": ("timeout", None),
        "torch.tan": ("untested", "out_of_memory"),
    }
