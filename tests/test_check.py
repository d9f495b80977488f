"""`check`, by scanning and by tracing."""

import json
import textwrap

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Status
from matrix.model.conditions import LimitKind
from tests.commands import environment, matrix, walk_through
from tests.published import A5, SECTIONS, publish, rows_of
from tests.records import NPU, cell, row, store, write_notes


def limited(kind, *details, status="limited", **named):
    return cell(status, Depth.FULL, limits=(Limit(LimitKind(kind), Status(status), *details, **named),))


def everywhere(one):
    return dict.fromkeys(row(), one)


RESULTS = {
    "torch.abs": row(),
    "torch.ones": row(),
    "torch.heaviside": row("unsupported"),
    "torch.Tensor.heaviside": row("unsupported"),
    "torch.nn.functional.selu": row("fallback"),
    "torch.nn.functional.embedding": row(int64="unsupported"),
    "torch.repeat_interleave": row(fp64="unsupported"),
    "torch.Tensor.repeat_interleave": row(fp64="unsupported"),
    "torch.topk": everywhere(limited("argument", name="sorted", value="False")),
    "torch.tan": everywhere(limited("range", 100, status="wrong")),
    "torch.Tensor.mul_": everywhere(limited("range", 100)),
    "torch.kron": everywhere(limited("rank", 2)),
    "torch.sin": row(fp32=cell("supported", Depth.FULL, backward=cell("unsupported", Depth.FULL))),
    "torch.cos": row(fp32="untested"),
}


def checked(folder, source, *options, status=1, name="model.py", against=None):
    (folder / name).write_text(textwrap.dedent(source).lstrip())
    done = matrix(
        "check",
        name,
        "--against",
        against or store(folder, RESULTS),
        "--format=csv",
        *options,
        cwd=folder,
        status=status,
    )
    return {(int(r["line"]), r["api"].removeprefix("torch."), r["severity"]): r for r in rows_of(done)}, done.stderr


def test_a_scan_follows_aliases_and_claims_no_more_than_it_knows(tmp_path):
    write_notes(tmp_path, "- {api: torch.repeat_interleave, en: Cast to fp32 first}")
    source = """
        import torch as th, numpy as np
        from torch import heaviside as step, nn
        F = nn.functional
        x = th.ones(3, dtype=th.float64)
        step(x, x), np.heaviside(1, 1), th.abs(x)
        F.selu(x)
        th.repeat_interleave(x, 2)
        th.topk(x, 1, sorted=False)
        def f(step, y, z: th.Tensor):
            step(y), y.heaviside(y)
            z.heaviside(z)
            th.repeat_interleave(y, 2), th.nowhere(y), x.float().repeat_interleave(2)
    """
    found, _ = checked(tmp_path, source)
    assert sorted(key for key in found if key[1] != "Tensor.float") == [
        (5, "heaviside", "blocker"),
        (6, "nn.functional.selu", "fallback"),
        (7, "repeat_interleave", "blocker"),
        (8, "topk", "limit"),
        (10, "Tensor.heaviside", "unverified"),
        (11, "Tensor.heaviside", "blocker"),
        (12, "nowhere", "unverified"),
        (12, "repeat_interleave", "unverified"),
    ]
    blocker = found[7, "repeat_interleave", "blocker"]
    assert (blocker["dtype"], blocker["workaround"]) == ("fp64", "Cast to fp32 first")
    assert blocker["working"].startswith("bf16 fp16 fp32 uint8")


def test_a_folder_with_a_notebook_and_a_file_that_does_not_parse(tmp_path):
    sources = ["%pip install x\nfrom torch import *", "!ls\nx = (", "%%time\n\nheaviside(1, 2)"]
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    (tmp_path / "b.py").write_text("print 'old'")
    (tmp_path / "c.py").write_bytes("# coding: gbk\r\nimport torch\r\ntorch.heaviside('中文')".encode("gbk"))
    report = matrix("check", ".", "--against", store(tmp_path, RESULTS), cwd=tmp_path, status=1).stdout
    for told in ("a.ipynb:3 (cell 3)", "c.py:3", "Skipped a.ipynb:2 (cell 2)", "Skipped b.py:1"):
        assert told in report


def test_paddle_code(tmp_path):
    run = store(tmp_path, {"paddle.nn.functional.relu": row(fp16="crash")}, replace(NPU, framework="paddle"))
    source = "import paddle\nimport paddle.nn.functional as F\nF.relu(paddle.ones([1], dtype='float16'))"
    assert (3, "paddle.nn.functional.relu", "blocker") in checked(tmp_path, source, against=run)[0]


def test_a_dtype_that_a_list_omits_is_unlisted_and_one_that_it_refuses_blocks(tmp_path):
    matrix("import", publish(tmp_path, SECTIONS), "--out=claims.json", cwd=tmp_path)
    source = "import torch\nx = torch.ones(1, dtype=torch.double)\ntorch.abs(x)\ntorch.topk(x, 1)"
    found, _ = checked(tmp_path, source, against="claims.json")
    assert found[3, "abs", "unlisted"]["working"] == "fp16 fp32"
    assert (found[4, "topk", "blocker"]["product"], found[4, "topk", "blocker"]["source"]) == (A5, "published")
    on_a2, _ = checked(tmp_path, source, "--product=Atlas A2", against="claims.json", status=0)
    assert (4, "topk", "blocker") not in on_a2


def test_a_trace_reports_what_really_happens_even_if_the_script_fails(tmp_path):
    source = """
        import sys, torch
        print(sys.argv[1:])
        x = torch.ones(3, requires_grad=True)
        torch.topk(x, 1), torch.tan(x), torch.kron(x, x), torch.sin(x), torch.ones(1).mul_(200)
        torch.topk(x, 1, 0, True, False)
        torch.tan(x * 101)
        torch.kron(x[None, None], x)
        torch.autograd.grad(torch.sin(x)[0], x)
        for _ in range(3): torch.nn.SELU()(x)
        torch.cos(x), torch.nn.functional.embedding(torch.tensor([0]), x[None])
        raise ValueError
    """
    (tmp_path / "model.py").write_text(textwrap.dedent(source).lstrip())
    options = ["--trace", "--format=csv", "--", "--steps", "--help"]
    done = matrix(
        "check", "model.py", "--against", store(tmp_path, RESULTS), *options, cwd=tmp_path, status=1, quiet=False
    )
    found = [(int(r["line"]), r["api"], r["severity"], r["calls"]) for r in rows_of(done) if r["api"] in RESULTS]
    assert found == [
        (8, "torch.sin", "blocker", "1"),
        (6, "torch.tan", "wrong", "1"),
        (7, "torch.kron", "limit", "1"),
        (5, "torch.topk", "limit", "1"),
        (9, "torch.nn.functional.selu", "fallback", "3"),
        (10, "torch.cos", "unverified", "1"),
    ]
    assert "['--steps', '--help']" in done.stderr
    assert "ended with status 1" in done.stderr


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("import os; os.abort()", 2)])
def test_a_script_that_dies_is_never_called_fine(tmp_path, ending, status):
    found, _ = checked(tmp_path, f"import torch\ntorch.selu(torch.ones(1))\n{ending}", "--trace", status=status)
    assert list(found) == [(2, "selu", "unverified")]


def test_the_walk_through(tmp_path):
    printed = walk_through("porting.md", tmp_path, environment())
    assert "torch.Tensor.repeat_interleave  fp64" in printed
    assert "\n1 blocker" in printed
    assert "torch.Tensor.cuda" in printed
    assert "torch.repeat_interleave,blocker,fp64,1,3,train.py,10," in (tmp_path / "findings.csv").read_text()


def test_the_markdown_table_is_padded_and_keeps_text_as_text(tmp_path):
    run = store(tmp_path, {"torch.sin": row("unsupported"), "torch.heaviside": row("unsupported")})
    write_notes(tmp_path, "- {api: torch.sin, en: 'a | <b>'}")
    (tmp_path / "model.py").write_text("import torch\ntorch.sin(x)\ntorch.heaviside(x, x)\n")
    report = matrix("check", "model.py", "--against", run, "--format=markdown", cwd=tmp_path, status=1).stdout
    lines = [line for line in report.splitlines() if line.startswith("|")]
    assert len(lines) == 4
    assert len({(len(line), line.count("|")) for line in lines}) == 1
    assert "<b>" not in report
