"""Tests of `operator import`, `render` and `check`, and of an operator's page on the site."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from matrix.model.operator import Call, Operator, Parameter, Remark
from matrix.model.report import CaseResult, Cause, Outcome, Report
from matrix.operators.readme import read_readme, write_readme
from matrix.storage.operators import read_operator, write_operator
from matrix.storage.reports import report_json
from tests.commands import ROOT, matrix, snapshot
from tests.records import A2, NPU, cell, row, store

README = f"""\
# ScaleRows

写在最前面的一句话。

## 产品支持情况

| 产品 | 是否支持 |
| :--- | :---: |
| <term>{A2}</term> | √ |
| Atlas 200I/500 A2 推理产品 | × |
| <term>Atlas 推理系列产品 </term> | √ |
| <term>某新产品</term> | √ |

## 功能说明

- 计算公式：

  $$
  y_i = \\frac{{x_i}}{{|s|}}
  $$

```bash
## 参数说明
```

## 参数说明

<table style="width: 9px"><thead>
  <tr><th>参数名</th><th>输入/输出/属性</th><th>描述</th><th>数据类型</th><th>数据格式</th><th>维度</th></tr></thead>
  <tr><td>x</td><td rowspan="2">输入</td><td>大小为a*b|c，<br>
     至多8维。</td><td>FLOAT、FLOAT16、<br>BFLOAT16</td><td rowspan=3>ND</td><td>1-8</td></tr>
  <tr><td>s</td><td>系数。</td><td>FLOAT32</td><td>0</td></tr>
  <tr><td>y</td><td>输出</td><td>结果。</td><td>与x一致</td></tr>
</table>

- Atlas 推理系列产品: 不支持BFLOAT16。
- 另一条说明。

## 已知问题

<script>alert(1)</script> [x](javascript:alert(1)) $\\text{{<script>}}$

## 调用说明

| 调用方式 | 调用样例 | 说明 |
|-|-|-
| aclnn调用 | [demo](./examples/demo.cpp) | 见`a\\|b`。 |
"""
PASTED = f"Tiny\n\n产品支持情况\n\n产品\t是否支持\n{A2}\t√\n\n约束说明\n\n第一条。\n第二条。\n"


def imported(folder, content=README):
    (folder / "README.md").write_bytes(content.encode())
    matrix("operator", "import", "README.md", cwd=folder)
    (path,) = (folder / "data/operators").iterdir()
    return path


@pytest.mark.parametrize("content", [README, "\ufeff" + README.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_import_models_the_tables_and_keeps_the_rest(tmp_path, content):
    path = imported(tmp_path, content)
    operator = read_operator(path)
    x, s, y = operator.parameters
    assert path.name == "scale_rows.yaml"
    assert operator.products == {
        A2: True,
        "Atlas 200I/500 A2 推理产品": False,
        "Atlas 推理系列产品": True,
        "某新产品": True,
    }
    assert (x.dtypes, x.columns, s.role, y.formats) == (
        ["FLOAT", "FLOAT16", "BFLOAT16"],
        {"维度": "1-8"},
        "输入",
        ["ND"],
    )
    assert x.description == "大小为a\\*b|c，<br> 至多8维。"
    assert operator.declared_dtypes(y, "Atlas 推理系列产品") == {"fp32", "fp16"}
    assert "\\frac{x_i}{|s|}" in operator.function
    assert operator.function.endswith("## 参数说明\n```")
    assert operator.verbatim["top"] == "写在最前面的一句话。"
    assert operator.verbatim["after_parameters"].startswith("- 另一条说明。\n\n## 已知问题")
    assert operator.calls[0].description == "见`a|b`。"

    matrix("operator", "render", cwd=tmp_path)
    assert f"| <term>{A2}</term> | √ |" in (tmp_path / "build/operators/scale_rows/README.md").read_text()
    matrix("operator", "import", "build/operators", "--out=again", cwd=tmp_path)
    assert (tmp_path / "again/scale_rows.yaml").read_bytes() == path.read_bytes()

    page = (tmp_path / "site_src/zh/operators/scale_rows.md").read_text()
    assert "<mfrac>" in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert 'href="javascript' not in page


def test_pasted_text(tmp_path):
    assert read_operator(imported(tmp_path, PASTED)) == Operator(
        "Tiny", products={A2: True}, constraints="- 第一条。\n- 第二条。"
    )


def test_a_table_that_would_lose_cells_is_kept_whole(tmp_path):
    operator = read_operator(imported(tmp_path, README.replace("a\\|b", "a|b")))
    assert operator.calls == []
    assert "见`a|b`。" in operator.verbatim["before_calls"]


def test_one_unreadable_page_does_not_stop_the_rest(tmp_path):
    pages = {"": b"# A repository\n", "math/bad": README.encode("gb18030"), "math/good": README.encode()}
    for name, content in pages.items():
        (tmp_path / "repo" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "repo" / name / "README.md").write_bytes(content)
    said = matrix("operator", "import", "repo", "--out=out", cwd=tmp_path, status=2).stderr
    assert "repo/math/bad/README.md:3: not UTF-8" in said
    assert "skipped repo/README.md" in said
    assert list(snapshot(tmp_path / "out")) == [tmp_path / "out/math/good.yaml"]


def test_edits_are_not_overwritten_unasked(tmp_path):
    path = imported(tmp_path)
    path.write_text(path.read_text().replace("系数", "倍数") + "api: torch.mul\n")
    (tmp_path / "repo/scale_rows").mkdir(parents=True)
    (tmp_path / "repo/scale_rows/README.md").write_text(README)
    before = snapshot(tmp_path)
    assert "--force" in matrix("operator", "import", "README.md", cwd=tmp_path, status=2).stderr
    assert "--force" in matrix("operator", "render", "--out=repo", cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before
    matrix("operator", "import", "README.md", "--force", cwd=tmp_path)
    assert (read_operator(path).api, read_operator(path).parameters[1].description) == ("torch.mul", "系数。")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (
            "name: A\nparameters:\n  - name: x\n    role: input\n    dtype: [FLOAT]\n",
            ":5: Object contains unknown field `dtype`",
        ),
        ("name: A\nparameters:\n  - {name: x, role: inptu}\n", ":3: parameters: role 'inptu'"),
        ("name: A\nparameters:\n  - name: x\n    role: input\n    dtypes: [FLOAT, FLAOT16]\n", ":5: dtypes: 'FLAOT16'"),
        ("name: A\nproducts:\n  Atlas: true\n  Kirin: ture\n", ":4: products: write true or false"),
    ],
)
def test_a_typo_gets_its_file_line_and_field(tmp_path, content, told):
    (tmp_path / "a.yaml").write_text(content)
    for job in ("render", "check"):
        assert f"a.yaml{told}" in matrix("operator", job, "a.yaml", cwd=tmp_path, status=2).stderr


def write_config(folder, chip, *dtypes, mode=""):
    kernels = [{"inputs": [{"name": "x", "dtype": dtype, "dtype_match_mode": mode}, None]} for dtype in dtypes]
    path = folder / "op_host/config" / chip / "scale_rows_binary.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"op_type": "ScaleRows", "op_list": kernels}))


def test_check_against_kernel_configs(tmp_path):
    (tmp_path / "README.md").write_text(README)
    write_config(tmp_path, "ascend910b", "int16", "int32", mode="DtypeByte")
    write_config(tmp_path, "ascend310p", "float")
    assert matrix("operator", "check", ".", cwd=tmp_path).stdout.splitlines() == [
        "ScaleRows: note: x is declared for fp16, which the ascend310p config lacks; it may ship elsewhere"
    ]
    write_config(tmp_path, "ascend310p", "float32", "float16", "bfloat16")
    write_config(tmp_path, "ascend310b", "float")
    write_config(tmp_path, "ascend950", "float")
    assert matrix("operator", "check", ".", cwd=tmp_path, status=1).stdout.splitlines() == [
        "ScaleRows: the README marks Atlas 200I/500 A2 推理产品 ×, but there is a kernel config for ascend310b",
        "ScaleRows: the ascend310p config builds x for bf16, which the README does not declare",
        "ScaleRows: there is a kernel config for ascend950, which the README does not list",
    ]


def test_measurements_stand_beside_what_is_declared(tmp_path):
    path = imported(tmp_path)
    path.write_text(path.read_text() + "api: torch.mul\nplan: mine\n")
    store(tmp_path, {"torch.mul": row()}, replace(NPU, device="cpu", chip="x86_64", product="CPU"), name="cpu")
    matrix("operator", "check", cwd=tmp_path)  # A CPU result says nothing about a chip.

    on_host = cell("fallback", host_operators=("aten::mul",))
    store(tmp_path, {"torch.mul": row("unsupported", fp32="supported", int8="supported", bf16=on_host)})
    case = CaseResult("scale_rows", "", "fp32", "C1", "[4]", "", "", "FAIL", Outcome(Cause.VALUES))
    inference = replace(NPU, chip="Ascend310P3", product="Atlas 推理系列产品")
    (tmp_path / "data/reports/a").mkdir(parents=True)
    (tmp_path / "data/reports/a/report.json").write_text(
        report_json(Report(1, "", "", "plans/mine.yaml", 0, "npu", inference, [case]))
    )
    assert matrix("operator", "check", cwd=tmp_path, status=1).stdout.splitlines() == [
        f"ScaleRows: fp16 is declared on {A2}, but torch.mul fails there",
        f"ScaleRows: bf16 is declared on {A2}, but torch.mul falls back to the CPU there",
        f"ScaleRows: torch.mul passes on {A2} in int8, which the README does not declare",
        "ScaleRows: fp32 is declared on Atlas 推理系列产品, but plans/mine.yaml fails there",
    ]
    matrix("render", cwd=tmp_path)
    page = (tmp_path / "site_src/en/operators/scale_rows.md").read_text()
    assert f"|{A2}|√ bf16, fp16, fp32|torch.mul · torch 2.10.0<br>✅ Passes: fp32, int8<br>" in page
    assert "|某新产品|√ bf16, fp16, fp32|Not measured|" in page
    assert "|CPU (x86_64)|-|torch.mul" in page


def test_the_shipped_operators_agree_with_the_shipped_runs():
    assert "0 disagreements in 2 operators" in matrix("operator", "check", cwd=ROOT).stderr


words = (
    st.lists(st.sampled_from([*"a中|`*_$:：, #", "<br>", "yes", "1.10"]), min_size=1)
    .map("".join)
    .map(str.strip)
    .filter(bool)
)
names = st.sampled_from(["x", "no", "1e3", "Atlas 推理系列产品"])
parameters = st.builds(
    Parameter,
    names,
    st.sampled_from(["input", "可选输出"]),
    words,
    st.lists(st.sampled_from(["FLOAT", "同x"])),
    st.just([]),
)


@given(
    st.dictionaries(names, st.booleans()),
    st.lists(parameters, min_size=1),
    st.lists(st.builds(Call, names, words, words)),
    words,
)
def test_any_operator_survives_both_its_forms(tmp_path_factory, products, parameters, calls, text):
    folder, remarks = tmp_path_factory.getbasetemp(), [Remark(["某产品", "Atlas A3"], text)]
    operator = Operator("Op", "", "", products, f"- {text}", parameters, remarks, "无", calls)
    write_operator(folder / "op.yaml", operator)
    (folder / "README.md").write_text(write_readme(operator))
    assert read_operator(folder / "op.yaml") == operator
    assert read_readme(folder / "README.md") == operator
