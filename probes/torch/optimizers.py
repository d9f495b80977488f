"""Optimizers: a few steps from the same parameters and gradients."""

from collections.abc import Iterator
from typing import Any

import torch

from probes.cases.case import Case, Draw, call
from probes.cases.sampling import most_varied_first
from probes.torch import opinfo

_STEPS = 3


def take_steps(optimizer_class: Any, parameters: list[Any], gradients: list[list[Any]], **options: Any) -> Any:
    optimizer = optimizer_class([parameter.requires_grad_() for parameter in parameters], **options)
    for of_step in gradients:

        def closure(of_step: list[Any] = of_step) -> float:
            for parameter, gradient in zip(parameters, of_step, strict=True):
                parameter.grad = gradient
            return 1.0

        optimizer.step(closure)
    return parameters


def has_samples(name: str) -> bool:
    return name in opinfo.optimizer_infos() and name != "SparseAdam"  # It takes only sparse gradients.


def samples(name: str, dtype: str, seed: int) -> Iterator[Case]:
    draw = Draw(dtype, seed)

    def operands() -> list[Any]:
        return [draw(3, 4, low=-2, high=2), draw(2, 2, low=-2, high=2)]

    # At this rate a step is large beside the rounding of a half type. L-BFGS stops after one iteration,
    # since its gradients here belong to no function.
    fixed = {"lr": 0.1, "max_iter": 1} if name == "LBFGS" else {"lr": 0.1}
    settings = opinfo.optimizer_settings(name)
    if "foreach" in getattr(torch.optim, name).__init__.__code__.co_varnames:
        settings = [{**options, "foreach": position % 2 == 1} for position, options in enumerate(settings)]
    cases = [("", call(operands(), [operands() for _ in range(_STEPS)], **(options | fixed))) for options in settings]
    return most_varied_first(cases, dtype)
