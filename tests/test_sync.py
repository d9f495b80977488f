"""`sync` and `render --layout`: results in the vendor's own pages."""

import resource
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Status, Tried
from matrix.model.claims import Claim, ClaimedLimit, Verdict
from matrix.model.conditions import Broadcast, BroadcastCount, LimitKind, Range, Unexplained
from matrix.model.dtypes import DTYPES
from matrix.published.layouts.page import edited
from matrix.published.layouts.sections import read_sections
from matrix.published.layouts.table import read_pasted, read_table
from tests.commands import command_line, matrix, snapshot
from tests.published import (
    A2,
    A3,
    A5,
    ENGLISH,
    INLINE,
    METHODS,
    PASTED,
    PRIVATE,
    SECTIONS,
    TABLE,
    imported,
    publish,
    table,
)
from tests.records import NPU, cell, row, store


def only(*dtypes, **cells):
    return row("unsupported", **dict.fromkeys(dtypes, "supported") | cells)


def synced(folder, content, results, *options):
    page = publish(folder, content)
    matrix("sync", "docs", "--from", store(folder, results), f"--product={A2}", *options, cwd=folder)
    return page.read_bytes().decode()


@pytest.mark.parametrize(
    ("page", "before", "after"),
    [
        (TABLE, "fp16，fp32，int32", "fp16，int32"),
        (TABLE, "absolute|是|支持fp16，fp32", "absolute|是|不支持fp16，fp32"),
        (TABLE, "|torch.sin|是|-|", "|torch.sin|是|可能回退至CPU执行|"),
        ("\ufeff" + ENGLISH, "fp16, fp32.", "bf16, fp16, fp32."),
        (PASTED, "heaviside 否 -", "heaviside 是 支持fp32"),
        (METHODS, "__len__\t✅\t❌", "__len__\t✅\t✅"),
        (SECTIONS, "| ✘ |", "| ✔ |"),
        (INLINE, "**是否支持**：否", "**是否支持**：是"),
        (SECTIONS, "不支持fp64", "不支持fp16，fp64"),
    ],
)
def test_claims_change_no_byte_but_the_cell_that_differs(tmp_path, page, before, after):
    path = publish(tmp_path, page)
    matrix("import", "docs", "--out=same.json", cwd=tmp_path)
    publish(tmp_path, page.replace(before, after))
    matrix("import", "docs", "--out=changed.json", cwd=tmp_path)
    publish(tmp_path, page)
    matrix("sync", "docs", "--from=same.json", cwd=tmp_path)
    assert path.read_bytes().decode() == page
    assert after in matrix("sync", "docs", "--from=changed.json", "--dry-run", cwd=tmp_path).stdout
    assert path.read_bytes().decode() == page
    matrix("sync", "docs", "--from=changed.json", cwd=tmp_path)
    assert path.read_bytes().decode() == page.replace(before, after)


def test_a_run_in_a_table(tmp_path):
    results = {
        "torch.abs": {"fp16": cell("unsupported"), "fp32": cell("untested"), "bf16": cell("supported")},
        "torch.absolute": only("fp16", "fp32"),
        "torch.heaviside": only("fp32", fp64="fallback"),
        "torch.trunc": only("fp32"),
        "torch.Tensor.add_": only("fp32"),
    }
    assert synced(tmp_path, TABLE, results) == (
        TABLE.replace("支持fp16，fp32，int32", "支持bf16，fp32，int32")
        .replace("heaviside|否|-", "heaviside|是|支持fp32，fp64<br>输入为fp64时，可能回退至CPU执行")
        .replace("fp32可能回退至CPU执行", "fp32")
        .replace(f"{A2}</term>/<term>", f"{A2}</term>：支持fp32<br><term>")
    )


@pytest.mark.parametrize(
    ("measured", "remarks"),
    [
        (cell("supported"), "不支持5维度及以上输入<br>请先阅读性能指南"),
        (cell("supported", Depth.FULL, tried=Tried(rank=4)), "不支持5维度及以上输入<br>请先阅读性能指南"),
        (cell("supported", Depth.FULL, tried=Tried(rank=8)), "请先阅读性能指南"),
        (
            cell("limited", Depth.FULL, tried=Tried(rank=3), limits=(Limit(LimitKind.RANK, Status.LIMITED, 3),)),
            "请先阅读性能指南<br>输入最大支持3维",
        ),
    ],
)
def test_a_limit_goes_only_when_a_case_beyond_it_passed(tmp_path, measured, remarks):
    assert f"| torch.kron | 是 | {remarks} |" in synced(
        tmp_path, TABLE, {"torch.kron": dict.fromkeys(DTYPES, measured)}
    )


def passing(**tried):
    return cell("supported", Depth.FULL, tried=Tried(**tried))


def limited(condition, **tried):
    return cell("limited", Depth.FULL, tried=Tried(**tried), limits=(Limit.of(condition, Status.LIMITED),))


THREE, RANGE = "支持fp32，int64<br>int64类型不支持三个tensor同时广播", "支持fp16，fp32，int64<br>取值范围[-65504,65504]"
BY_MODE = "mode为a时，支持fp16，fp32<br>mode为b时，支持fp32"
LARGE = passing(magnitude=10**9)


@pytest.mark.parametrize(
    ("remarks", "cells", "expected"),
    [
        (THREE, {"int64": limited(Unexplained(), beyond=(Broadcast(), BroadcastCount(2)))}, THREE),
        (THREE, {"int64": limited(BroadcastCount(2), beyond=(Broadcast(),))}, THREE),
        (THREE, {"int64": passing(beyond=(Broadcast(),))}, THREE),
        (THREE, {"int64": passing(beyond=(BroadcastCount(2),))}, "支持fp32，int64"),
        ("轴的长度须为偶数", {"fp32": limited(Unexplained())}, "轴的长度须为偶数"),
        (RANGE, {"fp16": passing(magnitude=60000), "fp32": LARGE, "int64": LARGE}, "支持fp16，fp32，int64"),
        (RANGE, {"fp16": passing(magnitude=60000), "fp32": LARGE}, RANGE),
        (
            RANGE,
            {"fp32": limited(Range(65504)), "int64": LARGE},
            "支持fp16，fp32，int64<br>输入为fp32时，数值范围在[-65504, 65504]内",
        ),
        (BY_MODE, row(bool="unsupported"), BY_MODE + "<br>不支持bool"),
        ("稠密输入：<br>支持fp32", row(bool="unsupported"), "不支持bool<br>稠密输入：<br>支持fp32"),
        ("`input`仅支持int32，int64", row(), "`input`仅支持int32，int64"),
    ],
)
def test_a_page_never_gets_vaguer_or_asserts_what_no_case_showed(tmp_path, remarks, cells, expected):
    after = synced(tmp_path, table(("torch.abs", "是", remarks)), {"torch.abs": cells})
    assert after == table(("torch.abs", "是", expected))


def test_a_failure_that_the_pages_own_sentences_deny_is_left_to_a_person(tmp_path):
    page = publish(tmp_path, table(("torch.abs", "是", BY_MODE)))
    run = store(tmp_path, {"torch.abs": row(fp16="unsupported")})
    done = matrix("sync", "docs", "--from", run, f"--product={A2}", cwd=tmp_path)
    assert "torch.md:3: edit torch.abs by hand: fp16 failed" in done.stderr
    assert page.read_text() == table(("torch.abs", "是", BY_MODE))


def test_a_run_of_the_excepted_product_changes_only_the_exception(tmp_path):
    page = publish(tmp_path, INLINE)
    results = {"torch.abs": only("fp16", "fp32"), "torch.Tensor": only()}
    run = store(tmp_path, results, replace(NPU, product=A5, chip="Ascend950DT_9581"))
    matrix("sync", "docs", "--from", run, f"--product={A5}", cwd=tmp_path)
    exception = f"，暂不支持<term>{A5}</term>"
    assert page.read_text() == INLINE.replace(exception, "").replace("是\n\n> <font", f"是{exception}\n\n> <font")


@pytest.mark.parametrize(
    ("before", "source", "after"),
    [
        (("否", "-"), (f"是<br>暂不支持<term>{A5}</term>", "-"), None),
        ((f"是<br>暂不支持<term>{A5}</term>", "支持fp32"), ("否", "-"), None),
        (("是", "支持fp32"), ("是", BY_MODE), ("是", "支持fp32")),
    ],
)
def test_claims_bring_their_exceptions_and_take_no_list_away_unsaid(tmp_path, before, source, after):
    imported(tmp_path, publish(tmp_path, table(("torch.abs", *source))))
    page = publish(tmp_path, table(("torch.abs", *before)))
    matrix("sync", "docs", "--from=claims.json", cwd=tmp_path)
    assert page.read_text() == table(("torch.abs", *(after or source)))


def test_one_versions_run_leaves_the_pages_about_all_versions(tmp_path):
    publish(tmp_path, TABLE)
    (shared := tmp_path / "docs" / "private.md").write_text(PRIVATE)
    run = store(tmp_path, {"torch.abs": only("fp32"), "torch._hidden": only()})
    matrix("sync", "docs", "--from", run, f"--product={A2}", "--add", cwd=tmp_path)
    assert shared.read_text() == PRIVATE
    assert "_hidden" not in (tmp_path / "docs/pytorch_2-10-0/torch.md").read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("page", [TABLE, ENGLISH, PASTED, SECTIONS, INLINE])
def test_missing_rows_are_added_in_the_pages_own_layout(tmp_path, page, newline):
    page = page.replace("\r", "").replace("\n", newline)
    before = imported(tmp_path, publish(tmp_path, page))
    results = {"torch.add_": only("fp16"), "torch.zeta": only(), "torch.unknown": row("untested"), "torch.x.y": row()}
    results |= {"torch.Tensor.__neg__": only("int8")} if "Tensor" in page else {}
    after = synced(tmp_path, page, results, "--add")
    rows = imported(tmp_path, "docs/pytorch_2-10-0/torch.md")
    assert {key[:2]: found["status"] for key, found in rows.items() if key not in before} == {
        (api, dtype): "supported" if dtype else "unsupported"
        for api, dtype in (("torch.add_", "fp16"), ("torch.zeta", ""), ("torch.Tensor.__neg__", "int8"))
        if api in results
    }
    assert all(rows[key] == found for key, found in before.items())
    remaining = iter(after.split(newline))
    assert all(line in remaining for line in page.split(newline))
    assert synced(tmp_path, after, results, "--add") == after


def test_a_missing_product_row_is_added(tmp_path):
    page = SECTIONS.replace(f"| <term>{A2}</term> | ✔ |\n", "", 1)
    assert synced(tmp_path, page, {"torch.abs": only("fp16", "fp32"), "torch.sin": row()}) == page
    last = f"| <term>{A5}</term> | ✔ |\n"
    after = synced(tmp_path, page, {"torch.abs": only("fp16", "fp32")}, "--add")
    assert after == page.replace(last, f"{last}| <term>{A2}</term> | ✔ |\n", 1)


def test_a_shared_sentence_is_split_by_product(tmp_path):
    after = synced(tmp_path, SECTIONS, {"torch.abs": only("fp32"), "torch.sin": only()})
    split = (
        f"\n\n- <term>{A2}</term>：`input`仅支持fp32\n- <term>{A3}</term>/<term>{A5}</term>：`input`仅支持fp16，fp32"
    )
    sin = SECTIONS.index("### torch.sin")
    expected = SECTIONS[:sin].replace(" `input`仅支持fp16，fp32", split) + SECTIONS[sin:].replace("✔", "✘", 1)
    assert after == expected


@pytest.mark.parametrize(
    ("page", "environment", "options", "complaint"),
    [
        (TABLE, NPU, [], "--product"),
        (TABLE, replace(NPU, product="CPU", chip="x86_64"), [f"--product={A2}"], "says nothing about"),
        (SECTIONS, replace(NPU, product="CPU", chip="x86_64"), [], "covers no entry"),
        (SECTIONS, replace(NPU, version="2.7.1"), [], "torch 2.7.1"),
    ],
)
def test_a_run_of_something_else_is_refused(tmp_path, page, environment, options, complaint):
    path, run = publish(tmp_path, page), store(tmp_path, {"torch.abs": only("fp32")}, environment)
    assert complaint in matrix("sync", "docs", "--from", run, *options, cwd=tmp_path, status=2).stderr
    assert path.read_text() == page


def test_a_full_disk_changes_no_page(tmp_path):
    publish(tmp_path, SECTIONS, name="a.md")
    publish(tmp_path, SECTIONS + "说明\n" * 5000, name="b.md")
    run, before = store(tmp_path, {"torch.abs": only("fp32")}), snapshot(tmp_path / "docs")
    done = subprocess.run(
        command_line("sync", "docs", "--from", run),
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert done.returncode == 2
    assert snapshot(tmp_path / "docs") == before


@pytest.mark.parametrize("language", ["zh", "en"])
@pytest.mark.parametrize("layout", ["table", "sections"])
def test_whole_pages_say_what_the_run_does(tmp_path, layout, language):
    capped = cell("limited", Depth.FULL, limits=(Limit(LimitKind.RANK, Status.LIMITED, 6),))
    run = store(tmp_path, {"torch.Tensor.__add__": only("fp16", fp32=capped), "torch.sin": only()})
    matrix("render", "--layout", layout, "--lang", language, "--out=pages", cwd=tmp_path)
    rows = imported(tmp_path, "pages")
    assert {key[:2]: (found["status"], found["limits"]) for key, found in rows.items()} == {
        ("torch.Tensor.__add__", "fp16"): ("supported", ""),
        ("torch.Tensor.__add__", "fp32"): ("limited", "rank<=6"),
        ("torch.sin", ""): ("unsupported", ""),
    }
    assert "0 of 2" in matrix("sync", "pages", "--from", run, f"--product={A2}", cwd=tmp_path).stderr


SOME_DTYPES = st.lists(st.sampled_from(DTYPES), unique=True, max_size=4).map(tuple)
CONDITIONS = [
    *((kind, 7, "", "") for kind in (LimitKind.RANK, LimitKind.RANGE, LimitKind.SIZE)),
    *(
        (kind, None, "", "")
        for kind in map(LimitKind, ["zero_dim", "empty", "layout", "broadcast", "unaligned", "out"])
    ),
    *((kind, None, "", "") for kind in (LimitKind.UNEXPLAINED, LimitKind.BACKWARD)),
    *((LimitKind.ARGUMENT, None, "mode", value) for value in ("", "False", "None", '"max"', "-1.5")),
    (LimitKind.INDEX_DTYPE, None, "", "int32"),
    (LimitKind.NOT_FINITE, None, "", "NaN"),
]
LIMITS = st.builds(
    lambda condition, dtypes, status: ClaimedLimit(*condition, dtypes, status),
    st.sampled_from(CONDITIONS),
    SOME_DTYPES,
    st.sampled_from([Status.LIMITED, Status.WRONG]),
)
CLAIMS = st.builds(
    lambda dtypes, refuses, fallback, limits: Claim(
        Verdict.YES, dtypes or None, tuple(d for d in refuses if d not in dtypes), fallback, tuple(limits)
    ),
    SOME_DTYPES,
    SOME_DTYPES,
    st.none() | SOME_DTYPES,
    st.lists(LIMITS, max_size=2, unique=True),
)


def meaning(claim):
    return [value and set(value) for value in (claim.dtypes, claim.refuses, claim.fallback, claim.limits)]


@pytest.mark.parametrize(
    ("text", "read"), [(TABLE, read_table), (ENGLISH, read_table), (PASTED, read_pasted), (SECTIONS, read_sections)]
)
@given(data=st.data())
def test_an_edited_entry_reads_back_as_wanted_and_nothing_else_changes(text, read, data):
    entries = read(text).entries
    position = data.draw(st.integers(0, len(entries) - 1))
    before = entries[position].claims()
    product, wanted = data.draw(st.sampled_from(sorted(before))), data.draw(CLAIMS)
    again = [entry.claims() for entry in read(edited(text, entries[position].edits({product: wanted}))).entries]
    after = again.pop(position)
    assert again == [entry.claims() for entry in entries if entry is not entries[position]]
    assert meaning(after[product]) == meaning(wanted)
    assert after[product].sentences == before[product].sentences
    assert all(after[other] == claim for other, claim in before.items() if other != product and claim.verdict == "yes")


@given(
    st.lists(
        st.sampled_from(
            [*"|#>*-`\n\r 是✔：", "torch.a", "支持fp32", "<br>", "<term>", "</div>", "```", "**限制与说明**"]
        )
    ).map("".join)
)
def test_no_text_breaks_a_reader(noise):
    for text, read in ((TABLE, read_table), (PASTED, read_pasted), (SECTIONS, read_sections)):
        assert all(entry.claims() for entry in read(text + noise).entries)
