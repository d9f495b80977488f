"""Scenarios for `torch.utils.checkpoint`, which computes activations again in the backward pass."""

from contextlib import nullcontext
from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("utils.checkpoint: checkpoint checkpoint_sequential")
def _activations_are_computed_again(device: str) -> None:
    from torch.utils import checkpoint

    calls = []

    def square(tensor: Any) -> Any:
        calls.append(tensor)
        return tensor * tensor

    leaf = put([1, 2], device).requires_grad_()
    checkpoint.checkpoint(square, leaf, use_reentrant=False).backward(put([1, 1], device))
    expect(values_of(leaf.grad) == [2, 4] and len(calls) == 2, "the gradient is right, from a second forward pass")
    leaf = put([1, 2], device).requires_grad_()
    calls.clear()
    checkpoint.checkpoint_sequential([square, square], 2, leaf, use_reentrant=False).backward(put([1, 1], device))
    expect(values_of(leaf.grad) == [4, 32] and len(calls) == 3, "each segment but the last is computed again")


@scenario("utils.checkpoint: create_selective_checkpoint_contexts CheckpointPolicy")
def _a_policy_chooses_what_is_kept(device: str) -> None:
    from torch.utils import checkpoint

    def gradient_under(choice: Any) -> Any:
        """The factor changes between the passes, so the gradient shows whether the sum was kept."""
        leaf, factors = put([1], device).requires_grad_(), [put([3], device), put([2], device)]

        def policy(context: Any, operator: Any, *args: Any, **kwargs: Any) -> Any:
            return choice if operator is torch.ops.aten.add.Tensor else checkpoint.CheckpointPolicy.PREFER_RECOMPUTE

        checkpoint.checkpoint(
            lambda tensor: tensor * (factors.pop() + 1),
            leaf,
            use_reentrant=False,
            context_fn=lambda: checkpoint.create_selective_checkpoint_contexts(policy),
        ).backward()
        return values_of(leaf.grad)

    choices = checkpoint.CheckpointPolicy.MUST_SAVE, checkpoint.CheckpointPolicy.MUST_RECOMPUTE
    expect(list(map(gradient_under, choices)) == [[3], [4]], "only a result that is not kept is computed again")


@scenario("utils.checkpoint.set_checkpoint_debug_enabled")
def _debugging_is_switched_for_every_checkpoint(device: str) -> None:
    from torch.utils import checkpoint

    def is_refused() -> bool:
        """Debugging excludes a context of one's own. Seeing its traces would take seconds of reading symbols."""
        try:
            checkpoint.checkpoint(
                torch.neg, put([1], device), use_reentrant=False, context_fn=lambda: (nullcontext(), nullcontext())
            )
        except ValueError:
            return True
        return False

    with checkpoint.set_checkpoint_debug_enabled(True):
        is_debugging = is_refused()
    expect(is_debugging and not is_refused(), "checkpoints are debugged inside the block, and only there")
