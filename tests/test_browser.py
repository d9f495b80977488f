"""The site as a reader uses it."""

import csv
import re
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from matrix.model.cells import Depth, Limit, Status
from matrix.model.conditions import LimitKind
from tests.browsing import AXE, CHROMIUM, build, chromium, served, watched_page
from tests.commands import ROOT, matrix
from tests.published import SECTIONS, publish, section
from tests.records import NPU, cell, row, store, write_notes
from tests.vendor_site import predict, refused

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
expect.set_options(timeout=15_000)

HOSTILE = "<script>alert(1)</script> | `x` {{ y }} <img src=x onerror=alert(2)> {: onclick=alert(3) }"
CAPPED = Limit(
    LimitKind.RANK, Status.LIMITED, 6, case="tensor[1]", message=f"aclnnTopk {HOSTILE}", repro="def call(): 1"
)
NEW = {
    "torch.abs": row(int8="unsupported"),
    "torch.masked_select": row(fp64="fallback"),
    "torch.sin": row(fp32=cell("supported", Depth.FULL, backward=cell("wrong", Depth.FULL))),
    "torch.topk": row(fp16=cell("limited", Depth.FULL, limits=(CAPPED,))),
    "torch.logsumexp": row(fp32=cell("supported", operators=("aten::log_",))),
    "torch.cumsum": row(fp32=cell("supported", operators=("aten::cumsum",))),
    "torch.trapezoid": row(),
    "torch.sum": row(),
    "torch.manual_seed": {"": cell("supported")},
    **{f"torch.zz{number}": row(bool="untested") for number in range(60)},
}
REMARK = (
    "\n\n- 见<term>某产品</term>的[指南](https://example.org/a_b_)和[附录](../appendix.md)，少于$2^{22}$个\n"
    "  - **注意**`a|b`\n- [点我](javascript:alert(4)) <b onclick=alert(5)>粗 :smile: </td></tr></table>\n"
    f"- {HOSTILE}\n- 示例：\n\n  ```python\n  if x:\n      f(*y, __z__)\n  ```"
)
OLD = NEW | {"torch.abs": row(), "torch.masked_select": row("unsupported")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def address(folder):
    matrix("init", ".", cwd=folder)
    store(folder, NEW, name="new")
    store(folder, OLD, replace(NPU, version="2.9.0"), name="old")
    write_notes(folder, f"- {{api: torch.topk, en: '{HOSTILE}'}}")
    page = publish(folder, section("### torch.kron", "✔✔✘", REMARK) + SECTIONS)
    matrix("import", page, "--out=data/claims/vendor.json", f"--credit={HOSTILE}", cwd=folder)
    summing = row(fp32=cell("supported", chain="aten::cumsum → aclnnCumsum; aten::sum.dim_IntList → aclnnReduceSum"))
    predicted = {"torch.abs": row("unsupported") | {dtype: refused(dtype) for dtype in ("fp16", "fp32")}}
    predict(folder, predicted | {"torch.cumsum": row(), "torch.sum": summing, "torch.trapezoid": summing})
    for kept in ("operators", "reports"):
        shutil.copytree(ROOT / "data" / kept, folder / "data" / kept)
    shutil.copy(ROOT / "data/runs/paddle-2.6.2-methods.json", folder / "data/runs")
    matrix("render", cwd=folder)
    build(folder)
    with served(folder) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, address):
    troubles = []

    def visit(path, **options):
        page = watched_page(browser, address, troubles, **options)
        page.goto(path)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert troubles == []


def names(page):
    return page.locator("#explorer tbody th")


QUERIES = ["masked_select", "torch.masked_select", "MaskedSelect", "回退"]


@pytest.mark.parametrize("query", QUERIES)
def test_the_home_page_finds_an_api(visit, query):
    page = visit("./")
    page.fill(".ask input", query)
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["torch.masked_select"])


@pytest.mark.parametrize("query", QUERIES)
def test_the_search_in_the_header_finds_it_too(visit, query):
    page = visit("en/legend/")
    page.locator(".md-search__input").press_sequentially(query)
    page.keyboard.press("End")  # The theme searches when a key comes up, and Chinese is inserted with no key.
    expect(page.locator(".md-search-result")).to_contain_text(re.compile("masked_?select", re.IGNORECASE))


@pytest.mark.parametrize(
    ("field", "value", "shown"),
    [
        ("api", "RuntimeError: call aclnnTopkGetWorkspaceSize failed", ["torch.topk"]),
        ("api", "aten::log_", ["torch.logsumexp"]),
        ("status", "l", ["torch.topk"]),
        ("backward", "w", ["torch.sin"]),
    ],
)
def test_filters_are_kept_in_the_address(visit, field, value, shown):
    page = visit("en/explorer/")
    expect(names(page)).to_have_count(30)
    control = page.locator(f"#explorer [name={field}]")
    control.fill(value) if field == "api" else control.select_option(value)
    expect(names(page)).to_have_text(shown)
    expect(names(visit(page.url))).to_have_text(shown)


LOG = '  File "train.py", line 9, in _engine_run_backward\n' * 300


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"{LOG}报错call aclnnReduceSum failed\nThe operator 'aten::log_' falls back", "sum trapezoid"),
        ("torch.ops.aten.cumsum.out", "cumsum sum trapezoid"),
        ("ReduceSum", "sum trapezoid"),
        (f"{LOG}op type CumsumV2 is not found", "cumsum sum trapezoid"),
        (f"{LOG}Function 'SumBackward1' returned nan", "sum trapezoid"),
    ],
    ids=["kernel", "overload", "word", "op type", "node"],
)
def test_an_error_finds_the_same_apis_on_every_target_and_in_the_terminal(visit, folder, text, shown):
    apis = [f"torch.{name}" for name in shown.split()]
    runs = [f"--run={path}" for kind in ("runs", "predictions") for path in folder.glob(f"data/{kind}/*.json")]
    assert matrix("show", text, *runs, cwd=folder).stdout.splitlines()[1] == f"  {', '.join(apis)}"
    page = visit("en/explorer/?target=new")
    page.fill("#explorer [name=api]", text)
    for target in ("new", "Ascend910B3-predicted", "old"):
        page.select_option("[name=target]", target)
        expect(page).to_have_url(re.compile(f"target={target}"))
        expect(names(page)).to_have_text(apis)
    assert len(page.url) < 200
    expect(names(visit(page.url))).to_have_text(apis)


def test_a_cell_names_the_operators_that_its_api_reaches(visit):
    expect(visit("en/explorer/?open=torch.logsumexp+fp16").locator("dialog dl")).to_contain_text("log_")


def test_the_explorer_says_how_it_found_them_and_loads_the_index_only_then(visit):
    page = visit("en/explorer/?api=topk")
    expect(names(page)).to_have_text(["torch.topk"])
    assert not page.evaluate("performance.getEntriesByType('resource').some(({name}) => name.includes('operators'))")
    for text, said in (("aclnnTopk", "APIs that reach"), ("aclnnTopkV9", "related"), ("aclnnNovel", "No API is known")):
        page.fill("#explorer [name=api]", text)
        expect(page.locator(".reached")).to_contain_text(said)


def test_two_versions_side_by_side_and_as_csv(visit):
    page = visit("en/changes/")
    expect(page.locator("tr", has_text="torch.abs")).to_contain_text("unsupported")
    page.get_by_text("Compare side by side").click()
    expect(names(page)).to_have_text(["torch.abs", "torch.masked_select"])
    page.select_option("[name=dtype]", "int8")
    with page.expect_download() as saving:
        page.get_by_text("Download CSV").click()
    rows = list(csv.DictReader(saving.value.path().read_text("utf-8-sig").splitlines()))
    assert [found["status"] for found in rows] == ["unsupported", "supported", "supported", "unsupported"]
    page.locator("[data-cell='torch.masked_select int8 0']").click()
    expect(page.locator("dt:text('Supported since') + dd")).to_have_text("2.10.0")


def test_a_claim_beside_a_run(visit):
    page = visit("en/explorer/?target=vendor-2.10.0-ascend910b&versus=new&differences=1")
    expect(names(page)).to_have_text(["torch.abs", "torch.topk"])
    expect(page.locator(".about .claimed")).to_contain_text("not measured by us")


def test_the_keyboard_opens_evidence_in_which_text_is_text(visit):
    page = visit("en/explorer/?api=topk", permissions=["clipboard-read"])
    page.locator("#explorer tbody button").first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    for shown in (page, visit(page.wait_for_selector("dialog[open]") and page.url)):
        expect(shown.locator("dialog dl")).to_contain_text(HOSTILE)
        expect(shown.locator("dialog dl")).to_contain_text("at most 6 dimensions")
        expect(shown.locator("dialog pre").first).to_contain_text(f"aclnnTopk {HOSTILE}")
    page.get_by_text("Copy the repro").click()
    assert "def call(): 1" in page.evaluate("navigator.clipboard.readText()")
    page.get_by_text("In the table").click()
    expect(page.locator("tr:has(:target)")).to_contain_text(HOSTILE)


@pytest.mark.parametrize("path", ["new/torch/#torch.topk", "explorer/?api=topk&target=old"])
def test_the_language_switch_keeps_the_place(visit, address, path):
    page = visit(f"zh/{path}")
    page.click(".language-switch")
    expect(page).to_have_url(f"{address}en/{path}")


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("zh/vendor/torch/", "tr:has([id='torch.kron'])"),
        ("zh/explorer/?target=vendor-2.10.0-ascend910b&open=torch.kron+", "dialog .remark"),
    ],
)
def test_the_vendors_markdown_is_shown_and_nothing_in_it_runs(visit, path, place):
    remark = visit(path).locator(place)
    expect(remark.locator("li li strong")).to_have_text("注意")
    expect(remark.locator("li li code")).to_have_text("a|b")
    expect(remark.locator("msup")).to_have_text("222")
    assert remark.locator("pre").inner_text() == "if x:\n    f(*y, __z__)"
    assert [one.get_attribute("href") for one in remark.locator("a[href]").all()] == ["https://example.org/a_b_"]
    for words in ("见某产品的指南和附录", ":smile:", "<script>alert(1)</script>", "{: onclick=alert(3) }"):
        expect(remark).to_contain_text(words)
    expect(remark.locator("script, img, [onclick], [onerror]")).to_have_count(0)


def test_a_disagreement_leads_to_its_evidence_and_to_the_vendors_row(visit):
    page = visit("en/")
    page.locator("article").get_by_role("link", name="Disagreements").click()
    found = page.locator("tr:has([id='torch.abs'])")
    found.get_by_text("torch.md:").click()
    expect(page.locator("tr:has(:target)")).to_contain_text("Supports fp16, fp32")
    page.go_back()
    found.get_by_text("Not supported").click()
    expect(page.locator("dialog pre")).to_have_text("aclnnAbs refuses `self` in fp16")
    expect(page.locator("dialog")).to_contain_text("predicted, not measured")
    page.keyboard.press("Escape")
    page.locator("[data-cell='torch.abs fp32 0']").click()
    expect(page.locator("dialog pre")).to_have_text("aclnnAbs refuses `self` in fp32")


def test_the_tables_need_no_script(visit):
    page = visit("./", java_script_enabled=False)
    page.locator(".chart a").first.click()
    expect(page.locator("tr:has([id='torch.masked_select'])")).to_contain_text("可能回退至CPU执行")


PAGES = """
    ./ zh/explorer/?versus=old en/explorer/?cell=torch.topk+fp16+0 zh/legend/ zh/new/torch/ en/changes/ en/audit/vendor/
    zh/vendor/torch/ zh/operators/masked_select_v3/ en/reports/example-cpu/ apis/
    en/disagreements/vendor/
"""


@pytest.mark.slow
@pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed; `make setup-browser` does that")
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_kind_of_page_is_accessible_and_fits(visit, scheme, width):
    page, found = visit("./", color_scheme=scheme, viewport={"width": width, "height": 800}), {}
    for path in PAGES.split():
        page.goto(path)
        page.wait_for_selector("dialog[open]" if "cell=" in path else "table" if "explorer" in path else "h1")
        page.add_script_tag(path=AXE)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        found |= {
            (path, one["id"]): one["nodes"][0]["html"][:150]
            for one in violations
            if one["impact"] in ("serious", "critical")
        }
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert found == {}
