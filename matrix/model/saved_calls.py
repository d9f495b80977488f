"""A program's distinct calls, as `check --save` stores them and `probe --calls` makes them again.

A file of these may come from anybody, so every field is a literal of a bounded form, and none is ever evaluated.
"""

import keyword
import math
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

from matrix.model.dtypes import LONG_NAMES

FOLDER_VARIABLE = "MATRIX_SAVE_CALLS"  # Each process of a checked script writes its calls into this folder.
NAMESPACES = (
    "torch",
    *(f"torch.{name}" for name in ("Tensor", "nn.functional", "nn.init", "linalg", "fft", "special", "optim")),
)

_Whole = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Sizes = Annotated[tuple[_Count, ...], Meta(max_length=32)]
_Word = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_ ,.>-]{0,100}\Z")]  # It is a mode, or an equation of `einsum`.


def _require_dtype(name: str) -> None:
    if name not in LONG_NAMES:
        raise ValueError(f"unknown dtype {name!r}")


class _Argument(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="is"):
    """An argument that JSON has no literal for."""


class Operand(_Argument, frozen=True, tag="tensor"):
    """A tensor's form, and just enough about its values to draw others that are as valid."""

    dtype: str
    shape: _Sizes
    strides: _Sizes = ()  # A contiguous tensor at the start of its memory has none.
    offset: _Count = 0
    low: _Whole = 0
    high: _Whole = 1
    # Some elements hold this in place of a value, as masked scores and ignored targets do.
    marker: Literal["-inf", "lowest", "-1", "-100"] | None = None
    ascending: bool = False
    trues: _Count | None = None  # A mask has this many, because another operand has a value for each.
    on_host: bool = False
    requires_grad: bool = False

    def __post_init__(self) -> None:
        _require_dtype(self.dtype)
        if self.low > self.high:
            raise ValueError("`low` is above `high`")
        if (self.strides or self.offset) and len(self.strides) != len(self.shape):
            raise ValueError("`strides` needs one number for each of `shape`")

    @property
    def elements(self) -> int:
        """How many elements it has, or its memory has if that is more."""
        reach = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=False))
        return max(math.prod(self.shape), self.offset + reach + 1)


class DTypeName(_Argument, frozen=True, tag="dtype"):
    name: str

    def __post_init__(self) -> None:
        _require_dtype(self.name)


class Slice(_Argument, frozen=True, tag="slice"):
    start: _Whole | None = None
    stop: _Whole | None = None
    step: _Whole | None = None


class Complex(_Argument, frozen=True, tag="complex"):
    real: float
    imag: float


class Constant(_Argument, frozen=True, tag="constant"):
    name: Literal[
        "device",
        "...",
        "inf",
        "-inf",
        "nan",
        "torch.contiguous_format",
        "torch.preserve_format",
        "torch.channels_last",
        "torch.channels_last_3d",
    ]


Leaf = bool | _Whole | float | _Word | Operand | DTypeName | Slice | Complex | Constant | None
Argument = Leaf | tuple[Leaf | tuple[Leaf, ...], ...]


class SavedCall(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    api: str
    dtype: str  # It is the dtype of the data, which under autocast is the one that the call computed in.
    args: tuple[Argument, ...] = ()
    kwargs: dict[str, Argument] = {}
    backward: bool = False
    at: tuple[Annotated[str, Meta(max_length=1000)], ...] = ()  # These lines made the call.

    def __post_init__(self) -> None:
        _require_dtype(self.dtype)
        owner, _, name = self.api.rpartition(".")
        if owner not in NAMESPACES or not _is_name(name):
            raise ValueError(f"{self.api!r} is not a torch operator")
        if unfit := [key for key in self.kwargs if not _is_name(key)]:
            raise ValueError(f"{unfit[0]!r} is not the name of a parameter")

    @property
    def operands(self) -> list[Operand]:
        return list(_operands_in((*self.args, *self.kwargs.values())))

    @property
    def elements(self) -> int:
        return sum(operand.elements for operand in self.operands)


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text) and len(text) <= 100


def _operands_in(value: object) -> Iterator[Operand]:
    if isinstance(value, Operand):
        yield value
    for item in value if isinstance(value, tuple) else ():
        yield from _operands_in(item)
