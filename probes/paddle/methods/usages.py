"""Decides how to call each member: by a call written here, by the API's own probe, or with no arguments."""

import inspect
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import paddle

from probes.calls.steps import preparing
from probes.cases.case import Draw, call
from probes.cases.recipe import Recipe
from probes.paddle import catalogue


@dataclass(frozen=True)
class Usage:
    recipe: Recipe
    # It is False if the result is an address, a name or another value that differs between modes.
    comparable: bool = True


def _tensor_array(tensor: Any) -> Any:
    with preparing():
        return paddle.tensor.create_array("float32", [tensor])


def _with_a_use(tensor: Any) -> Any:
    """Return the tensor after using it in an operation, so that it has a first use."""
    with preparing():
        paddle.assign(tensor)
    return tensor


def _with_stored_value(tensor: Any) -> Any:
    """Return the tensor after storing a value in its scope, which a static variable needs for getting or setting."""
    if not paddle.in_dynamic_mode():
        with preparing():
            held = paddle.static.global_scope().var(tensor.name).get_tensor()
            held.set(np.zeros((3, 4), "float32"), paddle.CPUPlace())
    return tensor


def _with_gradient(tensor: Any) -> Any:
    tensor.stop_gradient = False
    return tensor


def _without_result(use: Callable[[Any, Any], Any]) -> Callable[[Any, Any], None]:
    def used(member: Any, tensor: Any) -> None:
        use(member, tensor)

    return used


# Each function takes the unbound member and a tensor of the class.
_EXPLICIT_CALLS: dict[str, Callable[[Any, Any], Any]] = {
    "__format__": lambda member, x: member(x, ""),
    "__getattribute__": lambda member, x: member(x, "shape"),
    "__setattr__": lambda member, x: member(x, "stop_gradient", False),
    "__reduce_ex__": lambda member, x: member(x, pickle.DEFAULT_PROTOCOL),
    "backward": lambda member, x: member(_with_gradient(x).clone()),
    "register_hook": _without_result(lambda member, x: member(_with_gradient(x), lambda gradient: gradient)),
    "to": lambda member, x: member(x, "float64"),
    "requires_grad_": lambda member, x: member(x, False),
    "broadcast_shape": lambda member, x: member([2, 1], [3]),
    "broadcast_shapes": lambda member, x: member([2, 1], [3]),
    "append": _without_result(lambda member, x: member(_tensor_array(x), x)),
    "pop": lambda member, x: member(_tensor_array(x)),
    "to_string": lambda member, x: member(x, True),
    "first_use": lambda member, x: member(_with_a_use(x)),
    "is_same": lambda member, x: member(x, x),
    "set_value": lambda member, x: member(_with_stored_value(x), np.ones((3, 4), "float32")),
    "get_value": lambda member, x: member(_with_stored_value(x)),
    "set_shape": lambda member, x: member(x, [3, 4]),
    "set_type": lambda member, x: member(x, x.type()),
}
_SAFE_WITHOUT_ARGUMENTS = {
    "__repr__",
    "__str__",
    "__hash__",
    "__dir__",
    "__sizeof__",
    "__dlpack__",
    "__dlpack_device__",
}
_INCOMPARABLE = {"__hash__", "__dir__", "__sizeof__", "__reduce_ex__", "data_ptr", "stop_gradient", "requires_grad"}


def usage_of(owner: type, name: str) -> Usage | None:
    """Return how to use a member of the class, or None if there is no safe way to call it."""
    member = inspect.getattr_static(owner, name)
    if not inspect.isroutine(getattr(owner, name, None)) or isinstance(member, property):
        return _on_a_tensor(name, lambda tensor: getattr(tensor, name))
    member = getattr(owner, name)
    if name in _EXPLICIT_CALLS:
        return _on_a_tensor(name, lambda tensor: _EXPLICIT_CALLS[name](member, tensor))
    if name[0] == "_" and name[1] != "_":
        return None  # Calling an unknown private member could free or share memory.
    probe = catalogue.probe_for(f"paddle.Tensor.{name}", member) if hasattr(paddle.Tensor, name) else None
    if isinstance(probe, Recipe):
        return Usage(probe)
    return _on_a_tensor(name, member) if name[0] != "_" or name in _SAFE_WITHOUT_ARGUMENTS else None


def _on_a_tensor(name: str, use: Callable[[Any], Any]) -> Usage:
    recipe = Recipe(use, lambda dtype, seed: [call(Draw(dtype, seed)(3, 4))])
    return Usage(recipe, comparable=name not in _INCOMPARABLE)


def signature_difference(member: Any, eager: Any) -> str:
    """Return the parameters that are missing, added or have another default, as in `-out, +name, axis=0`.

    Return an empty string if the signatures are the same or cannot be compared.
    """
    try:
        ours, theirs = (dict(list(inspect.signature(f).parameters.items())[1:]) for f in (member, eager))
    except (TypeError, ValueError):
        return ""
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in (*ours.values(), *theirs.values())):
        return ""
    changes = [f"-{name}" for name in theirs if name not in ours] + [f"+{name}" for name in ours if name not in theirs]
    for name in filter(theirs.__contains__, ours):
        default = ours[name].default
        if repr(default) != repr(theirs[name].default):
            changes.append(f"{name} (no default)" if default is inspect.Parameter.empty else f"{name}={default!r}")
    return ", ".join(changes)
