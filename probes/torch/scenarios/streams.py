"""Scenarios for streams and events."""

import torch

from probes.calls.helping import aided, within
from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.on_accelerator import accelerator, accelerator_scenario, own_module
from probes.torch.scenarios.registry import scenario


@accelerator_scenario("cuda: current_stream default_stream Stream stream StreamContext set_stream", needs_hardware=True)
def _the_current_stream_is_switched(device: str) -> None:
    own = own_module(device)
    first = own.current_stream()
    expect(first.device == put([1], device).device, "the current stream belongs to the card in use")
    expect(own.default_stream() == first, "work goes to the default stream at first")
    side = own.Stream()
    expect(side != first and side.device == first.device, "it makes another stream on the card")
    with own.stream(side):
        inside = aided(own.current_stream)
    expect((inside, aided(own.current_stream)) == (side, first), "the stream is current only inside the block")
    with own.StreamContext(side):
        inside = aided(own.current_stream)
    expect((inside, aided(own.current_stream)) == (side, first), "the stream is current only inside the block")
    own.set_stream(side)
    inside = aided(own.current_stream)
    own.set_stream(first)
    expect(inside == side, "the stream becomes current")


@accelerator_scenario("accelerator: current_stream set_stream", needs_hardware=True)
def _the_accelerators_stream_is_switched(device: str) -> None:
    generic, own = accelerator(device), own_module(device)
    first, side = generic.current_stream(), aided(own.Stream)
    expect(first.stream_id == aided(own.current_stream).stream_id, "it agrees with the device's own module")
    generic.set_stream(side)
    inside = aided(own.current_stream)
    generic.set_stream(first)
    expect(inside == side, "the stream becomes current")


def _busy_stream(device: str) -> tuple[torch.Stream, torch.Tensor]:
    """Return a new stream, and a tensor that will hold 64 everywhere once that stream has done its work."""
    own, total = own_module(device), put([0] * 4096, device)
    side = aided(own.Stream)
    with within(own.stream, side):
        for _ in range(64):
            aided(total.add_, 1)
    return side, total


@accelerator_scenario("cuda.synchronize", needs_hardware=True)
def _the_device_is_awaited(device: str) -> None:
    side, total = _busy_stream(device)
    own_module(device).synchronize()
    expect(side.query() and set(values_of(total)) == {64}, "every stream has done its work")


@accelerator_scenario("accelerator.synchronize", needs_hardware=True)
def _the_accelerator_is_awaited(device: str) -> None:
    side, total = _busy_stream(device)
    accelerator(device).synchronize()
    expect(side.query() and set(values_of(total)) == {64}, "every stream has done its work")


@accelerator_scenario("cuda.Stream.wait_stream", needs_hardware=True)
def _a_stream_waits_for_another(device: str) -> None:
    side, total = _busy_stream(device)
    own_module(device).current_stream().wait_stream(side)
    expect(set(values_of(total)) == {64}, "later work sees the other stream's results")


@accelerator_scenario("cuda.Event", "cuda.Event: wait query elapsed_time", needs_hardware=True)
def _events_order_and_time_work(device: str) -> None:
    own = own_module(device)
    start, end = own.Event(enable_timing=True), own.Event(enable_timing=True)
    start.record()
    start.synchronize()
    expect(aided(start.query), "an event that was waited for has happened")
    side, total = _busy_stream(device)
    end.record(side)
    end.wait()
    expect(set(values_of(total)) == {64}, "later work sees what came before the event")
    end.synchronize()
    expect(end.query(), "an event that was waited for has happened")
    expect(0 < start.elapsed_time(end) < 3_600_000, "it gives the milliseconds between two events")


@scenario("cpu: is_available device_count current_stream Stream stream StreamContext synchronize")
def _the_cpu_mimics_a_device(device: str) -> None:
    expect(torch.cpu.is_available() is True, "the CPU is available")
    expect(torch.cpu.device_count() == 1, "there is one CPU device")
    first = torch.cpu.current_stream()
    expect(isinstance(first, torch.cpu.Stream), "it gives a stream")
    side = torch.cpu.Stream()
    expect(side is not first, "it makes another stream")
    with torch.cpu.stream(side):
        inside = aided(torch.cpu.current_stream)
    expect(inside is side and aided(torch.cpu.current_stream) is first, "the stream is current only inside the block")
    with torch.cpu.StreamContext(side):
        inside, copied = aided(torch.cpu.current_stream), put([1, 2], device).cpu()
    expect(inside is side and aided(torch.cpu.current_stream) is first, "the stream is current only inside the block")
    torch.cpu.synchronize()
    expect(copied.tolist() == [1, 2], "a copy to the CPU has arrived")
