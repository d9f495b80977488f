"""The committed data, and the sites that both builders make of it."""

import re
import shutil

import pytest
from msgspec.structs import replace

from matrix.storage.runs import read_runs
from tests.browsing import build
from tests.commands import ROOT, matrix
from tests.records import NPU, row, store, write_notes

HOSTILE = "<script>alert(1)</script> | `x` {{ y }}"


def test_committed_pages_are_current_and_nothing_committed_is_simulated():
    assert "warning" not in matrix("render", "--check", cwd=ROOT).stderr
    runs = read_runs(ROOT / "data" / "runs")
    assert runs
    assert not [path for path, run in runs.items() if "simulated" in str(run.environment.versions)]


def test_new_repositories_get_the_configuration_of_this_one():
    assert (ROOT / "mkdocs.yml").samefile(ROOT / "matrix/init/template/mkdocs.yml")


@pytest.mark.parametrize("builder", ["mkdocs", "zensical"])
def test_the_site_builds_strictly_and_shows_text_as_text(tmp_path, builder):
    shutil.copytree(ROOT / "site_src", tmp_path / "site_src")
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    store(tmp_path, {"torch.Tensor.__add__": row()}, replace(NPU, product=HOSTILE))
    write_notes(tmp_path, f"- {{api: torch.Tensor.__add__, en: '{HOSTILE}'}}")
    matrix("render", cwd=tmp_path)
    build(tmp_path, builder)
    pages = {path: path.read_text() for path in (tmp_path / "site").rglob("*.html")}
    assert not [path for path, content in pages.items() if "<script>alert" in content]
    assert "<code>torch.Tensor.__add__</code>" in pages[tmp_path / "site/zh/run/torch/index.html"]


def test_the_architecture_page_names_real_files_and_every_folder():
    page = (ROOT / "site_src/manual/architecture.md").read_text()
    paths = re.findall(r"`((?:matrix|probes|tests|site_src|data)/[\w./]*)`", page)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for name, path in re.findall(r"`(\w+)`, in `([\w./]+\.py)`", page):
        assert re.search(rf"^(?:def|class) {name}\b", (ROOT / path).read_text(), re.MULTILINE), (name, path)
    folders = [init.parent.name for package in ("matrix", "probes") for init in (ROOT / package).glob("*/__init__.py")]
    assert [folder for folder in folders if f"`{folder}/`" not in page] == []
