"""Checks optimizers' state and hooks, learning-rate schedulers, and a tensor's autograd and memory methods."""

import copy
from functools import partial
from typing import Any

import torch
from torch.optim import lr_scheduler as schedulers

from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.checks.tables import after, checks_on, fires, parameter


def _optimizer(device: str) -> Any:
    weight = parameter(device)
    weight.grad = put([2, 4], device)
    optimizer = torch.optim.SGD([weight], lr=0.5, momentum=0.5)
    optimizer.weight = weight
    optimizer.step()
    return optimizer


def _loads_state_dict(optimizer: Any) -> bool:
    saved = copy.copy(optimizer.state_dict())
    saved["state"] = {0: {"momentum_buffer": torch.tensor([5.0, 6])}}
    optimizer.load_state_dict(saved)
    momentum = optimizer.state[optimizer.weight]["momentum_buffer"]
    return bool(momentum.device == optimizer.weight.device and values_of(momentum) == [5, 6])


_HOOKS: dict[str, Any] = {
    "step": lambda o: o.step(),
    "state_dict": lambda o: o.state_dict(),
    "load_state_dict": _loads_state_dict,
}


def _calls_hook(name: str, trigger: Any, optimizer: Any) -> bool:
    return fires(getattr(optimizer, name), lambda: trigger(optimizer))


checks_on(
    _optimizer,
    "optim.Optimizer",
    {
        **dict.fromkeys(
            ("", "step"), lambda o: after(before := values_of(o.weight), o.step(), values_of(o.weight) != before)
        ),
        "add_param_group": lambda o: after(
            o.add_param_group({"params": parameter(o.weight.device)}), len(o.param_groups) == 2
        ),
        "zero_grad": lambda o: after(o.zero_grad(), o.weight.grad is None),
        "state_dict": lambda o: o.state_dict()["state"][0]["momentum_buffer"].device == o.weight.device,
        "load_state_dict": _loads_state_dict,
        **{
            (name := f"register_{event}_{when}_hook"): partial(_calls_hook, name, trigger)
            for event, trigger in _HOOKS.items()
            for when in ("pre", "post")
        },
    },
)

_SCHEDULERS: dict[str, Any] = {
    "LambdaLR": lambda o: (lambda epoch: 0.5**epoch,),
    "MultiplicativeLR": lambda o: (lambda epoch: 0.5,),
    "StepLR": lambda o: (1,),
    "MultiStepLR": lambda o: ([1, 2],),
    "ConstantLR": lambda o: (0.5, 2),
    "LinearLR": lambda o: (),
    "ExponentialLR": lambda o: (0.5,),
    "PolynomialLR": lambda o: (),
    "CosineAnnealingLR": lambda o: (4,),
    "CosineAnnealingWarmRestarts": lambda o: (4,),
    "CyclicLR": lambda o: (0.1, 0.5, 4),
    "OneCycleLR": lambda o: (0.5, 10),
    "ReduceLROnPlateau": lambda o: ("min", 0.1, 0),
    "SequentialLR": lambda o: ([schedulers.ConstantLR(o), schedulers.StepLR(o, 1)], [1]),
}


def _scheduler(name: str, optimizer: Any) -> Any:
    if name == "ChainedScheduler":
        return schedulers.ChainedScheduler([schedulers.StepLR(optimizer, 1)])
    return getattr(schedulers, name)(optimizer, *_SCHEDULERS[name](optimizer))


def _changes_rate(name: str, optimizer: Any) -> bool:
    """Return whether the learning rate changes as the optimizer steps, and survives saving and loading."""
    scheduler = _scheduler(name, optimizer)
    first = optimizer.param_groups[0]["lr"]
    for _ in range(2):
        optimizer.step()
        scheduler.step(*([put(1, optimizer.weight.device)] if name == "ReduceLROnPlateau" else []))
    rates, saved = scheduler.get_last_lr(), scheduler.state_dict()
    restored = _scheduler(name, optimizer)
    restored.load_state_dict(saved)
    return bool(rates != [first] and restored.get_last_lr() == rates)


for _name in (*_SCHEDULERS, "ChainedScheduler", "LRScheduler"):
    _used = ("step", "get_lr", "get_last_lr", "state_dict", "load_state_dict")
    _rows = ["", *(member for member in _used if member in vars(getattr(schedulers, _name)))]
    _example = "StepLR" if _name == "LRScheduler" else _name
    checks_on(_optimizer, f"optim.lr_scheduler.{_name}", dict.fromkeys(_rows, partial(_changes_rate, _example)))


def _backward(leaf: Any, result: Any = None) -> Any:
    return (leaf.clone() if result is None else result).backward(put([3, 4], leaf.device))


def _retains_grad(leaf: Any) -> bool:
    (inner := leaf.clone()).retain_grad()
    _backward(leaf, inner.clone())
    return bool(values_of(inner.grad) == [3, 4])


checks_on(
    parameter,
    "Tensor",
    {
        "": lambda x: isinstance(x.detach(), torch.Tensor) and values_of(x) == [1, 2],
        "backward": lambda x: after(_backward(x), values_of(x.grad) == [3, 4]),
        "register_hook": lambda x: fires(x.register_hook, lambda: _backward(x)),
        "register_post_accumulate_grad_hook": lambda x: fires(
            x.register_post_accumulate_grad_hook, lambda: _backward(x)
        ),
        "retain_grad": _retains_grad,
        "grad_fn": lambda x: x.grad_fn is None and x.clone().grad_fn is not None,
        "requires_grad_": lambda x: not x.requires_grad_(False).requires_grad,
        "cpu": lambda x: is_on(x.cpu(), "cpu") and x.cpu().tolist() == [1, 2],
        "device get_device": lambda x: x.get_device() == (-1 if x.device.index is None else x.device.index),
        "data_ptr": lambda x: x.data_ptr() + 4 == x[1].data_ptr(),
        "untyped_storage": lambda x: x.untyped_storage().nbytes() == 8 and x.untyped_storage().device == x.device,
        "storage": lambda x: x.storage().size() == 2,
        "storage_type": lambda x: x.storage_type().dtype is torch.float32,
        "is_pinned": lambda x: not x.is_pinned(),
        "is_shared share_memory_": lambda x: x.share_memory_().is_shared(),
        "apply_": lambda x: values_of(x.detach().apply_(lambda value: value + 1)) == [2, 3],
        "map_": lambda x: values_of(x.detach().map_(x.detach(), lambda a, b: a + b)) == [2, 4],
    },
)
