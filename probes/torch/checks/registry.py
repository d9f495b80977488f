"""The registry of torch's behavioural checks, and the helpers that they share."""

from typing import Any

import torch

from probes.calls.steps import preparing
from probes.cases.registry import Registry

REGISTRY = Registry("torch")
check = REGISTRY.check


def put(values: Any, device: str, dtype: Any = torch.float32) -> Any:
    """Return a tensor with these values on the device. A failure here is not blamed on the API under test."""
    with preparing():
        return torch.tensor(values, dtype=dtype, device="cpu").to(device)


def values_of(tensor: Any) -> Any:
    with preparing():
        return tensor.detach().cpu().tolist()


def is_on(tensor: Any, device: str) -> bool:
    return bool(tensor.device.type == torch.device(device).type)
