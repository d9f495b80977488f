"""Finds results of another kind of dtype than torch's own, such as integers in place of floats.

It looks at the program's whole call, because no wrapper in the dispatcher sees a composite operator.
"""

import contextlib
import functools
from types import FunctionType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from matrix.model.dtypes import known_dtype
from probes.emulator.memory import CPU
from probes.emulator.rescue import for_cpu

_DUE: dict[tuple[object, ...], Any] = {}  # The CPU is asked once about each function with each mix of dtypes.


def wrong_kind(function: Any, args: Any, kwargs: dict[str, Any], result: Any) -> str:
    """Say how the first result differs, or return an empty string. The call must not be one that works in place."""
    # Functions that are written in Python may do more than compute, so most of them are not called again.
    if isinstance(function, FunctionType) and function.__module__ not in ("torch.functional", "torch.nn.functional"):
        return ""
    key = (function, *kwargs, *map(_bearing_on_dtype, (*args, *kwargs.values())))
    if key not in _DUE:
        _DUE[key] = _dtype_on_cpu(function, args, kwargs)
    if (due := _DUE[key]) is None or _kind(due) == _kind(result.dtype):
        return ""
    got, expected = (known_dtype(str(dtype)) or dtype for dtype in (result.dtype, due))
    return f"got {got}, expected {expected}"


def _bearing_on_dtype(value: Any) -> object:
    if isinstance(value, torch.Tensor):
        return value.dtype
    if isinstance(value, list | tuple):
        return frozenset(map(_bearing_on_dtype, value))
    return value if isinstance(value, torch.dtype | type | str | bool) else getattr(value, "dtype", type(value))


def _dtype_on_cpu(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    def copied(leaf: Any) -> Any:
        moved = for_cpu(leaf)
        return moved.clone() if isinstance(moved, torch.Tensor) else moved

    with contextlib.ExitStack() as undoing, contextlib.suppress(Exception), torch.no_grad():
        undoing.callback(torch.default_generator.set_state, torch.default_generator.get_state())
        is_factory = "device" in kwargs or not any(map(torch.is_tensor, tree_leaves((args, kwargs))))
        result = function(*tree_map(copied, args), **tree_map(copied, kwargs) | ({"device": CPU} if is_factory else {}))
        return tree_leaves(result)[0].dtype
    return None


@functools.cache
def _kind(dtype: Any) -> tuple[bool, ...]:
    return dtype.is_complex, dtype.is_floating_point, dtype is torch.bool
