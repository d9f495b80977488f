"""Which probe an API gets: a check, a written recipe, torch's own samples, or those of its plain form."""

import inspect
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import torch

from probes.cases.case import Case, Tensor, call
from probes.cases.recipe import Probe, Recipe, Sampler
from probes.cases.registry import writes_in_place
from probes.torch import checks, modules, opinfo, optimizers, recipes
from probes.torch.exceptions import FIRST_RESULT_ONLY
from probes.torch.forms import is_foreach, simpler_forms
from probes.torch.inventory import resolve, schemas_of
from probes.torch.ranks import COLLECTIVES, scenario_probe
from probes.torch.scenarios import SCENARIOS

_WRITTEN = recipes.REGISTRY.recipes
# As methods these take their tensor first, and as functions second.
_REORDERED = ("where", "polygamma")


def named_by_probes() -> list[str]:
    """Return the names that have a probe, including those that a walk of the namespaces does not find."""
    steps = [f"torch.optim.{name}.step" for name in opinfo.optimizer_infos()]
    # A module's row is its forward call, which has a row of its own only where torch documents it apart.
    forwards = [api for name in dir(torch.nn) if getattr(resolve(api := f"torch.nn.{name}.forward"), "__doc__", None)]
    return [*checks.REGISTRY.checks, *_WRITTEN, *COLLECTIVES, *steps, *forwards, "torch.Tensor.__getitem__"]


def probe_for(api: str) -> Probe | None:
    """A recipe comes with the default judge. The API's spec chooses the real one."""
    if api in checks.REGISTRY.checks:
        return checks.REGISTRY.checks[api]
    if api in COLLECTIVES:
        return COLLECTIVES[api]
    if api in SCENARIOS:
        scenario = SCENARIOS[api]
        return scenario_probe(scenario, api) if scenario.on_ranks else scenario.check_for(api)
    owner, _, name = api.removesuffix(".forward").removesuffix(".step").rpartition(".")
    target = resolve(f"{owner}.{name}")
    if owner == "torch.nn" and modules.has_samples(name):
        source = f"module({owner}.{name}, {modules.trains(name)})"
        return Recipe(partial(modules.forward, target), partial(modules.samples, name), source=source)
    if owner == "torch.optim" and optimizers.has_samples(name):
        source = f"steps({owner}.{name})"
        return Recipe(partial(optimizers.take_steps, target), partial(optimizers.samples, name), source=source)
    if (found := _source(api)) is None:
        return None
    origin, cases = found
    source = ""
    if owner == "torch.Tensor" and inspect.isdatadescriptor(target):
        target, source = partial(_read, name), f"(lambda x: x.{name})"
    function = recipes.REGISTRY.function(origin, target)
    if api in FIRST_RESULT_ONLY:
        function = partial(_first_result, function)
    return Recipe(function, cases, in_place=writes_in_place(name) and function is target, source=source)


def _first_result(function: Any, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)[0]


def _read(name: str, tensor: Any) -> Any:
    return getattr(tensor, name)


def _source(api: str) -> tuple[str, Sampler] | None:
    """Return the API whose cases serve for this one, and those cases."""
    if api in _WRITTEN:
        return api, partial(recipes.REGISTRY.cases, api)
    if opinfo.has_samples(api):
        return api, partial(opinfo.samples, api)
    name = api.rpartition(".")[2]
    for form in simpler_forms(api):
        if found := _source(form):
            origin, cases = found
            if is_foreach(api) and not is_foreach(form):
                return api, partial(_as_lists, cases, name)
            if api.startswith("torch.Tensor.") and not form.startswith("torch.Tensor."):
                return origin, partial(_as_method, cases, name.rstrip("_") in _REORDERED)
            return found
    return None


def _as_method(function_cases: Sampler, reordered: bool, dtype: str, seed: int) -> Iterator[Case]:
    cases = map(opinfo.swap_first_two, function_cases(dtype, seed)) if reordered else function_cases(dtype, seed)
    return (case for case in cases if isinstance(case.args[0], Tensor))


def _as_lists(single: Sampler, name: str, dtype: str, seed: int) -> Iterator[Case]:
    """Make each tensor argument a list of the operands of several plain cases."""
    unary = any(all(a.has_default_value() for a in schema.arguments[1:]) for schema in schemas_of(name))
    width = 1 if unary else None
    cases = [[a for a in case.args[:width] if isinstance(a, Tensor)] for case in islice(single(dtype, seed), 10)]
    alike = [operands for operands in cases if len({tensor.values.shape for tensor in operands}) == 1]
    alike = [operands for operands in alike if len(operands) == max(map(len, alike))][:4]
    for count in dict.fromkeys((len(alike), 1)) if alike else ():
        yield call(*map(list, zip(*alike[:count], strict=True)))
