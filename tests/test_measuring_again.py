"""A new failure always lands, and a finding goes only when it is tried again."""

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Reason, Status, Tried
from matrix.model.conditions import Argument, Cast, Length, Rank, Size, Unexplained
from matrix.storage.runs import read_run
from tests.commands import fault, matrix, probe, selecting
from tests.records import NPU, cell, store

KEPT = "Kept findings that were not tried again"


def full(*conditions, status="supported", **more):
    limits = [Limit.of(condition, Status.LIMITED) for condition in conditions]
    return cell(status, Depth.FULL, **{"largest": 1 << 23, "tried": Tried(rank=4)} | more).with_limits(limits)


SIZE, LENGTH, RANK = Size(100_000), Length(2048, "input", "-1"), Rank(6)
CAPPED, SMALL = full(SIZE, largest=100_000), {"max_elements": 5000, "largest": 5000}
PASS, WRONG, FULL_WRONG = cell("supported"), cell("wrong", failed=1), cell("wrong", Depth.FULL, failed=1)
FALLBACK = cell("fallback", host_operators=("aten::abs",))
BAD_BACKWARD = full(backward=cell("wrong", Depth.FULL))
GIVEN_UP = cell("crash", Depth.FULL, skipped=("after size 0",))
# Each has the cells in the order of their files, and then the status, the limits and the backward that result.
SEQUENCES = {
    "a smaller probe keeps a size": ([CAPPED, full(**SMALL)], "limited numel<=100000"),
    "and so does a second one": ([full(LENGTH), full(**SMALL), full(**SMALL)], "limited input.shape[-1]<=2048"),
    "a smaller probe adds its limit": ([CAPPED, full(RANK, **SMALL)], "limited rank<=6 numel<=100000"),
    "a smaller probe clears what it tries": ([full(RANK, Size(99)), full(**SMALL)], "supported"),
    "a smaller probe keeps what is unexplained": ([full(Unexplained()), full(**SMALL)], "limited unexplained"),
    "a size beyond the default stays": ([full(Size(1 << 31)), full()], "limited numel<=2147483648"),
    "the same probe clears all": (
        [full(SIZE, LENGTH, Unexplained(), Rank(6, when=Argument("p"))), full()],
        "supported",
    ),
    "a tighter limit replaces": ([CAPPED, full(Size(9), largest=9)], "limited numel<=9"),
    "a skipped step clears nothing": ([full(RANK), full(skipped=("rank 0 9",))], "limited rank<=6"),
    "a step that is always skipped": ([full(RANK, skipped=("size",)), full(skipped=("size",))], "supported"),
    "a skipped plain case": ([WRONG, replace(PASS, skipped=("plain case 1",))], "wrong"),
    "a smoke failure lands": ([full(), WRONG], "wrong"),
    "and a smoke pass clears it": ([full(), WRONG, PASS], "supported"),
    "and then the limit is back": ([CAPPED, WRONG, cell("crash"), PASS], "limited numel<=100000"),
    "a full failure hides a limit": ([CAPPED, FULL_WRONG, full(**SMALL)], "limited numel<=100000"),
    "a smoke refusal joins the limits": ([CAPPED, cell("limited", failed=1)], "limited numel<=100000 unexplained"),
    "a smoke fallback lands": ([full(), FALLBACK], "fallback"),
    "a smoke pass keeps a full failure": ([FULL_WRONG, PASS], "wrong"),
    "a full pass clears a smoke failure": ([CAPPED, WRONG, full()], "supported"),
    "a search that was given up": ([GIVEN_UP, full(**SMALL)], "crash unexplained"),
    "and that is finished": ([GIVEN_UP, full()], "supported"),
    "a backward that was not run": ([BAD_BACKWARD, full(backward=cell("untested"))], "supported backward wrong"),
    "a backward that passes": ([BAD_BACKWARD, full(backward=PASS)], "supported backward supported"),
    **{str(reason): ([WRONG, cell("untested", Depth.FULL, reason=reason)], "wrong") for reason in list(Reason)[:5]},
}


def described(found):
    backward = ["backward", found.backward.status] if found.backward else []
    return " ".join([found.status, *(limit.condition.compact for limit in found.limits), *backward])


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """The sequences merged at once, and with the later files merged first."""
    folder = tmp_path_factory.mktemp("sequences")
    rows = [{api: {"fp32": cells[at]} for api, (cells, _) in SEQUENCES.items() if cells[at:]} for at in range(4)]
    first, *later = (store(folder, results, name=number) for number, results in enumerate(rows))
    assert matrix("merge", first, *later, "--out=all.json", cwd=folder).stderr.count(KEPT) == 1
    matrix("merge", first, *later[:1], "--out=two.json", cwd=folder)
    matrix("merge", *later[1:], "--out=two.json", cwd=folder)
    return read_run(folder / "all.json").results, read_run(folder / "two.json").results


@pytest.mark.parametrize("name", SEQUENCES)
def test_what_a_later_result_replaces(merged, name):
    assert {described(results[name]["fp32"]) for results in merged} == {SEQUENCES[name][1]}


def test_a_hidden_finding_travels_with_its_file(tmp_path):
    files = [store(tmp_path, {"torch.abs": {"fp32": one}}, name=at) for at, one in enumerate((CAPPED, WRONG, PASS))]
    matrix("merge", *files[:2], "--out=hidden.json", cwd=tmp_path)
    matrix("merge", files[2], "hidden.json", files[2], "--out=all.json", cwd=tmp_path)
    assert read_run(tmp_path / "all.json").results["torch.abs"]["fp32"] == CAPPED


def test_rows_with_and_without_dtypes(tmp_path):
    old = {"a": {"fp32": WRONG}, "b": {"": full()}, "c": {"": cell("untested")}, "d": {"fp32": PASS}}
    new = {"a": {"": full()}, "b": {"fp16": PASS, "fp32": WRONG}, "c": {"fp32": PASS}, "d": {"": cell("untested")}}
    matrix("merge", store(tmp_path, old), store(tmp_path, new, name="new"), "--out=all.json", cwd=tmp_path)
    assert read_run(tmp_path / "all.json").results == old | {"b": new["b"], "c": new["c"]}


def test_a_rule_of_the_device_goes_only_if_it_was_measured(tmp_path):
    rank, half, double = (Limit.of(one, Status.LIMITED) for one in (Rank(8), Cast("fp16"), Cast("fp64")))
    old = store(tmp_path, {}, rules=(rank, double))
    new = store(tmp_path, {}, name="new", rules=(half,), untried_rules=("fp64",))
    matrix("merge", old, new, "--out=all.json", cwd=tmp_path)
    run = read_run(tmp_path / "all.json")
    assert (run.rules, run.untried_rules) == ((half, double), ())


def test_a_prediction_is_simply_replaced(tmp_path):
    cells = replace(CAPPED, depth=Depth.PREDICTED), cell("untested", Depth.PREDICTED)
    files = [store(tmp_path, {"a": {"fp32": c}}, replace(NPU, predicted=True), name=c.status) for c in cells]
    matrix("merge", *files, "--out=all.json", cwd=tmp_path)
    assert read_run(tmp_path / "all.json").results["a"]["fp32"] == cells[1]


@pytest.mark.slow
def test_weaker_probes_keep_findings_and_the_same_probe_clears_them(tmp_path):
    def again(faults, *options):
        said = matrix(*command, *options, cwd=tmp_path, npu={"faults": faults}).stderr
        results = read_run(tmp_path / "run.json").results
        return [described(results[f"torch.{api}"]["int32"]) for api in apis], KEPT in said

    apis = ["abs", "neg", "sign"]
    command = ["probe", "--device=npu", "--out=run.json", "--jobs=1", *selecting(apis, ["int32"])]
    assert again([]) == (["supported"] * 3, False)
    sound = (tmp_path / "run.json").read_bytes()
    large, high = {"when": "size_above", "bound": 65536}, {"when": "rank_above", "bound": 6}
    faults = [fault("abs", "unsupported", **large), fault("neg", "wrong"), fault("sign", "unsupported", **high)]
    found = ["limited numel<=65536", "wrong", "limited rank<=6"]
    assert again(faults) == (found, False)
    (tmp_path / "before.json").write_bytes((tmp_path / "run.json").read_bytes())
    starved = [fault("neg", "out_of_memory"), fault("sign", "out_of_memory", **high)]
    assert again(starved, "--max-elements=5000") == (found, True)
    assert "torch." not in matrix("diff", "before.json", "run.json", "--fail-on=change", cwd=tmp_path).stdout
    assert again([fault("abs", "wrong")], "--depth=smoke") == (["wrong", *found[1:]], True)
    upgraded = matrix(*command, "--max-elements=5000", cwd=tmp_path, npu={"cann": "9.0.0"}, status=2)
    assert "as deep and as large" in upgraded.stderr
    assert again([]) == (["supported"] * 3, False)
    assert (tmp_path / "run.json").read_bytes() == sound


@pytest.mark.slow
def test_a_resumed_probe_keeps_what_the_interrupted_one_found(tmp_path):
    options = ["--jobs=1", "--max-elements=5000"]
    plan = {"faults": [fault("abs", "wrong"), fault("cos", "device_down")], "down_marker": str(tmp_path / "down")}
    command = ["probe", "--device=npu", "--out=run.json", "--depth=smoke", *selecting(["abs", "cos"], ["fp32"])]
    matrix(*command, *options, cwd=tmp_path, npu=plan, status=2)
    run = probe(tmp_path, ["abs"], ["fp32"], *options, "--depth=full", npu={"faults": [fault("abs", "out_of_memory")]})
    assert run.results["torch.abs"]["fp32"].status == "wrong"


@pytest.mark.slow
def test_every_kind_of_finding_survives_a_weaker_probe_and_goes_with_its_fault(tmp_path):
    faults = [
        fault("abs", "unsupported", when="length_above", bound=1024),
        fault("cos", "wrong_tail"),
        fault("add", "unsupported", when="broadcast"),
        fault("round", "unsupported", when="abs_above", bound=500),
        fault("topk", "unsupported", when="argument", bound=["largest", False]),
        fault("tanh_backward", "wrong"),
        fault("exp", "fallback"),
        fault("neg", "limited"),
        fault("erf", "wrong", when="strided"),
        fault("ceil", "segfault", when="empty"),
    ]
    apis = [one["kernel"].removesuffix("_backward") for one in faults]

    def again(planted, *options, out="run.json"):
        run = probe(tmp_path, apis, ["fp16"], "--depth=full", "--jobs=1", *options, npu={"faults": planted}, out=out)
        return {api: described(row["fp16"]) for api, row in run.results.items()}

    found, sound = again(faults), again([], out="sound.json")
    assert [api for api in found if found[api] == sound[api]] == []
    assert again(faults, "--depth=smoke") == found
    assert again(faults, "--max-elements=500") == found
    again([])
    assert (tmp_path / "run.json").read_bytes() == (tmp_path / "sound.json").read_bytes()
