"""A prediction is its own kind of fact: each command that takes one says so, and `sync` refuses it."""

import shutil

import pytest

from matrix.storage.runs import open_run, write_run
from tests.commands import ROOT, matrix, snapshot
from tests.published import rows_of

NOTICE = "and CANN's sources, not measured. A prediction cannot see wrong values"
CLAIMS = ROOT / "data/claims/torch_npu-2.7.1.json"
A2, A3 = (f"data/predictions/torch-2.13.0-npu-{soc}-predicted.json" for soc in ("Ascend910B3", "Ascend910_9382"))


@pytest.fixture
def folder(tmp_path):
    for name in (A2, A3):
        write_run(tmp_path / name, open_run(ROOT / name).run(["torch.exp", "torch.hypot"]))
    (tmp_path / "model.py").write_text("import torch\ntorch.hypot(a, b)\n")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["show", "torch.exp"], 0),
        (["diff", A2, A3], 0),
        (["export", A2], 0),
        (["check", "model.py", "--against", A2], 0),
        (["audit", CLAIMS, "--against", A2], 1),
    ],
)
def test_each_report_says_that_it_is_a_prediction(folder, arguments, status):
    done = matrix(*arguments, cwd=folder, status=status)
    assert NOTICE in done.stdout + done.stderr
    assert "measured" not in done.stdout.lower().replace("not measured", "")


def test_an_export_names_its_kind_of_fact_last(folder):
    for file, source in ((A2, "predicted"), (CLAIMS, "published")):
        assert {[*row.items()][-1] for row in rows_of(matrix("export", file, cwd=folder))} == {("source", source)}


def test_a_kernel_leads_to_the_apis_that_call_it(folder):
    assert matrix("show", "aclnnExp", "--run", A2, cwd=folder).stdout.splitlines()[1] == "  torch.exp"


def test_check_names_the_kernel_that_refuses(folder):
    (folder / "model.py").write_text("import torch\ntorch.exp(torch.ones(2, dtype=torch.int32))\n")
    done = matrix("check", "model.py", "--trace", "--against", A2, cwd=folder, status=1)
    assert "aclnnExp refuses" in done.stdout


def test_a_diff_says_when_it_compares_two_products(folder):
    assert "two different products" in matrix("diff", A2, A3, cwd=folder).stdout
    assert "two different products" not in matrix("diff", A2, A2, cwd=folder).stdout


def test_it_has_no_repro(folder):
    assert "has no repro scripts" in matrix("show", "torch.exp", "--repro", cwd=folder, status=2).stderr


def test_sync_refuses_it(folder):
    before = snapshot(folder)
    assert "is a prediction" in matrix("sync", ".", "--from", A2, cwd=folder, status=2).stderr
    assert snapshot(folder) == before


def test_every_page_is_marked(folder):
    matrix("render", cwd=folder)
    pages = list(folder.glob("site_src/en/*-predicted/*.md"))
    assert len(pages) == 2
    assert all("A prediction cannot see wrong values" in page.read_text() for page in pages)
    assert "Measured tables" not in (folder / "site_src/navigation.yml").read_text()


def test_it_is_not_taken_for_a_run(folder):
    shutil.copytree(folder / "data/predictions", folder / "data/runs")
    assert "is a prediction. Move it to data/predictions" in matrix("render", cwd=folder, status=2).stderr
