"""Taking gradients in torch."""

from typing import Any

import torch


class TorchAutograd:
    def is_differentiable(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())

    def as_input(self, tensor: Any) -> Any:
        return tensor.detach().requires_grad_()

    def gradients(self, outputs: list[tuple[Any, Any]], inputs: list[Any]) -> Any:
        if not (tracked := [pair for pair in outputs if pair[0].requires_grad]):
            raise RuntimeError("no result of this call takes a gradient")
        results, upstream = zip(*tracked, strict=True)
        return torch.autograd.grad(results, inputs, upstream, allow_unused=True)
