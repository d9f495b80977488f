"""`import` keeps the meaning of what it reads, in every layout, and loses nothing that a file held."""

import json

import openpyxl
import pytest

from matrix.model.claims import Omitted, Verdict
from matrix.published.layouts.table import read_table
from matrix.storage.claims import read_claims
from tests.commands import matrix
from tests.published import (
    A2,
    A3,
    A5,
    INLINE,
    PRIVATE,
    SECTIONS,
    SIDE_LISTS,
    TABLE,
    imported,
    publish,
    rows_of,
    section,
    table,
)


def claim(remarks, product=""):
    return read_table(table(("torch.abs", "是", remarks))).entries[0].claims()[product]


def statuses(rows, api, product=""):
    return {dtype: found["status"] for (name, dtype, own), found in rows.items() if (name, own) == (api, product)}


def entries(folder):
    return {entry.api: entry for edition in read_claims(folder / "claims.json").editions for entry in edition.entries}


@pytest.mark.parametrize(
    "remarks",
    [
        "支持fp16，fp32，但须先转置",
        "不支持广播，标量除外",
        "输入为int8时，不支持空Tensor，不支持广播",
        "可能回退至CPU执行，仅限稀疏输入",
        "Supports fp16, unless it is transposed",
        "稠密输入：<br>支持fp16<br>稀疏输入：<br>支持fp32",
        "- 开启融合后<br>  - 不支持广播",
    ],
)
def test_a_sentence_that_is_partly_understood_or_under_a_condition_stays_text(remarks):
    read = claim(remarks)
    assert (read.dtypes, read.fallback, read.limits) == (None, None, ())
    assert read.sentences == tuple(line.strip("- ") for line in remarks.split("<br>"))


def test_a_condition_ends_with_its_nested_lines():
    read = claim("- 稠密输入：<br>  - 支持fp16<br>- 可能回退至CPU执行。详见手册")
    assert (read.dtypes, read.fallback, read.sentences) == (None, (), ("稠密输入：", "支持fp16", "详见手册"))


def test_a_list_for_one_product_replaces_the_general_one_and_leaves_it_to_the_others():
    remarks = f"支持fp16，fp32<br><term>{A5}</term>：仅支持fp32"
    assert (claim(remarks).dtypes, claim(remarks, A5).dtypes) == (("fp16", "fp32"), ("fp32",))


@pytest.mark.parametrize(
    ("chinese", "english", "limits"),
    [
        ("支持fp32", "FP32 supported", []),
        ("支持fp16，fp32", "FP16, FP32 support", []),
        ("支持fp16，fp32", "fp16, fp32", []),
        ("可能回退至CPU执行", "Possible Fallback to CPU execution", []),
        ("可能回退至CPU执行", "May Fallback to CPU", []),
        ("不支持nan场景", "does not support nan scenarios", ["value!=NaN"]),
        ("不支持alpha参数", "Does not support the alpha parameter", ["alpha=None"]),
        ("不支持7维度的shape", "Not Supported: 7-dimensional shapes", ["rank<=6"]),
        (
            "输入tensor的元素个数不能超过2万",
            "The number of elements in the input cannot exceed 20,000",
            ["numel<=20000"],
        ),
        (
            "int8类型不支持三个tensor同时广播",
            "Simultaneous broadcasting of three tensors is not supported for int8 types",
            ["broadcast<=2"],
        ),
    ],
)
def test_both_languages_give_the_same_facts(chinese, english, limits):
    assert claim(chinese) == claim(english)
    assert not claim(chinese).sentences
    assert [limit.condition.compact for limit in claim(chinese).limits] == limits


def test_the_header_supported_or_not(tmp_path):
    page = "|API Name|Supported or Not|Notes|\n|--|--|--|\n|torch.abs|No|-|\n"
    assert statuses(imported(tmp_path, publish(tmp_path, page)), "torch.abs") == {"": "unsupported"}


def test_a_bare_name_on_a_page_about_a_topic_is_a_member_of_the_class_above(tmp_path):
    page = "# Some Feature\n\n" + table(("torch.Tensor", "是", "-"), ("rename", "否", "-"))
    assert statuses(imported(tmp_path, publish(tmp_path, page)), "torch.Tensor.rename") == {"": "unsupported"}


def test_the_inline_layout(tmp_path):
    rows = imported(tmp_path, publish(tmp_path, INLINE))
    assert statuses(rows, "torch.abs") == {"fp16": "supported", "fp32": "supported"}
    assert statuses(rows, "torch.abs", A5) == {"": "unsupported"}
    assert statuses(rows, "torch.Tensor.sin") == {"": "unsupported"}
    assert "torch.npu.init" in rows["torch.cuda.init", "", ""]["note"]
    assert entries(tmp_path)["torch.abs"].text == ("支持fp16，fp32",)


def test_a_note_after_a_div_belongs_to_the_section_that_encloses_or_precedes_it(tmp_path):
    member = section('> <font size="3">dtype()</font>', "✔✔✔")
    in_class = section("### torch.ByteStorage", "✔✔✔").replace(
        "</div>", member + "**限制与说明**： 支持uint8\n\n</div>"
    )
    page = section("### torch.abs", "✔✔✔") + "**限制与说明**： 仅支持fp32\n\n" + in_class
    rows = imported(tmp_path, publish(tmp_path, page + section("### torch.sin", "✔✔✔", "支持fp16") + "另见手册\n"))
    assert statuses(rows, "torch.abs", A2) == {"fp32": "supported"}
    assert statuses(rows, "torch.ByteStorage", A2) == {"uint8": "supported"}
    assert statuses(rows, "torch.ByteStorage.dtype", A2) == {"": "supported"}
    assert "另见手册" in rows["torch.sin", "fp16", A2]["note"]


def test_the_entry_on_the_apis_own_page_wins_over_a_duplicate(tmp_path):
    publish(tmp_path, table(("Tensor.flatten", "是", "支持int8")), name="Another-Feature.md")
    publish(tmp_path, table(("Tensor.flatten", "是", "支持fp16")), name="torch-Tensor.md")
    assert "1 APIs listed twice" in matrix("import", "docs", cwd=tmp_path).stderr
    assert statuses(imported(tmp_path, "docs"), "torch.Tensor.flatten") == {"fp16": "supported"}


def test_side_lists_and_private_apis_are_facts_of_every_version(tmp_path):
    for version in ("2-7-1", "2-10-0"):
        publish(tmp_path, SECTIONS, version)
    for name, page in (SIDE_LISTS | {"private.md": PRIVATE}).items():
        (tmp_path / "docs" / name).write_text(page)
    assert "0 entries not read" in matrix("import", "docs", cwd=tmp_path).stderr
    done = matrix("export", "data/claims/docs.json", cwd=tmp_path)
    rows = {(r["api"], r["version"], r["product"]): r for r in rows_of(done)}
    assert {key[1:] for key in rows} == {(v, p) for v in ("2.7.1", "2.10.0") for p in (A2, A3, A5)}
    assert "graph mode" in rows["torch.Tensor.add_", "2.7.1", A3]["note"]
    assert ["backward is deterministic" in rows["torch.abs", "2.10.0", p]["note"] for p in (A2, A5)] == [False, True]
    private = [rows["torch._hidden", v, p] for v, p in (("2.7.1", A2), ("2.10.0", A2), ("2.10.0", A5))]
    assert [found["status"] for found in private] == ["unsupported", "supported", "unsupported"]
    assert ["a private API" in rows["torch._opened", v, A2]["note"] for v in ("2.7.1", "2.10.0")] == [True, False]


def test_the_output_is_short_and_headings_are_not_problems(tmp_path):
    publish(tmp_path, "# torch\n\n## torch.backends.cpu\n\n" + section("### torch.backends.cpu.x", "✔✔✔"))
    assert "0 entries not read" in matrix("import", "docs", cwd=tmp_path).stderr
    for number in range(30):
        publish(tmp_path, "# 目录\n", name=f"index{number}.md")
        publish(tmp_path, table(("torch.abs", "或许", "-")), name=f"bad{number}.md")
    assert len(matrix("import", "docs", "--out=claims.json", cwd=tmp_path).stderr.splitlines()) <= 20
    assert len(read_claims(tmp_path / "claims.json").unread) == 30


@pytest.mark.parametrize(
    ("content", "product", "expected"),
    [
        ("API名称,NPU是否支持\ntorch.abs,否\n", "", {"": "unsupported"}),
        ("API,half,FP32\ntorch.abs,×,√\n", "", {"fp16": "unsupported", "fp32": "supported"}),
        ("API,fp16,fp32\ntorch.abs,×,\n", "", {"": "untested", "fp16": "unsupported"}),
        ("API,fp16,fp32\ntorch.abs,×,×\n", "", {"": "untested", "fp16": "unsupported", "fp32": "unsupported"}),
        ("API,fp16\ntorch.abs,x\ntorch.sin,√\n", "", {}),
        ("API,Supported,Unsupported dtypes\ntorch.abs,Yes,fp64\n", "", {"": "supported", "fp64": "unsupported"}),
        ("API,是否支持,fp16\ntorch.abs,否,\n", "", {"": "unsupported"}),
        ("API,910B是否支持,Atlas A3\ntorch.abs,否,是\n", "910B", {"": "unsupported"}),
        (f"API,是否支持\ntorch.abs,是，暂不支持{A5}\n", A5, {"": "unsupported"}),
        ("API,status,reviewed\ntorch.abs,supported,no\n", "", {"": "supported"}),
    ],
)
def test_columns_of_verdicts(tmp_path, content, product, expected):
    assert statuses(imported(tmp_path, publish(tmp_path, content, name="a.csv")), "torch.abs", product) == expected


@pytest.mark.parametrize(
    "content", ["API,能跑吗\ntorch.abs,否\n", "API,结论\ntorch.abs,不行\n", "API,我的卡\nabs,NG\n"]
)
def test_a_column_of_verdicts_that_is_not_understood_is_refused(tmp_path, content):
    done = matrix("import", publish(tmp_path, content, name="a.csv"), cwd=tmp_path, status=2)
    assert "a.csv:1: the column" in done.stderr


def test_a_csv_as_chinese_excel_saves_it(tmp_path):
    (tmp_path / "a.csv").write_bytes("API名称,是否支持\r\ntorch.abs,否\r\n".encode("gbk"))
    assert "a.csv:1: not UTF-8" in (said := matrix("import", "a.csv", cwd=tmp_path, status=2).stderr)
    assert "--encoding" in said
    assert statuses(imported(tmp_path, "a.csv", "--encoding=gbk"), "torch.abs") == {"": "unsupported"}


def test_a_workbook_with_a_sheet_for_each_product_and_merged_cells(tmp_path):
    workbook = openpyxl.Workbook()
    for title, mark in (("Atlas A2", "√"), ("Atlas A3", "×")):
        sheet = workbook.create_sheet(title)
        for cells in (["清单"], [], ["API", "dtype", "是否支持"], ["torch.abs", "fp16", mark], [None, "fp32", True]):
            sheet.append(cells)
        sheet.merge_cells("A4:A5")
    workbook.save(tmp_path / "a.xlsx")
    rows = imported(tmp_path, "a.xlsx")
    assert statuses(rows, "torch.abs", "Atlas A2") == {"fp16": "supported", "fp32": "supported"}
    assert statuses(rows, "torch.abs", "Atlas A3") == {"fp16": "unsupported", "fp32": "supported"}
    (tmp_path / "a.xlsx").write_text("not a workbook")
    assert "a.xlsx: not a workbook" in matrix("import", "a.xlsx", cwd=tmp_path, status=2).stderr


def test_facts_only_keeps_no_sentence_and_marks_where_there_is_more(tmp_path):
    page = TABLE + "|torch.cos|是|转置后才支持fp16|\n"
    rows = imported(tmp_path, publish(tmp_path, page), "--facts-only")
    assert not any(words in (tmp_path / "claims.json").read_text() for words in ("性能指南", "转置", "支持"))
    assert rows["torch.kron", "", ""]["limits"] == "rank<=4"
    assert "says more (torch.md:9)" in rows["torch.kron", "", ""]["note"]
    assert [entries(tmp_path)[api].claims[""].omitted for api in ("torch.cos", "torch.abs")] == [Omitted.DTYPES, None]


def test_a_second_import_adds_and_keeps_credit_date_and_translations(tmp_path):
    imported(tmp_path, publish(tmp_path, TABLE), "--credit=First", "--date=2026-01-01", "--title=T")
    stored = json.loads((tmp_path / "claims.json").read_text())
    stored["editions"][0]["entries"][2]["claims"][""]["english"] = ["Read the guide first"]
    (tmp_path / "claims.json").write_text(json.dumps(stored))
    imported(tmp_path, publish(tmp_path, table(("torch.cos", "否", "-")), "2-11-0"), "--credit=Second")
    publish(tmp_path, TABLE.replace("|torch.heaviside|否|-|\n", "").replace("torch.abs|是", "torch.abs|否"))
    said = matrix("import", "docs/pytorch_2-10-0", "--out=claims.json", cwd=tmp_path).stderr
    claims, now = read_claims(tmp_path / "claims.json"), entries(tmp_path)
    assert "were removed: torch.heaviside" in said
    assert ("torch.heaviside" in now, "torch.cos" in now, now["torch.abs"].claims[""].verdict) == (False, True, "no")
    assert now["torch.kron"].claims[""].english == ("Read the guide first",)
    assert [edition.credit or claims.credit for edition in claims.editions] == ["First", "Second"]
    assert (claims.title, claims.date) == ("T", "2026-01-01")
    imported(tmp_path, "docs/pytorch_2-11-0", "--replace")
    assert entries(tmp_path).keys() == {"torch.cos"}


def test_pages_that_only_share_a_name_do_not_replace_each_other(tmp_path):
    imported(tmp_path, publish(tmp_path / "a", table(("torch.abs", "是", "-"))), f"--product={A2}")
    imported(tmp_path, publish(tmp_path / "b", table(("torch.abs", "否", "-"))), f"--product={A3}")
    rows = imported(tmp_path, publish(tmp_path / "c", table(("torch.cos", "否", "-"))), f"--product={A2}")
    assert {key: found["status"] for key, found in rows.items()} == {
        ("torch.abs", "", A2): "supported",
        ("torch.abs", "", A3): "unsupported",
        ("torch.cos", "", A2): "unsupported",
    }
    assert "duplicate" not in matrix("audit", "claims.json", cwd=tmp_path).stdout


def test_the_spellings_of_one_chip_family_make_one_target(tmp_path):
    remarks = (f"<term>{name}</term>：不支持fp64" for name in (A2, "Atlas 800I A2 推理产品", f"{A2}/{A3}", A2))
    page = table(*((f"torch.f{number}", "是", said) for number, said in enumerate(remarks)))
    assert {product for _, _, product in imported(tmp_path, publish(tmp_path, page))} == {
        "",
        A2,
        f"{A3}/Atlas A3 推理系列产品",
    }
    assert entries(tmp_path)["torch.f1"].claims[""].verdict is Verdict.YES
