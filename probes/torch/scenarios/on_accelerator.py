"""Registers scenarios that need an accelerator, and so have no CPU reference.

Their rows keep the `torch.cuda` names, as vendors' tables do, and speak for the same names in the device's own module.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from probes.calls.steps import Unavailable
from probes.torch.scenarios.registry import SCENARIOS, Function, scenario


def accelerator_scenario(*names: str, needs_hardware: bool = False) -> Callable[[Function], Function]:
    """`needs_hardware` marks a scenario whose work is the driver's, so that passing it predicts nothing."""

    def register(function: Function) -> Function:
        scenario(*names)(function)
        plain = next(reversed(SCENARIOS.values()))
        SCENARIOS.update(dict.fromkeys(plain.apis, replace(plain, name_on=_name_on, needs_hardware=needs_hardware)))
        return function

    return register


def _name_on(api: str, device: str) -> str:
    kind = device.partition(":")[0]
    return api.replace(".cuda.", f".{kind}.").replace("CUDA", kind.upper())


def own_module(device: str) -> Any:
    """Return the device's counterpart of `torch.cuda`."""
    kind = device.partition(":")[0]
    if kind == "cpu" or not hasattr(torch, kind):
        raise Unavailable("it needs an accelerator with a module of its own, such as torch.npu")
    return getattr(torch, kind)


def accelerator(device: str) -> Any:
    """Return `torch.accelerator`, if the device is one that it could speak for."""
    own_module(device)
    return torch.accelerator


def index_of(device: str) -> int:
    return int(device.partition(":")[2] or 0)
