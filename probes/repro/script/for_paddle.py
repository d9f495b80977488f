"""What a script needs from Paddle."""

from collections.abc import Callable
from typing import Any

import paddle

from probes.cases.numerics import from_bfloat16_bits
from probes.devices.ascend_runtime import take_aclnn_error
from probes.paddle.autograd import PaddleAutograd
from probes.repro.script.settings import ON_CPU, SEED, device

AUTOGRAD = PaddleAutograd()


def dtype(name: str) -> Any:
    return ON_CPU.get(name, name) if device == "cpu" else name


def put(values: Any, name: str, on_host: bool) -> Any:
    paddle.set_device("cpu")  # The device may lack a kernel for the cast.
    made = paddle.to_tensor(values).astype(dtype(name)).numpy()
    paddle.set_device(device)
    return paddle.to_tensor(made, place=paddle.CPUPlace() if on_host else None)


def fetch(result: Any) -> Any:
    values = result.numpy()
    return from_bfloat16_bits(values) if values.dtype == "uint16" else values


def is_on_cpu(result: Any) -> bool:
    return bool(result.place.is_cpu_place())


def permuted(stored: Any, axes: list[int]) -> Any:
    return stored.transpose(axes)


def run(call: Callable[[], Any]) -> Any:
    paddle.set_device(device)
    paddle.seed((SEED + (device != "cpu")) % 2**31)
    result = call()
    assert not (ignored := take_aclnn_error()), f"the plugin ignored this error: {ignored}"
    return result
