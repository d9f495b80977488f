"""Files that a released version wrote open whole."""

import csv
import io
import json
import shutil

import pytest

from matrix.model.conditions import Argument, Empty, IndexDtype, Layout, NotFinite, Range, Rank, Size
from matrix.storage.inventories import nearest_inventory
from matrix.storage.runs import read_run
from tests.commands import ROOT, assert_repro_tells_them_apart, fault, matrix

RELEASES = ["0.1.0", "0.2.1"]
FAULTS = [
    fault("sin", "unsupported", when="rank_above", bound=6),
    fault("topk", "unsupported", when="argument", bound=["sorted", False]),
    fault("exp", "unsupported", when="size_above", bound=65535),
    *(fault(kernel, "wrong") for kernel in ("normal_", "randn", "erf", "tanh_backward")),
    fault("cosh", "fallback"),
]


def stored(release, folder):
    return shutil.copytree(ROOT / "tests/stored" / release, folder / "data")


def assert_exports_as_before(file, before, folder):
    """A later version may add columns at the end."""
    expected = list(csv.reader(io.StringIO(before.read_text())))
    exported = csv.reader(io.StringIO(matrix("export", file, cwd=folder).stdout))
    assert [row[: len(expected[0])] for row in exported] == expected


def raw_cells(path):
    """Return each cell's JSON with its messages in place, and without the fields that a migration rewrites."""
    document = json.loads(path.read_text())

    def whole(value, field=""):
        if isinstance(value, dict):
            if "status" in value and "kind" not in value:  # It is a cell, since a limit has a kind.
                value = {"depth": document.get("depth")} | value
            return {name: whole(item, name) for name, item in value.items() if name not in ("cleared", "tried")}
        if isinstance(value, list):
            return [whole(item) for item in value]
        return document["messages"][value] if field == "message" else field == "repro" or value

    return whole(document["results"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_run_keeps_every_field_when_it_is_read_and_written_again(tmp_path, release):
    old = stored(release, tmp_path) / "runs/run.json"
    matrix("merge", old, "--out=new.json", cwd=tmp_path)
    assert raw_cells(tmp_path / "new.json") == raw_cells(old)
    assert read_run(tmp_path / "new.json") == read_run(old)
    for file in (old, "new.json"):
        assert_exports_as_before(file, old.with_suffix(".csv"), tmp_path)
    assert "No cell changed" in matrix("diff", old, "new.json", cwd=tmp_path).stdout


def test_what_a_cell_of_format_2_cleared_is_what_it_has_tried():
    results = read_run(ROOT / "tests/stored/0.2.1/runs/run.json").results
    sin, topk, select = (results[f"torch.{api}"]["fp32"] for api in ("sin", "topk", "index_select"))
    assert all(map(sin.clears, (Rank(5), Range(65504), Size(1000), Layout(), Empty(), NotFinite("NaN"))))
    assert (sin.clears(Rank(6)), sin.clears(IndexDtype("int32")), select.clears(IndexDtype("int32"))) == (
        False,
        False,
        True,
    )
    assert (topk.clears(Argument("largest", "False")), topk.clears(Argument("sorted", "False"))) == (True, False)


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_run_is_found_by_the_vendors_spelling(release):
    run = read_run(ROOT / "tests/stored" / release / "runs/run.json")
    assert run.row_for("torch.distributions.normal.Normal.cdf") == "torch.distributions.Normal.cdf"


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("api", ["sin", "exp", "randn", "nn.Tanh", "distributions.Normal.cdf"])
def test_an_old_repro_still_shows_its_failure(tmp_path, release, api):
    shutil.copy(stored(release, tmp_path) / "runs/run.json", tmp_path)
    assert_repro_tells_them_apart(tmp_path, f"torch.{api}", FAULTS)


@pytest.mark.parametrize("release", RELEASES)
def test_an_inventory_opens(release):
    inventory = nearest_inventory(ROOT / "tests/stored" / release / "inventory", "torch", "2.9.0")
    assert (len(inventory.apis), inventory.apis["torch.absolute"].alias_of) == (4, "torch.abs")
    assert inventory.lacks("torch.gone") == (release != "0.1.0")  # Format 1 lists no module's members.


def test_claims_notes_operators_and_reports_open(tmp_path):
    data = stored("0.2.1", tmp_path)
    assert_exports_as_before(data / "claims/claims.json", data / "claims/claims.csv", tmp_path)
    matrix("render", cwd=tmp_path)
    pages = {
        path.relative_to(tmp_path / "site_src/en").as_posix(): path for path in tmp_path.glob("site_src/en/**/*.md")
    }
    for page, said in [
        ("claims/torch.md", "A made-up table"),
        ("run/torch.md", "Sort and slice instead"),
        ("operators/abs.md", "Passes: fp16"),
        ("reports/plan-cpu.md", "小尺寸"),
    ]:
        assert said in pages[page].read_text()


@pytest.mark.slow
def test_a_plan_runs_the_same_cases(tmp_path):
    data = stored("0.2.1", tmp_path)
    matrix("accuracy", data / "plans/plan.yaml", "--out=again", cwd=tmp_path)
    before, after = (
        json.loads((at / "report.json").read_text()) for at in (data / "reports/plan-cpu", tmp_path / "again")
    )
    for case in before["cases"] + after["cases"]:
        del case["outcome"]["time_ms"]
    assert after["cases"] == before["cases"]


def test_a_run_of_an_older_format_is_updated_by_a_probe(tmp_path):
    old = stored("0.2.1", tmp_path) / "runs/run.json"
    before = read_run(old).results
    matrix("probe", "--device=npu", "--api=torch.sin", "--dtype=fp32", "--out", old, cwd=tmp_path, npu={})
    after = read_run(old).results
    assert after["torch.sin"].pop("fp32").status == "supported"
    assert before["torch.sin"].pop("fp32").status == "limited"
    assert after == before
