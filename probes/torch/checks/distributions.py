"""What a distribution declares about itself. Each declaration is held against what it then does on the device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.distributions import constraints

from probes.calls.helping import aided
from probes.calls.steps import preparing
from probes.cases.case import Draw, Tensor
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, put, values_of
from probes.torch.recipes.families import FAMILIES, MAKERS, Maker, parameters_of

Values = dict[str, Any]  # Each parameter as an integer, or as a tensor's values.


def _on(device: str, values: Values) -> dict[str, Any]:
    return {name: value if isinstance(value, int) else put(value, device) for name, value in values.items()}


def _raises(kind: type[Exception], function: Callable[[], object]) -> bool:
    try:
        function()
    except kind:
        return True
    return False


def _all(flags: Any) -> bool:
    return bool(aided(flags.cpu).all())


def _arg_constraints(make: Maker, values: Values, device: str) -> None:
    given = _on(device, values)
    declared = aided(make, **given, validate_args=False).arg_constraints
    constrained = [name for name in declared if name in given]
    for name in constrained:
        if not constraints.is_dependent(declared[name]):
            expect(_all(declared[name].check(given[name])), f"a valid {name} meets its constraint")
    # A family that is made of others declares nothing, and leaves the refusal to them.
    spoilt = (constrained or list(given))[0]
    given[spoilt] = put(torch.tensor(values[spoilt]).fill_(torch.nan).tolist(), device)
    expect(_raises(ValueError, lambda: make(**given, validate_args=True)), f"an invalid {spoilt} is refused")


def _support(make: Maker, values: Values, device: str) -> None:
    """The draws come from the host, so that a device that cannot sample still gets a verdict."""
    support = aided(make, **_on(device, values), validate_args=False).support
    with preparing():
        torch.default_generator.manual_seed(0)
        drawn = make(**_on("cpu", values), validate_args=False).sample((4,))
        # A discrete support may ask for an exact sum, which a device owes only to integers.
        inside = (drawn.long() if support.is_discrete else drawn).to(device)
        outside = torch.full(drawn.shape, torch.nan).to(device)
    expect(_all(support.check(inside)), "draws lie in the support")
    expect(not aided(support.check(outside).cpu).any(), "NaN lies outside the support")


def _has_rsample(make: Maker, values: Values, device: str) -> None:
    given = _on(device, values)
    for tensor in filter(torch.is_tensor, given.values()):
        aided(tensor.requires_grad_)
    made = aided(make, **given, validate_args=False)
    if made.has_rsample:
        expect(aided(made.rsample).requires_grad, "a draw is differentiable in the parameters")
    else:
        expect(_raises(NotImplementedError, made.rsample), "there is no differentiable draw")


def _has_enumerate_support(make: Maker, values: Values, device: str) -> None:
    made = aided(make, **_on(device, values), validate_args=False)
    if made.has_enumerate_support:
        listed = aided(made.enumerate_support)
        with preparing():
            total = make(**_on("cpu", values), validate_args=False).log_prob(listed.cpu().round()).exp().sum(0)
        expect(_all((total - 1).abs() < 1e-3), "the listed values have all of the probability")
    else:
        expect(_raises(NotImplementedError, made.enumerate_support), "the support cannot be listed")


def _param_shape(make: Maker, values: Values, device: str) -> None:
    made = aided(make, **_on(device, values), validate_args=False)
    expect(made.param_shape == (len(values["probs"]),), "it is the shape of the probabilities")


def _batch_shape(make: Maker, values: Values, device: str) -> None:
    made = aided(make, **_on(device, values), validate_args=False)
    expect(made.batch_shape == (len(values_of(aided(getattr, made, "mean"))),), "each member of the batch has a mean")


def _event_shape(make: Maker, values: Values, device: str) -> None:
    made = aided(make, **_on(device, values), validate_args=False)
    expect(made.event_shape == aided(made.sample).shape[1:], "it is the shape of a draw, after the batch")


_DECLARATIONS = {
    "arg_constraints": _arg_constraints,
    "support": _support,
    "has_rsample": _has_rsample,
    "has_enumerate_support": _has_enumerate_support,
    "param_shape": _param_shape,
    "batch_shape": _batch_shape,
    "event_shape": _event_shape,
}

for _name, _family in FAMILIES.items():
    _parameters = parameters_of(MAKERS[_name], Draw("fp32", 0))
    _values = {
        name: value.values.tolist() if isinstance(value, Tensor) else value for name, value in _parameters.items()
    }
    if "probs" in _values:
        _values["probs"] = [0.25, 0.25, 0.5]  # Validation wants those of a categorical family to add up to one.
    for _member, _holds in _DECLARATIONS.items():
        if _member in vars(_family):
            check(f"distributions.{_name}.{_member}")(partial(_holds, MAKERS[_name], _values))
