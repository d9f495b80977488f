"""What `check` must find in a script, and must not, by tracing it or scanning it."""

import textwrap

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Status
from matrix.model.conditions import LimitKind
from tests.commands import matrix
from tests.published import PRIVATE, publish, rows_of, table
from tests.records import NPU, cell, row, store

PAGE = table(
    ("torch.ones", "是", "-"),
    ("torch.cat", "是", "支持fp32"),
    ("torch.cumsum", "是", "不支持fp64"),
    ("torch.tanh", "是", "支持fp32，bf16"),
    ("Tensor.tanh", "是", "支持fp32"),
    ("Tensor.to", "是", "支持fp32，fp64，int64"),
    ("Tensor.size", "是", "支持fp32"),
    ("Tensor.item", "是", "支持fp32"),
    ("Tensor.numel", "否", "-"),
    ("torch.nn.Sequential", "是", "支持fp32"),
    ("torch.nn.Linear", "是", "支持fp32"),
    ("torch.nn.functional.linear", "是", "支持fp32，bf16"),
    ("torch.nn.Embedding", "是", "`input`仅支持int32，int64"),
    ("torch.nn.functional.conv1d", "是", "支持fp32"),
    ("torch.nn.functional.max_pool1d", "否", "-"),
    ("torch.distributed.all_reduce", "是", "不支持fp64"),
    ("torch.distributed.barrier", "否", "-"),
    ("torch.cuda.memory_usage", "否", "-"),
)
# Each line that ends in a comment must get that finding, and no other line may get any but `unverified`.
SCRIPT = """
    import os, threading, torch
    import torch.distributed as dist
    import torch.multiprocessing as mp
    from torch import nn
    from torch.nn import functional as F

    wide = torch.ones(3, dtype=torch.float64)

    def in_a_process(rank):
        torch.cumsum(wide, 0)  # blocker torch.cumsum fp64

    def in_a_fork():
        for _ in range(3): torch.cumsum(wide, 0)  # blocker torch.cumsum fp64

    def in_a_thread():
        torch.cumsum(wide, 0)  # blocker torch.cumsum fp64

    def in_a_loader(batch):
        return torch.cumsum(wide, 0)

    class Twice(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x * 2)

        @staticmethod
        def backward(context, upstream):
            return torch.cumsum(upstream.double(), 0).float()  # blocker torch.cumsum fp64

    if __name__ == "__main__":
        nn.Embedding(5, 3, padding_idx=1)(torch.tensor([2]))
        half = torch.ones(2, 3, dtype=torch.bfloat16)
        half.size(1), half.numel(), half.dtype, half[0, 0].item(), half.tanh()
        nn.Sequential(nn.Linear(3, 3, dtype=torch.bfloat16))(half)
        with torch.autocast("cuda", dtype=torch.bfloat16):
            F.conv1d(torch.ones(1, 1, 3), torch.ones(1, 1, 2))  # unlisted torch.nn.functional.conv1d bf16
        torch.arange(3).to(torch.float8_e5m2)  # unlisted torch.Tensor.to float8_e5m2
        torch.cat([torch.ones(1, dtype=torch.uint32)] * 2)  # unlisted torch.cat uint32
        F.max_pool1d(half, 2, return_indices=True)  # blocker torch.nn.functional.max_pool1d bf16
        torch.cumsum(wide.cpu() + 1, 0)
        torch.cumsum(wide.cpu().to("cpu", copy=True), 0)  # blocker torch.cumsum fp64
        nn.Linear(3, 3).cuda()  # porting torch.Tensor.cuda fp32
        torch.ones(1, device="cuda:0").npu()  # porting torch.ones fp32
        torch.cuda.synchronize()  # porting torch.cuda.synchronize
        Twice.apply(torch.ones(3, requires_grad=True)).sum().backward()
        (thread := threading.Thread(target=in_a_thread)).start(), thread.join()
        (child := mp.get_context("fork").Process(target=in_a_fork)).start(), child.join()
        list(torch.utils.data.DataLoader([1], num_workers=1, collate_fn=in_a_loader))
        mp.spawn(in_a_process)
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        group = dict(store=dist.HashStore(), rank=0, world_size=1)
        dist.init_process_group("nccl", **group)  # porting torch.distributed.init_process_group
        dist.all_reduce(wide)  # blocker torch.distributed.all_reduce fp64
        dist.barrier()  # blocker torch.distributed.barrier
"""


def written(folder, source, name="model.py"):
    """Write a script, and return the findings that its comments name."""
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text := textwrap.dedent(source).lstrip())
    comments = ((number, line.partition("  # ")[2]) for number, line in enumerate(text.splitlines(), 1))
    return sorted((number, said) for number, comment in comments if comment for said in comment.split("; "))


def findings(folder, *arguments, status=1, **options):
    rows = rows_of(matrix("check", "--format=csv", *arguments, cwd=folder, status=status, **options))
    return [found for found in rows if found["severity"] != "unverified"]


def brief(rows):
    return sorted({(int(r["line"]), f"{r['severity']} {r['api']} {r['dtype']}".strip()) for r in rows})


@pytest.fixture
def claims(tmp_path):
    matrix("import", publish(tmp_path, PAGE), "--out=claims.json", cwd=tmp_path)
    return "--against=claims.json"


def test_a_trace_finds_what_the_device_would_get_and_nothing_else(tmp_path, claims):
    expected = written(tmp_path, SCRIPT)
    rows = findings(tmp_path, "model.py", "--trace", claims)
    assert brief(rows) == expected
    assert [found["calls"] for found in rows if found["line"] == "13"] == ["3"]


def test_a_module_runs_with_its_package(tmp_path, claims):
    expected = written(
        tmp_path, "import torch\ntorch.cumsum(torch.ones(1).double(), 0)  # blocker torch.cumsum fp64", "a/b.py"
    )
    written(tmp_path, "from . import b", "a/__main__.py")
    assert brief(rows := findings(tmp_path, "-m", "a", "--trace", claims)) == expected
    assert rows[0]["file"] == "a/b.py"


def test_a_scan_finds_cuda_and_the_vendors_own_names(tmp_path):
    source = """
        import torch, torch_npu
        from flash_attn import flash_attn_func  # porting flash_attn
        model.cuda()  # porting torch.Tensor.cuda
        batch.to(f"cuda:{rank}")  # porting torch.Tensor.to
        torch.cuda.nccl.version()  # porting torch.cuda.nccl.version
        torch_npu.npu_swiglu(x)  # custom torch_npu.npu_swiglu
        torch_npu.npu_misspelt(x)  # blocker torch_npu.npu_misspelt
        torch.npu.set_device(0), x.npu()
        torch.ops.mine.kernel(x)  # custom torch.ops.mine.kernel
    """
    expected = written(tmp_path, source)
    rows = findings(tmp_path, "model.py", "--product=A2")
    assert brief(rows) == expected
    assert "has no torch.npu.nccl" in next(found["reason"] for found in rows if "nccl" in found["api"])
    written(tmp_path, "from torch_npu.contrib import transfer_to_npu\nimport torch\ntorch.sin(x.cuda())")
    assert findings(tmp_path, "model.py", "--product=A2", status=0) == []


def test_the_best_evidence_decides_and_is_named(tmp_path):
    source = """
        import torch
        x = torch.ones(4, dtype=torch.float64)
        torch.sin(x)  # wrong torch.sin fp64
        torch.repeat_interleave(x, 2)  # blocker torch.repeat_interleave fp64
        torch.nn.parallel.data_parallel(abs, x)  # blocker torch.nn.parallel.data_parallel
        torch.topk(x.float(), 1, sorted=False)  # suspect torch.topk fp32
    """
    expected = written(tmp_path, source)
    store(
        tmp_path,
        {"torch.sin": row(fp64="wrong"), "torch.repeat_interleave": row("untested")},
        replace(NPU, version="2.13.0"),
    )
    rows = findings(tmp_path, "model.py", "--product=910B", "--version=2.13")
    assert brief(rows) == expected
    sources = {found["api"]: found["source"] for found in rows if found["severity"] != "porting"}
    assert list(sources.items()) == [
        ("torch.nn.parallel.data_parallel", "published"),
        ("torch.repeat_interleave", "predicted"),
        ("torch.sin", "measured"),
        ("torch.topk", "published"),
    ]
    store(tmp_path, {"torch.sin": row()}, name="older")
    assert "measured with version 2.10.0" in matrix("check", "model.py", "--product=A2", cwd=tmp_path, status=1).stdout
    assert "aclnnRepeatInterleave" in next(found["kernel"] for found in rows if found["source"] == "predicted")


@pytest.mark.parametrize(
    ("measured", "severity", "status"),
    [
        (cell("limited", case="tensor[3]"), "suspect", 0),
        (cell("limited", Depth.FULL, limits=(Limit(LimitKind.UNEXPLAINED, Status.LIMITED),)), "suspect", 0),
        (cell("wrong"), "wrong", 1),
        (cell("limited", Depth.FULL, limits=(Limit(LimitKind.ARGUMENT, Status.LIMITED, name="out"),)), "limit", 1),
    ],
)
def test_the_exit_status_is_1_for_what_is_known_to_go_wrong(tmp_path, measured, severity, status):
    written(tmp_path, "import torch\ntorch.sin(torch.ones(1, dtype=torch.half), out=1)")
    run = store(tmp_path, {"torch.sin": row(fp16=measured)})
    assert brief(findings(tmp_path, "model.py", "--against", run, status=status)) == [(2, f"{severity} torch.sin fp16")]


@pytest.mark.parametrize(
    ("source", "options", "complaint"),
    [
        ("import torch\ntorch.ones(1)", ["--against=claims.json", "--version=2.5"], "about version 2.10.0"),
        ("import torch\ntorch.ones(1)", ["--product=A2", "--version=1.0"], "not 1.0"),
        ("import torch\ntorch.ones(1)", ["--product=A22"], "nothing is known"),
        ("import torch\ntorch.ones(1)", [], "--product"),
        ("import torch\ntorch.unheard_of(1)", ["--against=claims.json"], "No call was judged"),
        ("print(1)", ["--against=claims.json", "--trace"], "No call was judged"),
        ("import torch, torch_npu", ["--against=claims.json", "--trace"], "Use --emulate"),
    ],
)
def test_a_check_that_judged_nothing_exits_with_2(tmp_path, source, options, complaint):
    publish(tmp_path, PAGE)
    (tmp_path / "docs" / "private.md").write_text(PRIVATE)
    matrix("import", "docs", "--out=claims.json", cwd=tmp_path)
    written(tmp_path, source)
    assert complaint in matrix("check", "model.py", *options, cwd=tmp_path, status=2, quiet=False).stderr


def test_unverified_calls_are_ranked_by_how_much_they_compute(tmp_path):
    source = """
        import torch
        x = torch.ones(1000)
        for _ in range(50): x.dtype, x.grad_fn, x.view(10, 100), x[:1].neg()
        x.cos()
    """
    written(tmp_path, source)
    run = store(tmp_path, {"torch.ones": row()})
    rows = rows_of(matrix("check", "model.py", "--trace", "--against", run, "--format=csv", cwd=tmp_path))
    assert [found["api"].rpartition(".")[2] for found in rows] == ["cos", "neg", "__getitem__", "view"]


def test_the_shipped_evidence_is_applied_to_the_very_call_that_is_traced(tmp_path):
    source = """
        import torch
        deep = torch.empty(512).view([2] * 9).mT
        deep.contiguous()  # limit torch.Tensor.contiguous fp32
        waves = torch.empty(4, dtype=torch.complex64)
        waves[1:]
        waves[torch.tensor([0])]  # limit torch.Tensor.__getitem__ complex64
        torch.ones(1).to(torch.float64)  # wrong torch.Tensor.to fp32
        torch.ones(1, dtype=torch.float64).to(torch.float32)
        x, index = torch.ones(2, 3), torch.zeros(2, 1, dtype=torch.long)
        x.scatter(1, index, x), torch.isin(index, index), x[x > 0]
        torch.nn.functional.interpolate(x[None, None], scale_factor=2, mode="bilinear")
        x.scatter(1, index, 2.0, reduce="add")  # fallback torch.Tensor.scatter fp32
        torch.nested.as_nested_tensor([x, x[:1]]).relu(), x.to_sparse().abs()
        torch.nn.DataParallel(torch.nn.ReLU())  # blocker torch.nn.DataParallel
        torch.nn.utils.rnn.pack_padded_sequence(x, [2, 1, 1])  # blocker torch.nn.utils.rnn.pack_padded_sequence fp32
        torch.save(x, "x.pt")
        torch.load("x.pt", map_location="cuda:0")  # porting torch.load
        start = torch.cuda.Event(enable_timing=True)  # porting torch.cuda.Event
        start.record(), start.elapsed_time(start)
        torch.cuda.Stream().synchronize()  # porting torch.cuda.Stream
        assert isinstance(torch.Generator(device="cuda"), torch.Generator)  # porting torch.Generator
        assert torch.cuda.LongTensor([1]).dtype is torch.int64  # porting torch.cuda.LongTensor
        assert torch.cuda.mem_get_info()[1] > 0  # porting torch.cuda.mem_get_info
        torch.zeros(1).to(torch.float64)
        torch.zeros(1).to(x.device).to(torch.float64)  # wrong torch.Tensor.to fp32
    """
    expected = written(tmp_path, source)
    done = matrix("check", "model.py", "--trace", "--product=A2", "--format=csv", cwd=tmp_path, status=1, quiet=False)
    rows = rows_of(done)
    assert brief(found for found in rows if found["severity"] != "unverified") == expected
    assert {"Not tried on nested tensors", "Not tried on sparse tensors"} <= {found["reason"] for found in rows}
    assert "could not be recorded" not in done.stderr
    assert "ended with status" not in done.stderr


def test_a_scan_doubts_only_what_the_text_leaves_open(tmp_path):
    source = """
        import torch
        x = torch.ones(3).cuda()
        x.float()
        batch.contiguous(memory_format=torch.channels_last)
    """
    written(tmp_path, source)
    rows = rows_of(matrix("check", "model.py", "--product=A2", "--format=csv", cwd=tmp_path, status=1))
    assert brief(rows) == [(2, "porting torch.Tensor.cuda fp32"), (4, "limit torch.Tensor.contiguous")]
