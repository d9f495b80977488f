"""A vendor's tables on the site: one set of pages for each version, in the vendor's words where they were kept."""

import json

import pytest
from msgspec.structs import replace

from matrix.model.claims import Listing, Trait
from matrix.storage.claims import read_claims, write_claims
from tests.commands import matrix
from tests.published import A2, A3, A5, ENGLISH, SECTIONS, TABLE, publish, section
from tests.records import write_notes
from tests.vendor_site import table_rows

CHINESE = "# torch\n\n|API名称|是否支持|限制与说明|\n|--|--|--|\n"
TRANSLATED = "# torch\n\n|API Name|Supported|Restrictions and Notes|\n|--|--|--|\n"


def add(folder, name, content, *options):
    matrix("import", publish(folder / name, content), f"--out=data/claims/{name}.json", *options, cwd=folder)


def rows(folder, page):
    return table_rows((folder / "site_src" / page).read_text())


def targets(folder):
    return [
        one["slug"] for one in json.loads((folder / "site_src/assets/matrix/data/index.json").read_text())["targets"]
    ]


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sections")
    respelt = section("### torch.cos", "✔✘✔").replace(A2, "Atlas A2训练系列产品")
    stray = section("### torch.tan", "✔✔✔").replace("\n\n</div>", "\n| Atlas 训练系列产品 | ✔ |\n\n</div>")
    add(folder, "vendor", respelt + stray + SECTIONS)
    claims = read_claims(path := folder / "data/claims/vendor.json")
    listings = [Listing("torch.sin", "a.md", 1, Trait.GRAPH, (A3,)), Listing("torch.listed", "b.md", 1, Trait.DTENSOR)]
    write_claims(path, replace(claims, editions=[replace(claims.editions[0], listings=listings)]))
    write_notes(folder, f"- {{api: torch.cos, product: {A5}, en: Ask first}}")
    matrix("render", cwd=folder)
    return folder


def test_products_are_columns_of_one_page_however_they_are_spelt(sections):
    assert sorted(targets(sections)) == [f"vendor-2.10.0-ascend{chip}" for chip in ("910", "910_93", "910b", "950")]
    assert [path.parent.name for path in sections.glob("site_src/zh/*/torch.md")] == ["vendor"]
    found = rows(sections, "zh/vendor/torch.md")
    assert found["API名称"] == [A2, A3, A5, "限制与说明"]
    assert found["torch.cos"][:3] == ["是", "否", "是"]
    assert found["torch.tan"] == ["是", "是", "是", "Atlas 训练系列产品：是"]


def test_the_vendors_words_are_quoted_once_in_their_language_and_worded_in_the_other(sections):
    assert rows(sections, "zh/vendor/torch.md")["torch.abs"][3] == "input仅支持fp16，fp32"
    english = rows(sections, "en/vendor/torch.md")
    assert english["torch.abs"][3] == "Supports fp16, fp32"
    assert english["torch.topk"][3].count("sorted=False") == 1
    assert f"{A5}: " in english["torch.topk"][3]
    assert "our wording" in (sections / "site_src/en/vendor/torch.md").read_text()


def test_side_lists_and_notes_say_which_product_they_are_about(sections):
    found = rows(sections, "en/vendor/torch.md")
    assert found["torch.sin"][3] == f"- {A3}: Listed as working in graph mode"
    assert found["torch.cos"][3] == f"- / {A5}: Note: Ask first"
    assert found["torch.listed"] == ["·", "·", "·", "Listed as working with DTensor"]


def test_a_table_that_names_products_in_one_row_has_one_column_of_verdicts(tmp_path):
    add(tmp_path, "vendor", TABLE)
    matrix("render", cwd=tmp_path)
    found = rows(tmp_path, "en/vendor/torch.md")
    assert found["API Name"] == ["Supported", "Restrictions and Notes"]
    assert found["torch.Tensor.add_"][0] == "Yes"
    assert "Atlas 训练系列产品: Supports fp32" in found["torch.Tensor.add_"][1]


def test_a_product_that_is_an_exception_to_such_a_table_gets_a_column(tmp_path):
    plain = "".join(f"### torch.{name}\n\n**是否支持**：是\n\n" for name in ("sin", "cos"))
    add(tmp_path, "vendor", f"### torch.abs\n\n**是否支持**：是，暂不支持<term>{A5}</term>\n\n" + plain)
    matrix("render", cwd=tmp_path)
    found = rows(tmp_path, "zh/vendor/torch.md")
    assert [found[name][:2] for name in ("API名称", "torch.abs")] == [["未注明产品", A5], ["是", "否"]]


def test_a_line_after_a_list_is_no_part_of_its_last_item(tmp_path):
    add(tmp_path, "vendor", CHINESE + "|torch.abs|是|甲场景：<br>- 子项<br>乙场景：<br>- 另一项|\n")
    matrix("render", cwd=tmp_path)
    assert "<li>子项</li></ul><p>乙场景：</p>" in (tmp_path / "site_src/zh/vendor/torch.md").read_text()


def test_a_translation_joins_the_branch_that_it_translates(tmp_path):
    add(tmp_path, "another", CHINESE + "|torch.cos|是|-|\n")
    add(tmp_path, "chinese", CHINESE + "|torch.abs|是|请先阅读指南|\n|torch.sin|是|仅支持fp32|\n")
    add(tmp_path, "english", TRANSLATED + "|torch.abs|Yes|Read the **guide** first|\n|torch.tan|No|-|\n")
    matrix("render", cwd=tmp_path)
    assert targets(tmp_path) == ["another", "chinese"]
    assert "not measured · another" in (tmp_path / "site_src/navigation.yml").read_text()
    chinese, english = (rows(tmp_path, f"{language}/chinese/torch.md") for language in ("zh", "en"))
    assert (chinese["torch.abs"], chinese["torch.tan"]) == (["是", "请先阅读指南"], ["否", "-"])
    assert english["torch.abs"] == ["Yes", "Read the guide first"]
    assert english["torch.sin"] == ["Yes", "Supports fp32 (our wording)"]


def test_facts_only_claims_say_where_the_rest_is_and_keep_the_npu_name(tmp_path):
    add(tmp_path, "vendor", ENGLISH, "--facts-only")
    matrix("render", cwd=tmp_path)
    said = rows(tmp_path, "en/vendor/torch-cuda.md")["torch.cuda.init"][1]
    assert said == "The source says more (torch.md:5) Name on the NPU: torch.npu.init"
