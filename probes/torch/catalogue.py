"""Which probe an API gets: a check, a written recipe, OpInfo's samples, or those of the API it is a form of."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from probes.cases import Case, call
from probes.recipe import Check, Judge, Recipe, Sampler
from probes.torch import checks, opinfo, recipes
from probes.torch.ambiguity import JUDGES
from probes.torch.inventory import resolve


def named_by_probes() -> list[str]:
    """Includes members and private names that a walk of the namespace does not find."""
    return [*checks.BOOK.checks, *recipes.BOOK.recipes]


def probe_for(api: str) -> Recipe | Check | None:
    if api in checks.BOOK.checks:
        return checks.BOOK.checks[api]
    name = api.removeprefix("torch.")
    cases = _cases_for(name)
    if cases is None:
        return None
    function = recipes.BOOK.function(api, resolve(api))
    return Recipe(function, cases, JUDGES.get(name, Judge()), in_place=name.endswith("_"))


def _cases_for(name: str) -> Sampler | None:
    api = f"torch.{name}"
    if api in recipes.BOOK.recipes:
        return partial(recipes.BOOK.cases, api)
    if opinfo.has_samples(api):
        return partial(opinfo.samples, api)
    if name.startswith("_foreach_"):
        single = _cases_for(name.removeprefix("_foreach_"))
        return single and partial(_as_lists, single)
    for suffix in ("_", "_copy"):
        if name.endswith(suffix):
            return _cases_for(name.removesuffix(suffix))
    return None


def _as_lists(single: Sampler, dtype: str, seed: int) -> Iterator[Case]:
    tensors = [case.args[0] for case in islice(single(dtype, seed), 4)]
    yield call(tensors)
    yield call(tensors[:1])
