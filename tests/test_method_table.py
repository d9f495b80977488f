"""Paddle's method table, on both generations of PIR."""

import csv
import io
import re
import shutil
import sys

import pytest

from matrix.storage.runs import read_run
from tests.commands import ROOT, matrix
from tests.records import write_notes


def measured(folder, python):
    matrix("probe", "--framework=paddle", "--methods", cwd=folder, python=python)
    (path,) = (folder / "data" / "runs").iterdir()
    return path


@pytest.fixture(scope="module")
def value_table(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("value"), sys.executable)


@pytest.fixture(scope="module")
def op_result_table(tmp_path_factory):
    python = ROOT / ".venv-paddle26" / "bin" / "python"
    if not python.exists():
        pytest.skip("Paddle 2.6 needs `make setup-paddle26`")
    return measured(tmp_path_factory.mktemp("op_result"), python)


def outcome(run, member, class_name):
    cell = run.results[f"paddle.Tensor.{member}"][class_name]
    return str(cell.reason or cell.status)


def test_members_are_really_used(value_table):
    run = read_run(value_table)
    assert value_table.name == "paddle-3.3.1-methods.json"
    expected = {
        "add": ["supported", "supported", "supported"],
        "numpy": ["supported", "raises", "raises"],
        "tolist": ["supported", "absent", "raises"],
        "__int__": ["supported", "raises", "raises"],
        "add_": ["supported", "not_in_place", "not_in_place"],
        "sin": ["supported", "old_ir_broken", "supported"],
        "gcd": ["supported", "old_ir_broken", "supported"],  # static mode refuses floats, which is no reason
        "first_use": ["absent", "absent", "supported"],
        "_clear": ["no_probe", "absent", "absent"],
    }
    assert {name: [outcome(run, name, owner) for owner in run.environment.classes] for name in expected} == expected
    assert run.results["paddle.Tensor.clear_gradient"]["Value"].signature == "-set_to_zero"


@pytest.mark.slow
def test_op_result(op_result_table):
    run = read_run(op_result_table)
    assert run.environment.classes == ("Tensor", "Variable", "OpResult")
    assert [outcome(run, name, "OpResult") for name in ("sin", "numpy", "add_")] == [
        "supported",
        "absent",
        "not_in_place",
    ]
    assert outcome(run, "sin", "Variable") == "supported"


@pytest.mark.parametrize("table", ["value_table", pytest.param("op_result_table", marks=pytest.mark.slow)])
def test_nine_in_ten_public_members_of_each_class_have_a_verdict(request, table):
    run = read_run(request.getfixturevalue(table))
    for owner in run.environment.classes:
        present = [row[owner] for api, row in run.results.items() if "._" not in api and row[owner].reason != "absent"]
        assert sum(cell.status != "untested" for cell in present) >= 0.9 * len(present) > 300


RULES = """\
- {pr: 1, classes: [Value], names: [sin, "__r*__"]}
- {pr: 2, classes: [Value], members_of: paddle.tensor.tensor_method_func}
- {pr: 3, classes: [Variable], names: [tolist]}
"""


def test_page_show_and_export(value_table, tmp_path):
    shutil.copytree(value_table.parent, tmp_path / "data" / "runs")
    write_notes(tmp_path, RULES)
    matrix("render", cwd=tmp_path)
    page = (tmp_path / "site_src/zh/paddle-3.3.1-methods/paddle-Tensor.md").read_text()
    rows = {name: cells.split("|") for name, cells in re.findall(r"</a>`(\w+)`\|(.*)\|\n", page)}
    for fact in ("请不要手动修改表格", "paddle 3.3.1", "commit 7688495", "只显示有差异的行", "|新IR Value|"):
        assert fact in page
    assert page.count("老IR本身") == 1
    assert rows["sin"] == ["✅", "⛔ 存在但报错†", "✅ [#1](https://github.com/PaddlePaddle/Paddle/pull/1)"]
    assert "[#1]" in rows["__radd__"][2]
    assert "[#2]" in rows["cos"][2]
    assert rows["tolist"][1] == "❌"
    assert "不再是原地操作" in rows["add_"][2]
    assert 'id="paddle.Tensor.add" class="alike"' in page
    assert 'id="paddle.Tensor.sin">' in page

    assert "Value: ⛔ exists but raises" in matrix("show", "Tensor.numpy", cwd=tmp_path).stdout
    exported = csv.DictReader(io.StringIO(matrix("export", value_table, cwd=tmp_path).stdout))
    tolist = {row["product"]: row for row in exported if row["api"] == "paddle.Tensor.tolist"}
    assert [(row["dtype"], row["status"]) for row in tolist.values()] == [("", "supported"), *[("", "unsupported")] * 2]
    assert "no such member" in tolist["Variable"]["note"]
    assert "exists but raises" in tolist["Value"]["note"]


def test_a_bad_rule_is_named(tmp_path):
    write_notes(tmp_path, "- {api: x, en: y}\n- pr: soon\n  classes: [Value]\n  names: [a]\n")
    assert "notes.yaml:2: pr: Expected `int`" in matrix("render", cwd=tmp_path, status=2).stderr
