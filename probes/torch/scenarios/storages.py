"""Checks for storages. Each member stands alone, so that a dtype which a device lacks hides no other."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch

from probes.calls.helping import aided, assume
from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, is_on, put
from probes.torch.scenarios.on_accelerator import accelerator_scenario, own_module
from probes.torch.scenarios.registry import scenario

_BYTES = [1, 0, 3, 4]


def _storage(kind: str, device: str, values: list[int] | None = None) -> Any:
    tensor = put(values or _BYTES, device, torch.uint8)
    # A backend that is written in Python has no allocator, and torch crashes if it is asked for a storage.
    assume(aided(tensor.untyped_storage).resizable(), "the device's storages come from an allocator")
    return aided(tensor.untyped_storage if kind == "UntypedStorage" else tensor.storage)


def _tensor_over(storage: Any, dtype: Any = torch.uint8) -> Any:
    with preparing():
        return torch.empty(0, dtype=dtype, device=storage.device).set_(storage.untyped())


def _bytes_of(storage: Any) -> list[int]:
    return list(aided(_tensor_over(storage).cpu).tolist())


def _converts(kind: str, member: str, dtype: Any, device: str) -> None:
    converted = getattr(_storage(kind, device), member)()
    expect(converted.dtype is dtype and is_on(converted, device), f"it gives {dtype} on the same device")
    expected = torch.tensor(_BYTES).to(dtype).view(torch.uint8).tolist()
    expect(_bytes_of(converted) == expected, "it converts each element")


_CONVERSIONS = {
    **{name: getattr(torch, name) for name in ("bfloat16", "bool", "double", "float", "half", "int", "long", "short")},
    "byte": torch.uint8,
    "char": torch.int8,
    "complex_double": torch.cdouble,
    "complex_float": torch.cfloat,
    "float8_e4m3fn": torch.float8_e4m3fn,
    "float8_e5m2": torch.float8_e5m2,
}


def _clone(storage: Any, device: str) -> bool:
    copy = storage.clone()
    return _bytes_of(copy) == _BYTES and is_on(copy, device) and copy.data_ptr() != storage.data_ptr()


def _copy(storage: Any, device: str) -> bool:
    storage.copy_(_storage(type(storage).__name__, "cpu", [5] * 4))
    return _bytes_of(storage) == [5] * 4


def _resize(storage: Any, device: str) -> bool:
    storage.resize_(8)
    return storage.nbytes() >= 8 and _bytes_of(storage)[:4] == _BYTES


def _is_shared(storage: Any, device: str) -> bool:
    """Devices differ in whether their own memory counts as shared, so the answer is checked on a copy."""
    copy = aided(storage.cpu)
    return not copy.is_shared() and bool(aided(copy.share_memory_).is_shared())


def _untyped(storage: Any, device: str) -> bool:
    raw = storage.untyped()
    return type(raw) is torch.UntypedStorage and raw.data_ptr() == storage.data_ptr()


# Each takes a storage that holds `_BYTES`, and its device. It says whether the member did its job.
_USES: dict[str, Any] = {
    "clone": _clone,
    "copy_": _copy,
    "cpu": lambda storage, device: is_on(copy := storage.cpu(), "cpu") and _bytes_of(copy) == _BYTES,
    "data_ptr": lambda storage, device: storage.data_ptr() == _tensor_over(storage).data_ptr(),
    "device": lambda storage, device: is_on(storage, device),
    "element_size": lambda storage, device: storage.element_size() == 1,
    "fill_": lambda storage, device: _bytes_of(storage.fill_(7)) == [7] * 4,
    "get_device": lambda storage, device: storage.get_device() == put([1], device).device.index,
    "is_cuda": lambda storage, device: storage.is_cuda == device.startswith("cuda"),
    "is_hpu": lambda storage, device: storage.is_hpu == device.startswith("hpu"),
    "is_pinned": lambda storage, device: storage.is_pinned() is False,
    "is_shared": _is_shared,
    "is_sparse": lambda storage, device: storage.is_sparse is False,
    "nbytes": lambda storage, device: storage.nbytes() == 4,
    "resize_": _resize,
    "share_memory_": lambda storage, device: _bytes_of(storage.share_memory_()) == _BYTES,
    "size": lambda storage, device: storage.size() == 4,
    "tolist": lambda storage, device: storage.tolist() == _BYTES,
    "type": lambda storage, device: storage.type().endswith((type(storage).__name__, "ByteStorage")),
    "untyped": _untyped,
}
_UNTYPED_USES: dict[str, Any] = {
    "byteswap": lambda storage, device: storage.byteswap(torch.int16) or _bytes_of(storage) == [0, 1, 4, 3],
    "is_sparse_csr": lambda storage, device: storage.is_sparse_csr is False,
    "new": lambda storage, device: is_on(empty := storage.new(), device) and empty.nbytes() == 0,
}
_TYPED_USES: dict[str, Any] = {
    "pickle_storage_type": lambda storage, device: storage.pickle_storage_type() == "ByteStorage",
}


def _is_used(kind: str, use: Any, device: str) -> None:
    expect(use(_storage(kind, device), device), f"it gives the right answer for a storage of the bytes {_BYTES}")


def _is_made(kind: str, device: str) -> None:
    options = {"dtype": torch.uint8} if kind == "TypedStorage" else {}
    made = getattr(torch, kind)(4, device=_storage(kind, device).device, **options)
    aided(_tensor_over(made).copy_, torch.tensor(_BYTES, dtype=torch.uint8))
    expect(is_on(made, device) and _bytes_of(made) == _BYTES, "it is on the device, and keeps what is written to it")


def _sent(storage: Any, device: str) -> list[int]:
    """Return a CPU storage's bytes after a trip to the device."""
    with preparing():
        return list(_tensor_over(storage).to(device).cpu().tolist())


def _is_read_from_a_buffer(kind: str, device: str) -> None:
    storage = getattr(torch, kind).from_buffer(bytes(_BYTES), dtype=torch.uint8)
    expect(_sent(storage, device) == _BYTES, "it holds the buffer's bytes")


def _maps_a_file(kind: str, member: str, device: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bytes")
        path.write_bytes(bytes(_BYTES))
        # torch refuses this call on TypedStorage itself, which has no dtype.
        storage = (torch.ByteStorage if kind == "TypedStorage" else torch.UntypedStorage).from_file(str(path), True, 4)
        if member == "filename":
            expect(storage.filename == str(path), "it names the mapped file")
        else:
            expect(_sent(storage, device) == _BYTES, "it holds the file's bytes")


for _kind, _own_uses in (("UntypedStorage", _UNTYPED_USES), ("TypedStorage", _TYPED_USES)):
    check(_kind)(partial(_is_made, _kind))
    check(f"{_kind}.from_buffer")(partial(_is_read_from_a_buffer, _kind))
    for _member in ("from_file", "filename"):
        check(f"{_kind}.{_member}")(partial(_maps_a_file, _kind, _member))
    for _member, _dtype in _CONVERSIONS.items():
        check(f"{_kind}.{_member}")(partial(_converts, _kind, _member, _dtype))
    for _member, _use in (_USES | _own_uses).items():
        check(f"{_kind}.{_member}")(partial(_is_used, _kind, _use))


@scenario("TypedStorage.dtype")
def _a_storage_knows_its_dtype(device: str) -> None:
    expect(_storage("TypedStorage", device).dtype is torch.uint8, "it is the dtype of the storage's tensor")


@accelerator_scenario("UntypedStorage.pin_memory", "TypedStorage.pin_memory")
def _a_storage_is_pinned(device: str) -> None:
    own_module(device)
    for kind in ("UntypedStorage", "TypedStorage"):
        pinned = _storage(kind, "cpu").pin_memory(torch.device(device).type)
        expect(_tensor_over(pinned).is_pinned() and _sent(pinned, device) == _BYTES, "it gives a pinned copy")


def _has_one_dtype(name: str, dtype: Any, device: str) -> None:
    """The classes with a dtype in their name make CPU storages, which are then sent to the device."""
    made = getattr(torch, name)(16)
    aided(made.untyped().fill_, 1)
    expect(made.dtype is dtype and made.size() == 16, f"it holds 16 elements of {dtype}")
    moved = aided(made.untyped().to, device=device)
    expect(is_on(moved, device) and set(_bytes_of(moved)) == {1}, "its bytes can be sent to the device")


def _names_its_dtype(name: str, dtype: Any, device: str) -> None:
    expect(getattr(torch, name).dtype is dtype, f"it is {dtype}")


_DTYPES_OF_CLASSES = """
    Double:float64 Float:float32 Half:float16 BFloat16:bfloat16 Long:int64 Int:int32 Short:int16 Char:int8 Byte:uint8
    Bool:bool ComplexDouble:complex128 ComplexFloat:complex64
    QUInt8:quint8 QInt8:qint8 QInt32:qint32 QUInt4x2:quint4x2 QUInt2x4:quint2x4
"""
for _prefix, _name in (pair.split(":") for pair in _DTYPES_OF_CLASSES.split()):
    check(f"{_prefix}Storage")(partial(_has_one_dtype, f"{_prefix}Storage", getattr(torch, _name)))
    check(f"{_prefix}Storage.dtype")(partial(_names_its_dtype, f"{_prefix}Storage", getattr(torch, _name)))
