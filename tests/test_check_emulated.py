"""`check --emulate`: scripts on the vendor's real torch_npu, over the stand-in for CANN."""

import textwrap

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
    whole = torch.ones(3, dtype=torch.int32).npu()
    whole >> 1, whole >> whole
    whole >> whole[0]  # suspect torch.Tensor.__rshift__ int32
    torch.cat([torch.ones(2, dtype=torch.uint64).npu()] * 2)  # blocker torch.cat uint64
    x.detach().to(torch.float8_e4m3fn)  # blocker torch.Tensor.to float8_e4m3fn
    torch.empty(512).npu().view([2] * 9).mT.contiguous()  # blocker torch.Tensor.contiguous fp32
    torch.empty(4, dtype=torch.complex64).npu()[whole.long()]  # blocker torch.Tensor.__getitem__ complex64
    heads = torch.ones(2, 2, 4, 8, dtype=torch.bfloat16).npu()
    F.scaled_dot_product_attention(heads, heads, heads, torch.ones(2, 1, 1, 4, dtype=torch.bool).npu())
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
    card, events = torch.cuda.get_device_properties(0), [torch.cuda.Event(enable_timing=True) for _ in range(2)]
    events[0].record(), events[1].record(), torch.cuda.synchronize()
    assert events[0].elapsed_time(events[1]) > 0 and card.total_memory > 0 and 0 < card.multi_processor_count < 999
"""
BEYOND_KERNELS = """
    import contextlib, torch
    from torch import nn

    x, eye = torch.ones(2, 4, 16).cuda(), torch.eye(3).cuda()
    assert torch.sparse.mm(eye.to_sparse(), eye * 2).sum().item() == 6
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 1).cuda().eval()
    with torch.no_grad():
        assert encoder(x, src_key_padding_mask=(torch.arange(4) > 2).repeat(2, 1).cuda()).is_npu
    with contextlib.suppress(RuntimeError):
        eye.view(7)
    torch.bartlett_window(8, device="cuda")
    torch.hann_window(8, device="cuda")
    torch.bartlett_window(8, device="cuda", dtype=torch.float32), torch.hann_window(8, device="cuda", dtype=x.dtype)
    with contextlib.suppress(RuntimeError): nn.DataParallel(nn.Linear(3, 3).cuda(), device_ids=[0])(eye)
    nn.LSTM(16, 4, proj_size=2).cuda()(x)
    nn.MaxPool1d(2)(x), nn.Flatten()(x), x.argmax()
    torch.cuda.nvtx.range_push("step")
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
    assert [row for row in rows_of(done) if row["api"] != "torch.cuda.get_device_properties"] == []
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


def test_what_no_kernel_refuses_is_found_too(tmp_path):
    (tmp_path / "model.py").write_text(textwrap.dedent(BEYOND_KERNELS).lstrip())
    done = matrix("check", "model.py", "--emulate=A2", "--format=csv", cwd=tmp_path, status=1, quiet=False)
    rows = [row for row in rows_of(done) if row["severity"] in ("blocker", "wrong", "limit")]
    assert {(int(row["line"]), row["severity"], row["api"]) for row in rows} == {
        (5, "blocker", "torch._sparse_mm"),
        (8, "blocker", "torch._nested_tensor_from_mask"),
        (11, "wrong", "torch.bartlett_window"),
        (12, "blocker", "torch.hann_window"),
        (14, "blocker", "torch.nn.DataParallel"),
        (15, "limit", "torch.nn.LSTM"),
        (17, "blocker", "torch.cuda.nvtx.range_push"),
    }
    assert all("dtype=torch.float32" in row["workaround"] for row in rows if "window" in row["api"])
    assert "predicted on a chip too: model.py:17: RuntimeError: NVTX" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "status", "whose"),
    [
        ("torch.cuda.get_device_capability()[0]", 1, "torch_npu's doing"),
        ("torch.profiler.profile().key_averages()", 1, "torch_npu's doing"),
        ("with torch.cuda.graph(torch.cuda.CUDAGraph()): x * 2", 2, "the emulator's doing"),
        ("x.view(7)", 2, "Nothing points to the device"),
    ],
)
def test_the_report_says_what_ended_the_script(tmp_path, code, status, whose):
    (tmp_path / "model.py").write_text(f"import torch\nx = torch.ones(2, 3).cuda()\n{code}")
    report = matrix("check", "model.py", "--emulate=A2", cwd=tmp_path, status=status, quiet=False).stdout
    assert any(whose in line and "model.py:3: " in line for line in report.splitlines())


@pytest.mark.slow
def test_shapes_that_do_not_fit_end_the_script(tmp_path):
    written(tmp_path, "import torch, torch_npu\nx = torch.ones(2, 3).npu()\nx @ x")
    assert (
        "cannot be multiplied"
        in matrix("check", "model.py", "--emulate=A2", cwd=tmp_path, status=2, quiet=False).stdout
    )
