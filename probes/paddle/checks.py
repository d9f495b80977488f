"""Behavioural checks for the Paddle APIs that have no dtype. Each check restores whatever it changes."""

import io
from typing import Any

import numpy as np
import paddle

from probes.calls.steps import preparing
from probes.cases.recipe import expect, restoring
from probes.cases.registry import Registry

REGISTRY = Registry("paddle")
check = REGISTRY.check
_BUILD_OPTIONS = ("cuda", "rocm", "xpu", "ipu", "cinn", "distribute")


def _put(*values: float) -> Any:
    """Return an fp32 tensor with these values on Paddle's current device, which is the one under test."""
    with preparing():
        return paddle.to_tensor(np.array(values, np.float32))


def _values(tensor: Any) -> Any:
    with preparing():
        return tensor.numpy().tolist()


def _draw() -> Any:
    with preparing():
        return _values(paddle.rand([8]))


def _leaf_and_copy() -> tuple[Any, Any]:
    """Return a leaf tensor and a copy of it, through which a gradient flows back unchanged."""
    leaf = _put(1, 2)
    leaf.stop_gradient = False
    with preparing():
        return leaf, leaf.clone()


def _backward(result: Any) -> None:
    with preparing():
        result.backward(_put(3, 4))


@check("seed", "manual_seed")
def _seed(device: str) -> None:
    draws = []
    for seed in (7, 7, 8):
        paddle.seed(seed)
        draws.append(_draw())
    expect(draws[0] == draws[1] != draws[2], "the seed decides the device's draws")


@check("get_rng_state", "set_rng_state")
def _rng_state(device: str) -> None:
    host = paddle.base.core.default_cpu_generator()  # A draw that falls back to the CPU uses this generator.
    state, host_state = paddle.get_rng_state(), host.get_state()
    first = _draw()
    host.set_state(host_state)
    paddle.set_rng_state(state)
    expect(_draw() == first != _draw(), "a restored state repeats the draws")


@check("set_default_dtype", "get_default_dtype")
def _default_dtype(device: str) -> None:
    with restoring(paddle.get_default_dtype, paddle.set_default_dtype):
        paddle.set_default_dtype("float64")
        expect(paddle.get_default_dtype() == "float64", "the default reads back")
        with preparing():
            made = paddle.empty([2])
        expect(made.dtype == paddle.float64, "a new tensor has the default dtype")


@check("set_device", "get_device")
def _device(device: str) -> None:
    paddle.set_device(device)
    expect(paddle.get_device() == device, "the device reads back")
    expect(_put(1).place.is_cpu_place() == (device == "cpu"), "a new tensor is on it")


@check("set_flags", "get_flags")
def _flags(device: str) -> None:
    name = "FLAGS_check_nan_inf_level"
    with restoring(lambda: paddle.get_flags(name), paddle.set_flags):
        paddle.set_flags({name: 3})
        expect(paddle.get_flags(name) == {name: 3}, "the flag reads back")


@check("set_printoptions", alone=True)
def _print_options(device: str) -> None:
    paddle.set_printoptions(precision=2)
    expect("[1.23]" in str(_put(1.23456)), "a tensor prints with two decimals")


@check("enable_static", "disable_static", "in_dynamic_mode", alone=True)
def _modes(device: str) -> None:
    paddle.enable_static()
    static = not paddle.in_dynamic_mode()
    paddle.disable_static(device)
    expect(static and paddle.in_dynamic_mode() and _values(_put(1)) == [1], "the mode switches, and back")


@check("is_grad_enabled", "set_grad_enabled", "no_grad", "enable_grad")
def _grad_mode(device: str) -> None:
    for off, on in ((paddle.no_grad, paddle.enable_grad), (_grad_switch(False), _grad_switch(True))):
        with off():
            expect(not paddle.is_grad_enabled() and _leaf_and_copy()[1].stop_gradient, "nothing is recorded inside")
            with on():
                expect(paddle.is_grad_enabled() and not _leaf_and_copy()[1].stop_gradient, "recording can resume")


def _grad_switch(enabled: bool) -> Any:
    return lambda: paddle.set_grad_enabled(enabled)


@check("grad")
def _grad(device: str) -> None:
    leaf, result = _leaf_and_copy()
    expect(_values(paddle.grad(result, leaf, _put(3, 4))[0]) == [3, 4], "the gradient comes back")


@check("Tensor.backward", "Tensor.gradient")
def _backward_check(device: str) -> None:
    leaf, result = _leaf_and_copy()
    result.backward(_put(3, 4))
    expect(leaf.gradient().tolist() == [3, 4], "the gradient reaches the leaf")


@check("Tensor.clear_grad", "Tensor.clear_gradient")
def _clear_grad(device: str) -> None:
    for name in ("clear_grad", "clear_gradient"):
        leaf, result = _leaf_and_copy()
        _backward(result)
        getattr(leaf, name)()
        expect(leaf.grad is None or _values(leaf.grad) == [0, 0], "the gradient is cleared")


@check("Tensor.register_hook")
def _hook(device: str) -> None:
    (leaf, result), seen = _leaf_and_copy(), []
    leaf.register_hook(lambda gradient: seen.append(_values(gradient)))
    _backward(result)
    expect(seen == [[3, 4]], "the hook sees the gradient")


@check("Tensor.retain_grads")
def _retain(device: str) -> None:
    _, result = _leaf_and_copy()
    result.retain_grads()
    with preparing():
        last = result.clone()
    _backward(last)
    expect(_values(result.grad) == [3, 4], "an inner tensor keeps its gradient")


@check("save", "load")
def _save(device: str) -> None:
    file = io.BytesIO()
    paddle.save({"weight": _put(1, 2, 3)}, file)
    file.seek(0)
    expect(_values(paddle.load(file)["weight"]) == [1, 2, 3], "the values come back")


@check("Tensor.cpu")
def _cpu(device: str) -> None:
    moved = _put(1, 2).cpu()
    expect(moved.place.is_cpu_place() and _values(moved) == [1, 2], "the values arrive on the host")


@check("Tensor.get_device")
def _card(device: str) -> None:
    expect(_put(1).get_device() == int(device.partition(":")[2] or -1), "it is the card's index, or -1 on the host")


@check("Tensor.to")
def _to(device: str) -> None:
    moved = paddle.to_tensor([1.0, 2.0], place=paddle.CPUPlace()).to(device)
    expect(moved.place.is_cpu_place() == (device == "cpu") and _values(moved) == [1, 2], "the values arrive")


@check("Tensor.data_ptr", "Tensor.get_tensor")
def _memory(device: str) -> None:
    first, second = _put(1, 2), _put(1, 2)
    expect(first.data_ptr() == first.detach().data_ptr() != second.data_ptr(), "only views share an address")
    expect(np.array(first.get_tensor()).tolist() == [1, 2], "the dense tensor holds the values")


@check("broadcast_shape", "broadcast_shapes", "Tensor.broadcast_shape", "Tensor.broadcast_shapes")
def _broadcast_shape(device: str) -> None:
    for name in filter(lambda name: hasattr(paddle, name), ("broadcast_shape", "broadcast_shapes")):
        expect(list(getattr(paddle, name)([2, 1], _put(1, 2, 3).shape)) == [2, 3], "(2, 1) and (3,) give (2, 3)")


@check("batch")
def _batch(device: str) -> None:
    batches = paddle.batch(lambda: iter([_put(1), _put(2), _put(3)]), batch_size=2)()
    expect([list(map(_values, batch)) for batch in batches] == [[[1], [2]], [[3]]], "items come two at a time")


@check(*(f"is_compiled_with_{name}" for name in _BUILD_OPTIONS))
def _build_options(device: str) -> None:
    answers = {name: getattr(paddle, f"is_compiled_with_{name}")() for name in _BUILD_OPTIONS}
    needed = {"gpu": "cuda", "xpu": "xpu"}.get(device.partition(":")[0])
    expect(all(isinstance(answer, bool) for answer in answers.values()), "each answers yes or no")
    expect(not needed or answers[needed], "the build has the device in use")


@check("Tensor.requires_grad_")
def _requires_grad(device: str) -> None:
    tensor = _put(1)
    tensor.requires_grad_(True)
    expect(not tensor.stop_gradient, "the tensor then takes gradients")


@check("finfo", "iinfo")
def _type_limits(device: str) -> None:
    expect(paddle.finfo(_put(1).dtype).bits == 32 and paddle.iinfo(paddle.int8).max == 127, "the types' limits")
