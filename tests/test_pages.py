"""`render`: the wording of each row, notes, and what it does to the site's folder."""

import re

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth, Reason
from matrix.model.run import UNDOCUMENTED, SilentKernel
from tests.commands import matrix, snapshot
from tests.records import NPU, cell, row, store, write_notes

ALL = "bf16，fp16，fp32，fp64，uint8，int8，int16，int32，int64，bool，complex64，complex128"
FALLS_BACK = cell("fallback", host_operators=("aten::x",))
ROWS = {
    "as_on_cpu": (row(bool="not_applicable"), "是|-"),
    "passed_check": ({"": cell("supported")}, "是|-"),
    "failed_check": ({"": cell("unsupported")}, "否|不支持"),
    "no_probe": ({"": cell("untested", reason=Reason.NO_PROBE)}, "未验证|暂无探测用例"),
    "some": (row("unsupported", fp16="supported", fp32="supported"), "是|支持fp16，fp32"),
    "none": (row("not_applicable", fp32="unsupported"), "否|不支持fp32"),
    "fallback": (row("unsupported", fp32=FALLS_BACK), "是|支持fp32<br>可能回退至CPU执行"),
    "one_falls_back": (row(fp64=FALLS_BACK), f"是|支持{ALL}<br>输入为fp64时，可能回退至CPU执行"),
    "limited": (
        row("unsupported", fp32=cell("limited", case="tensor[2], dim=0")),
        "是|支持fp32<br>不支持部分输入，例如(tensor[2], dim=0)",
    ),
    "downcast": (
        row("unsupported", fp32="supported", fp64="downcast"),
        "是|支持fp32<br>输入为fp64时，以更低精度计算或返回",
    ),
    "wrong": (row("not_applicable", fp32="wrong"), "否|输入为fp32时，结果错误且不报错"),
    "untested": (
        row("not_applicable", fp32=cell("untested", reason=Reason.OUT_OF_MEMORY)),
        "未验证|输入为fp32时，未验证（内存不足）",
    ),
    "device_only": (
        row(bool=cell("supported", device_only=True)),
        f"是|支持{ALL}<br>输入为bool时，CPU不支持，结果与更宽的数据类型比对",
    ),
    "silent": (
        row("not_applicable", fp32=cell("supported", silent_host_operators=("aten::x",))),
        "是|支持fp32<br>可能回退至CPU执行（依据厂商源码plugin，非实测）",
    ),
    "partly_probed": (
        {dtype: found for dtype, found in row("unsupported", fp32="supported").items() if dtype != "int8"},
        "是|支持fp32<br>输入为int8时，未验证（本次未探测）",
    ),
    "one_refused_of_one_probed": (
        {"bf16": cell("unsupported")},
        f"未验证|不支持bf16<br>输入为{ALL.removeprefix('bf16，')}时，未验证（本次未探测）",
    ),
    "not_held": (
        row("unsupported", fp32="supported", fp64=cell("downcast", reason=Reason.DTYPE_UNAVAILABLE, message="no")),
        "是|支持fp32",
    ),
}


def page(folder, language="zh", name="run"):
    return (folder / "site_src" / language / name / "torch.md").read_text()


def rows_of(text):
    return dict(re.findall(r"`torch\.(\w+)`\|(.*)\|\n", text))


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    results = {f"torch.{name}": cells for name, (cells, _) in ROWS.items()}
    store(folder, results, silent_kernels={"aten::x": SilentKernel("plugin")})
    matrix("render", cwd=folder)
    return folder


@pytest.mark.parametrize("name", ROWS)
def test_wording(rendered, name):
    assert rows_of(page(rendered))[name] == ROWS[name][1]


def test_only_an_undocumented_name_with_nothing_to_say_is_folded(tmp_path):
    unprobed = ROWS["no_probe"][0]
    results = {"torch.internal": unprobed, "torch.documented": unprobed, "torch.probed": row()}
    results["torch.tried"] = ROWS["untested"][0]
    store(tmp_path, results, name_lists={UNDOCUMENTED: ["torch.internal", "torch.probed", "torch.tried"]})
    matrix("render", cwd=tmp_path)
    above, _, folded = page(tmp_path, "en").partition("<details")
    assert rows_of(above).keys() == {"documented", "probed", "tried"}
    assert re.findall(r'id="([\w.]+)"', folded) == ["torch.internal"]
    assert "4 APIs: 1 yes, 0 no, 3 unverified" in above
    assert "counted as unverified: 1" in folded


def test_header_and_english(rendered):
    chinese, english = page(rendered), page(rendered, "en")
    for fact in ("Atlas A2", "Ascend910B4", "CANN 8.5.0", "请不要手动修改", "|API名称|是否支持|限制与说明|", "冒烟"):
        assert fact in chinese
    assert chinese.count("无法原样存放fp64") == 1
    assert "Generated, do not edit" in english
    assert rows_of(english)["fallback"] == "Yes|Supports fp32<br>May fall back to the CPU"


def test_the_cpus_own_table_lists_its_dtypes_and_mixed_depths_are_told_apart(tmp_path):
    deep = dict.fromkeys(row(), cell("supported", Depth.FULL))
    store(tmp_path, {"torch.a": deep, "torch.b": row()}, replace(NPU, device="cpu"))
    matrix("render", cwd=tmp_path)
    assert rows_of(page(tmp_path)) == {"a": f"是|支持{ALL}", "b": f"是|支持{ALL}<br>仅做了冒烟探测"}


NOTES = """\
- api: torch.a
  zh: 每种产品
- {api: torch.a, version: 2.10, product: atlas a2训练系列产品, zh: 此产品, en: this product}
- {api: torch.a, version: 2.1, zh: 别的版本}
- {api: torch.a, product: Ascend310P3, zh: 别的产品}
"""


@pytest.mark.parametrize(
    "content", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n"), "---\n\n" + NOTES.replace("api:", "API:")]
)
def test_notes_apply_by_product_and_version(tmp_path, content):
    store(tmp_path, {"torch.a": {"": cell("supported")}})
    write_notes(tmp_path, content)
    matrix("render", cwd=tmp_path)
    assert rows_of(page(tmp_path))["a"] == "是|每种产品<br>此产品"
    assert rows_of(page(tmp_path, "en"))["a"] == "Yes|每种产品<br>this product"


BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefghij", "bcdefghijk", strict=True)
)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("- api: torch.a\n  zh: x\n  prodcut: A2\n", ":3: Object contains unknown field `prodcut`"),
        ("- api: torch.a\n  zh: x\n- zh: y\n", ":3: Object missing required field `api`"),
        ("- api: torch.a\n", ":1: A note needs its text"),
        ("- api: torch.a\n  zh: x\n  zh: y\n", ":3: `zh` is given twice"),
        ("- api: torch.a\n  zh: [x]\n", ":2: zh: Expected `str`"),
        ("- api: torch.a\n\tzh: x\n", "Indent with spaces"),
        ("- api: torch.a\n  zh：x\n", "Line 2 has a full-width colon"),
        ("- api:\u00a0torch.a\n  zh: x\n", "Line 1 has a no-break"),
        ("- api: torch.a\n  zh: a: b\n", ":2: not valid YAML"),
        ("- api: torch.a\n  zh: 中文\n".encode("gbk"), ":2: not UTF-8"),
        pytest.param("[" * 100_000, "nest", id="deep"),
        pytest.param(BOMB, "aliases expand past", id="alias bomb"),
    ],
)
def test_a_bad_note_is_named_and_changes_nothing(tmp_path, content, told):
    store(tmp_path, {"torch.a": row()})
    write_notes(tmp_path, content)
    before = snapshot(tmp_path)
    said = matrix("render", cwd=tmp_path, status=2).stderr
    assert "notes.yaml" in said
    assert told in said
    assert snapshot(tmp_path) == before


def test_a_note_for_no_api_is_pointed_out(tmp_path):
    store(tmp_path, {"torch.topk": row()})
    write_notes(tmp_path, "\n- {api: torch.top_k, en: x}")
    assert "notes.yaml:2: no run has 'torch.top_k'. Did you mean torch.topk?" in matrix("render", cwd=tmp_path).stderr


def test_check_finds_stale_pages_and_render_removes_only_its_own(tmp_path):
    store(tmp_path, {"torch.a": row()})
    old = store(tmp_path, {"torch.a": row()}, name="old")
    matrix("render", cwd=tmp_path)
    matrix("render", "--check", cwd=tmp_path)
    mine = tmp_path / "site_src" / "zh" / "mine.md"
    mine.write_text("# Mine")
    old.unlink()
    before = snapshot(tmp_path)
    assert "old/torch.md is stale" in matrix("render", "--check", cwd=tmp_path, status=1).stderr
    assert snapshot(tmp_path) == before
    matrix("render", cwd=tmp_path)
    assert {path.name for path in mine.parent.iterdir()} & {"mine.md", "run", "old"} == {"mine.md", "run"}
    assert not (tmp_path / "site_src/assets/matrix/data/old").exists()

    (tmp_path / "site_src" / "index.md").write_text("# My own home page")
    assert "would be overwritten" in matrix("render", cwd=tmp_path, status=2).stderr
