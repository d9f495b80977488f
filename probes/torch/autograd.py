"""Gradients, and the parameters of torch's calls: what full depth needs."""

from typing import Any

import torch

from probes.depth.arguments import REQUIRED, Signature, python_signatures
from probes.torch.inventory import resolve, schemas_of


class TorchAutograd:
    def is_differentiable(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())

    def as_input(self, tensor: Any) -> Any:
        return tensor.detach().requires_grad_()

    def gradients(self, outputs: list[tuple[Any, Any]], inputs: list[Any]) -> Any:
        results, upstream = zip(*(pair for pair in outputs if pair[0].requires_grad), strict=True)
        return torch.autograd.grad(results, inputs, upstream, allow_unused=True)


def signatures(api: str) -> list[Signature]:
    """From Python where the API is written in it, else from the operator's schemas."""
    owner, _, name = api.rpartition(".")
    prefix = f"{owner.rpartition('.')[2]}_" if owner in ("torch.linalg", "torch.fft", "torch.special") else ""
    return python_signatures(resolve(api)) or [
        {a.name: a.default_value if a.has_default_value() else REQUIRED for a in schema.arguments if not a.is_out}
        for schema in schemas_of(prefix + name)
        if any("Tensor" in str(value.type) for value in (*schema.arguments, *schema.returns))
    ]
