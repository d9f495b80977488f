"""Checks `nn.Module`, its containers and its hooks, with tensors that are on the device."""

from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as every_module

from probes.calls.helping import aided
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.checks.tables import after, checks_on, fires, parameter


def _network(device: str) -> Any:
    """Return a small module whose forward pass only copies, so that it needs no arithmetic kernel."""

    class Network(nn.Module):  # type: ignore[misc]
        def forward(self, tensor: Any) -> Any:
            return tensor.clone()

    network = Network()
    network.device, network.weight, network.child = device, parameter(device), nn.Identity()
    network.register_buffer("count", put([3], device))
    return network


def _forward(network: Any) -> Any:
    return network(network.weight)


def _backward(network: Any) -> Any:
    return _forward(network).backward(put([1, 1], network.device))


def _loads_state_dict(network: Any) -> bool:
    network.load_state_dict({"weight": torch.tensor([5.0, 6]), "count": torch.tensor([7.0])})
    return is_on(network.weight, network.device) and values_of(network.weight) == [5, 6]


def _saves_extra_state(network: Any) -> bool:
    type(network).get_extra_state = lambda self: "extra"
    return bool(aided(network.state_dict)["_extra_state"] == "extra")


def _loads_extra_state(network: Any) -> bool:
    kept: list[Any] = []
    type(network).set_extra_state = lambda self, state: kept.append(state)
    aided(network.load_state_dict, {"_extra_state": "extra"}, strict=False)
    return kept == ["extra"]


def _casts(method: str, dtype: Any, *args: Any) -> Any:
    return lambda n: getattr(n, method)(*args).weight.dtype is dtype and values_of(n.weight) == [1, 2]


_HOOKS = {
    "forward_hook": _forward,
    "forward_pre_hook": _forward,
    "backward_hook": _backward,
    "full_backward_hook": _backward,
    "full_backward_pre_hook": _backward,
}
_STATE_HOOKS = {
    "state_dict_pre_hook": nn.Module.state_dict,
    "state_dict_post_hook": nn.Module.state_dict,
    "load_state_dict_pre_hook": _loads_state_dict,
    "load_state_dict_post_hook": _loads_state_dict,
}
_REGISTRATION_HOOKS = {
    "buffer_registration_hook": lambda n: n.register_buffer("more", n.count),
    "module_registration_hook": lambda n: n.add_module("more", nn.Identity()),
    "parameter_registration_hook": lambda n: n.register_parameter("more", n.weight),
}


def _calls_hook(owner: Any, name: str, trigger: Any, network: Any) -> bool:
    return fires(getattr(owner or network, name), lambda: trigger(network))


checks_on(
    _network,
    "nn.Module",
    {
        "": lambda n: values_of(_forward(n)) == [1, 2],
        "forward": lambda n: values_of(n.forward(n.count)) == [3],
        "add_module": lambda n: after(n.add_module("more", nn.Tanh()), isinstance(n.more, nn.Tanh)),
        "register_module": lambda n: after(n.register_module("more", nn.Tanh()), isinstance(n.more, nn.Tanh)),
        "register_buffer": lambda n: after(n.register_buffer("more", n.count), "more" in aided(n.state_dict)),
        "register_parameter": lambda n: after(n.register_parameter("more", n.weight), "more" in aided(n.state_dict)),
        "apply": lambda n: n.apply(lambda module: setattr(module, "seen", True)).child.seen,
        "buffers": lambda n: next(n.buffers()) is n.count,
        "named_buffers": lambda n: dict(n.named_buffers())["count"] is n.count,
        "parameters": lambda n: next(n.parameters()) is n.weight,
        "named_parameters": lambda n: dict(n.named_parameters())["weight"] is n.weight,
        "children": lambda n: list(n.children()) == [n.child],
        "named_children": lambda n: list(n.named_children()) == [("child", n.child)],
        "modules": lambda n: list(n.modules()) == [n, n.child],
        "named_modules": lambda n: list(n.named_modules()) == [("", n), ("child", n.child)],
        "get_buffer": lambda n: n.get_buffer("count") is n.count,
        "get_parameter": lambda n: n.get_parameter("weight") is n.weight,
        "get_submodule": lambda n: n.get_submodule("child") is n.child,
        "set_submodule": lambda n: after(n.set_submodule("child", nn.Tanh()), isinstance(n.child, nn.Tanh)),
        "get_extra_state": _saves_extra_state,
        "set_extra_state": _loads_extra_state,
        "train": lambda n: not n.train(False).child.training and n.train().child.training,
        "eval": lambda n: not n.eval().child.training,
        "extra_repr": lambda n: n.extra_repr() == "" and "child" in repr(n),
        "requires_grad_": lambda n: not n.requires_grad_(False).weight.requires_grad,
        "zero_grad": lambda n: after(aided(_backward, n), n.zero_grad(), n.weight.grad is None),
        "state_dict": lambda n: values_of(n.state_dict()["weight"]) == [1, 2],
        "load_state_dict": _loads_state_dict,
        "half": _casts("half", torch.float16),
        "bfloat16": _casts("bfloat16", torch.bfloat16),
        "double": _casts("double", torch.float64),
        "float": _casts("float", torch.float32),
        "type": _casts("type", torch.float16, torch.float16),
        "cpu": lambda n: is_on(n.cpu().weight, "cpu") and values_of(n.weight) == [1, 2],
        "to": lambda n: is_on(aided(n.cpu).to(n.device).weight, n.device) and values_of(n.weight) == [1, 2],
        "to_empty": lambda n: is_on(nn.Linear(2, 2, device="meta").to_empty(device=n.device).weight, n.device),
        "share_memory": lambda n: aided(n.share_memory().weight.is_shared),
        "compile": lambda n: after(n.compile(backend="eager"), values_of(_forward(n)) == [1, 2]),
        **{f"register_{h}": partial(_calls_hook, None, f"register_{h}", t) for h, t in (_HOOKS | _STATE_HOOKS).items()},
    },
)
checks_on(
    _network,
    "nn.modules.module",
    {
        f"register_module_{hook}": partial(_calls_hook, every_module, f"register_module_{hook}", trigger)
        for hook, trigger in (_HOOKS | _REGISTRATION_HOOKS).items()
    },
    alone=True,  # For the rest of the process, torch remembers which kind of global backward hook was used.
)
checks_on(
    _network,
    "nn.utils",
    {
        "skip_init": lambda n: is_on(nn.utils.skip_init(nn.Linear, 2, 2, device=n.device).weight, n.device),
        "stateless.functional_call": lambda n: values_of(nn.utils.stateless.functional_call(n, {}, n.count)) == [3],
    },
)
checks_on(_network, "nn.Sequential", {"": lambda n: values_of(nn.Sequential(n, n)(n.count)) == [3]})


def _holds_item(kind: Any, item: Any) -> bool:
    return kind([item])[0] is item


_LIST_CHECKS: dict[str, Any] = {
    "append": lambda kind, item: list(kind().append(item)) == [item],
    "extend": lambda kind, item: len(kind().extend(aided(kind().append, item))) == 1,
    "insert": lambda kind, item: after((held := kind()).insert(0, item), held[0] is item),
    "pop": lambda kind, item: aided(kind().append, item).pop(0) is item,
}
_DICT_CHECKS: dict[str, Any] = {
    "": lambda kind, item: kind({"a": item})["a"] is item,
    "keys": lambda kind, item: list(kind({"a": item}).keys()) == ["a"],
    "values": lambda kind, item: next(iter(kind({"a": item}).values())) is item,
    "items": lambda kind, item: dict(kind({"a": item}).items())["a"] is item,
    "clear": lambda kind, item: after((held := kind({"a": item})).clear(), len(held) == 0),
    "pop": lambda kind, item: kind({"a": item}).pop("a") is item,
    "update": lambda kind, item: after((held := kind()).update({"a": item}), held["a"] is item),
}
_PARAMETER_DICT_CHECKS: dict[str, Any] = {
    "copy": lambda kind, item: kind({"a": item}).copy()["a"] is item,
    "fromkeys": lambda kind, item: kind().fromkeys(["a"], item)["a"] is item,
    "get": lambda kind, item: kind({"a": item}).get("a") is item,
    "popitem": lambda kind, item: kind({"a": item}).popitem()[1] is item,
    "setdefault": lambda kind, item: kind().setdefault("a", item) is item,
}
for _kind, _item, _table in (
    (nn.Sequential, _network, _LIST_CHECKS),
    (nn.ModuleList, _network, {"": _holds_item, **_LIST_CHECKS}),
    (nn.ParameterList, parameter, {"": _holds_item, **_LIST_CHECKS}),
    (nn.ModuleDict, _network, _DICT_CHECKS),
    (nn.ParameterDict, parameter, _DICT_CHECKS | _PARAMETER_DICT_CHECKS),
):
    for _member, _behaves in _table.items():
        # Making the container is the check of the class itself, and only serves those of its members.
        _make = partial(aided, _kind) if _member else _kind
        checks_on(_item, f"nn.{_kind.__name__}", {_member: partial(_behaves, _make)})
