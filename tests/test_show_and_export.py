import csv
import io
import subprocess
import sys

import pytest

from matrix.model.cells import Difference, Reason
from tests.commands import matrix
from tests.records import A2, cell, row, store, write_notes

WRONG = cell(
    "wrong", reason=Reason.VALUES, cases=3, failed=1, case="tensor[20]", difference=Difference(2, 20, "1e-2", "nan")
)


@pytest.fixture
def run(tmp_path):
    write_notes(tmp_path, '- {api: torch.seed, en: "=HYPERLINK(1) \\e[2J"}')
    refused = cell("unsupported", message="@aclnn, failed")
    return store(tmp_path, {"torch.sin": row(fp32=WRONG, fp64=refused), "torch.seed": {"": cell("supported")}})


def test_show_gives_the_evidence(run, tmp_path):
    shown = matrix("show", "sin", cwd=tmp_path).stdout
    for fact in ("wrong (smoke)  fp32", "torch.sin(tensor[20])", "2 of 20 elements", "@aclnn", "--dtype fp32,fp64"):
        assert fact in shown
    assert "是否支持：是" in matrix("show", "torch.sin", "--lang=zh", cwd=tmp_path).stdout
    assert "\x1b" not in matrix("show", "torch.seed", cwd=tmp_path).stdout
    assert "Did you mean torch.sin" in matrix("show", "torch.sine", cwd=tmp_path, status=2).stderr


def test_export_has_a_row_for_each_cell_and_no_formula(run, tmp_path):
    reader = csv.DictReader(io.StringIO(matrix("export", run, "--format=csv", cwd=tmp_path).stdout))
    rows = {(found["api"], found["dtype"]): found for found in reader}
    assert reader.fieldnames[:7] == ["api", "dtype", "product", "status", "backward", "limits", "note"]
    assert len(rows) == 13
    assert (rows["torch.sin", "fp32"]["status"], rows["torch.sin", "fp32"]["product"]) == ("wrong", A2)
    assert rows["torch.seed", ""]["note"].startswith("'=HYPERLINK")
    assert rows["torch.sin", "fp64"]["message"] == "'@aclnn, failed"


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"format_version":3', '"format_version":9', "format_version 9 is newer"),
        ('"wrong"', '"wrung"', "run.json:8: not a valid run file"),
        ('"cases":3', '"limits":[{"kind":"out","status":"untested"}]', "run.json:8: not a valid run file"),
        ('"fp32"', '"fp33"', "run.json:8: not a valid run file: torch.sin: the dtype 'fp33' is unknown"),
        ('"results":{', '<<<<<<< HEAD\n"results":{', "run.json:6: not valid JSON"),
    ],
)
def test_a_corrupt_run_is_named(run, tmp_path, old, new, told):
    run.write_text(run.read_text().replace(old, new))
    for command in (["export", run], ["show", "sin"], ["render"]):
        assert told in matrix(*command, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "site_src").exists()


@pytest.mark.parametrize("command", ["--help", "show sin", "diff data data", "export data/runs/run.json", "render"])
def test_no_framework_is_imported(run, tmp_path, command):
    traced = [sys.executable, "-X", "importtime", "-m", "matrix", *command.split()]
    imports = subprocess.run(traced, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert ("matrix" if command == "--help" else "msgspec") in packages
    assert not packages & {"torch", "paddle", "numpy", "probes"}


FORMAT_1 = """{"format_version":1,
"environment":{"framework":"torch","version":"2.13.0","device":"npu","chip":"Ascend910B4","product":"A2"},
"namespaces":["torch"],
"results":{"torch.cos":{"fp16 fp32":{"status":"wrong","depth":"full","largest":9,"limits":[
  {"kind":"rank","status":"wrong","bound":6,"message":"m","repro":"r"}]}}},
"messages":{"m":"too deep","r":"def call():\\n    return wrapped(\\"torch.cos\\")()\\n"},"silent_kernels":{}}"""


def test_a_run_of_format_1_opens_whole(tmp_path):
    (tmp_path / "old.json").write_text(FORMAT_1)
    matrix("merge", "old.json", "--out=new.json", cwd=tmp_path)
    for file in ("old.json", "new.json"):
        assert "torch.cos,fp16,A2,wrong,,rank<=6," in matrix("export", file, cwd=tmp_path).stdout
        script = matrix("show", "cos", "--run", file, "--repro", cwd=tmp_path).stdout
        assert "# too deep" in script
