"""Device tensors as non-owning views of host memory."""

import torch

DEVICE = torch.device("privateuseone", 0)
HOST = torch.device("cpu")
CPU_KEY = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_set_storage = torch.ops.aten.set_.source_Storage_storage_offset


def is_ours(value):
    return isinstance(value, torch.Tensor) and value.device == DEVICE


def point_at(tensor, host):
    """Make a device tensor a view of a host tensor's memory."""
    memory = host.untyped_storage()
    storage = torch._C._construct_storage_from_data_pointer(memory.data_ptr(), DEVICE, memory.nbytes())
    storage.host = memory
    return _view(tensor, storage, host)


def to_device(host):
    if host.layout is not torch.strided or host.is_quantized:
        raise NotImplementedError("the simulated device has no sparse or quantised tensors")
    host = torch.zeros(host.shape, dtype=host.dtype) if host._is_zerotensor() else host  # which has no memory
    tensor = point_at(torch._C._acc.create_empty_tensor((0,), host.dtype), host)
    with torch._C._profiler._RecordFunctionFast("device allocation", [tensor]):  # a real kernel's copy would show
        return tensor


def to_host(tensor):
    storage = tensor.untyped_storage()
    memory = getattr(storage, "host", None)
    if memory is None:  # made by torch itself, as from a DLPack capsule
        memory = torch._C._construct_storage_from_data_pointer(storage.data_ptr(), HOST, storage.nbytes())
    return _view(torch.empty(0, dtype=tensor.dtype, device=HOST), memory, tensor)


def _view(tensor, storage, like):
    _set_storage.redispatch(CPU_KEY, tensor, storage, like.storage_offset(), like.shape, like.stride())
    torch._C._set_conj(tensor, like.is_conj())
    torch._C._set_neg(tensor, like.is_neg())
    return tensor
