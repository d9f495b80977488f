"""A model whose results are easy to work out by hand, for the scenarios that trace, differentiate or profile one."""

from typing import Any

import torch

from probes.calls.steps import preparing
from probes.torch.checks.registry import is_on, put


class Scale(torch.nn.Module):  # type: ignore[misc]
    """Turns [1, 2] into [2, 6]."""

    def __init__(self, device: str) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(put([2, 3], device))
        self.act = torch.nn.ReLU()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.act(torch.mul(x, self.weight)).clone()


def leaf(values: Any, device: str) -> Any:
    return put(values, device).requires_grad_()


def square(x: torch.Tensor) -> torch.Tensor:
    return x * x


def sum_of_cubes(x: torch.Tensor) -> torch.Tensor:
    """At [1, 2] it is 9, its gradient is [3, 12], and its Hessian's diagonal is [6, 12]."""
    return (x * x * x).sum()


def has_values(tensor: Any, values: Any, device: str) -> bool:
    """Say whether the tensor is on the device and has these values, give or take rounding."""
    with preparing():
        found, wanted = tensor.detach().cpu().float(), torch.tensor(values, dtype=torch.float32, device="cpu")
    return is_on(tensor, device) and found.shape == wanted.shape and torch.allclose(found, wanted, 1e-3, 1e-4)


def raises(kind: type[Exception], words: str, function: Any, *args: Any) -> bool:
    """Say whether the call raises the error that it should. Any other error is passed on."""
    try:
        function(*args)
    except kind as error:
        if words not in str(error):
            raise
        return True
    return False
