"""Scenarios for torch's profilers. They record the host's side of calls on the device, not its kernels' timings."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from probes.calls.steps import Unavailable
from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import has_values, square


def _products_in(trace: Path) -> int:
    return sum(event.get("name") == "aten::mul" for event in json.loads(trace.read_text())["traceEvents"])


@scenario(
    "autograd.profiler.profile",
    "autograd.profiler.profile: key_averages total_average self_cpu_time_total export_chrome_trace",
    profiles=True,
)
def _the_autograd_profiler_records_calls(device: str) -> None:
    x = put([1, 2], device)
    with torch.autograd.profiler.profile() as profile:
        square(square(x))
    events = profile.function_events
    count = sum(event.name == "aten::mul" for event in events)
    expect(count >= 2, "both products are recorded")
    expect(sum(row.count for row in profile.key_averages() if row.key == "aten::mul") == count, "calls are grouped")
    expect(profile.total_average().count == len(events), "the total counts each event")
    own_time = sum(event.self_cpu_time_total for event in events)
    expect(abs(profile.self_cpu_time_total - own_time) < 1, "it adds up the events' own times")
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/trace.json")
        expect(_products_in(Path(folder, "trace.json")) == count, "the trace has the products")


@scenario("autograd.profiler.KinetoStepTracker", "autograd.profiler.KinetoStepTracker: current_step increment_step")
def _steps_are_counted(device: str) -> None:
    tracker = torch.autograd.profiler.KinetoStepTracker()
    before = tracker.current_step()
    try:
        expect(tracker.increment_step("probe") == tracker.current_step() == before + 1, "the count goes up by one")
    finally:
        tracker.erase_step_count("probe")


@scenario("autograd.profiler.emit_itt", profiles=True)
def _calls_are_annotated_for_vtune(device: str) -> None:
    if not torch.profiler.itt.is_available():
        raise Unavailable("this build of torch has no ITT")
    x = put([1, 2], device)
    with torch.autograd.profiler.emit_itt():
        kind, result = torch._C._autograd._profiler_type(), square(x)
    expect(kind.name == "ITT" and has_values(result, [1, 4], device), "calls run under the ITT profiler")


@scenario(
    "profiler: _KinetoProfile ProfilerActivity ProfilerActivity.name",
    "profiler._KinetoProfile: events key_averages add_metadata add_metadata_json export_chrome_trace export_stacks",
    profiles=True,
)
def _a_profile_is_exported(device: str) -> None:
    activity, x = torch.profiler.ProfilerActivity.CPU, put([1, 2], device)
    expect(activity.name == "CPU", "the activity has its name")
    verbose = torch._C._profiler._ExperimentalConfig(verbose=True)  # Without it, no stacks are kept.
    profile = torch.profiler._KinetoProfile(activities=[activity], with_stack=True, experimental_config=verbose)
    profile.start()
    try:
        profile.add_metadata("word", "planted")
        profile.add_metadata_json("numbers", "[1, 2]")
        square(square(x))
    finally:
        profile.stop()
    with tempfile.TemporaryDirectory() as folder:
        trace, stacks = Path(folder, "trace.json"), Path(folder, "stacks.txt")
        profile.export_chrome_trace(str(trace))
        written, count = json.loads(trace.read_text()), _products_in(trace)
        has_metadata = (written.get("word"), written.get("numbers")) == ("planted", [1, 2])
        expect(count >= 2 and has_metadata, "the trace has both products and the metadata")
        expect(sum(event.name == "aten::mul" for event in profile.events()) == count, "the products are listed")
        expect(sum(row.count for row in profile.key_averages() if row.key == "aten::mul") == count, "they are grouped")
        profile.export_stacks(str(stacks))
        expect("square" in stacks.read_text(), "the stacks name the calling function")


@scenario("profiler: schedule ProfilerAction profile profile.step tensorboard_trace_handler", profiles=True)
def _a_schedule_chooses_the_steps(device: str) -> None:
    profiler, x = torch.profiler, put([1, 2], device)
    schedule, action = profiler.schedule(wait=1, warmup=1, active=1, repeat=1), profiler.ProfilerAction
    expect([*map(schedule, range(3))] == [action.NONE, action.WARMUP, action.RECORD_AND_SAVE], "it waits, then records")
    with tempfile.TemporaryDirectory() as folder:
        handler, activities = profiler.tensorboard_trace_handler(folder), [profiler.ProfilerActivity.CPU]
        with profiler.profile(activities=activities, schedule=schedule, on_trace_ready=handler) as profile:
            for operation in (torch.add, torch.sub, torch.mul):
                operation(x, x)
                profile.step()
        names = {event.name for event in profile.events()}
        is_written = [_products_in(trace) > 0 for trace in Path(folder).iterdir()] == [True]
        expect(is_written and not names & {"aten::add", "aten::sub"}, "only the active step is recorded and written")


@scenario("profiler._KinetoProfile.export_memory_timeline", profiles=True)
def _memory_is_followed(device: str) -> None:
    x, activities = put([1] * 1024, device), [torch.profiler.ProfilerActivity.CPU]
    recording: dict[str, Any] = {"record_shapes": True, "profile_memory": True, "with_stack": True}
    with torch.profiler.profile(activities=activities, **recording) as profile:
        square(x)
    if not any(event.cpu_memory_usage if x.is_cpu else event.device_memory_usage for event in profile.events()):
        raise Unavailable("the device's allocator does not report to torch's profiler")
    with tempfile.TemporaryDirectory() as folder:
        profile.export_memory_timeline(f"{folder}/memory.json", str(x.device))
        _, sizes = json.loads(Path(folder, "memory.json").read_text())
    expect(max(map(sum, sizes)) >= x.nbytes, "the timeline has the result's memory")
