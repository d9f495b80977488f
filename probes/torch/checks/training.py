"""Checks optimizers' state and hooks, learning-rate schedulers, and a tensor's autograd and memory methods."""

from functools import partial
from typing import Any

import torch
from torch.optim import lr_scheduler as schedulers

from probes.calls.helping import aided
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
    saved = dict(aided(optimizer.state_dict))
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
            o.add_param_group({"params": aided(parameter, o.weight.device)}), len(o.param_groups) == 2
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
    "SequentialLR": lambda o: ([aided(schedulers.ConstantLR, o), aided(schedulers.StepLR, o, 1)], [1]),
}


def _scheduler(name: str, optimizer: Any) -> Any:
    if name == "ChainedScheduler":
        return schedulers.ChainedScheduler([aided(schedulers.StepLR, optimizer, 1)])
    return getattr(schedulers, name)(optimizer, *_SCHEDULERS[name](optimizer))


def _rates(optimizer: Any) -> list[float]:
    return [group["lr"] for group in optimizer.param_groups]


def _step_twice(scheduler: Any, optimizer: Any) -> Any:
    on_plateau = isinstance(scheduler, schedulers.ReduceLROnPlateau)
    for _ in range(2):
        aided(optimizer.step)
        scheduler.step(*([put(1, optimizer.weight.device)] if on_plateau else []))
    return scheduler


def _stepped(name: str, optimizer: Any) -> Any:
    return aided(_step_twice, aided(_scheduler, name, optimizer), optimizer)


def _changes_rate(make: Any, name: str, optimizer: Any) -> bool:
    scheduler = make(name, optimizer)
    first = _rates(optimizer)
    _step_twice(scheduler, optimizer)
    return _rates(optimizer) != first


def _restores_rate(name: str, optimizer: Any) -> bool:
    saved, rates = aided(_stepped(name, optimizer).state_dict), _rates(optimizer)
    restored = aided(_scheduler, name, optimizer)
    restored.load_state_dict(saved)
    return bool(aided(restored.get_last_lr) == rates)


_SCHEDULER_CHECKS: dict[str, Any] = {
    "": partial(_changes_rate, _scheduler),
    "step": partial(_changes_rate, partial(aided, _scheduler)),
    "get_lr": lambda name, o: [0 < rate <= 1 for rate in _stepped(name, o).get_lr()] == [True],
    "get_last_lr": lambda name, o: _stepped(name, o).get_last_lr() == _rates(o),
    "state_dict": lambda name, o: _stepped(name, o).state_dict()["_last_lr"] == _rates(o),
    "load_state_dict": _restores_rate,
}
for _name in (*_SCHEDULERS, "ChainedScheduler", "LRScheduler"):
    _example = "StepLR" if _name == "LRScheduler" else _name
    _rows = [member for member in _SCHEDULER_CHECKS if not member or member in vars(getattr(schedulers, _name))]
    checks_on(
        _optimizer, f"optim.lr_scheduler.{_name}", {row: partial(_SCHEDULER_CHECKS[row], _example) for row in _rows}
    )


def _backward(leaf: Any, result: Any = None) -> Any:
    return (aided(leaf.clone) if result is None else result).backward(put([3, 4], leaf.device))


def _retains_grad(leaf: Any) -> bool:
    (inner := aided(leaf.clone)).retain_grad()
    aided(_backward, leaf, aided(inner.clone))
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
        "grad_fn": lambda x: x.grad_fn is None and aided(x.clone).grad_fn is not None,
        "requires_grad_": lambda x: not x.requires_grad_(False).requires_grad,
        "cpu": lambda x: is_on(x.cpu(), "cpu") and x.cpu().tolist() == [1, 2],
        "get_device": lambda x: x.get_device() == (-1 if x.device.index is None else x.device.index),
        "data_ptr": lambda x: x.data_ptr() + 4 == aided(x.__getitem__, 1).data_ptr(),
        "untyped_storage": lambda x: x.untyped_storage().nbytes() == 8 and x.untyped_storage().device == x.device,
        "storage": lambda x: x.storage().size() == 2,
        "storage_type": lambda x: x.storage_type().dtype is torch.float32,
        "is_pinned": lambda x: not x.is_pinned(),
        "is_shared": lambda x: x.is_shared() == aided(aided(x.untyped_storage).is_shared),
        "share_memory_": lambda x: aided(x.share_memory_().is_shared),
        "apply_": lambda x: values_of(x.detach().apply_(lambda value: value + 1)) == [2, 3],
        "map_": lambda x: values_of(x.detach().map_(x.detach(), lambda a, b: a + b)) == [2, 4],
    },
)
checks_on(str, "Tensor", {"device": lambda device: put([1], device).device.type == torch.device(device).type})
