"""A torch API's spec, derived from its schemas, tags, OpInfo entry and class, and from those of its simpler forms."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from probes.cases import restrictions
from probes.cases.arguments import Arguments, Signature
from probes.cases.recipe import Judge, Probe, Recipe
from probes.cases.restrictions import Restriction, implied_by_parameters
from probes.cases.spec import ApiSpec
from probes.judge.properties import RANDOM
from probes.repro.function_source import with_source
from probes.torch import catalogue, model_calls, opinfo
from probes.torch.exceptions import DISTRIBUTION, DRAWS_BY_REJECTION, JUDGES, OPTIMIZER, RESTRICTIONS
from probes.torch.forms import functions_of_module, is_foreach, simpler_forms
from probes.torch.inventory import resolve
from probes.torch.module_arguments import ModuleArguments
from probes.torch.signatures import constructor_signature, operator_name, signatures, tensor_schemas

_DRAWING_MEMBERS = ("sample", "rsample")


class TorchSpec(ApiSpec):
    def __init__(self, name: str) -> None:
        super().__init__(name, resolve)

    @cached_property
    def forms(self) -> list[str]:
        """The API, and then every API that it is a form or an alias of, the nearest first."""
        forms = [self.name]
        for form in forms:  # The list grows as further forms are found.
            forms += [name for name in (*simpler_forms(form), *opinfo.aliased(form)) if name not in forms]
        return forms

    @cached_property
    def sources(self) -> list[str]:
        """The APIs whose restrictions this one shares: its forms, and the functions that it calls if it is a module."""
        return [*self.forms, *(function for form in self.forms for function in functions_of_module(form))]

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """Vendors list the members of sparse tensors under the name that `torch.sparse` has for the class."""
        return ("torch.sparse.Tensor",) if self.name == "torch.Tensor" else super().spellings

    def _find_probe(self) -> Probe | None:
        probe = catalogue.probe_for(self.name)
        if not isinstance(probe, Recipe):
            return probe
        recipe = replace(probe, judge=self.judge, model_calls=model_calls.sampler(self.forms))
        return with_source(recipe, self.name, resolve(self.name))

    @cached_property
    def arguments(self) -> Arguments:
        module = self.name.removesuffix(".forward")
        if module.count(".") == 2 and module.startswith("torch.nn.") and _is_subclass(module, torch.nn.Module):
            return ModuleArguments(resolve(module), signatures(self.name), constructor_signature(module))
        return super().arguments

    @cached_property
    def judge(self) -> Judge:
        if is_foreach(self.name):  # Its results are a list of values, whatever the plain function returns.
            return Judge()
        if stated := next((JUDGES[form] for form in self.forms if form in JUDGES), None):
            return stated[0]
        return RANDOM if any(map(_is_tagged_random, self.forms)) or self._is_member(*_DRAWING_MEMBERS) else Judge()

    def _is_member(self, *members: str) -> bool:
        owner, _, name = self.name.rpartition(".")
        return name in members and _is_subclass(owner, torch.distributions.Distribution)

    def _find_signatures(self) -> list[Signature]:
        return signatures(self.name)

    def _find_restrictions(self) -> Iterator[Restriction]:
        for api in self.sources:
            yield from RESTRICTIONS.get(api) or _implied(api)
        if self._is_member(*_DRAWING_MEMBERS, "entropy"):
            yield DRAWS_BY_REJECTION


def _implied(api: str) -> Iterator[Restriction]:
    """Yield the restrictions that follow from what torch itself knows about an API."""
    if _is_subclass(api, torch.distributions.Distribution, torch.distributions.Transform):
        yield DISTRIBUTION
    if _is_subclass(api, torch.optim.Optimizer):
        yield OPTIMIZER
    if opinfo.needs_lapack(api):
        yield restrictions.SOLVER
    for signature in signatures(api):
        yield from implied_by_parameters(signature, ({"size", "stride", "storage_offset"}, restrictions.RAW_MEMORY))
    for schema in tensor_schemas(api):
        tensors = {a.name for a in schema.arguments if "Tensor" in str(a.type) and not a.is_out}
        if "self" in tensors and tensors & {"index", "indices"} and tensors & {"src", "source", "values"}:
            yield restrictions.WRITES_AT_INDICES


def _is_subclass(api: str, *bases: Any) -> bool:
    return inspect.isclass(found := resolve(api)) and issubclass(found, bases)


def _is_tagged_random(api: str) -> bool:
    if not tensor_schemas(api):
        return False
    operator = getattr(torch.ops.aten, operator_name(api))
    return any(torch.Tag.nondeterministic_seeded in getattr(operator, name).tags for name in operator.overloads())
