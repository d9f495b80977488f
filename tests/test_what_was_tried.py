"""What a table says beside its cells: inputs that were not tried, rules of the whole device, and retractions."""

import pytest

from matrix.storage.runs import read_run
from tests.commands import fault, matrix, probe
from tests.published import rows_of

RUN = "data/runs/run.json"
RULE = "On the whole device: Inputs of at most 8 dimensions"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tried")
    plan = {"faults": [fault("*", "unsupported", when="rank_above", bound=8)], "refused_dtypes": ["uint64"]}
    probe(
        folder,
        ["sin", "cos", "squeeze", "torch.linalg.eigvals", "torch.nn.RNNCell"],
        ["fp32"],
        "--depth=full",
        npu=plan,
        out=RUN,
    )
    matrix("render", cwd=folder)
    return folder


def reasons(folder, *lines, status=0):
    (folder / "script.py").write_text("\n".join(["import torch", *lines]))
    report = matrix("check", "script.py", "--against", RUN, "--trace", "--format=csv", cwd=folder, status=status)
    return {(row["severity"], row["reason"]) for row in rows_of(report) if "has no row" not in row["reason"]}


def test_a_rule_of_the_device_is_in_no_cell(folder):
    run = read_run(folder / RUN)
    assert [rule.condition.compact for rule in run.rules] == ["rank<=8", "no-tensor-of-uint64"]
    assert run.results["torch.sin"]["fp32"].status == "supported"


def test_it_is_said_once_above_the_table(folder):
    page = (folder / "site_src/en/run/torch.md").read_text()
    assert (page.count("at most 8 dimensions"), page.count("uint64")) == (1, 2)
    assert page.index(RULE) < page.index("torch.sin")
    assert RULE in matrix("show", "torch.sin", cwd=folder).stdout


def test_an_export_has_it_in_each_row_that_it_holds_for(folder):
    limits = {row["api"]: row["limits"] for row in rows_of(matrix("export", RUN, cwd=folder))}
    assert limits["torch.sin"] == "rank<=8; no-tensor-of-uint64"
    assert limits["torch.squeeze"] == "no-tensor-of-uint64"  # A view needs no kernel, and passed with 9 dimensions.


def test_what_was_not_tried_is_said_only_where_something_was_left_out(folder):
    assert "Not tried" not in (folder / "site_src/en/run/torch.md").read_text()
    page = (folder / "site_src/en/run/torch-linalg.md").read_text()
    explorer = "".join(path.read_text() for path in folder.glob("site_src/assets/matrix/data/evidence-*.json"))
    for text in [page, explorer, matrix("show", "torch.linalg.eigvals", cwd=folder).stdout]:
        assert "Not tried or not compared: magnitudes above 10, " in text


def test_check_knows_both(folder):
    lines = ["torch.sin(torch.ones([1] * 9))", "torch.linalg.eigvals(torch.eye(3) * 500)", "torch.cos(torch.ones(2))"]
    assert reasons(folder, *lines, status=1) == {
        ("limit", RULE),
        ("unverified", "Not tried or not compared: magnitudes above 10"),
    }


def test_check_reads_a_modules_own_row_for_its_inputs(folder):
    said = reasons(folder, "torch.nn.RNNCell(2, 2)(torch.full((1, 2), 500.0))")
    assert said == {("unverified", "Not tried or not compared: magnitudes above 10")}


def test_a_small_max_elements_is_recorded(tmp_path):
    cell = probe(tmp_path, ["sin"], ["fp32"], "--depth=full", "--max-elements=20000").results["torch.sin"]["fp32"]
    assert [condition.compact for condition in cell.left_out] == ["numel<=20000"]


NOTE = "- {api: torch.cos, en: Misjudged, product: Ascend910B4, version: '2.13', retracts: %s}\n"


@pytest.fixture
def with_note(folder):
    (note := folder / "data/notes/notes.yaml").parent.mkdir(exist_ok=True)
    yield note.write_text
    note.unlink()


@pytest.mark.parametrize("dtypes", ["[float32]", "all"])
def test_a_note_retracts_a_cell_and_leaves_the_run_alone(folder, with_note, dtypes):
    with_note(NOTE % dtypes)
    rows = {row["api"]: row for row in rows_of(matrix("export", RUN, cwd=folder))}
    assert (rows["torch.cos"]["status"], rows["torch.cos"]["reason"]) == ("untested", "retracted")
    assert rows["torch.sin"]["status"] == read_run(folder / RUN).results["torch.cos"]["fp32"].status == "supported"
    assert "the result was retracted" in matrix("show", "torch.cos", cwd=folder).stdout
    matrix("render", "--check", cwd=folder, status=1)


@pytest.mark.parametrize(
    ("note", "told"),
    [(NOTE % "[fp33]", "'fp33' for a dtype"), ("- {api: torch.cos, en: Misjudged, retracts: all}", "`product` and")],
)
def test_a_bad_retraction_is_refused_with_its_line(folder, with_note, note, told):
    with_note(note)
    message = matrix("show", "torch.cos", cwd=folder, status=2).stderr
    assert "notes.yaml:1" in message
    assert told in message
