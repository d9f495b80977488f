"""Which probe an API gets: a check, a written recipe, torch's own samples, or those of its plain form."""

import inspect
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import torch

from probes.book import writes_in_place
from probes.cases import Case, Tensor, call
from probes.recipe import Check, Recipe, Sampler
from probes.torch import checks, modules, opinfo, optimizers, recipes
from probes.torch.ambiguity import judge_of
from probes.torch.inventory import resolve, schemas_of

_WRITTEN = recipes.BOOK.recipes
# As methods these take their tensor first, and as functions second.
_REORDERED = ("where", "polygamma")
_ACTIVATIONS = ("relu", "selu", "celu", "threshold")  # which `nn.functional` wraps
# Their other results are each backend's own: statistics saved for its backward, and what its solver reports.
_FIRST_RESULT_ONLY = ("torch.native_batch_norm", "torch.native_layer_norm", "torch.linalg.lstsq")


def named_by_probes() -> list[str]:
    """Includes members and private names that a walk of the namespaces does not find."""
    steps = [f"torch.optim.{name}.step" for name in opinfo.optimizer_infos()]
    # A module's row is its forward call, which has a row of its own only where torch documents it apart.
    forwards = [api for name in dir(torch.nn) if getattr(resolve(api := f"torch.nn.{name}.forward"), "__doc__", None)]
    return [*checks.BOOK.checks, *_WRITTEN, *steps, *forwards, "torch.Tensor.__getitem__"]


def probe_for(api: str) -> Recipe | Check | None:
    if api in checks.BOOK.checks:
        return checks.BOOK.checks[api]
    owner, _, name = api.removesuffix(".forward").removesuffix(".step").rpartition(".")
    target = resolve(f"{owner}.{name}")
    if owner == "torch.nn":
        sampler = modules.has_samples(name) and partial(modules.samples, name)
        source = f"module({owner}.{name}, {modules.trains(name)})"
        return Recipe(partial(modules.forward, target), sampler, judge_of(api), source=source) if sampler else None
    if owner == "torch.optim":
        sampler = optimizers.has_samples(name) and partial(optimizers.samples, name)
        source = f"steps({owner}.{name})"
        return (
            Recipe(partial(optimizers.take_steps, target), sampler, judge_of(api), source=source) if sampler else None
        )
    if (found := _source(api)) is None:
        return None
    origin, cases = found
    source = ""
    if owner == "torch.Tensor" and inspect.isdatadescriptor(target):
        target, source = partial(_read, name), f"(lambda x: x.{name})"
    function = recipes.BOOK.function(origin, target)
    if api in _FIRST_RESULT_ONLY:
        function = partial(_first_result, function)
    return Recipe(function, cases, judge_of(api), writes_in_place(name) and function is target, source)


def _first_result(function: Any, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)[0]


def _read(name: str, tensor: Any) -> Any:
    return getattr(tensor, name)


def _source(api: str) -> tuple[str, Sampler] | None:
    """The API whose cases serve, and those cases."""
    owner, _, name = api.rpartition(".")
    if api in _WRITTEN:
        return api, partial(recipes.BOOK.cases, api)
    if opinfo.has_samples(api):
        return api, partial(opinfo.samples, api)
    if owner == "torch.Tensor" and (found := _source(f"torch.{name}")):
        return found[0], partial(_as_method, found[1], name.rstrip("_") in _REORDERED)
    if owner == "torch" and name in _ACTIVATIONS:
        return _source(f"torch.nn.functional.{name}")
    if name.startswith("_foreach_") and (found := _source(f"torch.{name.removeprefix('_foreach_')}")):
        return api, partial(_as_lists, found[1], name)
    for suffix in ("_", "_copy"):
        if name.endswith(suffix) and not name.endswith("__"):
            return _source(api.removesuffix(suffix))
    return _source(f"torch.{name}") if owner == "torch.special" else None


def _as_method(function_cases: Sampler, reordered: bool, dtype: str, seed: int) -> Iterator[Case]:
    cases = map(opinfo.swap_first_two, function_cases(dtype, seed)) if reordered else function_cases(dtype, seed)
    return (case for case in cases if isinstance(case.args[0], Tensor))


def _as_lists(single: Sampler, name: str, dtype: str, seed: int) -> Iterator[Case]:
    """Each tensor argument becomes a list, of the operands of several plain cases."""
    unary = any(all(a.has_default_value() for a in schema.arguments[1:]) for schema in schemas_of(name))
    width = 1 if unary else None
    cases = [[a for a in case.args[:width] if isinstance(a, Tensor)] for case in islice(single(dtype, seed), 10)]
    alike = [operands for operands in cases if len({tensor.values.shape for tensor in operands}) == 1]
    alike = [operands for operands in alike if len(operands) == max(map(len, alike))][:4]
    for count in dict.fromkeys((len(alike), 1)) if alike else ():
        yield call(*map(list, zip(*alike[:count], strict=True)))
