"""CPU tensors that share the emulated device's memory, which is host memory."""

from collections.abc import Sequence
from typing import Any

import torch

CPU = torch.device("cpu")
_KEPT = "value_on_cpu"


def over_memory(address: int, dtype: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
    """Return a CPU tensor whose first element is at the address. It does not keep that memory alive."""
    tensor = torch.empty(0, dtype=dtype, device=CPU)
    if 0 in shape:
        return tensor.view(shape)
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    storage = torch._C._construct_storage_from_data_pointer(address, CPU, span * dtype.itemsize)
    return tensor.set_(storage, 0, shape, strides)


def is_on_device(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == "npu" and value.layout is torch.strided


def is_generator(value: Any) -> bool:
    """`transfer_to_npu` puts a class of its own in the place of `torch.Generator`, so this asks for the original."""
    return isinstance(value, torch._C.Generator)


def on_cpu(tensor: Any) -> Any:
    """Return a device tensor's values, without copying them or asking the device."""
    if (kept := getattr(tensor.untyped_storage(), _KEPT, None)) is not None:
        return kept
    shared = over_memory(tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())
    torch._C._set_conj(shared, tensor.is_conj())
    torch._C._set_neg(shared, tensor.is_neg())
    return shared


def safely_on_cpu(tensor: Any) -> Any:
    """Do as `on_cpu` for any tensor of a program's. A DTensor wraps another, and FSDP frees a parameter's memory."""
    is_wrapper = torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
    if is_wrapper or (tensor.numel() and not tensor.untyped_storage().data_ptr()):
        raise TypeError(f"a {type(tensor).__name__} has no memory of its own to read")
    return on_cpu(tensor)


def write(tensor: Any, value: Any) -> None:
    """Give a device tensor the CPU's values.

    A kernel may have a format of its own for a by-product, such as a pooling's indices or a dropout's mask. The CPU's
    version is then kept beside it, for the operator that takes it next.
    """
    value = value.detach()
    if value.numel() == tensor.numel():
        tensor.untyped_storage().__dict__.pop(_KEPT, None)
        on_cpu(tensor).copy_(value.reshape(tensor.shape))
    else:
        setattr(tensor.untyped_storage(), _KEPT, value)
