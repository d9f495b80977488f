"""Which probe a Paddle API gets: a check, a written recipe, its examples, or those of the API it is a form of."""

from functools import partial
from typing import Any

from probes.cases.recipe import Check, Judge, Recipe
from probes.cases.registry import writes_in_place
from probes.paddle import checks, recipes
from probes.paddle.examples import shows_call
from probes.paddle.exceptions import JUDGES
from probes.paddle.forms import forms, forms_and_aliases
from probes.paddle.inventory import resolve
from probes.paddle.samples import samples


def named_by_probes() -> list[str]:
    return [*checks.REGISTRY.checks, *recipes.REGISTRY.recipes]


def probe_for(api: str, target: Any = None) -> Recipe | Check | None:
    """`target` is called in place of the API. The method table passes the same method of another class."""
    if api in checks.REGISTRY.checks:
        return checks.REGISTRY.checks[api]
    name, target = api.rpartition(".")[2], target or resolve(api)
    judge = next((JUDGES[form][0] for form in forms_and_aliases(api) if form in JUDGES), Judge())
    in_place = writes_in_place(name)
    for relative in forms(api):
        if relative in recipes.REGISTRY.recipes:
            function = recipes.REGISTRY.function(relative, target)
            return Recipe(function, partial(recipes.REGISTRY.cases, relative), judge, in_place)
    for relative in forms(api):
        source, called = resolve(relative), relative.rpartition(".")[2]
        if callable(source) and shows_call(source, called):
            return Recipe(target, partial(samples, source, called), judge, in_place)
    return None
