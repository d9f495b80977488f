"""`torch.distributions`: parameters from each class's constraints, and a row for each member that it defines."""

import inspect
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import distributions
from torch.distributions import constraints

from probes.cases.case import Case, Draw, Tensor, call, exactly
from probes.cases.numerics import is_inexact
from probes.cases.shared import SAMPLE_SIZE
from probes.torch.recipes.registry import recipe

_MEMBERS = ("log_prob", "cdf", "icdf", "entropy", "mean", "variance", "sample", "rsample")
# Larger ones overflow a half type, or leave the result as a difference of nearly equal terms.
_CONCENTRATIONS = {"GeneralizedPareto": (0.1, 0.2), "VonMises": (0.5, 1.5), "Beta": (0.5, 1.5)}
_FIXED: dict[str, dict[str, Any]] = {
    "Uniform": {"low": 0.5, "high": 3},
    "Binomial": {"total_count": 5},
    "NegativeBinomial": {"total_count": 5},
}


def _parameters(family: Any, draw: Draw) -> dict[str, Tensor]:
    """Return small parameters, since a log-density is a difference of terms that grow with them."""
    wanted = inspect.signature(family).parameters
    names = [name for name in wanted if name not in ("validate_args", "logits")]
    fixed = _FIXED.get(family.__name__, {})

    def value(name: str) -> Tensor:
        if name in fixed:
            return draw.of([fixed[name]] * 3)
        bounds = {"probs": (0.2, 0.8), "loc": (-1, 1), "scale": (0.3, 0.6), "temperature": (0.5, 1)}.get(
            name, (2.5, 3.5)
        )
        bounds = _CONCENTRATIONS.get(family.__name__, bounds) if name.startswith("concentration") else bounds
        return draw(3, low=bounds[0], high=bounds[1]) if is_inexact(draw.dtype.name) else draw(3, low=1, high=3)

    return {name: value(name) for name in names}


def _cases(family: Any, member: str, draw: Draw) -> list[Case]:
    parameters = _parameters(family, draw)
    if member in ("sample", "rsample"):
        return [call(parameters, (SAMPLE_SIZE,))]
    if member == "icdf":
        return [call(parameters, draw(3, low=0.1, high=0.9))]
    if member in ("log_prob", "cdf"):
        torch.default_generator.manual_seed(0)
        on_host = {name: torch.from_numpy(np.real(t.values).astype(float)) for name, t in parameters.items()}
        if "probs" in on_host:
            on_host["probs"] = on_host["probs"].clamp(0.1, 0.9)
        inside = family(**on_host, validate_args=False).sample((2,))
        # Integer parameters do not make a continuous support integer.
        dtype = draw.dtype.name if is_inexact(draw.dtype.name) else "fp32"
        return [call(parameters, exactly(inside.numpy(), dtype if inside.is_floating_point() else "int64"))]
    return [call(parameters)]


def _use(family: Any, member: str, api: Any, parameters: dict[str, Any], *args: Any) -> Any:
    # Validation would add comparison kernels of its own. Inner distributions go by the default, which `compile` sets.
    distributions.Distribution.set_default_validate_args(False)
    used = getattr(family(**parameters, validate_args=False), member)
    result = used(*args) if callable(used) else used
    return result[:, 0] if member in ("sample", "rsample") and result.dim() > 1 else result


def _has_plain_parameters(family: Any) -> bool:
    if distributions.Distribution not in getattr(family, "__mro__", ()):
        return False
    known = family.arg_constraints if isinstance(family.arg_constraints, dict) else _FIXED.get(family.__name__, {})
    names = set(inspect.signature(family).parameters) - {"validate_args"}
    matrices = (constraints.positive_definite, constraints.lower_cholesky)
    return bool(names) and names <= known.keys() and not any(known[name] in matrices or "cov" in name for name in names)


for _name in distributions.__all__:
    if _has_plain_parameters(_family := getattr(distributions, _name)):
        for _row, _member in {_name: "log_prob", **{f"{_name}.{m}": m for m in _MEMBERS if m in vars(_family)}}.items():
            recipe(f"distributions.{_row}", through=partial(_use, _family, _member))(partial(_cases, _family, _member))
