"""Every command gives a row the same 是, 否 or 未验证."""

import re

from matrix.model.cells import Reason
from tests.commands import matrix
from tests.published import A2, publish
from tests.records import cell, row, store

ROWS = {
    "one_works": ({"fp32": cell("supported")}, "是"),
    "one_fails_and_the_rest_were_not_probed": ({"fp64": cell("unsupported")}, "未验证"),
    "one_is_untested": (row("unsupported", int8="untested"), "未验证"),
    "all_fail": (row("crash"), "否"),
    "the_cpu_refuses_the_rest": (row("not_applicable", fp32="wrong"), "否"),
    "the_cpu_refuses_all": (row("not_applicable"), "未验证"),
    "not_held": (row("untested", fp64=cell("unsupported", reason=Reason.DTYPE_UNAVAILABLE)), "未验证"),
    "failed_check": ({"": cell("wrong")}, "否"),
}
HEADER = "|API名称|是否支持|限制与说明|\n|--|--|--|\n"


def verdicts(page):
    return dict(re.findall(r"torch\.(\w+)`?\|(是|否|未验证)\|", page.read_text().replace("\\_", "_")))


def test_the_site_show_the_vendors_layout_and_sync_agree(tmp_path):
    run = store(tmp_path, {f"torch.{name}": cells for name, (cells, _) in ROWS.items()})
    expected = {name: verdict for name, (_, verdict) in ROWS.items()}
    matrix("render", cwd=tmp_path)
    assert verdicts(tmp_path / "site_src/zh/run/torch.md") == expected
    matrix("render", "--layout=table", "--out=pages", cwd=tmp_path)
    assert verdicts(tmp_path / "pages/run/pytorch_2-10-0/torch.md") == expected
    page = publish(tmp_path, HEADER + "".join(f"|torch.{name}|未验证|-|\n" for name in ROWS))
    matrix("sync", "docs", "--from", run, f"--product={A2}", cwd=tmp_path)
    assert verdicts(page) == expected
    for name, verdict in expected.items():
        assert f"是否支持：{verdict}\n" in matrix("show", name, "--lang=zh", cwd=tmp_path).stdout


def test_sync_takes_what_the_run_did_not_test_from_the_page(tmp_path):
    remarks = {"only_that": "支持fp64", "another_too": "支持fp32，fp64", "no_list": "-"}
    page = publish(tmp_path, HEADER + "".join(f"|torch.{name}|是|{said}|\n" for name, said in remarks.items()))
    run = store(tmp_path, {f"torch.{name}": {"fp64": cell("unsupported")} for name in remarks})
    matrix("sync", "docs", "--from", run, f"--product={A2}", cwd=tmp_path)
    assert verdicts(page) == {"only_that": "否", "another_too": "是", "no_list": "是"}
