"""`audit`, alone and against runs."""

import random

from msgspec.structs import replace

from matrix.model.dtypes import LONG_NAMES
from tests.commands import fault, matrix, probe
from tests.published import A2, TABLE, publish, rows_of
from tests.records import NPU, row, store

UNARY = "abs acos asinh atan ceil cos cosh erf exp expm1 floor log1p neg reciprocal sigmoid sign sin sinh tanh trunc"
HEADER = "|API名称|是否支持|限制与说明|\n|--|--|--|\n"


def audited(folder, *options, status=1):
    matrix("import", "docs", "--out=claims.json", cwd=folder)
    done = matrix("audit", "claims.json", "--format=csv", *options, cwd=folder, status=status)
    return [(found["kind"], found["api"], found["dtype"]) for found in rows_of(done)], done.stderr


def test_with_no_device(tmp_path):
    publish(tmp_path, TABLE + "|torch.zeros|是|支持fp32|\n|torch.nn.Linear.to|是|-|\n", "2-7-1")
    publish(tmp_path, HEADER + "|torch.topk|是|支持fp32|\n|torch.kron|否|-|\n|torch.other|是|-|\n", "2-9-0")
    findings, warnings = audited(tmp_path)
    assert findings == [
        ("lost", "torch.kron", ""),
        ("lost", "torch.topk", "fp16"),
        ("alias", "torch.absolute", "int32"),
        ("duplicate", "torch.sin", ""),
        ("absent", "torch.no_such_api", ""),
        ("no_tensor", "torch.SymInt", "fp32"),
    ]
    assert "no inventory of torch 2.9.0. Skipped: absent" in warnings


def test_sound_claims_pass(tmp_path):
    publish(tmp_path, HEADER + "|torch.abs|是|支持fp16，fp32|\n|torch.absolute|是|支持fp32，fp16|\n", "2-13-0")
    assert audited(tmp_path, status=0) == ([], "")


def test_a_run_of_another_product_and_version_is_warned_of(tmp_path):
    publish(tmp_path, HEADER + "|torch.abs|是|-|\n", "2-13-0")
    run = store(tmp_path, {"torch.abs": row(fp16="untested")}, replace(NPU, product="CPU", chip="x86_64"))
    _, warnings = audited(tmp_path, "--against", run, f"--product={A2}", status=0)
    assert "version 2.10.0" in warnings
    assert "product CPU" in warnings


def test_each_seeded_contradiction_is_found_and_no_other(tmp_path):
    apis = UNARY.split()
    draw = random.Random(6)
    draw.shuffle(apis)
    remarks, faults, expected = dict.fromkeys(apis, "支持fp16，fp32"), [], []
    for api, (kind, planted) in zip(
        apis,
        2
        * [
            ("failing", {"kind": "unsupported"}),
            ("failing", {"kind": "wrong"}),
            ("fallback", {"kind": "fallback"}),
            ("limit", {"kind": "unsupported", "when": "rank_above", "bound": 5}),
            ("unclaimed", None),
            ("missing", None),
            ("published", {"kind": "unsupported", "when": "rank_above", "bound": 6}),
        ],
        strict=False,
    ):
        dtype = draw.choice(["fp16", "fp32"])
        dtypes = [] if kind == "fallback" else [LONG_NAMES[dtype]]
        faults += [fault(api, "", *dtypes) | planted] if planted else []
        if kind == "published":
            remarks[api] += "<br>输入最大支持6维"
            continue
        if kind == "unclaimed":
            remarks[api] = "支持fp16" if dtype == "fp32" else "支持fp32"
        if kind == "missing":
            del remarks[api]
        expected.append((kind, f"torch.{api}", "fp16 fp32" if kind in ("fallback", "missing") else dtype))
    forward_only = [planted | {"when": planted.get("when", "forward")} for planted in faults]
    probe(tmp_path, apis, ["fp16", "fp32"], "--depth=full", "--max-elements=5000", npu={"faults": forward_only})
    publish(tmp_path, HEADER + "".join(f"|torch.{api}|是|{said}|\n" for api, said in remarks.items()), "2-13-0")
    findings, warnings = audited(tmp_path, "--against=run.json", f"--product={A2}")
    assert (sorted(findings), warnings) == (sorted(expected), "")
    assert [kind for kind, _, _ in findings[:4]] == ["failing"] * 4

    matrix("sync", "docs", "--from=run.json", f"--product={A2}", cwd=tmp_path)
    findings, _ = audited(tmp_path, "--against=run.json", f"--product={A2}")
    assert {kind for kind, _, _ in findings} == {"missing"}
