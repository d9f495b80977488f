"""Which simpler APIs an API is a form of. A form takes their samples, their judge and their restrictions."""

import dis
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch

from probes.torch.inventory import resolve

_ACTIVATIONS = ("relu", "selu", "celu", "threshold")  # OpInfo has these only as `nn.functional` wraps them.
_RENAMED = {"gammainc": "igamma", "gammaincc": "igammac"}  # `special` has these under other names.


def simpler_forms(api: str) -> Iterator[str]:
    """Yield the names that are one step plainer, the nearest first. They need not exist."""
    owner, _, name = api.rpartition(".")
    if owner == "torch.Tensor":
        yield f"torch.{name}"
    elif inspect.isclass(resolve(owner)):
        yield owner
    if owner == "torch" and name in _ACTIVATIONS:
        yield f"torch.nn.functional.{name}"
    if is_foreach(api):
        yield f"torch.{name.removeprefix('_foreach_')}"
    for suffix in ("_", "_copy", "_with_indices"):
        if name.endswith(suffix) and not name.endswith("__"):
            yield api.removesuffix(suffix)
    if owner == "torch.nn.init" and resolve(f"{api}_"):  # The deprecated name also writes in place.
        yield f"{api}_"
    if owner == "torch.special":
        yield f"torch.{_RENAMED.get(name, name)}"


def is_foreach(api: str) -> bool:
    return api.startswith("torch._foreach_")


def functions_of_module(api: str) -> list[str]:
    """Return the functions of `nn.functional` that a module's `forward` calls, itself or through its other methods."""
    module = resolve(api)
    if not (inspect.isclass(module) and issubclass(module, torch.nn.Module)):
        return []
    functions, methods = [], ["forward"]
    for method in methods:  # The list grows as other methods are found.
        for owner, name in _attributes_read(getattr(module, method)):
            if owner == "F":
                functions.append(f"torch.nn.functional.{name}")
            elif owner == "self" and name not in methods and inspect.isfunction(getattr(module, name, None)):
                methods.append(name)
    return functions


def _attributes_read(function: Any) -> Iterator[tuple[object, str]]:
    """Yield `owner` and `name` for each `owner.name` in a function's code."""
    for before, instruction in pairwise(dis.get_instructions(function)):
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            # Since Python 3.13, one instruction may load two variables.
            yield before.argval[-1] if isinstance(before.argval, tuple) else before.argval, instruction.argval
