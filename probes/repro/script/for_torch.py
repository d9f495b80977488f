"""What a script needs from torch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from probes.repro.script.settings import ON_CPU, SEED, device
from probes.torch.autograd import TorchAutograd
from probes.torch.devices.runtime import seed_device, synchronize
from probes.torch.modules import without_weights
from probes.torch.optimizers import take_steps

AUTOGRAD = TorchAutograd()


def dtype(name: str) -> Any:
    return getattr(torch, ON_CPU.get(name, name) if device == "cpu" else name)


def put(values: Any, name: str, on_host: bool) -> Any:
    return torch.tensor(values).to(dtype(name)).to("cpu" if on_host else device)


def fetch(result: Any) -> Any:
    wide = torch.complex128 if result.is_complex() else torch.float64 if result.is_floating_point() else result.dtype
    return result.detach().cpu().to(wide).numpy(force=True)


def is_on_cpu(result: Any) -> bool:
    return bool(result.device.type == "cpu")


def permuted(stored: Any, axes: list[int]) -> Any:
    return stored.permute(axes)


def run(call: Callable[[], Any]) -> Any:
    torch.manual_seed(SEED + (device != "cpu"))
    if device == "cpu":
        return call()
    seed_device(device, SEED + 1)
    result = call()
    synchronize(device)
    return result


def module(module_class: Any, training: bool) -> Callable[..., Any]:
    """Return a module as a function of its inputs, its constructor's arguments and its weights."""

    def forward(*args: Any, init: Any, state: dict[str, Any], **kwargs: Any) -> Any:
        return torch.func.functional_call(without_weights(module_class, init).train(training), state, args, kwargs)

    return forward


def steps(optimizer_class: Any) -> Callable[..., Any]:
    return partial(take_steps, optimizer_class)
