"""`audit`, alone and against runs."""

import random

from msgspec.structs import replace

from matrix.model.dtypes import LONG_NAMES
from tests.commands import fault, matrix, probe
from tests.published import A2, A3, A5, TABLE, publish, rows_of, section
from tests.records import NPU, row, store

UNARY = "abs acos asinh atan ceil cos cosh erf exp expm1 floor log1p neg reciprocal sigmoid sign sin sinh tanh trunc"
HEADER = "|API名称|是否支持|限制与说明|\n|--|--|--|\n"
ENGLISH = "|API Name|Supported|Restrictions and Notes|\n|--|--|--|\n"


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


def test_one_contradiction_in_many_versions_and_languages_is_one_finding(tmp_path):
    for version in ("2-7-1", "2-13-0"):
        publish(tmp_path, HEADER + "|torch.abs|是|-|\n|torch.absolute|否|-|\n", version)
        publish(tmp_path, ENGLISH + "|torch.abs|Yes|-|\n|torch.absolute|No|-|\n", version, "en/torch.md")
    assert audited(tmp_path)[0] == [("alias", "torch.absolute", "")] * 4
    heading, _, counts = matrix("audit", "claims.json", cwd=tmp_path, status=1).stdout.splitlines()
    assert "  2.7.1; 2.13.0  " in heading
    assert heading.count("torch.md:4") == 4
    assert counts.endswith("alias 1")


def test_a_merged_finding_does_not_spread_to_other_products(tmp_path):
    for version, marks in (("2-7-1", "✘✔✔"), ("2-13-0", "✘✘✔")):
        publish(tmp_path, section("### torch.abs", "✔✔✔") + section("### torch.absolute", marks), version)
    audited(tmp_path)
    assert f"2.7.1 ({A2}); 2.13.0 ({A2}, {A3})" in matrix("audit", "claims.json", cwd=tmp_path, status=1).stdout


def test_chinese_is_compared_with_english(tmp_path):
    rows = {
        "abs": ("是|支持fp16，fp32", "Yes|Supports fp32"),
        "ceil": ("是|-", "No|-"),
        "cos": ("是|可能回退至CPU执行", "Yes|-"),
        "erf": ("是|数值范围在[-8, 8]内", "Yes|Value range [-9, 9]"),
        "exp": ("是|-", ""),
        "floor": ("", "Yes|-"),
        "neg": ("是|支持fp32，fp16", "Yes|Supports fp16, fp32"),
        "sin": ("是|支持fp16", "Yes|All that it likes is fp16"),
        "tan": ("是|可能回退至CPU执行", "Yes|The CPU lends a hand"),
        "tanh": ("是|输入最大支持6维", "Yes|Six axes are plenty"),
    }
    for side, (name, header) in enumerate((("zh/torch.md", HEADER), ("en/torch.md", ENGLISH))):
        listed = "".join(f"|torch.{api}|{said[side]}|\n" for api, said in rows.items() if said[side])
        publish(tmp_path, header + listed, "2-13-0", name)
    publish(tmp_path, HEADER + "|torch.fft.fft|是|-|\n|torch.fft.ifft|是|-|\n", "2-13-0", "zh/torch-fft.md")
    differing = ["abs", "ceil", "cos", "erf", "exp", "fft.fft", "floor"]
    assert audited(tmp_path)[0] == [("translation", f"torch.{api}", "fp16" * (api == "abs")) for api in differing]
    heading, evidence, *_ = matrix("audit", "claims.json", cwd=tmp_path, status=1).stdout.splitlines()
    assert "zh/torch.md:3" in heading
    assert "en/torch.md:3" in evidence


def test_the_duplicate_is_the_entry_that_is_not_on_its_own_page(tmp_path):
    publish(tmp_path, HEADER + "|torch.Tensor.abs|是|支持fp16，fp32|\n", "2-7-1", "torch-Tensor.md")
    publish(tmp_path, HEADER + "|torch.Tensor.abs|是|支持fp16，fp32|\n", "2-13-0", "torch-Tensor.md")
    publish(tmp_path, HEADER + "|torch.Tensor.abs|是|支持fp32|\n", "2-13-0", "Extras.md")
    audited(tmp_path)
    (found,) = rows_of(matrix("audit", "claims.json", "--format=csv", cwd=tmp_path, status=1))
    assert (found["kind"], found["place"]) == ("duplicate", "pytorch_2-13-0/Extras.md:3")


def test_support_is_lost_under_another_name_of_the_product(tmp_path):
    publish(tmp_path, section("### torch.abs", "✔✔✔"), "2-7-1")
    publish(tmp_path, section("### torch.abs", "✔✔✘").replace(A5, "Ascend 950PR/Ascend 950DT"), "2-13-0")
    assert audited(tmp_path)[0] == [("lost", "torch.abs", "")]


def test_a_dtype_is_not_claimed_if_the_sentence_about_dtypes_was_not_understood(tmp_path):
    publish(tmp_path, HEADER + "|torch.abs|是|平时只用fp32就好|\n|torch.sin|是|请先阅读指南|\n")
    run = store(tmp_path, dict.fromkeys(("torch.abs", "torch.sin"), row(fp16="unsupported")))
    assert audited(tmp_path, "--against", run)[0] == [("failing", "torch.sin", "fp16")]
