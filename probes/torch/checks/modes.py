"""Checks autograd modes and function transforms."""

from typing import Any

import torch

from probes.calls.helping import assume, within
from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, is_on, put, values_of


def _derived(device: str) -> Any:
    """Return the result of an operation on a tensor that requires grad."""
    with preparing():
        return put([1, 2], device).requires_grad_().clone()


@check("no_grad")
def _no_grad(device: str) -> None:
    with torch.no_grad():
        expect(not _derived(device).requires_grad, "nothing is recorded inside")
    expect(_derived(device).requires_grad, "recording resumes outside")


@check("is_grad_enabled")
def _is_grad_enabled(device: str) -> None:
    for enabled in (False, True):
        with within(torch.set_grad_enabled, enabled):
            assume(_derived(device).requires_grad == enabled, "recording follows the flag")
            expect(torch.is_grad_enabled() == enabled, "it says whether operations are recorded")


@check("enable_grad")
def _enable_grad(device: str) -> None:
    with within(torch.no_grad), torch.enable_grad():
        expect(_derived(device).requires_grad, "recording resumes inside no_grad")


@check("set_grad_enabled", "autograd.grad_mode.set_grad_enabled")
def _set_grad_enabled(device: str) -> None:
    for enabled in (False, True):
        with torch.set_grad_enabled(enabled):
            expect(_derived(device).requires_grad == enabled, "recording follows the flag")


@check("inference_mode", "autograd.grad_mode.inference_mode")
def _inference_mode(device: str) -> None:
    with torch.inference_mode():
        expect(_derived(device).is_inference(), "results are inference tensors")
    expect(not _derived(device).is_inference(), "results are ordinary tensors outside")


@check("is_inference_mode_enabled")
def _is_inference_mode_enabled(device: str) -> None:
    with within(torch.inference_mode):
        assume(_derived(device).is_inference(), "results are inference tensors")
        expect(torch.is_inference_mode_enabled(), "the mode reads as on inside")
    expect(not torch.is_inference_mode_enabled(), "the mode reads as off outside")


def _eager_result(function: Any, operand: Any) -> Any:
    """Return the device's own eager result, so that a faulty kernel is not blamed on the transform."""
    with preparing():
        return values_of(function(operand))


def _is_close(result: Any, expected: Any, device: str) -> bool:
    ours, theirs = torch.tensor(values_of(result)), torch.tensor(expected)
    return is_on(result, device) and ours.shape == theirs.shape and torch.allclose(ours, theirs, rtol=1e-3)


@check("vmap")
def _vmap(device: str) -> None:
    rows = put([[1, 2, 3], [4, 5, 6]], device)
    expected = _eager_result(lambda batch: (batch * batch).t(), rows)
    mapped = torch.vmap(lambda row: row * row, out_dims=1)(rows)
    expect(_is_close(mapped, expected, device), "the function is applied to each row")


@check("compile", alone=True)
def _compile(device: str) -> None:
    def function(tensor: Any) -> Any:
        return tensor * tensor + tensor

    operand = put([1, 2, 3], device)
    expected = _eager_result(function, operand)
    # aot_eager traces and runs the graph without a C++ or Triton compiler.
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    expect(_is_close(compiled(operand), expected, device), "the compiled function agrees with the eager one")
