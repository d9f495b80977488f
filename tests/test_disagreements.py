"""The pages that set a vendor's table against our predictions."""

import re

import pytest

from matrix.model.cells import Limit, Status
from matrix.model.conditions import LimitKind
from tests.commands import matrix
from tests.published import publish, section
from tests.records import cell, row
from tests.vendor_site import predict, refused, table_rows

ON_HOST = cell("fallback", host_operators=("aten::cos.out",))
CAPPED = cell("limited", limits=(Limit(LimitKind.RANK, Status.LIMITED, 6, message="aclnnMm refuses 7 dimensions"),))
# Each API has its marks, its remark, its predicted cells and its section. They are in the order of the pages.
CASES = {
    "z_narrow": ("✔✔✔", "仅支持fp32", {"fp32": cell("downcast", message="got fp16")}, "silent"),
    "y_listed": ("✔✔✔", "仅支持fp16，fp32", {"fp16": refused("fp16"), "fp32": ON_HOST}, "fails"),
    "a_double": ("✔✔✔", "仅支持fp64", {"fp64": refused("fp64")}, "fails"),
    "x_host": ("✔✔✔", "", {"fp32": ON_HOST}, "fallback"),
    "w_capped": ("✔✔✔", "仅支持fp32", {"fp32": CAPPED}, "limit"),
    "v_denied": ("✘✘✘", "", {"fp32": cell("supported")}, "denied"),
    "u_prose": ("✔✔✔", "\n\n- 仅支持fp32\n- 形状另有要求，详见指南", {"fp32": CAPPED}, "unread"),
    "t_odd": ("✔✔✔", "仅支持fp32", {"fp32": cell("unsupported", message="KeyError: 1")}, "untraced"),
    "s_bare": ("✔✔✔", "", {"complex128": refused("complex128")}, "unusual"),
    "r_later": ("✔✘✔", "", {"fp32": cell("supported")}, "other_chip"),
    "q_hosted": ("✘✘✘", "", {"fp32": ON_HOST}, "host_only"),
    "p_more": ("✔✔✔", "仅支持fp32", {"fp32": cell("supported"), "int8": cell("supported")}, "unlisted"),
    "o_agrees": ("✔✔✔", "可能回退至CPU执行", {"fp32": ON_HOST, "int8": cell("untested")}, None),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disagreements")
    page = "".join(section(f"### torch.{name}", marks, said) for name, (marks, said, *_) in CASES.items())
    matrix("import", publish(folder, page), "--out=data/claims/vendor.json", cwd=folder)
    results = {f"torch.{name}": row("not_applicable", **cells) for name, (*_, cells, _) in CASES.items()}
    predict(folder, results | {"torch.n_absent": row()})
    predict(folder, results | {"torch.a_double": row("not_applicable")}, "Ascend910_9382")
    matrix("render", cwd=folder)
    return folder


def page(folder, part="disagreements"):
    return (folder / f"site_src/en/{part}/vendor.md").read_text()


def test_each_api_has_one_row_for_all_chips_with_the_most_harmful_first(folder):
    found = [
        (name, re.search(r"\{ #(\w+) \}", block)[1])
        for block in (page(folder) + page(folder, "omissions")).split("\n## ")[1:]
        for name in re.findall(r'<a id="torch\.(\w+)"', block)
    ]
    assert found == [*((name, harm) for name, (*_, harm) in CASES.items() if harm), ("n_absent", "missing")]


def test_a_row_has_the_pages_words_and_place_and_each_prediction_with_its_reason(folder):
    found = table_rows(page(folder))
    assert found["torch.y_listed"] == [
        "Yes / Supports fp16, fp32 / torch.md:17",
        "Not supported / fp16 / aclnnAbs refuses `self` in fp16 / aten::abs → aclnnAbs"
        " / May fall back to the CPU / fp32 / aten::cos.out → CPU",
    ]
    assert found["torch.a_double"][1].startswith("Not supported / Ascend910B3: fp64 / ")


def test_the_page_is_labelled_and_can_be_found(folder):
    assert all("not measured" in page(folder, part).split("\n## ")[0] for part in ("disagreements", "omissions"))
    for place in ("index.md", "en/index.md", "navigation.yml"):
        assert "disagreements/vendor.md" in (folder / "site_src" / place).read_text()


def test_a_prediction_is_not_held_against_another_version(tmp_path):
    matrix("import", publish(tmp_path, section("### torch.abs", "✘✘✘"), "2-7-1"), cwd=tmp_path)
    predict(tmp_path, {"torch.abs": row()})
    matrix("render", cwd=tmp_path)
    assert not (tmp_path / "site_src/en/disagreements").exists()
