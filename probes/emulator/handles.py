"""The tensors, scalars and lists that torch_npu describes to CANN before it calls a kernel."""

import ctypes
import itertools
from dataclasses import dataclass
from typing import Any

import torch

from matrix.model.dtypes import LONG_NAMES
from probes.emulator.memory import over_memory

# These are the values of `aclDataType`.
_DTYPES = {
    0: "fp32",
    1: "fp16",
    2: "int8",
    3: "int32",
    4: "uint8",
    6: "int16",
    7: "uint16",
    8: "uint32",
    9: "int64",
    10: "uint64",
    11: "fp64",
    12: "bool",
    16: "complex64",
    17: "complex128",
    27: "bf16",
    33: "complex32",
    35: "float8_e5m2",
    36: "float8_e4m3fn",
}
_LOW_BITS = 0xFFFF_FFFF  # An `int` fills only half of its register.


@dataclass(frozen=True)
class Operand:
    """A tensor, or a scalar if it has no shape."""

    dtype: str
    shape: tuple[int, ...] | None = None
    strides: tuple[int, ...] = ()
    offset: int = 0
    address: int = 0

    def tensor(self) -> Any:
        dtype = getattr(torch, LONG_NAMES[self.dtype])
        return over_memory(self.address + self.offset * dtype.itemsize, dtype, self.shape or (), self.strides)


class Handles:
    """torch_npu makes handles for one call, and may ask about them until it makes the next call's."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1 << 62, 8)  # No address and no plain argument is this large.
        self._operands: dict[int, tuple[Operand, ...]] = {}

    def create(self, function: str, words: Any) -> int:
        operands: tuple[Operand, ...] = ()  # An array of numbers is nothing that the facts speak of.
        if function == "aclCreateTensor":
            sizes, rank, dtype, strides, offset, _, _, _, address = words[:9]
            shape = _integers(sizes, rank)
            operands = (Operand(_dtype(dtype), shape, _integers(strides, rank), offset, address),)
        elif function == "aclCreateScalar":
            operands = (Operand(_dtype(words[1])),)
        elif function.endswith("List"):
            operands = tuple(operand for item in _integers(words[0], words[1]) for operand in self.operands(item))
        self._operands[number := next(self._numbers)] = operands
        return number

    def operands(self, handle: int) -> tuple[Operand, ...]:
        """Return what a handle holds. A null pointer and a plain number hold nothing."""
        return self._operands.get(handle, ())

    def take(self) -> dict[int, tuple[Operand, ...]]:
        """Return the handles of the call that is being made, and forget them."""
        taken, self._operands = self._operands, {}
        return taken


def _dtype(word: int) -> str:
    return _DTYPES.get(word & _LOW_BITS, f"aclDataType {word & _LOW_BITS}")


def _integers(address: int, count: int) -> tuple[int, ...]:
    return tuple((ctypes.c_int64 * count).from_address(address)) if address and count else ()
