"""Tests of the Markdown tables in an accuracy report."""

import html
import re

from markdown_it import MarkdownIt
from wcwidth import wcswidth

from matrix.accuracy.report import report_markdown
from matrix.model.report import CaseResult, Outcome, Report
from matrix.site.report_page import report_page
from matrix.storage.reports import read_report
from tests.commands import ROOT
from tests.records import NPU

NOTE = "尾块 a|b <b>*x*</b> `y` \\"
REPORT = Report(
    *(1, "today", "tool", "plan.yaml", 0, "npu", NPU),
    [
        CaseResult("007", "", "fp32", "C1", "[4]", "", NOTE, "PASS", Outcome(max_diff=0.0, time_ms=0.1)),
        CaseResult("007", "", "fp32", "C2", "[1024,1024]", "", "1e3", "PASS", Outcome(max_diff=1e-4, time_ms=35.0)),
    ],
)


def shown_cells(document):
    return re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", MarkdownIt("commonmark").enable("table").render(document))


def test_the_columns_line_up_in_a_terminal():
    tables = [block for block in report_markdown(REPORT).split("\n\n") if block.startswith("|")]
    assert len(tables) == 3
    for block in tables:
        assert len({tuple(map(wcswidth, line.split("|"))) for line in block.splitlines()}) == 1


def test_numbers_and_notes_are_shown_as_written():
    cells = shown_cells(report_markdown(REPORT))
    assert {"007", "0.100", "35.0", "0.000e+00", "1e3", NOTE} <= set(map(html.unescape, cells))
    assert not any("<" in cell for cell in cells)


def test_the_site_page_has_the_same_cells_without_padding():
    page = report_page(REPORT, "title", "zh", "")
    assert "|1|2|2|0|100.0%|" in page
    assert shown_cells(page) == shown_cells(report_markdown(REPORT))


def test_the_example_report_matches_its_json():
    folder = ROOT / "data/reports/example-cpu"
    assert (folder / "report.md").read_text() == report_markdown(read_report(folder / "report.json"))
