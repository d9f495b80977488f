"""A kernel as a Python callable. One that launched Triton would be named the same way in the plan."""

import torch

BLOCK = 1 << 12


def add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Block by block, with a shorter last one."""
    out = torch.empty_like(x)
    for left, right, block in zip(*(tensor.view(-1).split(BLOCK) for tensor in (x, y, out)), strict=True):
        torch.add(left, right, out=block)
    return out
