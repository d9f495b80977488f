"""A Paddle API's spec, derived from its signature and from the APIs that it is a form of."""

from collections.abc import Iterator

from probes.cases.arguments import Signature, python_signatures
from probes.cases.recipe import Check, Recipe
from probes.cases.restrictions import Restriction, implied_by_parameters
from probes.cases.spec import ApiSpec
from probes.paddle import catalogue
from probes.paddle.exceptions import RESTRICTIONS, UNCHECKED_INDICES
from probes.paddle.forms import forms_and_aliases
from probes.paddle.inventory import resolve
from probes.repro.function_source import with_source

# Few of Paddle's kernels check an index against its bounds.
_TAKES_INDICES = [({name}, UNCHECKED_INDICES) for name in ("index", "indices")]


class PaddleSpec(ApiSpec):
    def __init__(self, name: str) -> None:
        super().__init__(name, resolve)

    @property
    def sources(self) -> list[str]:
        """The APIs whose restrictions this one shares."""
        return forms_and_aliases(self.name)

    def _find_probe(self) -> Recipe | Check | None:
        probe = catalogue.probe_for(self.name)
        return with_source(probe, self.name, resolve(self.name)) if isinstance(probe, Recipe) else probe

    def _find_signatures(self) -> list[Signature]:
        return python_signatures(resolve(self.name))

    def _find_restrictions(self) -> Iterator[Restriction]:
        for api in self.sources:
            yield from RESTRICTIONS.get(api) or _implied(api)


def _implied(api: str) -> Iterator[Restriction]:
    for signature in python_signatures(resolve(api)):
        yield from implied_by_parameters(signature, *_TAKES_INDICES)
