"""Each dtype's precision, and the NumPy type that carries its values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from matrix.model.dtypes import LONG_NAMES

Array = NDArray[Any]

SIGNIFICAND_BITS = {
    "float8_e5m2": 3,
    "float8_e4m3fn": 4,
    "bf16": 8,
    "fp16": 11,
    "fp32": 24,
    "fp64": 53,
    "complex32": 11,
    "complex64": 24,
    "complex128": 53,
}
LOWER_PRECISIONS = ("fp32", "fp16", "bf16")  # A device may compute in one of these when it is asked for more.
# NumPy lacks these, so their values travel in a wider type.
STAND_INS = {"bf16": "float32", "float8_e5m2": "float32", "float8_e4m3fn": "float32", "complex32": "complex64"}
_CARRIERS = {dtype: np.dtype(STAND_INS.get(dtype, name)) for dtype, name in LONG_NAMES.items()}
_SMALLEST_NORMAL = {"float8_e5m2": 2.0**-14, "float8_e4m3fn": 2.0**-6, "complex32": 2.0**-14}


def carrier(dtype: str) -> np.dtype[Any]:
    return _CARRIERS[dtype]


def is_inexact(dtype: str) -> bool:
    return dtype in SIGNIFICAND_BITS


def is_complex(dtype: str) -> bool:
    return dtype.startswith("complex")


def kind(dtype: str) -> str:
    return "complex" if is_complex(dtype) else "float" if is_inexact(dtype) else "bool" if dtype == "bool" else "int"


def bits(dtype: str) -> int:
    """Return how many bits of a value the type keeps."""
    return SIGNIFICAND_BITS.get(dtype) or 8 * carrier(dtype).itemsize


def epsilon(dtype: str) -> float:
    return 2.0 ** (1 - SIGNIFICAND_BITS[dtype])


def smallest_normal(dtype: str) -> float:
    return _SMALLEST_NORMAL.get(dtype) or float(np.finfo(carrier(dtype)).tiny)


def widest(dtype: str) -> str:
    """Return the most precise type of a float's kind. Other types are exact already."""
    return "complex128" if is_complex(dtype) else "fp64" if is_inexact(dtype) else dtype


def at_precision(values: Array, dtype: str) -> Array:
    """Round float values to the significand of `dtype`, and keep their NumPy type."""
    if values.dtype.kind == "c":
        rounded = np.empty_like(values)
        rounded.real, rounded.imag = at_precision(values.real, dtype), at_precision(values.imag, dtype)
        return rounded
    fraction, exponent = np.frexp(values.astype(np.float64))
    keep = SIGNIFICAND_BITS[dtype]
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, keep)), exponent - keep), values.dtype)


def fits_in(values: Array, dtype: str) -> bool:
    """Say whether rounding to the significand of `dtype` changes no value."""
    return np.array_equal(values, at_precision(values, dtype), equal_nan=True)


def converted(values: Array, dtype: str) -> Array:
    if values.dtype.kind == "c" and not is_complex(dtype):
        values = values.real
    if values.dtype.kind == "f" and kind(dtype) == "int":
        values = values.astype(np.int64)  # Casting a negative float to an unsigned type is undefined.
    values = values.astype(carrier(dtype))
    return at_precision(values, dtype) if dtype in STAND_INS else values


def to_bfloat16_bits(values: Array) -> Array:
    # The shift is typed, or NumPy 1 would widen a 0-d array.
    return np.asarray(np.array(values, order="C").view(np.uint32) >> np.uint32(16), np.uint16)


def from_bfloat16_bits(patterns: Array) -> Array:
    return np.asarray(patterns.astype(np.uint32) << np.uint32(16)).view(np.float32)
