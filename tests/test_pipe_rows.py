"""Tests of the pipe-row splitter, and of the readers that use it."""

import html

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from matrix.formats.markdown import padded_table, table, text
from matrix.formats.pipe_rows import escape_cell, split_row
from matrix.model.claims import Verdict
from matrix.operators.readme import read_readme
from matrix.published.layouts.detection import published_pages
from matrix.published.layouts.page import edited
from tests.published import A2, A3, A5, SECTIONS, TABLE, publish

GFM = MarkdownIt("commonmark").enable("table")
MARKDOWN_METHODS = "| method | Tensor | Variable |\n|--|--|--|\n| T | ✅ | #101 |\n| __len__ | ✅ | ❌ |\n"

PIECES = [*"||\\\\  \t\u3000`a中✔", "\\|", "<br>", "0.100", "1e3"]
lines = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
grids = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.lists(lines.map(str.strip), min_size=width, max_size=width), min_size=2, max_size=4)
)


def gfm_rows(document):
    """Return the cells of each table row as markdown-it-py reads them."""
    rows = []
    for token in GFM.parse(document):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(token.content)
    return rows


def our_rows(document):
    header, _, *body = document.split("\n")
    return [[cell.text for cell in split_row(line)] for line in (header, *body)]


def page_of(folder, content):
    (published,) = published_pages(publish(folder, content), None)
    return published.page


def claims_of(page):
    return [(entry.api, entry.claims()) for entry in page.entries], page.unread


def without_outer_pipes(content):
    return "\n".join(line.strip("| ") if line.startswith("|") else line for line in content.split("\n"))


@given(lines)
def test_a_row_has_the_cells_that_markdown_it_finds(line):
    # A blank line ends a table, and so do an indented line and a code fence.
    assume(line.strip() and not line.lstrip().startswith("```"))
    width = len(line) + 1
    _, theirs = gfm_rows(table(["h"] * width, []) + "\n" + line.lstrip(" \t"))
    ours = [cell.text for cell in split_row(line)]
    assert ours + [""] * (width - len(ours)) == theirs


@given(lines)
def test_a_header_has_the_width_that_markdown_it_requires(line):
    """Short body rows are padded, so only a header shows whether empty cells at the end are counted right."""
    cells = [cell.text for cell in split_row(line)]
    assume(cells and "|" in line)
    assert gfm_rows(line.lstrip(" \t") + "\n" + "|-" * len(cells) + "|\n") == [cells]


@given(lines, st.integers(0, 9))
def test_replacing_a_span_changes_only_that_cell(line, offset):
    document, cells = "\n" * offset + line, split_row(line, offset)
    for position, cell in enumerate(cells):
        assert document[slice(*cell.span)] == cell.source
        expected = ["new" if index == position else other.source for index, other in enumerate(cells)]
        assert [found.source for found in split_row(edited(document, [(cell.span, "new")])[offset:])] == expected


@pytest.mark.parametrize("write", [table, padded_table])
@pytest.mark.parametrize(("escape", "unescape"), [(escape_cell, str), (text, html.unescape)])
@given(grids)
def test_a_written_table_reads_back(write, escape, unescape, grid):
    header, *rows = [[escape(cell) for cell in row] for row in grid]
    document = write(header, rows)
    assert our_rows(document) == gfm_rows(document)
    # `text` writes a tab as a space.
    expected = [[cell.replace("\t", " ") if escape is text else cell for cell in row] for row in grid]
    assert [[unescape(cell) for cell in row] for row in our_rows(document)] == expected


@pytest.mark.parametrize("content", [TABLE, SECTIONS, MARKDOWN_METHODS], ids=["table", "sections", "methods"])
def test_outer_pipes_are_optional_in_every_layout(tmp_path, content):
    entries, unread = claims_of(page_of(tmp_path, content))
    assert entries
    assert not unread
    assert claims_of(page_of(tmp_path, without_outer_pipes(content))) == (entries, [])


def test_a_mark_is_edited_in_a_row_without_outer_pipes(tmp_path):
    content = without_outer_pipes(SECTIONS)
    sine = page_of(tmp_path, content).entries[1]
    edits = sine.verdict_edits(dict.fromkeys((A2, A3, A5), Verdict.YES))
    assert edited(content, edits) == content.replace("✘", "✔")


def test_an_escaped_pipe_does_not_shift_the_method_marks(tmp_path):
    content = "| method | note | Tensor | Variable |\n|--|--|--|--|\n| __or__ | `x \\| y` | ✅ | ❌ |\n"
    (entry,) = page_of(tmp_path, content).entries
    assert entry.verdicts == {"Tensor": Verdict.YES, "Variable": Verdict.NO}


@pytest.mark.parametrize(
    ("ending", "problem"), [("| ✘ | 计划中 |", "has more cells than the header"), ("|", "has too few cells")]
)
def test_a_product_row_of_the_wrong_width_is_reported(tmp_path, ending, problem):
    page = page_of(tmp_path, SECTIONS.replace("| ✘ |", ending))
    assert [why for _, why in page.unread] == [f"torch.sin: {A5} {problem}"]


def test_a_sentence_with_a_pipe_is_not_a_product_row(tmp_path):
    page = page_of(tmp_path, SECTIONS.replace("| ✘ |\n", "| ✘ |\n\n等价于a | b\n"))
    assert (page.entries[1].aside, page.unread) == (("等价于a | b",), [])


def test_a_pasted_cell_may_end_in_a_backslash(tmp_path):
    path = tmp_path / "page.txt"
    path.write_text("Tiny\n参数说明\n参数名\t输入/输出/属性\t描述\t数据类型\nx\t输入\ta|b\\\tFLOAT\n")
    (parameter,) = read_readme(path).parameters
    assert (parameter.description, parameter.dtypes) == ("a|b\\", ["FLOAT"])
