"""Inputs and references that no single torch call gives."""

from typing import Any

import numpy as np
import torch


def two_of_four(inputs: list[np.ndarray], attrs: dict[str, Any], random: np.random.Generator) -> list[np.ndarray]:
    """Keeps the two largest of every four values of the left matrix."""
    left, right = inputs
    groups = left.reshape(-1, 4).copy()
    np.put_along_axis(groups, np.abs(groups).argsort()[:, :2], 0, axis=1)
    return [groups.reshape(left.shape), right]


def scan_operands(inputs: list[np.ndarray], attrs: dict[str, Any], random: np.random.Generator) -> list[np.ndarray]:
    """Adds the step sizes, which are positive, and A, which is negative so that the state decays."""
    (x,) = inputs
    batch, length, channels = x.shape
    states = attrs.pop("d_state")
    delta, a = random.uniform(0.01, 0.5, x.shape), random.uniform(-2, -0.1, (channels, states))
    return [x, delta, a, *random.uniform(-1, 1, (2, batch, length, states))]


def selective_scan(
    x: torch.Tensor, delta: torch.Tensor, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor
) -> torch.Tensor:
    state, steps = x.new_zeros(len(x), *a.shape), []
    for step in range(x.shape[1]):
        size = delta[:, step, :, None]
        state = torch.exp(size * a) * state + size * b[:, step, None] * x[:, step, :, None]
        steps.append((state * c[:, step, None]).sum(-1))
    return torch.stack(steps, dim=1)
