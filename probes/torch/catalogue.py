"""Which probe an API gets: a check, a written recipe, OpInfo's samples, or those of the API it is a form of."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from probes.cases import Case, Draw, call
from probes.recipe import Check, Judge, Recipe
from probes.torch import opinfo
from probes.torch.ambiguity import JUDGES
from probes.torch.checks import CHECKS
from probes.torch.inventory import resolve
from probes.torch.recipes import WRITTEN

Cases = Callable[[str, int], Iterable[Case]]


def named_by_probes() -> list[str]:
    """Includes members and private names that a walk of the namespace does not find."""
    return [*CHECKS, *WRITTEN]


def probe_for(api: str) -> Recipe | Check | None:
    if api in CHECKS:
        return CHECKS[api]
    name = api.removeprefix("torch.")
    cases = _cases_for(name)
    if cases is None:
        return None
    through = WRITTEN[api].through if api in WRITTEN else None
    function = partial(through, resolve(api)) if through else resolve(api)
    return Recipe(function, cases, JUDGES.get(name, Judge()), in_place=name.endswith("_"))


def _cases_for(name: str) -> Cases | None:
    api = f"torch.{name}"
    if api in WRITTEN:
        return lambda dtype, seed: WRITTEN[api].cases(Draw(dtype, seed))
    if opinfo.has_samples(api):
        return partial(opinfo.samples, api)
    if name.startswith("_foreach_"):
        single = _cases_for(name.removeprefix("_foreach_"))
        return single and partial(_as_lists, single)
    for suffix in ("_", "_copy"):
        if name.endswith(suffix):
            return _cases_for(name.removesuffix(suffix))
    return None


def _as_lists(single: Cases, dtype: str, seed: int) -> Iterator[Case]:
    tensors = [case.args[0] for case in islice(single(dtype, seed), 4)]
    yield call(tensors)
    yield call(tensors[:1])
