"""The site's Changes page against `diff`, and which tables the two compare."""

import html
import re
from itertools import combinations, pairwise

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Status
from matrix.model.conditions import LimitKind
from tests.commands import matrix
from tests.published import A2, A3, A5, METHODS, publish, rows_of, section
from tests.records import NPU, cell, row, store

CHINESE = "# torch\n\n|API名称|是否支持|限制与说明|\n|--|--|--|\n"
ENGLISH = "# torch\n\n|API Name|Supported|Restrictions and Notes|\n|--|--|--|\n"
BY_PRODUCT = f"|torch.add|是|<term>{A2}</term>：支持bf16，fp32<br><term>Atlas 训练系列产品</term>：支持fp32|\n"
VERSIONS = {
    # The table layout, with one row that names products.
    "2-7-1": [CHINESE + "|torch.abs|是|支持fp16，fp32，fp64|\n|torch.sin|是|-|\n|torch.cos|否|-|\n" + BY_PRODUCT],
    # Both languages.
    "2-8-0": [
        CHINESE + "|torch.abs|是|支持fp16，fp32|\n|torch.sin|是|-|\n" + BY_PRODUCT.replace("bf16，", ""),
        ENGLISH + "|torch.abs|Yes|Supports fp16, fp32|\n|torch.sin|Yes|-|\n",
    ],
    "2-9-0": [
        CHINESE + "|torch.abs|是|支持fp32|\n|torch.sin|否|-|\n",
        ENGLISH + "|torch.abs|Yes|Supports fp16|\n|torch.sin|Yes|-|\n",
    ],
    # English only, naming no product.
    "2-10-0": [ENGLISH + "|torch.abs|Yes|Supports fp16, fp32|\n|torch.sin|Yes|-|\n|torch.add|Yes|Supports fp32|\n"],
    # The sections layout, which names three products.
    "2-11-0": [section("### torch.abs", "✔✔✔", "仅支持fp32") + section("### torch.sin", "✔✔✘")],
    "2-12-0": [CHINESE + "|torch.abs|是|支持fp16|\n|torch.sin|是|-|\n"],
}
GROUPS = {"Regressions": "regression", "Removed": "other", "Fixes": "fix", "New": "new", "Other changes": "other"}


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    """The claims file of each version."""
    folder = tmp_path_factory.mktemp("versions")
    for version, pages in VERSIONS.items():
        for number, content in enumerate(pages):
            page = publish(folder, content, version, f"{number}.md")
        matrix("import", page.parent, f"--out={version}.json", cwd=folder)
    return {version: folder / f"{version}.json" for version in VERSIONS}


def from_diff(old, new):
    found = rows_of(matrix("diff", old, new, "--format=csv", cwd=old.parent))
    return sorted(tuple(one[key] for key in ("target", "change", "api", "dtype", "before", "after")) for one in found)


def from_site(folder):
    matrix("render", cwd=folder)
    found = []
    for line in (folder / "site_src/en/changes.md").read_text().splitlines():
        if line.startswith("## "):
            target = html.unescape(line[3:])
        elif heading := re.fullmatch(r"### (.*) \(\d+\)", line):
            group = GROUPS[heading[1]]
        elif line.startswith("|`"):
            api, columns, *sides = ("" if one == "-" else html.unescape(one) for one in line.strip("|").split("|"))
            found += [(target, group, api.strip("`"), column, *sides) for column in columns.split(", ")]
    return sorted(found)


def add_claims(folder, files):
    (folder / "data/claims").mkdir(parents=True)
    for file in files:
        (folder / "data/claims" / file.name).write_bytes(file.read_bytes())


def regressions(old, new):
    """Give each regression's products, API and dtype."""
    found = [one for one in from_diff(old, new) if one[1] == "regression"]
    return sorted(([name for name in (A2, A3, A5) if name in one[0]], *one[2:4]) for one in found)


@pytest.mark.parametrize(("old", "new"), list(combinations(VERSIONS, 2)))
def test_the_site_shows_what_diff_does(claims, tmp_path, old, new):
    add_claims(tmp_path, [claims[old], claims[new]])
    expected = from_diff(claims[old], claims[new])
    assert expected
    assert from_site(tmp_path) == expected


def test_a_site_of_many_versions_shows_each_step(claims, tmp_path):
    add_claims(tmp_path, claims.values())
    steps = [change for old, new in pairwise(claims.values()) for change in from_diff(old, new)]
    assert from_site(tmp_path) == sorted(steps)


def test_the_site_compares_runs_of_one_chip_and_method_tables_as_diff_does(tmp_path):
    old = store(tmp_path, {"torch.abs": row(), "torch.sin": row()}, replace(NPU, version="2.7.1"), "old")
    store(tmp_path, {"torch.abs": row("crash")}, replace(NPU, version="2.9.0", chip="Ascend910B1"), "other")
    new = store(tmp_path, {"torch.abs": row(fp16="wrong"), "torch.sin": row()}, name="new")
    for version, content in (("2-6-2", METHODS), ("3-3-1", METHODS.replace("T\t✅\t✅", "T\t✅\t❌"))):
        page = publish(tmp_path, content, version, "methods.tsv")
        matrix("import", page, f"--out=data/claims/{version}.json", cwd=tmp_path)
    expected = from_diff(old, new) + from_diff(*sorted((tmp_path / "data/claims").iterdir()))
    assert [change[2:4] for change in expected] == [("torch.abs", "fp16"), ("paddle.Tensor.T", "Variable")]
    assert from_site(tmp_path) == sorted(expected)


def test_a_page_that_names_no_product_is_compared_with_each_product(claims):
    assert regressions(claims["2-10-0"], claims["2-11-0"]) == sorted(
        [*(([name], "torch.abs", "fp16") for name in (A2, A3, A5)), ([A5], "torch.sin", "")]
    )
    assert regressions(claims["2-11-0"], claims["2-12-0"]) == sorted(
        ([name], "torch.abs", "fp32") for name in (A2, A3, A5)
    )


def test_a_table_that_names_products_in_one_row_is_compared_whole(claims):
    matrix("diff", claims["2-7-1"], claims["2-11-0"], "--fail-on=regression", cwd=claims["2-7-1"].parent, status=1)
    lost = [([name], "torch.abs", dtype) for name in (A2, A3, A5) for dtype in ("fp16", "fp64")]
    assert regressions(claims["2-7-1"], claims["2-11-0"]) == sorted([*lost, ([A5], "torch.sin", "")])


def test_a_row_that_names_no_product_on_either_side_is_reported_once(claims):
    assert regressions(claims["2-7-1"], claims["2-8-0"]) == [([], "torch.abs", "fp64"), ([A2], "torch.add", "bf16")]


def test_each_language_is_compared_with_itself(claims):
    found = [one for one in from_diff(claims["2-8-0"], claims["2-9-0"]) if one[2] == "torch.abs"]
    assert [(one[0][-4:], one[3]) for one in found] == [("(en)", "fp32"), ("(zh)", "fp16")]


def test_a_check_of_behaviour_says_nothing_about_a_published_list(claims, tmp_path):
    run = store(tmp_path, {"torch.abs": {"": cell("supported")}})
    assert regressions(run, claims["2-12-0"]) == []


def test_a_comment_is_padded_and_a_long_cell_is_shortened(tmp_path):
    limit = Limit(LimitKind.ARGUMENT, Status.LIMITED, name="mode", value="x" * 100_000)
    names = [f"torch.api{number}" for number in range(100)]
    old = store(tmp_path, {api: {"fp32": cell("supported", Depth.FULL)} for api in names}, name="old")
    rows = {api: {"fp32": cell("wrong")} for api in names}
    new = store(tmp_path, rows | {names[0]: {"fp32": cell("limited", Depth.FULL, limits=(limit,))}}, name="new")
    report = matrix("diff", old, new, cwd=tmp_path).stdout
    lines = [line for line in report.splitlines() if line.startswith("|")]
    assert (len(lines), len(set(map(len, lines)))) == (102, 1)
    assert len(report.encode()) <= 60_000


@pytest.mark.parametrize("count", [300, 3000])
def test_padding_and_fixes_are_cut_before_any_regression(tmp_path, count):
    regressed = [f"torch.{'z' * 150}", *(f"torch.z{number}" for number in range(600))]
    fixed = [f"torch.a{number}" for number in range(count)]
    old, new = (
        store(tmp_path, dict.fromkeys(regressed, row(fp16=a)) | dict.fromkeys(fixed, row(fp16=b)), name=a)
        for a, b in (("supported", "crash"), ("crash", "supported"))
    )
    report = matrix("diff", old, new, "--lang=zh", cwd=tmp_path).stdout
    assert len(report.encode()) <= 60_000
    assert report.count("`torch.z") == len(regressed)
    assert report.count("`torch.a") + sum(map(int, re.findall(r"另有(\d+)行", report))) == count


def changes_between(folder, old, new):
    for version, content in (("2-7-1", old), ("2-8-0", new)):
        matrix("import", publish(folder, content, version), f"--out={version}.json", cwd=folder)
    return [found[1:] for found in from_diff(folder / "2-7-1.json", folder / "2-8-0.json")]


def test_a_product_that_one_row_names_does_not_lose_every_other_row(tmp_path):
    old = CHINESE + "|torch.abs|是|-|\n|torch.sin|是|-|\n"
    stray = "### torch.sin\n\n| 硬件 | 是否支持 |\n| -- | -- |\n| Atlas 训练系列产品 | ✘ |\n"
    new = section("### torch.abs", "✔✔✔") + stray
    assert changes_between(tmp_path, old, new) == [("regression", "torch.sin", "", "supported", "unsupported")]


def test_a_list_of_dtypes_that_became_a_sentence_is_no_fix(tmp_path):
    old = CHINESE + "|torch.abs|是|支持fp32|\n|torch.sin|是|支持fp32|\n"
    new = CHINESE + "|torch.abs|是|`indices`仅支持fp32|\n|torch.sin|是|请先阅读性能指南|\n"
    assert {found[:2] for found in changes_between(tmp_path, old, new)} == {
        ("other", "torch.abs"),
        ("fix", "torch.sin"),
        ("other", "torch.sin"),  # This is its new sentence.
    }


def test_an_unverified_api_that_is_gone_is_not_new(tmp_path):
    kept = CHINESE + "|torch.abs|是|-|\n"
    assert changes_between(tmp_path, kept + "|torch.sin|未验证|-|\n", kept) == [
        ("other", "torch.sin", "", "untested", "")
    ]
