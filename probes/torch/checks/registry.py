"""Registering checks, and the few helpers they share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from probes.recipe import Check
from probes.steps import preparing

CHECKS: dict[str, Check] = {}
Function = Callable[[str], None]


def check(*names: str, alone: bool = False) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        CHECKS.update({f"torch.{name}": Check(function, alone) for name in names})
        return function

    return register


def put(values: Any, device: str, dtype: Any = torch.float32) -> Any:
    with preparing():
        return torch.tensor(values, dtype=dtype, device="cpu").to(device)


def values_of(tensor: Any) -> Any:
    with preparing():
        return tensor.detach().cpu().tolist()


def is_on(tensor: Any, device: str) -> bool:
    return bool(tensor.device.type == torch.device(device).type)


@contextmanager
def restoring(getter: Callable[[], Any], setter: Callable[[Any], object]) -> Iterator[None]:
    before = getter()
    try:
        yield
    finally:
        setter(before)
