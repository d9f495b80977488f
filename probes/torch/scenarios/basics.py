"""Scenarios for torch's descriptions of types, devices and its own build, and for `torch.testing`."""

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import raises


@scenario("device", "finfo", "iinfo", "__config__: show parallel_info")
def _types_and_the_build_are_described(device: str) -> None:
    x = put([1], device)
    expect(torch.device(x.device.type, x.device.index) == x.device, "it names the tensor's device")
    expect((torch.finfo(x.dtype).eps, torch.finfo(torch.float16).max) == (2**-23, 65504), "it gives IEEE's limits")
    expect((torch.iinfo(torch.int8).min, torch.iinfo(torch.int32).max) == (-128, 2**31 - 1), "it gives the limits")
    expect(torch.backends.cpu.get_cpu_capability() in torch.__config__.show(), "it names the CPU's instruction set")
    threads = f"at::get_num_threads() : {torch.get_num_threads()}\n"
    expect(threads in torch.__config__.parallel_info(), "it gives the number of threads")


@scenario("random.fork_rng")
def _random_state_is_forked(device: str) -> None:
    place = put([1], device).device
    cards = {"devices": []} if place.type == "cpu" else {"devices": [place.index], "device_type": place.type}
    draws = []
    for _ in range(2):
        with torch.random.fork_rng(**cards):
            draws.append(torch.tensor(values_of(torch.rand(16, device=device))))
    expect(torch.allclose(*draws, atol=1e-3), "each fork starts from the same state")


@scenario("testing: assert_close assert_allclose")
def _tensors_are_compared(device: str) -> None:
    x, near, far = put([1, 2], device), put([1, 2.000001], device), put([1, 3], device)
    torch.testing.assert_close(x, near)
    expect(raises(AssertionError, "not close", torch.testing.assert_close, x, far), "it rejects other values")
    torch.testing.assert_allclose(x, near)
    expect(raises(AssertionError, "not close", torch.testing.assert_allclose, x, far), "it rejects other values")


@scenario("testing.make_tensor")
def _a_test_tensor_is_made(device: str) -> None:
    made = torch.testing.make_tensor(16, dtype=torch.float32, device=device, low=2, high=3)
    values = values_of(made)
    is_in_range = len(values) == 16 and 1.99 < min(values) < max(values) < 3.01
    expect(is_on(made, device) and is_in_range, "it draws values in the range, on the device")
