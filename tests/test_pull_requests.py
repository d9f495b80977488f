"""`diff`, `merge` and `render --check`."""

import re
import subprocess

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Status
from matrix.model.conditions import LimitKind
from matrix.storage.runs import read_run
from tests.commands import environment, matrix, walk_through
from tests.published import SECTIONS, TABLE, publish, rows_of
from tests.records import NPU, cell, row, store, write_notes


def capped(bound):
    return cell("limited", Depth.FULL, limits=(Limit(LimitKind.RANK, Status.LIMITED, bound),))


def full(status, **evidence):
    return cell(status, Depth.FULL, **evidence)


def unpadded(report):
    return re.sub(r" *\| *", "|", report)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


CHANGES = [
    (cell("supported"), cell("unsupported"), "regression"),
    (cell("supported"), cell("fallback"), "regression"),
    (cell("unsupported"), cell("wrong"), "regression"),
    (capped(6), capped(5), "regression"),
    (full("supported", backward=full("supported")), full("supported", backward=full("wrong")), "regression"),
    (cell("crash"), cell("supported"), "fix"),
    (capped(5), capped(6), "fix"),
    (cell("untested"), cell("unsupported"), "new"),
    (cell("supported"), capped(6), "new"),
    (capped(6), cell("supported"), "other"),
    (cell("supported"), cell("untested"), "other"),
    (cell("wrong", message="a"), cell("wrong", message="b"), None),
]


def test_changes_are_grouped(tmp_path):
    old, new = (
        store(tmp_path, {f"torch.a{n}": {"fp32": cells[side]} for n, cells in enumerate(CHANGES)}, name=str(side))
        for side in (0, 1)
    )
    rows = rows_of(matrix("diff", old, new, "--format=csv", cwd=tmp_path))
    assert {r["api"]: r["change"] for r in rows} == {f"torch.a{n}": c[2] for n, c in enumerate(CHANGES) if c[2]}
    report = matrix("diff", old, new, "--fail-on=regression", cwd=tmp_path, status=1).stdout
    assert re.findall("^## (.*)", report, re.MULTILINE) == ["Regressions", "Fixes", "New", "Other changes"]
    assert matrix("diff", old, old, "--fail-on=change", cwd=tmp_path).stdout == "No cell changed.\n"


def test_a_huge_diff_fits_a_comment(tmp_path):
    old = store(tmp_path, {f"torch.api{n}": row() for n in range(4000)}, name="old")
    new = store(tmp_path, {f"torch.api{n}": row(fp16="wrong") for n in range(4000)}, name="new")
    report = matrix("diff", old, new, cwd=tmp_path).stdout
    assert len(report) < 65_536
    assert report.count("`torch.api") + int(re.search(r"(\d+) more rows", report)[1]) == 4000


def test_claims_are_compared_product_by_product(tmp_path):
    for name, page in (("old", SECTIONS), ("new", SECTIONS.replace("不支持fp64", "不支持fp16，fp64"))):
        matrix("import", publish(tmp_path, page), f"--out={name}.json", cwd=tmp_path)
    (found,) = rows_of(matrix("diff", "old.json", "new.json", "--format=csv", cwd=tmp_path))
    assert (found["change"], found["api"], found["dtype"]) == ("regression", "torch.topk", "fp16")
    assert "950DT" in found["target"]


@pytest.mark.parametrize(
    "arguments", ["HEAD data", "HEAD data/runs/run.json", "HEAD:data/runs/run.json data/runs/run.json"]
)
def test_against_a_git_revision(tmp_path, arguments):
    store(tmp_path, {"torch.abs": row()})
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "first")
    store(tmp_path, {"torch.abs": row(int8="crash")})
    assert "|`torch.abs`|int8|supported|crash|" in unpadded(matrix("diff", *arguments.split(), cwd=tmp_path).stdout)
    git(tmp_path, "commit", "-am", "second")
    assert "|supported|crash|" in unpadded(matrix("diff", "HEAD~", "HEAD", cwd=tmp_path).stdout)
    assert "git revision" in matrix("diff", "nowhere", "data", cwd=tmp_path, status=2).stderr


def test_merge(tmp_path):
    first = store(tmp_path, {"torch.abs": {"fp16": capped(6), "fp32": cell("wrong")}}, name="first")
    second = store(tmp_path, {"torch.abs": row(fp32="untested"), "torch.sin": row()}, name="second")
    matrix("merge", first, second, "--out=all.json", cwd=tmp_path)
    merged = read_run(tmp_path / "all.json").results
    assert merged == {"torch.abs": row(fp16=capped(6), fp32="wrong"), "torch.sin": row()}
    for other in (replace(NPU, chip="Ascend910B1"), replace(NPU, versions=NPU.versions | {"CANN": "9.0"})):
        matrix("merge", first, store(tmp_path, {"torch.cos": row()}, other), "--out=all.json", cwd=tmp_path, status=2)
    assert read_run(tmp_path / "all.json").results == merged


@pytest.mark.parametrize(
    ("note", "complaint"),
    [
        ("api: torch.abz, en: x", "Did you mean torch.abs"),
        ("api: torch.abs, en: x, product: Atlas A3", "is of Atlas A3"),
        ("api: torch.abs, zh: 不支持fp32", "fp32 works"),
        ("api: torch.abs, en: Supports fp16", "fp16 is unsupported"),
        ("api: torch.abs, zh: 可能回退至CPU执行", "nothing falls back"),
    ],
)
def test_the_check_fails_on_a_note_that_is_wrong(tmp_path, note, complaint):
    store(tmp_path, {"torch.abs": row(fp16="unsupported")})
    write_notes(tmp_path, f"- {{api: torch.abs, zh: 不支持fp16}}\n- {{{note}}}")
    matrix("render", cwd=tmp_path)
    (error,) = matrix("render", "--check", cwd=tmp_path, status=1).stderr.splitlines()
    assert "notes.yaml:2" in error
    assert complaint in error


def test_the_maintainers_walk_through(tmp_path):
    page = publish(tmp_path, TABLE, "2-13-0")
    faults = [{"kernel": "abs", "kind": "unsupported", "dtypes": ["float16"]}]
    printed = walk_through("adopting.md", tmp_path, environment({"faults": faults}))
    assert "[alias] torch.absolute" in printed
    assert "[failing] torch.abs  fp16" in printed
    assert "|torch.abs|是|支持bf16，fp32，fp64，" in page.read_text()
    assert "|`torch.abs`|fp16|supported|unsupported|" in unpadded(printed)


def test_a_product_that_a_page_writes_in_two_ways_is_one_product(tmp_path):
    header = "|API Name|Supported|Restrictions and Notes|\n|--|--|--|\n"
    for name, dtypes in (("old", "fp16, fp32"), ("new", "fp32")):
        rows = [
            f"|torch.{api}|Yes|<term>{product}</term>: Supports {dtypes}|\n"
            for api, product in (("sin", "Atlas A2 training products"), ("cos", "Atlas A2 Training Products"))
        ]
        (tmp_path / f"{name}.md").write_text(header + "".join(rows))
        matrix("import", f"{name}.md", f"--out={name}.json", "--version=2.7.1", cwd=tmp_path)
    changed = rows_of(matrix("diff", "old.json", "new.json", "--format=csv", cwd=tmp_path))
    assert [(row["api"], row["dtype"]) for row in changed] == [("torch.cos", "fp16"), ("torch.sin", "fp16")]
    assert len({row["target"] for row in changed}) == 1
