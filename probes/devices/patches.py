"""Keeps a vendor's patches to a framework out of the CPU reference.

A vendor's package may replace the framework's functions for every device, as torch_npu did with `LSTM.forward`. A fault
in such a function would be in the reference too, and so would never show.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any


class Patches:
    """Remembers a package's functions and methods as they are now, before the vendor's package is imported."""

    def __init__(self, package: str) -> None:
        self.in_use = True  # While this is False, a patched name runs the framework's own function.
        self._before = {owner: dict(vars(owner)) for owner in _modules_and_classes(package)}

    def make_switchable(self) -> bool:
        """Make each function that has been replaced since obey `in_use`, and say whether there was any.

        The name keeps one object for both sides, so it does not matter when a recipe looks it up.
        """
        switches = [
            (owner, name, self._switch(original, patched))
            for owner, before in self._before.items()
            for name, patched in vars(owner).items()
            if before.get(name) is not patched
            and _is_function(patched)
            and _is_function(original := self._original(owner, name))
            and original is not patched
        ]
        for owner, name, switch in switches:
            setattr(owner, name, switch)
        self._before = {}
        return bool(switches)

    def _original(self, owner: Any, name: str) -> Any:
        """Return what the name meant before. A patch may hide a method that the class inherits."""
        members = (self._before.get(one, vars(one)) for one in (owner.__mro__ if inspect.isclass(owner) else [owner]))
        return next((held[name] for held in members if name in held), None)

    def _switch(self, original: Callable[..., Any], patched: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)  # An API's spec is derived from the framework's own signature and source.
        def switch(*args: Any, **kwargs: Any) -> Any:
            return (patched if self.in_use else original)(*args, **kwargs)

        switch.__dict__ = getattr(patched, "__dict__", {}) | vars(switch)
        return switch


def _is_function(value: Any) -> bool:
    """Static and class methods are left out, because a plain function would bind differently."""
    return inspect.isroutine(value) and callable(value) and not isinstance(value, staticmethod | classmethod)


def _modules_and_classes(package: str) -> Iterator[Any]:
    """Yield the package's public modules that are loaded, and the classes that they offer."""
    for name, module in list(sys.modules.items()):
        if package and name.partition(".")[0] == package and "._" not in name and module:
            yield module
            # `isinstance` would ask each object for its class, which makes lazy and deprecated ones act.
            classes = [value for value in vars(module).values() if issubclass(type(value), type)]
            yield from (one for one in classes if str(one.__module__).partition(".")[0] == package)
