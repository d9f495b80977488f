"""Moving values between NumPy and one torch device."""

import gc
from typing import Any

import numpy as np
import torch

from matrix.model.dtypes import LONG_NAMES
from probes.cases.case import DType, Tensor, TheDevice
from probes.cases.layouts import as_viewed, in_memory
from probes.cases.numerics import STAND_INS
from probes.torch.devices import runtime
from probes.torch.devices.torch_device import TorchDevice

TORCH_DTYPES = {dtype: getattr(torch, name) for dtype, name in LONG_NAMES.items()}
DTYPE_NAMES = {native: dtype for dtype, native in TORCH_DTYPES.items()}


def from_torch(tensor: Any, on_host: bool = False) -> Tensor:
    """Return the values of a dense CPU tensor."""
    dtype = DTYPE_NAMES[tensor.dtype]
    if dtype in STAND_INS:
        tensor = tensor.to(getattr(torch, STAND_INS[dtype]))
    return Tensor(tensor.numpy(force=True), dtype, on_host)


class TorchSide:
    def __init__(self, name: str, quirks: TorchDevice | None = None) -> None:
        self.name = name
        self._kind = name.partition(":")[0]
        self._synchronize = quirks.synchronize if quirks else runtime.synchronize
        self._seed = quirks.seed if quirks else runtime.seed_device
        self._last_wait_failed = False

    def activate(self) -> None:
        pass  # Each case names its device.

    def place(self, argument: Any) -> Any:
        if isinstance(argument, Tensor) and argument.layout:
            return as_viewed(self.place(argument.stored()), argument.layout, torch.permute)
        if isinstance(argument, Tensor) and argument.strides:
            memory, _ = in_memory(argument.values, argument.strides, argument.offset)
            placed = self.place(Tensor(memory, argument.dtype, argument.on_host))
            return placed.as_strided(argument.values.shape, argument.strides, argument.offset)
        if isinstance(argument, Tensor):
            tensor = torch.from_numpy(np.array(argument.values, order="C"))
            if argument.dtype in STAND_INS:
                tensor = tensor.to(
                    TORCH_DTYPES[argument.dtype]
                )  # This runs on the CPU, because a device's cast may lose bits.
            return tensor if argument.on_host or self._kind == "cpu" else self.moved(tensor)
        if isinstance(argument, DType):
            return TORCH_DTYPES[argument.name]
        return self.name if isinstance(argument, TheDevice) else argument

    def moved(self, tensor: Any) -> Any:
        return tensor.to(self.name)

    def cast(self, tensor: Any, dtype: Any) -> Any:
        return tensor.to(dtype)

    def read(self, result: Any) -> Any:
        if isinstance(result, torch.dtype):
            return DType(DTYPE_NAMES[result])
        if not isinstance(result, torch.Tensor):
            return result
        misplaced = result.device.type != self._kind
        if result.is_quantized:
            return str(result.dtype), result.int_repr(), result.dequantize()
        if result.layout is not torch.strided:
            return str(result.layout), from_torch(result.cpu().to_dense(), misplaced)
        # A gradient of zeros may own no memory, and torch 2.7 would hand NumPy uninitialised values.
        return from_torch((result.clone() if result._is_zerotensor() else result).cpu(), misplaced)

    def synchronize(self) -> None:
        if self._kind == "cpu":
            return
        if self._last_wait_failed:
            gc.collect()  # A lazy device computes every live tensor again, and a cycle may still hold the failed one.
        self._last_wait_failed = True
        self._synchronize(self._kind)
        self._last_wait_failed = False

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)  # A fallback draws from this generator.
        if self._kind != "cpu":
            self._seed(self._kind, seed)
