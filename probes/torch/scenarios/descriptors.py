"""Scenarios for the small objects that describe a tensor, or the state that it is made under."""

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("Size", "get_device")
def _a_tensor_is_described(device: str) -> None:
    tensor = put([[1, 2, 3]], device)
    expect(tensor.shape == torch.Size([1, 3]), "it equals the shape of a tensor of that size")
    index = -1 if tensor.is_cpu else tensor.device.index
    expect(torch.get_device(tensor) == index, "it is the index of the tensor's card")


@scenario("Generator: clone_state")
def _a_cloned_generator_repeats_the_draws(device: str) -> None:
    generator = torch.Generator(device).manual_seed(1)
    clone = generator.clone_state()
    first, second = (values_of(torch.rand(8, generator=one, device=device)) for one in (generator, clone))
    expect(first == second, "the clone draws what the original drew")


@scenario("autograd.grad_mode.set_grad_enabled: clone", "autograd.grad_mode.inference_mode: clone")
def _a_cloned_mode_has_the_same_effect(device: str) -> None:
    weight = put([1, 2], device).requires_grad_()
    with torch.enable_grad():  # Making either object switches the mode at once, and this restores it.
        mode = torch.set_grad_enabled(False)
        torch.set_grad_enabled(True)
        with mode.clone():
            untracked = weight.clone()
    expect(not untracked.requires_grad, "the clone turns gradients off")
    with torch.inference_mode().clone():
        inferred = weight.clone()
    expect(inferred.is_inference(), "the clone turns inference mode on")
