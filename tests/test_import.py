"""Tests of `import`, and of exporting what it read."""

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matrix.model.errors import UserError
from matrix.published.importing import Request, import_pages
from matrix.storage.claims import read_claims
from matrix.storage.sources import read_tables
from tests.commands import matrix
from tests.published import A2, A3, A5, ENGLISH, METHODS, PASTED, SECTIONS, TABLE, imported, publish
from tests.records import row, store, write_notes


def brief(rows, api, product=""):
    return {
        dtype: " ".join(filter(None, (found["status"], found["limits"])))
        for (name, dtype, own), found in rows.items()
        if (name, own) == (api, product)
    }


def test_the_table(tmp_path):
    rows = imported(tmp_path, publish(tmp_path, TABLE))
    assert brief(rows, "torch.abs") == dict.fromkeys(("fp16", "fp32", "int32"), "supported")
    assert brief(rows, "torch.kron") == {"": "limited rank<=4"}
    assert brief(rows, "torch.topk") == dict.fromkeys(("fp16", "fp32"), "limited sorted!=False")
    assert brief(rows, "torch.trunc") == {"fp32": "fallback"}
    assert brief(rows, "torch.heaviside") == {"": "unsupported"}
    assert brief(rows, "torch.Tensor.add_", A3) == {"bf16": "supported", "fp32": "supported"}
    assert brief(rows, "torch.Tensor.add_", "Atlas 训练系列产品") == {"fp32": "supported"}
    assert "请先阅读性能指南" in rows["torch.kron", "", ""]["note"]
    assert {(found["depth"], found["version"]) for found in rows.values()} == {("claimed", "2.10.0")}


def test_sections(tmp_path):
    rows = imported(tmp_path, publish(tmp_path, SECTIONS))
    assert brief(rows, "torch.sin", A2) == {"": "supported"}
    assert brief(rows, "torch.sin", A5) == {"": "unsupported"}
    assert brief(rows, "torch.topk", A2)["fp64"] == "limited sorted!=False"
    assert brief(rows, "torch.topk", A5)["fp64"] == "unsupported"
    assert brief(rows, "torch.Tensor.add_", A3) == {"": "fallback"}
    assert "torch.topk(x, 1)" in rows["torch.topk", "fp32", A2]["note"]


def test_english_pasted_text_and_the_method_table_in_one_tree(tmp_path):
    publish(tmp_path, ENGLISH, "2-9-0")
    publish(tmp_path, PASTED, "2-7-1", "torch.txt")
    (tmp_path / "docs" / "methods.tsv").write_text(METHODS)
    rows = imported(tmp_path, "docs")
    assert brief(rows, "torch.tan") == dict.fromkeys(("fp16", "fp32"), "limited abs<=65504")
    assert "May fall back" in rows["torch.tan", "fp32", ""]["note"]
    assert brief(rows, "torch.cummin") == {"fp32": "supported", "int32": "limited abs<=16777216"}
    assert brief(rows, "torch.repeat_interleave") == {"": "limited numel<=4194303"}
    assert brief(rows, "paddle.Tensor.T", "OpResult") == {"": "supported"}
    assert brief(rows, "paddle.Tensor.__len__", "Variable") == {"": "unsupported"}
    editions = read_claims(tmp_path / "claims.json").editions
    assert [edition.version for edition in editions] == ["", "2.7.1", "2.9.0"]
    assert editions[2].entries[0].npu_name == "torch.npu.init"


@pytest.mark.parametrize(
    "content",
    [
        'api,dtypes\ntorch.abs,"fp16,fp32"\n',
        "\ufeffList;\r\n\r\nAPI;DType;Status\r\ntorch.abs;HALF;Supported\r\n;;\r\nabs;torch.float32;supported\r\n",
        "API名称\t是否支持\t限制与说明\ntorch.abs\t是\t支持fp16，fp32\n",
    ],
)
def test_csv_lists(tmp_path, content):
    rows = imported(tmp_path, publish(tmp_path, content, name="list.CSV"))
    assert brief(rows, "torch.abs") == {"fp16": "supported", "fp32": "supported"}


@pytest.mark.parametrize("page", [TABLE, SECTIONS])
def test_an_export_imports_again(tmp_path, page):
    first = imported(tmp_path, publish(tmp_path, page))
    matrix("export", "claims.json", "--out=rows.csv", cwd=tmp_path)
    again = imported(tmp_path, "rows.csv")
    assert {key: (r["status"], r["limits"]) for key, r in again.items()} == {
        key: (r["status"], r["limits"]) for key, r in first.items()
    }


@pytest.mark.parametrize("page", [TABLE, SECTIONS, PASTED])
def test_a_page_as_windows_saves_it(tmp_path, page):
    clean = imported(tmp_path, publish(tmp_path, page))
    assert imported(tmp_path, publish(tmp_path, "\ufeff" + page.replace("\n", "\r\n"))) == clean


def test_an_entry_that_cannot_be_read_is_reported_with_its_line(tmp_path):
    publish(tmp_path, TABLE + "|torch.cos|也许|-|\n|not a name|是|-|\n|torch.exp|是|a | b|\n")
    warnings = matrix("import", "docs", "--out=claims.json", cwd=tmp_path).stderr
    assert "torch.md:18: not read: torch.cos" in warnings
    assert "torch.md:19: not read: 'not a name'" in warnings
    claims = read_claims(tmp_path / "claims.json")
    assert len(claims.unread) == 2
    assert claims.editions[0].entries[-1].claims[""].sentences == ("a | b",)


def test_a_run_is_not_overwritten(tmp_path):
    run = store(tmp_path, {"torch.abs": row()})
    before = run.read_bytes()
    matrix("import", publish(tmp_path, TABLE), "--out", run, cwd=tmp_path, status=2)
    assert run.read_bytes() == before


def test_a_workbook_holds_text_as_text(tmp_path):
    write_notes(tmp_path, "- {api: torch.abs, en: '=HYPERLINK(1)'}")
    matrix("export", store(tmp_path, {"torch.abs": row()}), "--format=xlsx", cwd=tmp_path)
    sheet = openpyxl.load_workbook(tmp_path / "run.xlsx").active
    assert [cell.value for cell in sheet[1][:7]] == ["api", "dtype", "product", "status", "backward", "limits", "note"]
    assert (sheet.max_row, sheet["G2"].value, sheet["G2"].data_type) == (13, "=HYPERLINK(1)", "s")


@pytest.mark.parametrize("name", ["page.md", "list.csv"])
@given(start=st.integers(0, 600), length=st.integers(0, 40), junk=st.text(max_size=6) | st.sampled_from('|",;\t\n\r\0'))
def test_a_damaged_page_or_claims_file_is_read_or_refused_by_name(tmp_path_factory, name, start, length, junk):
    folder = tmp_path_factory.getbasetemp() / "damaged"

    def damaged(text):
        return text[: start % len(text)] + junk + text[start % len(text) + length :]

    page = SECTIONS + TABLE if name == "page.md" else "api,dtype,status,limits\ntorch.abs,fp16,limited,rank<=6\n" * 3
    try:
        import_pages(Request(publish(folder, damaged(page), name=name), claims := folder / f"{name}.json"))
        (broken := folder / f"broken-{name}.json").write_bytes(damaged(claims.read_text()).encode())
        tables = read_tables(broken, folder)
        assert all(row for table in tables for row in table.rows.values())
    except UserError as error:
        assert name in str(error)


@pytest.mark.parametrize("filler", ["|", "支持fp32，", "<term>", "Atlas /", "[", "a ", "fp32 ", "\\"])
def test_a_huge_line_is_read_like_any_other(tmp_path, filler):
    for page in (TABLE + f"|torch.cos|是|{filler * 100_000}|\n", SECTIONS.replace("调用示例", filler * 100_000)):
        assert "0 entries not read" in matrix("import", publish(tmp_path, page), "--out=c.json", cwd=tmp_path).stderr
