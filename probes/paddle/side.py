"""Moves values between NumPy and one Paddle device without using kernels, since a device may lack `cast` or `full`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from matrix.model.dtypes import LONG_NAMES, known_dtype
from probes.cases.case import DType, Tensor, TheDevice, exactly
from probes.cases.layouts import as_viewed
from probes.cases.numerics import STAND_INS, Array, from_bfloat16_bits, to_bfloat16_bits


def dtype_name(dtype: Any) -> str | None:
    """Return our name for a Paddle dtype, such as `paddle.float32` or `VarType.FP32`, or None for any other value."""
    return known_dtype(str(dtype)) if type(dtype).__name__ in ("DataType", "VarType") else None


def to_numpy(tensor: Tensor) -> Array:
    """Return the array to pass to Paddle, which takes bf16 as its bit patterns in uint16."""
    if tensor.dtype == "bf16":
        return to_bfloat16_bits(tensor.values)
    if tensor.dtype in (*STAND_INS, "uint16"):
        raise TypeError(f"{tensor.dtype} cannot be handed to Paddle from NumPy")
    return np.array(tensor.values, order="C")


def from_numpy(values: Array, on_host: bool = False) -> Tensor:
    if values.dtype == np.uint16:
        return Tensor(from_bfloat16_bits(values), "bf16", on_host)
    return Tensor(values, known_dtype(values.dtype.name) or values.dtype.name, on_host)


class PaddleSide:
    def __init__(self, name: str, take_ignored_error: Callable[[], str] = str) -> None:
        self.name = name
        self._take_ignored_error = take_ignored_error

    def activate(self) -> None:
        paddle.set_device(self.name)  # With a plugin loaded, the default device is not the CPU.
        self._take_ignored_error()  # A call that raised may have left one, which is no fault of the next call.

    def place(self, argument: Any) -> Any:
        if isinstance(argument, Tensor) and argument.layout:
            return as_viewed(self.place(argument.stored()), argument.layout, paddle.transpose)
        if isinstance(argument, Tensor):
            return paddle.to_tensor(to_numpy(argument), place=paddle.CPUPlace() if argument.on_host else None)
        if isinstance(argument, DType):
            return LONG_NAMES[argument.name]
        return self.name if isinstance(argument, TheDevice) else argument

    def cast(self, tensor: Any, dtype: Any) -> Any:
        return tensor.astype(dtype)

    def read(self, result: Any) -> Any:
        if isinstance(result, np.ndarray | np.generic):
            return from_numpy(np.asarray(result))
        if not isinstance(result, paddle.Tensor):
            return DType(name) if (name := dtype_name(result)) else result
        if not result._is_initialized() and not result.is_sparse():
            # The tensor is either empty or an optional output that was not requested.
            dtype = dtype_name(result.dtype) if 0 in result.shape else None
            return exactly(np.empty(result.shape), dtype) if dtype else None
        if result.is_sparse():
            parts = (result.indices(),) if result.is_sparse_coo() else (result.crows(), result.cols())
            return "sparse", *parts, result.values()
        return from_numpy(result.numpy(), self.name != "cpu" and result.place.is_cpu_place())

    def synchronize(self) -> None:
        if self.name != "cpu":  # Synchronizing raises an error on the CPU.
            paddle.device.synchronize()
        if ignored := self._take_ignored_error():
            raise RuntimeError(f"the plugin ignored this error: {ignored}")

    def seed(self, seed: int) -> None:
        paddle.seed(seed % 2**31)
