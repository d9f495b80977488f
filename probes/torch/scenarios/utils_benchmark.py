"""Scenarios for `torch.utils.benchmark`. They count calls, and do not depend on the machine's speed."""

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("utils.benchmark: Timer Timer.timeit Timer.blocked_autorange Measurement")
def _a_statement_is_timed(device: str) -> None:
    from torch.utils import benchmark

    sums: list[object] = []
    scope = {"sums": sums, "tensor": put([1, 2], device)}
    # By this clock, each run of the statement takes one second.
    timer = benchmark.Timer(
        "sums.append(tensor + tensor)", timer=lambda: len(sums), globals=scope, num_threads=torch.get_num_threads()
    )
    timed = timer.timeit(3)
    expect((timed.raw_times, timed.mean) == ([3], 1) and values_of(sums[-1]) == [2, 4], "it times that many runs")
    blocks = timer.blocked_autorange(min_run_time=4)
    expect(blocks.median == 1 and sum(blocks.raw_times) >= 4, "it runs until the time is used")
    measured = benchmark.Measurement(2, [2.0, 4.0, 12.0], timed.task_spec)
    expect((measured.median, measured.mean) == (2, 3), "it gives the statistics of one run")


@scenario(
    "utils.benchmark: FunctionCounts CallgrindStats",
    "utils.benchmark.FunctionCounts: denoise filter transform",
    "utils.benchmark.CallgrindStats: as_standardized counts delta stats",
)
def _instruction_counts_are_compared(device: str) -> None:
    from torch.utils import benchmark
    from torch.utils.benchmark.utils.valgrind_wrapper.timer_interface import FunctionCount

    add, noise = FunctionCount(30, "add.cpp:add [libtorch.so]"), FunctionCount(4, "dictobject.c:lookdict_unicode")
    counts = benchmark.FunctionCounts((add, noise), inclusive=False)
    expect(counts.sum() == 34, "it adds the counts")
    expect(list(counts.denoise()) == [add], "it drops the interpreter's lookups")
    expect(list(counts.filter(lambda name: "dict" in name)) == [noise], "it keeps the chosen functions")
    expect(list(counts.transform(lambda name: "all")) == [(34, "all")], "functions of one name are merged")
    task, nothing = benchmark.TaskSpec("pass", "pass"), benchmark.FunctionCounts((), inclusive=False)
    before = benchmark.CallgrindStats(task, 1, True, nothing, nothing, nothing, counts.denoise(), None)
    after = benchmark.CallgrindStats(task, 1, True, nothing, nothing, nothing, counts, None)
    expect(list(after.stats()) == [add, noise], "it gives each function's count")
    expect([after.counts(), after.counts(denoise=True)] == [34, 30], "it gives the total")
    expect(list(after.delta(before)) == [noise], "it gives the difference")
    expect(list(before.as_standardized().stats()) == [(30, "add.cpp:add")], "it drops the library's name")
