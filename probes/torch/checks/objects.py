"""Checks serialisation, symbolic numbers and small query functions."""

import io
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from probes.calls.helping import aided
from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, is_on, put, values_of


def _saved(tensor: Any) -> io.BytesIO:
    file = io.BytesIO()
    torch.save({"weight": tensor}, file)
    file.seek(0)
    return file


@check("save")
def _save(device: str) -> None:
    loaded = aided(torch.load, _saved(put([1, 2, 3], device)), map_location="cpu")["weight"]
    expect(values_of(loaded) == [1, 2, 3], "the file holds the device tensor's values")


@check("load")
def _load(device: str) -> None:
    loaded = torch.load(aided(_saved, put([1, 2, 3], "cpu")), map_location=device)["weight"]
    expect(is_on(loaded, device) and values_of(loaded) == [1, 2, 3], "the values arrive on the device")


@check("is_storage")
def _is_storage(device: str) -> None:
    tensor = put([1], device)
    expect(torch.is_storage(aided(tensor.untyped_storage)) and not torch.is_storage(tensor), "only a storage is one")


@check("typename")
def _typename(device: str) -> None:
    expect(torch.typename(put([1], device)).endswith("FloatTensor"), "an fp32 tensor is a FloatTensor")


@check("can_cast")
def _can_cast(device: str) -> None:
    whole, fraction = put([1], device, torch.int32).dtype, put([1], device).dtype
    expect(torch.can_cast(whole, fraction) and not torch.can_cast(fraction, whole), "int casts to float only")


@check("promote_types")
def _promote_types(device: str) -> None:
    whole, fraction = put([1], device, torch.int32).dtype, put([1], device).dtype
    expect(torch.promote_types(whole, fraction) is fraction, "int and float promote to float")


@check("broadcast_shapes")
def _broadcast_shapes(device: str) -> None:
    shapes = put([[1], [2]], device).shape, put([1, 2, 3], device).shape
    expect(torch.broadcast_shapes(*shapes) == (2, 3), "(2, 1) and (3,) broadcast to (2, 3)")


@check("Tag")
def _tag(device: str) -> None:
    expect(torch.Tag.pointwise in torch.ops.aten.add.Tensor.tags, "add is tagged pointwise")


@check("Tag.name")
def _tag_name(device: str) -> None:
    expect(torch.Tag.pointwise.name == "pointwise", "a tag has its name")


@check("compiled_with_cxx11_abi")
def _abi(device: str) -> None:
    expect(torch.compiled_with_cxx11_abi() is torch._C._GLIBCXX_USE_CXX11_ABI, "it reports the build's ABI")


@check("_assert")
def _assert(device: str) -> None:
    true, false = put(True, device, torch.bool), put(False, device, torch.bool)
    with preparing():
        bool(true)
    torch._assert(true, "holds")
    try:
        torch._assert(false, "fails")
    except AssertionError:
        return
    expect(False, "a false condition raises")


def _symbolic_size(device: str) -> Any:
    """Return the length of a five-element device tensor as a symbolic integer, as tracing would."""
    with preparing():
        size = len(put([1, 2, 3, 4, 5], device))
        shapes = ShapeEnv(specialize_zero_one=False)
        symbol = shapes.create_symbol(size, torch._dynamo.source.ConstantSource("size"))
        return shapes.create_symintnode(symbol, hint=size)


@check("SymInt")
def _symbolic_integer(device: str) -> None:
    more = _symbolic_size(device) + 1
    expect(isinstance(more, torch.SymInt) and int(more) == 6, "5 + 1 is a symbolic 6")


@check("SymFloat")
def _symbolic_float(device: str) -> None:
    half = _symbolic_size(device) / 2
    expect(isinstance(half, torch.SymFloat) and float(half) == 2.5, "half of 5 is a symbolic 2.5")


@check("SymBool")
def _symbolic_bool(device: str) -> None:
    long = _symbolic_size(device) > 3
    expect(isinstance(long, torch.SymBool) and long, "5 > 3 is a symbolic True")


@check("sym_int")
def _sym_int(device: str) -> None:
    half = torch.sym_int(_symbolic_size(device) / 2)
    expect(isinstance(half, torch.SymInt) and int(half) == 2, "half of 5 truncates to a symbolic 2")


@check("sym_float")
def _sym_float(device: str) -> None:
    size = torch.sym_float(_symbolic_size(device))
    expect(isinstance(size, torch.SymFloat) and float(size) == 5, "5 becomes a symbolic 5.0")


@check("sym_not")
def _sym_not(device: str) -> None:
    short = torch.sym_not(_symbolic_size(device) > 3)
    expect(isinstance(short, torch.SymBool) and not short, "not 5 > 3 is a symbolic False")


@check("sym_max")
def _sym_max(device: str) -> None:
    expect(int(torch.sym_max(_symbolic_size(device), 3)) == 5, "the larger of 5 and 3 is 5")


@check("sym_min")
def _sym_min(device: str) -> None:
    expect(int(torch.sym_min(_symbolic_size(device), 3)) == 3, "the smaller of 5 and 3 is 3")
