"""What a condition can ask about one call, whether the probe made it or a traced program did."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Protocol

Shape = tuple[int, ...]
WAYS_OF_INDEXING = ("integer", "slice", "tensor", "mask")


class Operands(Protocol):
    def shapes(self) -> Sequence[Shape]:
        """Return the shapes of the tensors that the call is given, in order."""

    def named_shapes(self) -> Sequence[tuple[str, Shape]]:
        """Return the same shapes, each with the name of its parameter."""

    def size(self) -> int:
        """Return the most elements in an input or a result."""

    def magnitude(self) -> float:
        """Return the largest finite magnitude in the data. Indices, masks and weights do not count."""

    def holds(self, value: str) -> bool:
        """Say whether the data holds a `NaN` or an `Inf`."""

    def is_contiguous(self) -> bool: ...

    def is_channels_last(self) -> bool:
        """Say whether some operand is contiguous only with its second axis moved last."""

    def dtypes(self) -> set[str]: ...

    def converts_to(self) -> str:
        """Return the dtype that the call is known to cast its operand to, or an empty string."""

    def index_dtypes(self) -> set[str]:
        """Return the dtypes of the indices and masks."""

    def ways_of_indexing(self) -> set[str]:
        """Return the ways in which the second argument would index the first."""

    def argument(self, name: str) -> object:
        """Return an argument as it was given. One that was left out is its default if that is a flag or a string."""


def form_of(shape: Shape) -> str:
    return f"[{','.join('1' if size == 1 else '*' for size in shape)}]"


def broadcast_count(shapes: Sequence[Shape]) -> int:
    """Return how many of the shapes differ from the one that they broadcast to, or 0 if they do not broadcast."""
    axes = [{*sizes} - {1} for sizes in zip_longest(*map(reversed, shapes), fillvalue=1)]
    if any(len(sizes) > 1 for sizes in axes):
        return 0
    result = tuple(min(sizes, default=1) for sizes in reversed(axes))
    return sum(shape != result for shape in shapes)


def ways_of_indexing(index: object, dtype_of: Callable[[object], str]) -> set[str]:
    """Return the ways that an index uses. `dtype_of` gives a tensor's dtype, and an empty string for anything else."""

    def way(part: object) -> str:
        if isinstance(part, list):  # The framework makes a tensor of it.
            return "mask" if part and isinstance(part[0], bool) else "tensor"
        if dtype := dtype_of(part):
            return "mask" if dtype in ("bool", "uint8") else "tensor"
        return "slice" if isinstance(part, slice) else "integer" if type(part) is int else ""

    return set(filter(None, map(way, index if isinstance(index, tuple) else [index])))
