"""The committed data, and the site that MkDocs builds from it."""

import shutil
import subprocess
import sys

from msgspec.structs import replace

from matrix.model.runfile import read_runs
from tests.commands import ROOT, matrix
from tests.records import NPU, row, store, write_notes

HOSTILE = "<script>alert(1)</script> | `x` {{ y }}"


def test_committed_pages_are_current_and_nothing_committed_is_simulated():
    assert "warning" not in matrix("render", "--check", cwd=ROOT).stderr
    runs = read_runs(ROOT / "data" / "runs")
    assert runs
    assert not [path for path, run in runs.items() if "simulated" in str(run.environment.versions)]


def test_the_site_builds_strictly_and_shows_text_as_text(tmp_path):
    shutil.copytree(ROOT / "site_src", tmp_path / "site_src")
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    store(tmp_path, {"torch.Tensor.__add__": row()}, replace(NPU, product=HOSTILE))
    write_notes(tmp_path, f"- {{api: torch.Tensor.__add__, en: '{HOSTILE}'}}")
    matrix("render", cwd=tmp_path)
    built = subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd=tmp_path, capture_output=True)
    assert built.returncode == 0, built.stderr.decode()
    pages = {path: path.read_text() for path in (tmp_path / "site").rglob("*.html")}
    assert not [path for path, content in pages.items() if "<script>alert" in content]
    assert "<code>torch.Tensor.__add__</code>" in pages[tmp_path / "site/zh/run/torch/index.html"]
