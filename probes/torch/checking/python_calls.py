"""Sees the user's calls of torch's Python functions and classes, which torch does not show to its mode."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any
from unittest.mock import patch

import torch

from probes.torch.checking.naming import is_users

# The mode, the hooks on modules and optimizers, or the recorder's own wrappers see the calls of these.
_SEEN_ELSEWHERE = ("torch._tensor", "torch.nn.functional", "torch.nn.init", "torch.nn.modules.", "torch.optim.")
_WRAPPED_ELSEWHERE = (torch.cuda, torch.distributed)
_READ_THEIR_CALLER = ("torch.jit", "torch._jit", "torch.fx", "torch.library")  # A wrapper's frame would mislead them.
Listener = Callable[[str, Any, dict[str, Any], FrameType], None]


@contextlib.contextmanager
def watching(apis: Iterable[str], listener: Listener) -> Iterator[None]:
    """Tell the listener of the user's calls of these APIs, as far as `import torch` has loaded them."""
    with contextlib.ExitStack() as undoing:
        watched: set[Any] = set()
        for api in apis:
            for owner, name, function in _definitions(api):
                if function not in watched:
                    watched.add(wrapper := _wrapper(api, function, listener, isinstance(owner, type)))
                    undoing.enter_context(patch.object(owner, name, wrapper))
                    home = sys.modules.get(function.__module__)
                    if home and vars(home).get(name) is function:  # Pickling looks for it there.
                        undoing.enter_context(patch.object(home, name, wrapper))
        yield


def _definitions(api: str) -> Iterator[tuple[Any, str, Any]]:
    """Yield the owner, name and code of a Python function or constructor, without importing anything."""
    owner: Any = None
    name = ""
    value: Any = torch
    for name in api.split(".")[1:]:
        owner, value = value, vars(value).get(name) if isinstance(value, ModuleType | type) else None
    if isinstance(value, type):
        owner, name, value = value, "__init__", vars(value).get("__init__")
    if type(value) is FunctionType and owner not in _WRAPPED_ELSEWHERE:
        is_left = value.__module__.startswith(_SEEN_ELSEWHERE + _READ_THEIR_CALLER)
        if not (is_left or "handle_torch_function" in value.__code__.co_names or api == "torch.compile"):
            yield owner, name, value


def _wrapper(api: str, function: Any, listener: Listener, is_method: bool) -> Any:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_users((caller := sys._getframe(1)).f_code.co_filename):
            listener(api, args[is_method:], kwargs, caller)
        return function(*args, **kwargs)

    return wrapper
