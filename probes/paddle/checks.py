"""Behavioural checks for the Paddle APIs that have no dtype.

Each check restores whatever it changes. It tests one API, and uses any other only through `probes.calls.helping`.
"""

import io
from functools import partial
from typing import Any

import numpy as np
import paddle

from probes.calls.helping import aided, assume, within
from probes.calls.steps import preparing
from probes.cases.recipe import expect, restoring
from probes.cases.registry import Registry

REGISTRY = Registry("paddle")
check = REGISTRY.check
_BUILD_OPTIONS = ("cuda", "rocm", "xpu", "ipu", "cinn", "distribute")
_FLAG = "FLAGS_check_nan_inf_level"


def _check_each(prefix: str, names: tuple[str, ...], function: Any) -> None:
    """Register a check for each of several APIs that behave alike. `function` takes the name, and calls only that."""
    for name in names:
        check(prefix + name)(partial(function, name))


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


def _seeds(name: str, device: str) -> None:
    draws = []
    for seed in (7, 7, 8):
        getattr(paddle, name)(seed)
        draws.append(_draw())
    expect(draws[0] == draws[1] != draws[2], "the seed decides the device's draws")


_check_each("", ("seed", "manual_seed"), _seeds)


@check("get_rng_state")
def _get_rng_state(device: str) -> None:
    aided(_seeds, "seed", device)
    seeds = []
    for seed in (7, 8):
        aided(paddle.seed, seed)
        seeds.append({state.current_seed() for state in paddle.get_rng_state()})
    expect(seeds == [{7}, {8}], "the state holds the seed")


@check("set_rng_state")
def _set_rng_state(device: str) -> None:
    aided(_get_rng_state, device)
    host = paddle.base.core.default_cpu_generator()  # A draw that falls back to the CPU uses this generator.
    state, host_state = aided(paddle.get_rng_state), host.get_state()
    first = _draw()
    if device != "cpu":
        host.set_state(host_state)
    paddle.set_rng_state(state)
    expect(_draw() == first != _draw(), "a restored state repeats the draws")


@check("set_default_dtype")
def _set_default_dtype(device: str) -> None:
    with restoring(partial(aided, paddle.get_default_dtype), paddle.set_default_dtype):
        paddle.set_default_dtype("float64")
        expect(aided(paddle.empty, [2]).dtype == paddle.float64, "a new tensor has the default dtype")


@check("get_default_dtype")
def _get_default_dtype(device: str) -> None:
    with restoring(paddle.get_default_dtype, partial(aided, paddle.set_default_dtype)):
        aided(paddle.set_default_dtype, "float64")
        assume(aided(paddle.empty, [2]).dtype == paddle.float64, "a new tensor has the default dtype")
        expect(paddle.get_default_dtype() == "float64", "the default reads back")


@check("set_device")
def _set_device(device: str) -> None:
    paddle.set_device(device)
    expect(_put(1).place.is_cpu_place() == (device == "cpu"), "a new tensor is on it")


@check("get_device")
def _get_device(device: str) -> None:
    aided(_set_device, device)
    expect(paddle.get_device() == device, "the device reads back")


def _flags() -> dict[str, int]:
    """Return one flag as `get_flags` would, from the table behind it."""
    return {_FLAG: paddle.base.core.globals()[_FLAG]}


@check("set_flags")
def _set_flags(device: str) -> None:
    with restoring(_flags, paddle.set_flags):
        paddle.set_flags({_FLAG: 3})
        expect(_flags() == {_FLAG: 3}, "the flag is set")


@check("get_flags")
def _get_flags(device: str) -> None:
    with restoring(_flags, partial(aided, paddle.set_flags)):
        aided(paddle.set_flags, {_FLAG: 3})
        expect(paddle.get_flags(_FLAG) == _flags(), "the flag reads back")


@check("set_printoptions", alone=True)
def _print_options(device: str) -> None:
    paddle.set_printoptions(precision=2)
    expect("[1.23]" in aided(str, _put(1.23456)), "a tensor prints with two decimals")


def _is_static() -> bool:
    return paddle.base.framework._dygraph_tracer() is None


@check("enable_static", alone=True)
def _enable_static(device: str) -> None:
    paddle.enable_static()
    static = _is_static()
    aided(paddle.disable_static, device)
    expect(static, "the mode becomes static")


@check("disable_static", alone=True)
def _disable_static(device: str) -> None:
    aided(paddle.enable_static)
    paddle.disable_static(device)
    expect(not _is_static() and _values(_put(1)) == [1], "the mode becomes dynamic")


@check("in_dynamic_mode", alone=True)
def _in_dynamic_mode(device: str) -> None:
    answers = []
    for switch in (paddle.enable_static, partial(paddle.disable_static, device)):
        aided(switch)
        answers.append(paddle.in_dynamic_mode() != _is_static())
    expect(all(answers), "it follows the mode")


def _is_recorded() -> bool:
    return not _leaf_and_copy()[1].stop_gradient


@check("no_grad")
def _no_grad(device: str) -> None:
    with paddle.no_grad():
        expect(not _is_recorded(), "nothing is recorded inside")
    expect(_is_recorded(), "recording resumes outside")


@check("enable_grad")
def _enable_grad(device: str) -> None:
    with within(paddle.no_grad), paddle.enable_grad():
        expect(_is_recorded(), "recording resumes inside no_grad")


@check("set_grad_enabled")
def _set_grad_enabled(device: str) -> None:
    with paddle.set_grad_enabled(False):
        expect(not _is_recorded(), "nothing is recorded inside")
        with paddle.set_grad_enabled(True):
            expect(_is_recorded(), "recording can resume")


@check("is_grad_enabled")
def _is_grad_enabled(device: str) -> None:
    for enabled in (False, True):
        with within(paddle.set_grad_enabled, enabled):
            expect(paddle.is_grad_enabled() == _is_recorded(), "it says whether operations are recorded")


@check("grad")
def _grad(device: str) -> None:
    leaf, result = _leaf_and_copy()
    expect(_values(paddle.grad(result, leaf, _put(3, 4))[0]) == [3, 4], "the gradient comes back")


@check("Tensor.backward")
def _backward_check(device: str) -> None:
    leaf, result = _leaf_and_copy()
    result.backward(_put(3, 4))
    expect(leaf.grad is not None and _values(leaf.grad) == [3, 4], "the gradient reaches the leaf")


def _leaf_with_gradient() -> Any:
    leaf, result = _leaf_and_copy()
    _backward(result)
    assume(leaf.grad is not None and _values(leaf.grad) == [3, 4], "the gradient reaches the leaf")
    return leaf


@check("Tensor.gradient")
def _gradient(device: str) -> None:
    expect(_leaf_with_gradient().gradient().tolist() == [3, 4], "it gives the leaf's gradient")


def _clears_gradient(name: str, device: str) -> None:
    leaf = _leaf_with_gradient()
    getattr(leaf, name)()
    expect(leaf.grad is None or _values(leaf.grad) == [0, 0], "the gradient is cleared")


_check_each("Tensor.", ("clear_grad", "clear_gradient"), _clears_gradient)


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


def _saved() -> io.BytesIO:
    file = io.BytesIO()
    paddle.save({"weight": _put(1, 2, 3)}, file)
    file.seek(0)
    return file


@check("save")
def _save(device: str) -> None:
    loaded = aided(paddle.load, _saved(), return_numpy=True)["weight"]
    expect(loaded.tolist() == [1, 2, 3], "the file holds the device tensor's values")


@check("load")
def _load(device: str) -> None:
    aided(_save, device)
    expect(_values(paddle.load(aided(_saved))["weight"]) == [1, 2, 3], "the values come back")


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


@check("Tensor.data_ptr")
def _data_ptr(device: str) -> None:
    first, second = _put(1, 2), _put(1, 2)
    expect(first.data_ptr() == aided(first.detach).data_ptr() != second.data_ptr(), "only views share an address")


@check("Tensor.get_tensor")
def _get_tensor(device: str) -> None:
    tensor = _put(1, 2)  # The dense tensor does not keep its owner alive.
    expect(np.array(tensor.get_tensor()).tolist() == [1, 2], "the dense tensor holds the values")


def _broadcasts(is_method: bool, name: str, device: str) -> None:
    function = getattr(paddle.Tensor if is_method else paddle, name)
    expect(list(function([2, 1], _put(1, 2, 3).shape)) == [2, 3], "(2, 1) and (3,) give (2, 3)")


_check_each("", ("broadcast_shape", "broadcast_shapes"), partial(_broadcasts, False))
_check_each("Tensor.", ("broadcast_shape", "broadcast_shapes"), partial(_broadcasts, True))


@check("batch")
def _batch(device: str) -> None:
    batches = paddle.batch(lambda: iter([_put(1), _put(2), _put(3)]), batch_size=2)()
    expect([list(map(_values, batch)) for batch in batches] == [[[1], [2]], [[3]]], "items come two at a time")


def _knows_its_build(option: str, device: str) -> None:
    answer = getattr(paddle, f"is_compiled_with_{option}")()
    needed = {"gpu": "cuda", "xpu": "xpu"}.get(device.partition(":")[0])
    expect(isinstance(answer, bool), "it answers yes or no")
    expect(answer or option != needed, "the build has the device in use")


_check_each("is_compiled_with_", _BUILD_OPTIONS, _knows_its_build)


@check("Tensor.requires_grad_")
def _requires_grad(device: str) -> None:
    tensor = _put(1)
    tensor.requires_grad_(True)
    expect(not tensor.stop_gradient, "the tensor then takes gradients")


@check("finfo")
def _finfo(device: str) -> None:
    expect(paddle.finfo(_put(1).dtype).bits == 32, "fp32 has 32 bits")


@check("iinfo")
def _iinfo(device: str) -> None:
    expect(paddle.iinfo(paddle.int8).max == 127, "int8 ends at 127")
