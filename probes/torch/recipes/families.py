"""The families of `torch.distributions`: how each one is made, and valid parameters for it in any dtype."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import distributions

from probes.cases.case import Draw, Tensor
from probes.cases.numerics import is_inexact

Maker = Callable[..., Any]  # It takes a family's parameters and `validate_args`, by name.

_BOUNDS = {
    **dict.fromkeys(("loc", "logits", "cov_factor"), (-1.0, 1.0)),
    "probs": (0.2, 0.8),
    "scale": (0.3, 0.6),
    # Larger ones overflow a half type, or leave the result as a difference of nearly equal terms.
    "GeneralizedPareto.concentration": (0.1, 0.2),
    **dict.fromkeys(("VonMises.concentration", "Beta.concentration0", "Beta.concentration1"), (0.5, 1.5)),
    "ContinuousBernoulli.probs": (0.05, 0.15),
    "Wishart.df": (5, 6),
}
_SHAPES = {"temperature": (), "cov_factor": (3, 2), "LKJCholesky.concentration": ()}
_FIXED = {"Uniform.low": 0.5, "Uniform.high": 3, "Binomial.total_count": 5, "NegativeBinomial.total_count": 5}
_NUMBERS = {"Multinomial.total_count": 5, "LKJCholesky.dim": 3}  # These cannot be tensors.
# These have defaults, or are another way to give a parameter that is not left out.
_LEFT_OUT = ("validate_args", "lims", "logits", "covariance_matrix", "precision_matrix")


def _independent(loc: Any, scale: Any, validate_args: bool) -> Any:
    return distributions.Independent(distributions.Normal(loc, scale, validate_args), 1, validate_args)


def _mixture(probs: Any, loc: Any, scale: Any, validate_args: bool) -> Any:
    weights = distributions.Categorical(probs, validate_args=validate_args)
    return distributions.MixtureSameFamily(weights, distributions.Normal(loc, scale, validate_args), validate_args)


def _transformed(loc: Any, scale: Any, validate_args: bool) -> Any:
    base = distributions.Normal(loc, scale, validate_args)
    return distributions.TransformedDistribution(base, [distributions.ExpTransform()], validate_args)


def subclasses(base: type) -> dict[str, Any]:
    """Return the classes with this base that `torch.distributions` exports, by their names there."""
    exported = {name: getattr(distributions, name) for name in distributions.__all__}
    return {name: value for name, value in exported.items() if inspect.isclass(value) and issubclass(value, base)}


FAMILIES = subclasses(distributions.Distribution)
FAMILIES["relaxed_bernoulli.LogitRelaxedBernoulli"] = distributions.relaxed_bernoulli.LogitRelaxedBernoulli
MAKERS: dict[str, Maker] = FAMILIES | {
    "Independent": _independent,
    "MixtureSameFamily": _mixture,
    "TransformedDistribution": _transformed,
    # An abstract class is used through a family that derives from it.
    "Distribution": distributions.Gamma,
    "ExponentialFamily": distributions.Gamma,
}


def parameters_of(make: Maker, draw: Draw, by_logits: bool = False) -> dict[str, Any]:
    """Return small parameters, since a log-density is a difference of terms that grow with them."""
    wanted = inspect.signature(make).parameters
    names = ["logits" if by_logits and name == "probs" else name for name in wanted if name not in _LEFT_OUT]
    return {name: _parameter(f"{make.__name__}.{name}", name, draw) for name in names}


def _parameter(full_name: str, name: str, draw: Draw) -> Tensor | int:
    if full_name in _NUMBERS:
        return _NUMBERS[full_name]
    if full_name in _FIXED:
        return draw.of([_FIXED[full_name]] * 3)
    if name == "scale_tril":
        return draw.of(np.tril(draw(3, 3, low=0.1, high=0.3).values, -1) + np.eye(3))
    low, high = _BOUNDS.get(full_name, _BOUNDS.get(name, (2.5, 3.5)))
    if not is_inexact(draw.dtype.name) and high < 4:
        low, high = 1, 3
    return draw(*_SHAPES.get(full_name, _SHAPES.get(name, (3,))), low=low, high=high)


def inside_support(make: Maker, parameters: dict[str, Any]) -> Any:
    """Return two draws from the distribution, made on the host in fp64."""
    on_host = {
        name: torch.from_numpy(np.real(value.values).astype(float)) if isinstance(value, Tensor) else value
        for name, value in parameters.items()
    }
    if "probs" in on_host:
        on_host["probs"] = on_host["probs"].clamp(0.1, 0.9)
    if "df" in on_host:
        on_host["df"] = on_host["df"].clamp(min=2.5)
    torch.default_generator.manual_seed(0)
    return make(**on_host, validate_args=False).sample((2,))
