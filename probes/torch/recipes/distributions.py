"""`torch.distributions`: a row for each family and transform, and for each member of theirs that computes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import distributions

from probes.cases.case import Case, Draw, call, exactly
from probes.cases.numerics import is_inexact
from probes.cases.shared import SAMPLE_SIZE
from probes.torch.recipes.families import FAMILIES, MAKERS, Maker, inside_support, parameters_of, subclasses
from probes.torch.recipes.registry import recipe

_METHODS = "log_prob cdf icdf entropy sample rsample expand enumerate_support"
_PROPERTIES = """
    mean mode variance stddev logits probs loc scale df rate concentration concentration0 concentration1 temperature
    scale_tril covariance_matrix precision_matrix mixture_distribution component_distribution
"""
# A base class's methods have their rows on the families, and an `Independent` that joins axes cannot list its support.
_NO_ROW = {"Distribution": _METHODS, "ExponentialFamily": _METHODS, "Independent": "enumerate_support"}


def _cases(make: Maker, member: str, draw: Draw) -> list[Case]:
    # `probs` computes something only if the distribution was given logits.
    parameters = parameters_of(make, draw, by_logits=member == "probs")
    if member == "mode" and "probs" in parameters:
        # A discrete mode jumps at a tie or a whole number, and these are far from both.
        parameters["probs"] = draw.of([0.25, 0.7, 0.375] if is_inexact(draw.dtype.name) else [0, 1, 0])
    if member == "mode" and make is distributions.Beta:
        parameters = {name: draw(3, low=2, high=4) for name in parameters}  # Up to one, it has no single mode.
    if member in ("sample", "rsample"):
        return [call(parameters, (SAMPLE_SIZE,))]
    if member == "icdf":
        return [call(parameters, draw(3, low=0.1, high=0.9))]
    if member in ("log_prob", "cdf"):
        inside = inside_support(make, parameters)
        # Integer parameters do not make a continuous support integer.
        dtype = draw.dtype.name if is_inexact(draw.dtype.name) else "fp32"
        return [call(parameters, exactly(inside.numpy(), dtype if inside.is_floating_point() else "int64"))]
    return [call(parameters)]


def _made(make: Maker, parameters: dict[str, Any]) -> Any:
    # Validation would add comparison kernels of its own. Inner distributions go by the default, which `compile` sets.
    distributions.Distribution.set_default_validate_args(False)
    return make(**parameters, validate_args=False)


def _use(make: Maker, member: str, api: Any, parameters: dict[str, Any], *args: Any) -> Any:
    made = _made(make, parameters)
    used = getattr(made, member)
    if member == "expand":
        args = ((2, *made.batch_shape),)
    result = used(*args) if callable(used) else used
    if member in ("sample", "rsample") and result.dim() > 1:
        # One component is compared. A matrix's first one may be a constant.
        return result[..., -1, 0].reshape(len(result), -1)[:, 0] if result.dim() > 2 else result[:, 0]
    return _contents(result) if isinstance(result, distributions.Distribution) else result


def _contents(made: Any) -> list[Any]:
    """Return a distribution's batch shape, and the tensors that it and its inner distributions hold."""
    inner = [_contents(part) for part in vars(made).values() if isinstance(part, distributions.Distribution)]
    return [tuple(made.batch_shape), *filter(torch.is_tensor, vars(made).values()), *inner]


for _name, _family in FAMILIES.items():
    _own = sorted({*_METHODS.split(), *_PROPERTIES.split()} & vars(_family).keys() - {*_NO_ROW.get(_name, "").split()})
    for _row, _member in {_name: "log_prob", **{f"{_name}.{member}": member for member in _own}}.items():
        _make = MAKERS[_name]
        recipe(f"distributions.{_row}", through=partial(_use, _make, _member))(partial(_cases, _make, _member))


@recipe(
    "distributions.ExponentialFamily.entropy",
    through=lambda api, parameters: api(_made(distributions.Exponential, parameters)),
)
def _entropy_by_autograd(draw: Draw) -> list[Case]:
    """Each family has a formula of its own, so the base class's method is called by name."""
    return [call({"rate": draw(3, low=0.3, high=1)})]


def _divergence(api: Any, family: str, first: dict[str, Any], second: dict[str, Any]) -> Any:
    return api(_made(getattr(distributions, family), first), _made(getattr(distributions, family), second))


@recipe("distributions.kl_divergence", through=_divergence)
def _far_apart(draw: Draw) -> list[Case]:
    """The divergence of two close distributions is a difference of nearly equal terms."""
    normals = ({"loc": draw(3, low=low, high=low + 1), "scale": draw(3, low=1, high=2)} for low in (0, 4))
    return [call("Normal", *normals), call("Categorical", {"probs": draw.of([1, 2, 8])}, {"probs": draw.of([8, 1, 1])})]


# Transforms


def _transform(name: str, x: Any) -> Any:
    """Return a transform that takes `x`. Those that are not listed need no arguments."""
    parts = [distributions.ExpTransform(), distributions.SigmoidTransform(), distributions.SoftplusTransform()]
    arguments: dict[str, Callable[[], tuple[Any, ...]]] = {
        "AffineTransform": lambda: (1, x[0]),
        "CatTransform": lambda: (parts[:2], 0, [1, len(x) - 1]),
        "ComposeTransform": lambda: (parts[:2],),
        "CumulativeDistributionTransform": lambda: (distributions.Exponential(x[0], validate_args=False),),
        "IndependentTransform": lambda: (parts[0], 1),
        "PowerTransform": lambda: (x[0],),
        "ReshapeTransform": lambda: (x.shape, (x.numel(),)),
        "StackTransform": lambda: (parts,),
    }
    return getattr(distributions, name)(*arguments.get(name, tuple)())


def _transformed(name: str, api: Any, x: Any) -> Any:
    return _transform(name, x)(x)


def _log_determinant(name: str, api: Any, x: Any) -> Any:
    transform = _transform(name, x)
    return transform.log_abs_det_jacobian(x, transform(x))


def _in_every_domain(draw: Draw) -> list[Case]:
    return [call(draw(3, 3, low=0.4, high=0.8) if is_inexact(draw.dtype.name) else draw(3, 3, low=1, high=2))]


for _name in subclasses(distributions.Transform):
    _concrete = "AffineTransform" if _name == "Transform" else _name
    recipe(f"distributions.{_name}", through=partial(_transformed, _concrete))(_in_every_domain)

# torch documents these members on the base class only.
recipe("distributions.Transform.log_abs_det_jacobian", through=partial(_log_determinant, "SigmoidTransform"))(
    _in_every_domain
)
recipe("distributions.Transform.inv", through=lambda api, x: distributions.ExpTransform().inv(x))(_in_every_domain)
recipe("distributions.Transform.sign", through=lambda api, x: distributions.AffineTransform(0, x).sign)(
    _in_every_domain
)
