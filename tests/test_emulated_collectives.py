"""`check --emulate` on scripts with HCCL groups. The scripts assert the values that their collectives give."""

import signal
import subprocess
import time

import psutil
import pytest

from tests.commands import ROOT, command_line, environment, matrix
from tests.published import rows_of
from tests.test_check_answers import written
from tests.test_emulator import emulator  # noqa: F401
from tests.test_survival import is_gone

pytestmark = pytest.mark.usefixtures("emulator")

MODELS = ROOT / "tests" / "models"
STUCK = """
    import os, pathlib, sys, torch, torch_npu, torch.distributed as dist
    torch.npu.set_device(rank := int(os.environ["RANK"]))
    dist.init_process_group()
    dist.all_reduce(value := torch.ones(1).npu())
    pathlib.Path(f"{os.getpid()}.rank").touch()
    dist.recv(value, 1 - rank)
"""
MISMATCHED = """
    import os, torch, torch_npu, torch.distributed as dist
    torch.npu.set_device(rank := int(os.environ["RANK"]))
    dist.init_process_group("hccl", device_id=torch.device("npu", rank))
    dist.all_reduce(torch.ones(2, dtype=[torch.float32, torch.int32][rank]).npu())
"""


def launched(script):
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    launcher = ["-m", "torch.distributed.run", "--emulate=A2", "--format=csv"]
    return "check", *launcher, "--", *meeting, "--nproc-per-node=2", str(script)


@pytest.mark.parametrize(
    ("ranks", "chip"),
    [(1, "A2"), pytest.param(3, "A2", marks=pytest.mark.slow), pytest.param(2, "950", marks=pytest.mark.slow)],
)
def test_every_collective_has_its_values_and_each_refusal_its_line(tmp_path, ranks, chip):
    script = MODELS / "collectives.py"
    arguments = [script, f"--emulate={chip}", "--format=csv", "--", str(ranks)]
    done = matrix("check", *arguments, cwd=tmp_path, status=1, TMPDIR=str(tmp_path))
    assert "ended with status" not in done.stderr and "no values" not in done.stderr
    assert not list(tmp_path.glob("matrix-*"))
    lines = dict(enumerate(script.read_text().splitlines(), 1))
    # One rank receives nothing, and torch_npu lets the 950 reduce in fp64.
    spared = ["dist.recv("] * (ranks == 1) + ["data type"] * (chip == "950")
    due = {at for at, line in lines.items() if "# refused" in line and not any(text in line for text in spared)}
    blockers = [found for found in rows_of(done) if (found["severity"], found["source"]) == ("blocker", "predicted")]
    assert {int(found["line"]) for found in blockers} == due
    for found in blockers:
        call, _, reason = lines[int(found["line"])].partition("  # refused: ")
        assert f"{found['api'].replace('torch.distributed', 'dist')}(" in call and reason in found["reason"]
    assert any("inside HCCL are not emulated" in found["reason"] for found in rows_of(done))


@pytest.mark.slow
def test_a_launched_cuda_script_trains_with_ddp_dtensor_and_fsdp(tmp_path):
    script = MODELS / "parallel_training.py"
    rows = [found for found in rows_of(matrix(*launched(script), cwd=tmp_path)) if "Hccl" in found["kernel"]]
    assert any("HcclReduceScatter" in found["kernel"] for found in rows)
    assert all(found["api"].startswith("torch.distributed.") and found["file"].endswith(script.name) for found in rows)


@pytest.mark.slow
def test_ranks_that_disagree_are_told_so(tmp_path):
    written(tmp_path, MISMATCHED)
    done = matrix(*launched("model.py"), cwd=tmp_path, status=2, quiet=False)
    assert "calls AllReduce in torch." in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_rank_outlives_the_check(tmp_path, ending):
    written(tmp_path, STUCK)
    variables = environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(
        command_line(*launched("model.py")),
        cwd=tmp_path,
        env=variables,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it ignored.
    ) as check:
        while len(list(tmp_path.glob("*.rank"))) < 2:
            assert check.poll() is None
            time.sleep(0.1)
        family = psutil.Process(check.pid).children(recursive=True)
        check.send_signal(ending)
    survivors = [process for process in psutil.wait_procs(family, timeout=5)[1] if not is_gone(process)]
    for process in survivors:
        process.kill()
    assert len(family) == 3 and not survivors
