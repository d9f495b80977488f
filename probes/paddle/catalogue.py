"""Which probe a Paddle API gets: a check, a written recipe, its examples, or those of the API it is a form of."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from probes.book import writes_in_place
from probes.paddle import checks, recipes
from probes.paddle.ambiguity import JUDGES
from probes.paddle.examples import shows_call
from probes.paddle.inventory import resolve
from probes.paddle.samples import samples
from probes.recipe import Check, Judge, Recipe


def named_by_probes() -> list[str]:
    return [*checks.BOOK.checks, *recipes.BOOK.recipes]


def probe_for(api: str, target: Any = None) -> Recipe | Check | None:
    """`target` stands in for the API: the same method of another class."""
    if api in checks.BOOK.checks:
        return checks.BOOK.checks[api]
    name, target = api.rpartition(".")[2], target or resolve(api)
    judge, in_place = JUDGES.get(name, Judge()), writes_in_place(name)
    for relative in _relatives(api):
        if relative in recipes.BOOK.recipes:
            function = recipes.BOOK.function(relative, target)
            return Recipe(function, partial(recipes.BOOK.cases, relative), judge, in_place)
    for relative in _relatives(api):
        source, called = resolve(relative), relative.rpartition(".")[2]
        if callable(source) and shows_call(source, called):
            return Recipe(target, partial(samples, source, called), judge, in_place)
    return None


def _relatives(api: str) -> Iterator[str]:
    """The API, the function that it is a method or alias of, and then the same for its out-of-place form."""
    for form in (api, api.removesuffix("_")) if not api.endswith("__") else (api,):
        yield form
        namespace, _, name = form.rpartition(".")
        if namespace in ("paddle.Tensor", "paddle.linalg"):
            yield f"paddle.{name}"
        if namespace == "paddle.Tensor":
            yield f"paddle.linalg.{name}"
