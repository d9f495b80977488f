"""Scenarios for `torch.func`."""

from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import Scale, has_values, square, sum_of_cubes


@scenario("func: grad grad_and_value vjp jvp jacrev jacfwd hessian linearize")
def _functions_are_differentiated(device: str) -> None:
    func, x, v = torch.func, put([1, 2], device), put([1, 10], device)
    expect(has_values(func.grad(sum_of_cubes)(x), [3, 12], device), "it gives the gradient")
    gradient, value = func.grad_and_value(sum_of_cubes)(x)
    expect(has_values(gradient, [3, 12], device) and has_values(value, 9, device), "it gives the gradient and value")
    expect(has_values(func.vjp(square, x)[1](v)[0], [2, 40], device), "it gives the vector-Jacobian product")
    expect(has_values(func.jvp(square, (x,), (v,))[1], [2, 40], device), "it gives the Jacobian-vector product")
    expect(has_values(func.jacrev(square)(x), [[2, 0], [0, 4]], device), "it gives the Jacobian")
    expect(has_values(func.jacfwd(square)(x), [[2, 0], [0, 4]], device), "it gives the Jacobian")
    expect(has_values(func.hessian(sum_of_cubes)(x), [[6, 0], [0, 12]], device), "it gives the Hessian")
    expect(has_values(func.linearize(square, x)[1](v), [2, 40], device), "it gives the linear approximation")


@scenario("func: functional_call stack_module_state replace_all_batch_norm_modules_ functionalize")
def _state_is_taken_out(device: str) -> None:
    def doubled(x: Any) -> Any:
        copy = x.clone()
        copy.add_(x)
        versions.append(torch._from_functional_tensor(copy)._version)
        return copy

    func, model, x = torch.func, Scale(device), put([1, 2], device)
    expect(has_values(func.functional_call(model, {"weight": x}, x), [1, 4], device), "the given weight is used")
    parameters, _ = func.stack_module_state([model, Scale(device)])
    expect(has_values(parameters["weight"], [[2, 3], [2, 3]], device), "the weights are stacked")
    norm = torch.nn.BatchNorm1d(2, device=device)
    func.replace_all_batch_norm_modules_(torch.nn.Sequential(norm))
    expect(norm.running_mean is None and not norm.track_running_stats, "the layer keeps no running statistics")
    versions: list[int] = []
    result = func.functionalize(doubled)(x)
    expect(has_values(result, [2, 4], device) and versions == [0], "the result is the same, with nothing overwritten")
