"""Scenarios for automatic mixed precision."""

from typing import Any

import torch

from probes.calls.helping import aided, within
from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.on_accelerator import accelerator_scenario, own_module
from probes.torch.scenarios.registry import scenario


def _product(device: str) -> tuple[Any, Any]:
    """Return the dtype and the values of a product of float32 matrices, which autocast narrows."""
    product = aided(torch.mm, put([[1, 2]], device), put([[3], [4]], device))
    return product.dtype, values_of(product)


@scenario("autocast")
def _autocast_narrows_a_product(device: str) -> None:
    with torch.autocast(torch.device(device).type, torch.float16):
        inside = _product(device)
    expect(inside == (torch.float16, [[11]]), "a product is computed in float16")
    expect(_product(device) == (torch.float32, [[11]]), "the block's end restores float32")


@scenario("cpu.amp.autocast")
def _the_cpus_autocast_narrows_a_product(device: str) -> None:
    with torch.cpu.amp.autocast():
        inside = _product("cpu")
    expect(inside == (torch.bfloat16, [[11]]), "a product is computed in bfloat16")


@accelerator_scenario("cuda.amp.autocast")
def _the_devices_autocast_narrows_a_product(device: str) -> None:
    with own_module(device).amp.autocast():
        inside = _product(device)
    expect(inside == (torch.float16, [[11]]), "a product is computed in float16")


def _seen_by_a_function(device: str, forward_as: Any, backward_as: Any) -> list[Any]:
    """Call a decorated function under autocast. Return its input's dtype, and whether its backward had autocast."""
    kind, seen = torch.device(device).type, []

    def forward(context: Any, tensor: Any) -> Any:
        seen.append(tensor.dtype)
        return tensor.clone()

    def backward(context: Any, gradient: Any) -> Any:
        seen.append(torch.is_autocast_enabled(kind))
        return gradient

    members = {"forward": staticmethod(forward_as(forward)), "backward": staticmethod(backward_as(backward))}
    function: Any = type("Decorated", (torch.autograd.Function,), members)
    with within(torch.autocast, kind, torch.float16):
        result = aided(function.apply, put([1], device, torch.float16).requires_grad_())
    aided(result.backward, put([1], device, result.dtype))
    return seen


@scenario("amp: custom_fwd custom_bwd")
def _a_function_chooses_its_precision(device: str) -> None:
    kind = torch.device(device).type
    casting = torch.amp.custom_fwd(device_type=kind, cast_inputs=torch.float32)
    expect(_seen_by_a_function(device, casting, lambda plain: plain)[0] is torch.float32, "the input is cast")
    keeping, resuming = aided(torch.amp.custom_fwd, device_type=kind), torch.amp.custom_bwd(device_type=kind)
    expect(_seen_by_a_function(device, keeping, resuming)[1], "the backward pass has the forward's autocast")


@accelerator_scenario("cuda.amp: custom_fwd custom_bwd")
def _a_function_chooses_its_precision_on_the_device(device: str) -> None:
    amp = own_module(device).amp
    casting = amp.custom_fwd(cast_inputs=torch.float32)
    expect(_seen_by_a_function(device, casting, lambda plain: plain)[0] is torch.float32, "the input is cast")
    seen = _seen_by_a_function(device, amp.custom_fwd, lambda backward: amp.custom_bwd(backward))
    expect(seen[1], "the backward pass has the forward's autocast")


def _scaled_step(device: str, scaler: Any) -> tuple[Any, Any]:
    """Take one step down a slope of 3 from 1. Return the gradient as scaled, and the new weight."""
    weight = put([1], device).requires_grad_()
    optimizer = aided(torch.optim.SGD, [weight], lr=0.5)
    scaler.scale((weight * 3).sum()).backward()
    gradient = values_of(weight.grad)
    scaler.step(optimizer)
    scaler.update()
    return gradient, values_of(weight)


@scenario("amp.GradScaler")
def _gradients_are_scaled(device: str) -> None:
    scaler = torch.amp.GradScaler(torch.device(device).type, init_scale=4.0)
    expect(_scaled_step(device, scaler) == ([12], [-0.5]), "the gradient is scaled, and the step is not")


@accelerator_scenario("cuda.amp.GradScaler")
def _gradients_are_scaled_on_the_device(device: str) -> None:
    scaler = own_module(device).amp.GradScaler(init_scale=4.0)
    expect(_scaled_step(device, scaler) == ([12], [-0.5]), "the gradient is scaled, and the step is not")
