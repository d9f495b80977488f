"""Scenarios for `torch.utils.dlpack` and `torch.utils.deterministic`, which concern a tensor's memory."""

import math

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("utils.dlpack.to_dlpack")
def _a_tensor_is_shared_through_dlpack(device: str) -> None:
    from torch.utils import dlpack

    tensor = put([1, 2], device)
    shared = dlpack.from_dlpack(dlpack.to_dlpack(tensor))
    tensor.copy_(put([3, 4], device))
    expect(is_on(shared, device) and values_of(shared) == [3, 4], "the capsule shares the tensor's memory")


@scenario("utils.deterministic.fill_uninitialized_memory")
def _new_memory_is_filled(device: str) -> None:
    from torch.utils import deterministic

    was_filling, mode = torch._C._get_deterministic_fill_uninitialized_memory(), torch.get_deterministic_debug_mode()
    try:
        torch.set_deterministic_debug_mode("warn")
        deterministic.fill_uninitialized_memory = True
        is_filled = all(map(math.isnan, values_of(torch.empty(64, device=device))))
        expect(deterministic.fill_uninitialized_memory and is_filled, "an empty tensor is filled with NaN")
    finally:
        torch.set_deterministic_debug_mode(mode)
        deterministic.fill_uninitialized_memory = was_filling
