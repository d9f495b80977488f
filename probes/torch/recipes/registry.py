"""The registry of written recipes, and cases that several of them share."""

from typing import Any

from probes.cases.case import DEVICE, Case, Draw, Tensor, call
from probes.cases.registry import Registry
from probes.cases.shared import SAMPLE_SIZE

REGISTRY = Registry("torch")
recipe = REGISTRY.recipe


def under(namespace: str, names: str) -> list[str]:
    return [f"{namespace}.{name}" for name in names.split()]


def made(draw: Draw, *args: Any, **kwargs: Any) -> Case:
    return call(*args, **kwargs, dtype=draw.dtype, device=DEVICE)


def any_tensor(draw: Draw) -> list[Case]:
    return [call(draw(5)), call(draw(2, 3, 4))]


def to_fill(draw: Draw) -> list[Case]:
    """Return a tensor that is large enough for random values to show their distribution."""
    return [call(draw(64, SAMPLE_SIZE // 64, low=-2, high=1))]


def off_ties(draw: Draw, *shape: int) -> Tensor:
    """Return values that do not lie halfway between two steps at a scale of 0.25, 0.5 or 1."""
    return draw.of(draw.random.integers(-9, 9, shape) + 0.0625)
