"""`check --emulate`: scripts on the vendor's real torch_npu, over the stand-in for CANN."""

import pytest

from tests.commands import matrix
from tests.published import rows_of
from tests.records import write_notes
from tests.test_check_answers import brief, findings, written
from tests.test_emulator import emulator  # noqa: F401

pytestmark = pytest.mark.usefixtures("emulator")

PORTED = """
    import threading, torch, torch_npu
    from torch import nn
    from torch.nn import functional as F

    @torch.library.custom_op("mine::twice", mutates_args=(), device_types="cpu")
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    class Spread(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x + 1)

        @staticmethod
        def backward(context, upstream):
            torch.repeat_interleave(wide, 3)  # blocker torch.repeat_interleave fp64
            return upstream

    def in_a_thread():
        wide.repeat_interleave(2)  # blocker torch.Tensor.repeat_interleave fp64

    on_host = torch.arange(3, dtype=torch.float64)
    wide, x = on_host.npu(), torch.ones(2, 4, device="npu", requires_grad=True)
    repeated = torch.repeat_interleave(wide, 2)  # blocker torch.repeat_interleave fp64
    assert repeated.is_npu and repeated.tolist() == torch.repeat_interleave(on_host, 2).tolist()
    x.size(0), x.dtype, x.sum().item(), print(x / 3)
    x.double()  # wrong torch.Tensor.double fp32
    F.huber_loss(x, x * 3).backward()  # fallback torch.nn.functional.huber_loss fp32
    with torch.autocast("npu", dtype=torch.bfloat16):
        assert nn.Linear(4, 4).npu()(x).dtype is torch.bfloat16
    Spread.apply(x).sum().backward()
    (thread := threading.Thread(target=in_a_thread)).start(), thread.join()
    torch_npu.npu_swiglu(x.detach())  # custom torch_npu.npu_swiglu fp32
    torch.ops.mine.twice(x.detach())  # custom torch.ops.mine.twice fp32
    torch_npu.npu_misspelt(x)  # blocker torch_npu.npu_misspelt
"""
FOR_CUDA = """
    import torch
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Conv2d(1, 2, 3).to(device)
    optimizer, scaler = torch.optim.Adam(model.parameters()), torch.amp.GradScaler("cuda", init_scale=4)
    before = model.weight.clone()
    with torch.autocast("cuda"):
        loss = model(torch.ones(1, 1, 4, 4).cuda()).mean()
    scaler.scale(loss).backward(), scaler.step(optimizer), scaler.update(), torch.cuda.synchronize()
    assert loss.is_npu and not torch.equal(before, model.weight)
"""


def test_one_run_lists_every_finding_at_the_users_line(tmp_path):
    write_notes(tmp_path, "- {api: torch.repeat_interleave, en: Cast to fp32 first}")
    expected = written(tmp_path, PORTED)
    rows = findings(tmp_path, "model.py", "--emulate=A2", quiet=False)
    assert brief(rows) == expected
    blocker = next(found for found in rows if found["api"] == "torch.repeat_interleave")
    assert "aclnnRepeatInterleave" in blocker["kernel"]
    assert (blocker["workaround"], blocker["source"]) == ("Cast to fp32 first", "predicted")
    assert "fp32" in blocker["working"]


def test_a_cuda_script_trains_through_the_vendors_transfer(tmp_path):
    written(tmp_path, FOR_CUDA)
    done = matrix("check", "model.py", "--emulate=A2", "--format=csv", cwd=tmp_path)
    assert rows_of(done) == []
    assert "transfer_to_npu" in done.stderr


@pytest.mark.slow
def test_a_script_that_names_no_device(tmp_path):
    written(tmp_path, "import torch\ntorch.ones(3, dtype=torch.double).repeat_interleave(2)")
    assert "--on-device" in matrix("check", "model.py", "--emulate=A2", cwd=tmp_path, status=2).stdout
    rows = findings(tmp_path, "model.py", "--emulate=A2", "--on-device")
    assert brief(rows) == [(2, "blocker torch.Tensor.repeat_interleave fp64")]


@pytest.mark.slow
def test_a_cuda_call_that_is_left_in_a_ported_script_blocks(tmp_path):
    expected = written(tmp_path, "import torch, torch_npu\ntorch.ones(1).cuda()  # blocker torch.Tensor.cuda fp32")
    assert brief(findings(tmp_path, "model.py", "--emulate=A2", quiet=False)) == expected
