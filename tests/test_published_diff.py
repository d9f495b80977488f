"""`diff` between published pages: sentences, removed APIs, shared edits, and what cannot be compared."""

import pytest
from msgspec.structs import replace

from matrix.model.claims import Claim, Claims, Edition, Entry, Listing, Omitted, Trait, Verdict
from matrix.storage.claims import FORMAT_VERSION, write_claims
from tests.commands import matrix
from tests.published import A2, A3, A5, publish, rows_of, section
from tests.records import row, store
from tests.test_pull_requests import git, unpadded

HEADER = "|API名称|是否支持|限制与说明|\n|--|--|--|\n"
YES = Claim(Verdict.YES)


def entry(claim=YES, api="torch.abs", products=(A2,), **more):
    return Entry(api, "torch.md", 3, dict.fromkeys(products, claim), **more)


def edition(*entries, **more):
    return Edition("torch", "2.10.0", "zh", list(entries), **more)


def saying(*sentences):
    return edition(entry(replace(YES, sentences=sentences)))


def compare(folder, old, new, *options, status=0, unread=()):
    write_claims(folder / "old.json", Claims(FORMAT_VERSION, [old]))
    write_claims(folder / "new.json", Claims(FORMAT_VERSION, [new], unread=list(unread)))
    return matrix("diff", "old.json", "new.json", *options, cwd=folder, status=status)


def changed(folder, old, new):
    found = rows_of(compare(folder, old, new, "--format=csv"))
    return [(one["change"], one["api"], one["before"], one["after"]) for one in found]


def test_a_changed_sentence_is_a_change(tmp_path):
    for name, count in (("old", "三"), ("new", "两")):
        page = publish(tmp_path, HEADER + f"|torch.abs|是|请先阅读指南<br>每步最多调用{count}次|\n")
        matrix("import", page, f"--out={name}.json", cwd=tmp_path)
    report = matrix("diff", "old.json", "new.json", "--fail-on=change", "--lang=zh", cwd=tmp_path, status=1).stdout
    assert "|`torch.abs`|-|说明 (每步最多调用三次)|说明 (每步最多调用两次)|" in unpadded(report)


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        (["`out`为float16时，较慢。"], ["out 为 fp16 时,较慢"], False),
        (["甲", "乙"], ["乙", "甲"], False),
        (["甲；乙"], ["甲", "乙"], False),
        (["见[指南](a.md)"], ["见[指南](b.md)"], False),
        (["形状为[1, 23]"], ["形状为[12, 3]"], True),
        (["步长为1.5"], ["步长为15"], True),
        (["k<5"], ["k>5"], True),
        (["k为-1"], ["k为1"], True),
        ([], ["较慢"], True),
    ],
)
def test_respelling_is_no_change(tmp_path, old, new, is_change):
    assert bool(changed(tmp_path, saying(*old), saying(*new))) is is_change


def test_the_end_of_a_long_sentence_is_shown_if_it_changed(tmp_path):
    report = compare(tmp_path, saying("长" * 300 + "旧"), saying("长" * 300 + "新")).stdout
    assert "长旧" in report
    assert "长新" in report


def test_facts_only_claims_equal_the_full_ones(tmp_path):
    brief = edition(entry(replace(YES, omitted=Omitted.TEXT)))
    assert "keeps only facts" in compare(tmp_path, saying("较慢"), brief, "--fail-on=change").stdout
    assert changed(tmp_path, saying(), brief) == [("other", "torch.abs", "", "remark (…)")]


def test_npu_names_and_side_lists_are_compared(tmp_path):
    old = edition(entry(npu_name="torch.npu.a"), listings=[Listing("torch.sin", "a.md", 1, Trait.GRAPH)])
    new = edition(entry(npu_name="torch.npu.b"), listings=[Listing("torch.abs", "a.md", 1, Trait.GRAPH)])
    assert changed(tmp_path, old, new) == [
        ("other", "torch.abs", "npu_name (torch.npu.a)", "npu_name (torch.npu.b)"),
        ("other", "torch.abs", "", "side_list (graph)"),
        ("other", "torch.sin", "side_list (graph)", ""),
    ]


@pytest.mark.parametrize("verdict", list(Verdict))
@pytest.mark.parametrize("left", [(), (A2,)])
def test_an_api_or_its_product_that_is_gone_is_removed(tmp_path, verdict, left):
    kept = entry(products=(A2, A3))
    old = edition(kept, entry(Claim(verdict), "torch.sin", (A2, A3)))
    new = edition(kept, *[entry(Claim(verdict), "torch.sin", left)] * len(left))
    report = compare(tmp_path, old, new, "--fail-on=loss", status=1).stdout
    assert "0 regressed, 1 removed, 0 fixed, 0 new, 0 other" in report
    assert (A2 in report, A3 in report) == (not left, True)
    assert {(group, after) for group, _, _, after in changed(tmp_path, old, new)} == {("other", "")}
    assert {group for group, *_ in changed(tmp_path, new, old)} == {"new"}


def test_an_api_that_a_run_did_not_try_is_not_removed(tmp_path):
    write_claims(tmp_path / "old.json", Claims(FORMAT_VERSION, [edition(entry(), entry(api="torch.sin"))]))
    matrix("diff", "old.json", store(tmp_path, {"torch.abs": row()}), "--fail-on=loss", cwd=tmp_path)


def test_one_edit_in_many_versions_is_one_line(tmp_path):
    versions = ("2-8-0", "2-9-0", "2-10-0", "2-11-0")
    for name, marks in (("old", "✔✔✔"), ("new", "✘✘✘")):
        for version in versions:
            publish(tmp_path, section("### torch.abs", marks), version)
        matrix("import", "docs", f"--out={name}.json", cwd=tmp_path)
    report = matrix("diff", "old.json", "new.json", cwd=tmp_path).stdout
    assert report.count("torch.abs") == 1
    assert f"torch 2.8.0, torch 2.9.0, torch 2.10.0, torch 2.11.0 · {A2}, {A3}, {A5} · published" in report
    assert len(rows_of(matrix("diff", "old.json", "new.json", "--format=csv", cwd=tmp_path))) == 12


def test_entries_that_were_not_read_are_never_called_unchanged(tmp_path):
    unread = ["torch.md:9: no verdict"]
    report = compare(tmp_path, saying(), saying(), unread=unread).stdout
    assert "No cell changed" not in report
    assert unread[0] in report
    assert unread[0] in compare(tmp_path, saying(), saying(), "--format=csv", unread=unread).stderr
    assert unread[0] in matrix("diff", ".", ".", cwd=tmp_path).stdout


def test_comparing_nothing_is_an_error_except_in_a_new_repository(tmp_path):
    (tmp_path / "data").mkdir()
    assert "nothing was compared" in matrix("diff", "data", "data", cwd=tmp_path, status=2).stderr
    blank = edition(entry(Claim(Verdict.UNSTATED)))
    assert "nothing was compared" in compare(tmp_path, blank, blank, status=2).stderr
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "-m", "first")
    assert "nothing was compared" in matrix("diff", "HEAD", "data", cwd=tmp_path).stdout
