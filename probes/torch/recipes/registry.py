"""The book that recipes are written in, and cases that several of them share."""

from typing import Any

from probes.book import Book
from probes.cases import DEVICE, Case, Draw, call
from probes.statistics import SAMPLE_SIZE

BOOK = Book("torch")
recipe = BOOK.recipe


def under(namespace: str, names: str) -> list[str]:
    return [f"{namespace}.{name}" for name in names.split()]


def made(draw: Draw, *args: Any, **kwargs: Any) -> Case:
    return call(*args, **kwargs, dtype=draw.dtype, device=DEVICE)


def any_tensor(draw: Draw) -> list[Case]:
    return [call(draw(5)), call(draw(2, 3, 4))]


def to_fill(draw: Draw) -> list[Case]:
    """Large enough for random values to show their distribution."""
    return [call(draw(64, SAMPLE_SIZE // 64, low=-2, high=1))]
