"""Wrapped numbers: the tensors that stand for a Python number, such as the 2 of `x + 2`, inside torch.

They take no part in choosing a result's dtype or device. torch turns one back into a number on the way to a Python
kernel, and has no function that wraps it again.
"""

from typing import Any

import torch

# Autograd saves the other factor of a product as it is, which is the one way in which Python can hold such a tensor.
_TEMPLATES = {
    type(number): (torch.ones((), device="cpu", requires_grad=True) * number).grad_fn._saved_other
    for number in (True, 2, 2.0, 2j)
}


def wrapped(argument: Any) -> Any:
    """Return a number as a wrapped number, and anything else as it is."""
    if (template := _TEMPLATES.get(type(argument))) is None:
        return argument
    return template.data.set_(torch.tensor(argument, dtype=template.dtype, device="cpu"))
