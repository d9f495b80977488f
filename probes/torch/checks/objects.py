"""Checks serialisation, symbolic numbers and small query functions."""

import io
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv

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
    loaded = torch.load(_saved(put([1, 2, 3], device)), map_location="cpu")["weight"]
    expect(values_of(loaded) == [1, 2, 3], "the file holds the device tensor's values")


@check("load")
def _load(device: str) -> None:
    loaded = torch.load(_saved(put([1, 2, 3], "cpu")), map_location=device)["weight"]
    expect(is_on(loaded, device) and values_of(loaded) == [1, 2, 3], "the values arrive on the device")


@check("is_storage")
def _is_storage(device: str) -> None:
    tensor = put([1], device)
    expect(torch.is_storage(tensor.untyped_storage()) and not torch.is_storage(tensor), "only a storage is one")


@check("typename")
def _typename(device: str) -> None:
    expect(torch.typename(put([1], device)).endswith("FloatTensor"), "an fp32 tensor is a FloatTensor")


@check("can_cast", "promote_types")
def _type_rules(device: str) -> None:
    whole, fraction = put([1], device, torch.int32).dtype, put([1], device).dtype
    expect(torch.can_cast(whole, fraction) and not torch.can_cast(fraction, whole), "int casts to float only")
    expect(torch.promote_types(whole, fraction) is fraction, "int and float promote to float")


@check("broadcast_shapes")
def _broadcast_shapes(device: str) -> None:
    shapes = put([[1], [2]], device).shape, put([1, 2, 3], device).shape
    expect(torch.broadcast_shapes(*shapes) == (2, 3), "(2, 1) and (3,) broadcast to (2, 3)")


@check("Tag", "Tag.name")
def _tag(device: str) -> None:
    tags = torch.ops.aten.add.Tensor.tags
    expect(torch.Tag.pointwise in tags and torch.Tag.pointwise.name == "pointwise", "add is tagged pointwise")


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
    size = len(put([1, 2, 3, 4, 5], device))
    shapes = ShapeEnv(specialize_zero_one=False)
    symbol = shapes.create_symbol(size, torch._dynamo.source.ConstantSource("size"))
    return shapes.create_symintnode(symbol, hint=size)


@check("SymInt", "sym_int")
def _sym_int(device: str) -> None:
    half = torch.sym_int(_symbolic_size(device) / 2)
    expect(isinstance(half, torch.SymInt) and int(half) == 2, "half of 5 truncates to a symbolic 2")


@check("SymFloat", "sym_float")
def _sym_float(device: str) -> None:
    size = torch.sym_float(_symbolic_size(device))
    expect(isinstance(size, torch.SymFloat) and float(size / 2) == 2.5, "half of 5 is a symbolic 2.5")


@check("SymBool", "sym_not")
def _sym_bool(device: str) -> None:
    short = torch.sym_not(_symbolic_size(device) > 3)
    expect(isinstance(short, torch.SymBool) and not short, "not 5 > 3 is a symbolic False")


@check("sym_max", "sym_min")
def _sym_extremes(device: str) -> None:
    size = _symbolic_size(device)
    expect((int(torch.sym_max(size, 3)), int(torch.sym_min(size, 3))) == (5, 3), "5 and 3 are told apart")
