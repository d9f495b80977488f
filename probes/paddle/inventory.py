"""Lists Paddle's public functions and the methods of its Tensor."""

import functools
import inspect
from collections.abc import Iterable, Iterator

import paddle

from matrix.model.inventory import Entry, Inventory
from probes.cases.registry import resolve_in

VERSION = paddle.__version__
NAMESPACES = ["paddle", "paddle.Tensor", "paddle.nn.functional", "paddle.linalg", "paddle.fft", "paddle.signal"]
resolve = functools.partial(resolve_in, paddle)


def take_inventory(also: Iterable[str]) -> Inventory:
    names = {api for namespace in NAMESPACES for api in _functions(namespace)}
    names |= {api for api in also if callable(resolve(api)) and _is_own_member(api)}
    return Inventory("paddle", VERSION, NAMESPACES, {api: _entry(api) for api in names})


def _is_own_member(api: str) -> bool:
    """Return whether the owner itself has this member, which is not so for a metaclass's `__ror__`."""
    owner, _, name = api.rpartition(".")
    return name in dir(resolve(owner))


def _functions(namespace: str) -> Iterator[str]:
    owner = resolve(namespace)
    declared = getattr(owner, "__all__", None)
    for name in dir(owner):
        value = getattr(owner, name)
        # `__all__` leaves out what a module imports for its own use. But `paddle` also leaves out real APIs, so there
        # a function with an example in its docstring counts as public.
        public = declared is None or name in declared or (owner is paddle and ">>>" in str(value.__doc__))
        if public and name[0] != "_" and inspect.isroutine(value):
            yield f"{namespace}.{name}"


def _entry(api: str) -> Entry:
    value = resolve(api)
    original = f"{api.rpartition('.')[0]}.{getattr(value, '__name__', '')}"
    alias_of = original if original != api and resolve(original) is value else ""
    return Entry(alias_of, takes_tensor=True if api.startswith("paddle.Tensor.") else None)
