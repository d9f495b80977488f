"""A small model that the ranks train together, and the same training in one process on the host."""

from typing import Any

import torch
import torch.distributed as dist


def new_model(device: str) -> Any:
    generator = torch.Generator().manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))
    for weight in model.parameters():
        weight.data = torch.rand(weight.shape, generator=generator) - 0.5
    return model.to(device)


def batch(device: str, rank: int | None = None) -> Any:
    """Return a rank's share of the inputs, or all of them."""
    whole = torch.randn(dist.get_world_size(), 4, 4, generator=torch.Generator().manual_seed(1))
    return (whole.flatten(0, 1) if rank is None else whole[rank]).to(device)


def backward(model: Any, inputs: Any) -> None:
    model(inputs).square().mean().backward()


def descend(model: Any) -> None:
    """Take one step down the gradient. An optimizer would do, but the first one takes a second to import."""
    with torch.no_grad():
        for weight in model.parameters():
            weight -= 0.5 * weight.grad
            weight.grad = None


def train(model: Any, inputs: Any) -> Any:
    for _ in range(2):
        backward(model, inputs)
        descend(model)
    return model


def weights_of_one_process() -> list[Any]:
    return list(train(new_model("cpu"), batch("cpu")).parameters())


def gradients_of_one_process(rank: int | None = None) -> list[Any]:
    backward(model := new_model("cpu"), batch("cpu", rank))
    return gradients(model)


def gradients(model: Any) -> list[Any]:
    return [weight.grad for weight in model.parameters()]


def agree(actual: Any, expected: Any, tolerance: float = 1e-3) -> bool:
    ours, theirs = ([tensor.detach().cpu() for tensor in tensors] for tensors in (actual, expected))
    return [one.shape for one in ours] == [one.shape for one in theirs] and all(
        torch.allclose(one, other, rtol=tolerance, atol=tolerance) for one, other in zip(ours, theirs, strict=True)
    )
