"""Collectives and scenarios on two ranks: each fault lands in its own cell, and no rank outlives the command."""

import contextlib

import psutil
import pytest

from matrix.model.cells import Reason, Status
from matrix.storage.runs import read_run
from tests.commands import assert_repro_tells_them_apart, eventually, fault, matrix, probe, selecting, statuses

ALL_REDUCE, BROADCAST = "torch.distributed.all_reduce", "torch.distributed.broadcast"
TWO_CARDS = "--device=npu:0,1"


def processes_with(mark):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            found += [process] * (process.environ().get("TEST_MARK") == mark)
    return found


def test_faults_of_ranks_are_pinned_on_their_cells(tmp_path):
    faults = [
        fault("allreduce_", "unsupported", "float64"),
        fault("allreduce_", "wrong", "float16", when="reduce_op", bound="MAX"),
        fault("allreduce_", "hang", "int8", when="on_rank", bound=1),
        fault("allreduce_", "segfault", "int32", when="on_rank", bound=0),
        fault("allreduce_", "killed_for_memory", "uint8", when="on_rank", bound=1),
        fault("allreduce_", "unsupported", "bfloat16", when="on_rank", bound=1),
        fault("allreduce_", "dead_queue", "bool", when="on_rank", bound=1),
    ]
    expected = {"bf16": "unsupported", "fp16": "wrong", "fp32": "supported", "fp64": "unsupported"}
    expected |= {"uint8": "untested", "int8": "timeout", "int32": "crash", "int64": "supported", "bool": "crash"}
    plan = {"cards": 2, "faults": faults}
    options = TWO_CARDS, "--timeout=5", "--jobs=1"
    run = probe(tmp_path, [ALL_REDUCE, BROADCAST], expected, *options, npu=plan, TEST_MARK=str(tmp_path))
    assert statuses(run) == {
        **{(ALL_REDUCE, dtype): status for dtype, status in expected.items()},
        **{(BROADCAST, dtype): "supported" for dtype in expected},
    }
    row = run.results[ALL_REDUCE]
    assert "ReduceOp.MAX" in row["fp16"].case
    assert "161002" in row["fp64"].message
    assert (row["int32"].reason, row["uint8"].reason) == (Reason.WORKER_DIED, Reason.OUT_OF_MEMORY)
    eventually(lambda: not processes_with(str(tmp_path)))


def test_full_depth_names_each_limit_and_keeps_one_group(tmp_path):
    faults = [
        fault("allreduce_", "unsupported", when="reduce_op", bound="PRODUCT"),
        fault("allreduce_", "wrong", when="strided"),
    ]
    plan = {"cards": 2, "faults": faults, "starts": str(tmp_path / "starts")}
    asked = selecting([ALL_REDUCE, BROADCAST], ["fp32", "int32"])
    matrix("probe", "--depth=full", TWO_CARDS, "--jobs=2", "--out=run.json", *asked, cwd=tmp_path, npu=plan)
    results = read_run(tmp_path / "run.json").results
    for cell in results[ALL_REDUCE].values():
        limits = {limit.condition.compact: limit.status for limit in cell.limits}
        assert limits == {"contiguous": Status.WRONG, "op!=ReduceOp.PRODUCT": Status.LIMITED}
    assert {cell.status for cell in results[BROADCAST].values()} == {Status.SUPPORTED}
    assert len(set((tmp_path / "starts").read_text().split())) <= 4  # These are two workers and two ranks.


def test_a_repro_starts_its_own_ranks(tmp_path):
    faults = [fault("allreduce_", "wrong", when="on_rank", bound=1)]
    probe(tmp_path, [ALL_REDUCE], ["fp32"], TWO_CARDS, npu={"cards": 2, "faults": faults})
    assert_repro_tells_them_apart(tmp_path, ALL_REDUCE, faults)


def test_ranks_use_only_the_cards_that_were_named(tmp_path):
    for cards, why in ((1, "only 1 is visible"), (2, "--device=npu:all")):
        run = probe(tmp_path, [ALL_REDUCE, "torch.distributed.barrier"], ["fp32"], npu={"cards": cards})
        for row in run.results.values():
            [cell] = row.values()
            assert (cell.status, cell.reason) == (Status.UNTESTED, Reason.UNAVAILABLE)
            assert why in cell.message


@pytest.mark.slow
def test_a_scenario_on_ranks_blames_only_the_call_that_failed(tmp_path):
    apis = [f"torch.distributed.{name}" for name in ("all_gather_object", "gather_object", "scatter_object_list")]
    for kind, status in (("unsupported", "unsupported"), ("hang", "timeout")):
        plan = {"cards": 2, "faults": [fault("gather_", kind, when="on_rank", bound=0)]}
        asked = apis[1:] if kind == "hang" else apis
        run = probe(tmp_path, asked, (), TWO_CARDS, "--timeout=5", "--jobs=1", npu=plan, out=f"{kind}.json")
        expected = dict(zip(apis, ("supported", status, "untested"), strict=True))
        assert statuses(run) == {(api, ""): expected[api] for api in asked}
    (tmp_path / "unsupported.json").rename(tmp_path / "run.json")
    assert_repro_tells_them_apart(tmp_path, apis[1], [fault("gather_", "unsupported")])


def test_no_false_alarm_on_the_cpu(tmp_path):
    from probes.torch.ranks import COLLECTIVES

    run = probe(tmp_path, COLLECTIVES, ["bf16", "fp32", "int64", "bool"])
    assert set(statuses(run).values()) == {"supported"}
