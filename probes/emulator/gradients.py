"""Gradients for the operators that torch_npu differentiates in its own way, such as attention and recurrent layers.

Their backward is a vendor operator with no CPU kernel. It runs as it really would, and then its results get the values
of the CPU's gradients of the whole operator.
"""

from contextlib import nullcontext
from typing import Any

import torch

from probes.cases.case import leaves, map_leaves
from probes.emulator.ledger import LEDGER, Frame
from probes.emulator.memory import is_on_device, on_cpu, write
from probes.emulator.reference import Reference


def saving_privately(is_tracked: bool) -> Any:
    """Keep what the two inner graphs save from the program's hooks.

    Each has a backward pass of its own, for which checkpointing would run its whole segment again.
    """
    if is_tracked and torch._C._autograd._top_saved_tensors_default_hooks(True):
        return torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved)
    return nullcontext()


def with_gradients_from_cpu(operator: str, inputs: list[Any], returned: Any, reference: Reference) -> Any:
    results = leaves(returned)
    pairs = enumerate(zip(results, leaves(reference.results), strict=False))
    places = {at: value for at, (leaf, value) in pairs if is_on_device(leaf) and leaf.requires_grad and value.grad_fn}
    # These transforms need rules that an `autograd.Function` does not have.
    if torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        LEDGER.doubt(f"the stand-in has no values for the derivatives of {operator} under a transform")
    elif places:
        outputs = _Graft.apply(
            operator, [results[at] for at in places], list(places.values()), reference.inputs, *inputs
        )
        for at, output in zip(places, outputs, strict=True):
            results[at] = output
    return map_leaves(lambda _: results.pop(0), returned)


class _Graft(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, operator: str, outputs: Any, cpu_outputs: Any, cpu_inputs: Any, *inputs: Any) -> Any:
        context.graphs = operator, outputs, inputs, cpu_outputs, cpu_inputs
        return tuple(output.detach() for output in outputs)

    @staticmethod
    def backward(context: Any, *upstream: Any) -> Any:
        if context.graphs is None:
            raise RuntimeError("Trying to backward through the graph a second time. Specify retain_graph=True.")
        operator, outputs, inputs, cpu_outputs, cpu_inputs = context.graphs
        # A program may keep each step's loss, and with it this node. torch frees its own nodes' tensors here too.
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            context.graphs = None
        options = {"retain_graph": True, "allow_unused": True}
        cpu_upstream = [
            on_cpu(one).reshape(to.shape).to(to.dtype) for one, to in zip(upstream, cpu_outputs, strict=True)
        ]
        values = torch.autograd.grad(cpu_outputs, cpu_inputs, cpu_upstream, **options)
        with LEDGER.inside(Frame(f"{operator} (backward)")) as frame:
            found = torch.autograd.grad(outputs, inputs, upstream, create_graph=torch.is_grad_enabled(), **options)
            frame.lacks_values = False
        return None, None, None, None, *map(_with_values, found, values)


def _with_values(gradient: Any, value: Any) -> Any:
    if gradient is None or value is None:
        return None
    # The device's gradient may share memory with another, so the values go into a tensor of their own.
    own = torch.empty(gradient.shape, dtype=gradient.dtype, device=gradient.device)
    write(own, value)
    if gradient.requires_grad:
        LEDGER.doubt("the stand-in has no values for second derivatives of torch_npu's own gradients")
        return own + (gradient - gradient.detach())
    return own
