"""Which product, version and framework a command takes a table to be about."""

import pytest
from msgspec.structs import replace

from matrix.model.products import same_product
from matrix.model.versions import closest_versions
from tests.commands import matrix
from tests.published import A2, A3, METHODS, SECTIONS, TABLE, publish, rows_of
from tests.records import NPU, row, store

BOX = "Atlas A2 训练系列产品/Atlas 800I A2 推理产品/A200I A2 Box 异构组件"
# The names in a line share their chips, and no two lines do.
PRODUCTS = [
    [A2, BOX, "Atlas 800I A2 推理产品/A200I A2 Box 异构组件", "Atlas 900 A2 PoD", "A2", "910B", "ascend910b"],
    [A3, "Atlas 800T A3", "a3", "ascend910_93"],
    ["Atlas 200I/500 A2 推理产品", "Atlas 200I DK A2", "Atlas 500 A2", "ascend310b"],
    ["Atlas 训练系列产品", "Atlas Training Series", "Ascend910A", "ascend910"],
    ["Ascend 950DT", "Ascend950PR_9579", "ascend910_95"],
    ["NVIDIA A30", "nvidia a30"],
    ["NVIDIA A2"],
    ["AMD Radeon RX 6950 XT"],
]
PADDLE = "# paddle\n\n|API名称|是否支持|限制与说明|\n|--|--|--|\n|paddle.abs|是|支持fp32|\n"


def test_names_of_the_same_chips():
    lines = {name: number for number, names in enumerate(PRODUCTS) for name in names}
    assert [(a, b) for a in lines for b in lines if same_product(a, b) != (lines[a] == lines[b])] == []


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [("2.7.1", ["2.7.1"]), ("v2.10.0+cpu", ["2.10.0"]), ("2.7.2rc1", ["2.7"]), ("2.1", [""]), ("main", [""])],
)
def test_the_closest_version(wanted, chosen):
    assert closest_versions(wanted, ["", "2.7", "2.7.1", "2.10.0"]) == chosen


@pytest.mark.parametrize(
    ("chip", "product", "status"),
    [("Ascend910B4", "Rack 7", 0), ("Ascend910B", "Atlas 训练系列产品", 2), ("NVIDIA A30", "NVIDIA A30", 2)],
)
def test_only_a_run_of_their_chips_reaches_the_pages(tmp_path, chip, product, status):
    run = store(tmp_path, {"torch.sin": row("unsupported")}, replace(NPU, chip=chip, product=product))
    for content, options in ((SECTIONS, []), (TABLE, [f"--product={A2}"])):
        page = publish(tmp_path, content)
        matrix("sync", "docs", "--from", run, *options, cwd=tmp_path, status=status)
        assert (page.read_text() == content) == bool(status)


@pytest.fixture
def both(tmp_path):
    """Claims about torch, Paddle and Paddle's methods, all with one version."""
    for name, content in (("torch.md", TABLE), ("paddle.md", PADDLE), ("methods.tsv", METHODS)):
        publish(tmp_path, content, name=name)
    matrix("import", "docs", "--out=data/claims/both.json", cwd=tmp_path)
    return tmp_path / "data/claims/both.json"


def test_sync_and_diff_keep_frameworks_apart(both, tmp_path):
    torch = publish(tmp_path, TABLE.replace("heaviside|否", "heaviside|是"))
    methods = publish(tmp_path, METHODS.replace("❌\t❌", "✅\t❌"), name="methods.tsv")
    (tmp_path / "docs/pytorch_2-10-0/paddle.md").unlink()
    matrix("import", "docs", "--out=later.json", cwd=tmp_path)
    changed = rows_of(matrix("diff", both, "later.json", "--format=csv", cwd=tmp_path))
    assert {(found["api"], found["change"]) for found in changed} == {
        ("torch.heaviside", "fix"),
        ("paddle.Tensor.__len__", "fix"),
        ("paddle.abs", "other"),
    }
    matrix("sync", "docs", "--from", both, cwd=tmp_path)
    assert (torch.read_text(), methods.read_text()) == (TABLE, METHODS)


def test_check_asks_which_framework(both, tmp_path):
    (tmp_path / "model.py").write_text("import torch\ntorch.heaviside(1, 2)")
    check = ["check", "model.py", "--against", both]
    assert "--framework" in matrix(*check, cwd=tmp_path, status=2).stderr
    assert "torch.heaviside" in matrix(*check, "--framework=torch", cwd=tmp_path, status=1).stdout


def test_a_run_of_another_framework_is_not_audited_against(tmp_path):
    matrix("import", publish(tmp_path, SECTIONS), cwd=tmp_path)
    store(tmp_path, {"paddle.abs": row()}, replace(NPU, framework="paddle"))
    matrix("render", cwd=tmp_path)
    assert "paddle.abs" not in (tmp_path / "site_src/en/audit/torch.md").read_text()


def test_a_run_is_compared_with_the_whole_table_of_its_product(both, tmp_path):
    results = {"torch.abs": row("not_applicable", fp16="supported", fp32="supported", int32="unsupported")}
    changed = rows_of(matrix("diff", both, store(tmp_path, results), "--format=csv", cwd=tmp_path))
    assert [(one["dtype"], one["change"]) for one in changed if one["api"] == "torch.abs"] == [("int32", "regression")]
