"""A vendor's long name for an API and a run's short name mean the same row, in every command."""

import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.browsing import CHROMIUM, build, chromium, served, watched_page
from tests.commands import ROOT, matrix
from tests.published import A2, publish, rows_of
from tests.records import NPU, row, store, write_notes

SHORT, LONG = "torch.distributions.Normal", "torch.distributions.normal.Normal"
HEADER = "|API名称|是否支持|限制与说明|\n|--|--|--|\n"


def import_page(folder, name, verdict="是|支持fp16，fp32", out="data/claims/vendor.json"):
    page = publish(folder, f"{HEADER}|{name}|{verdict}|\n|{name}.cdf|{verdict}|\n", "2-13-0")
    matrix("import", page, f"--out={out}", cwd=folder)
    return page


@pytest.fixture
def run(tmp_path):
    results = {SHORT: row("not_applicable", fp16="supported", fp32="supported")}
    results[f"{SHORT}.cdf"] = results[SHORT] | {"fp16": row("unsupported")["fp16"]}
    return store(tmp_path, results, replace(NPU, version="2.13.0"), spellings={LONG: SHORT})


def test_audit_diff_and_sync(run, tmp_path):
    page, claims = import_page(tmp_path, LONG), "data/claims/vendor.json"
    audit = matrix("audit", claims, "--against", run, "--format=csv", cwd=tmp_path, status=1)
    assert [(one["kind"], one["api"], one["dtype"]) for one in rows_of(audit)] == [("failing", f"{LONG}.cdf", "fp16")]
    for sides, change in (((claims, run), "regression"), ((run, claims), "fix")):
        found = rows_of(matrix("diff", *sides, "--format=csv", cwd=tmp_path))
        assert [(one["change"], one["api"], one["dtype"]) for one in found] == [(change, f"{LONG}.cdf", "fp16")]
    matrix("sync", "docs", "--from", run, f"--product={A2}", cwd=tmp_path)
    assert f"|{LONG}.cdf|是|支持fp32|" in page.read_text()


@pytest.mark.parametrize(("ours", "theirs"), [(SHORT, LONG), (LONG, SHORT)])
def test_claims_under_the_other_spelling(tmp_path, ours, theirs):
    import_page(tmp_path, theirs, "否|-")
    (tmp_path / "model.py").write_text(f"import torch\n{ours}(0, 1)\n")
    check = matrix("check", "model.py", "--against=data/claims/vendor.json", "--format=csv", cwd=tmp_path, status=1)
    assert [(one["api"], one["severity"]) for one in rows_of(check)] == [(ours, "blocker")]
    assert f"{theirs}.cdf  [" in matrix("show", f"{ours}.cdf", cwd=tmp_path).stdout

    page = import_page(tmp_path, ours, "是|-", "ours.json")
    changed = rows_of(matrix("diff", "ours.json", "data/claims/vendor.json", "--format=csv", cwd=tmp_path))
    assert [(one["change"], one["api"]) for one in changed] == [("regression", LONG), ("regression", f"{LONG}.cdf")]
    matrix("sync", "docs", "--from=data/claims/vendor.json", cwd=tmp_path)
    assert f"|{ours}.cdf|否|-|" in page.read_text()


@pytest.mark.parametrize("spelling", [SHORT, LONG])
def test_a_note_and_a_name_reach_the_run_and_the_claims(run, tmp_path, spelling):
    import_page(tmp_path, LONG)
    write_notes(tmp_path, f"- {{api: {spelling}.cdf, en: Use erf instead}}")
    assert matrix("show", f"{spelling}.cdf", cwd=tmp_path).stdout.count("Use erf instead") == 2
    assert "Use erf instead" in matrix("export", run, cwd=tmp_path).stdout
    assert "warning" not in matrix("render", cwd=tmp_path).stderr
    for page in ("run/torch.md", "vendor/torch-distributions.md"):
        assert (tmp_path / "site_src/en" / page).read_text().count("Use erf instead") == 1


def test_a_note_under_the_other_spelling_can_be_contradicted(run, tmp_path):
    write_notes(tmp_path, f"- {{api: {LONG}.cdf, en: Supports fp16}}")
    assert "contradicts this note: fp16 is unsupported" in matrix("render", cwd=tmp_path).stderr


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_the_explorer_finds_and_compares_either_spelling(run, tmp_path):
    import_page(tmp_path, LONG)
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    matrix("render", cwd=tmp_path)
    build(tmp_path)
    troubles = []
    with served(tmp_path) as address, chromium() as browser:
        page = watched_page(browser, address, troubles)
        for query, shown in (
            (f"target=run&api={LONG}.cdf", f"{SHORT}.cdf"),
            (f"target=vendor&api={SHORT}.cdf", f"{LONG}.cdf"),
            ("target=run&versus=vendor&differences=1", f"{SHORT}.cdf"),
        ):
            page.goto(f"en/explorer/?{query}")
            expect(page.locator(".matrix tbody th")).to_have_text([shown], timeout=15_000)
        page.locator(f"[data-cell='{LONG}.cdf fp16 1']").click()
        expect(page.locator("dialog")).to_contain_text("published, not measured", timeout=15_000)
    assert troubles == []
