"""An API's spec: the one place that says how the API is called, judged, spelt and taken to its limits."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from matrix.model.conditions import LimitKind
from probes.cases.arguments import Arguments, Signature
from probes.cases.case import Case
from probes.cases.operands import CaseOperands
from probes.cases.recipe import Probe
from probes.cases.restrictions import Restriction

Stated = TypeVar("Stated")


class ApiSpec(ABC):
    """A framework derives each part from what it knows about the API, when that part is first needed."""

    def __init__(self, name: str, resolve: Callable[[str], Any]) -> None:
        self.name = name
        self._resolve = resolve

    @cached_property
    def probe(self) -> Probe | None:
        """A recipe holds the samples and their judge. An API that has no dtype gets a check."""
        return self._find_probe()

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """The API's name in the module that defines it, if that is another public name of the same object."""
        target = self._resolve(self.name)
        defined = f"{getattr(target, '__module__', '')}.{getattr(target, '__name__', '')}"
        is_public = defined.partition(".")[0] == self.name.partition(".")[0] and "._" not in defined
        # torch wraps a few functions where it exports them, such as `manual_seed`.
        is_same = is_public and inspect.unwrap(self._resolve(defined)) is inspect.unwrap(target)
        return (defined,) if is_same and defined != self.name else ()

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(self._find_signatures())

    @cached_property
    def restrictions(self) -> list[Restriction]:
        return list(dict.fromkeys(self._find_restrictions()))

    @property
    def work(self) -> int:
        return max((restriction.work for restriction in self.restrictions), default=1)

    @property
    def is_indexing(self) -> bool:
        return self.name.endswith(("__getitem__", "__setitem__"))

    @property
    def is_stepwise(self) -> bool:
        return any(restriction.stepwise for restriction in self.restrictions)

    @property
    def operands_depend(self) -> bool:
        return any(restriction.operands_depend for restriction in self.restrictions)

    @property
    def by_batch_only(self) -> bool:
        return any(restriction.by_batch_only for restriction in self.restrictions)

    def allows(self, kind: LimitKind) -> bool:
        """Say whether the API is given the edge inputs that would find a limit of this kind."""
        return not any(kind in restriction.leaves_out for restriction in self.restrictions)

    def compares(self, kind: LimitKind) -> bool:
        """Say whether the results of those edge inputs are compared. If not, only an error is a finding."""
        return not any(kind in restriction.uncompared for restriction in self.restrictions)

    def operands(self, case: Case, dtype: str, result_size: int = 0) -> CaseOperands:
        """Return a case's operands with their roles, for conditions to ask about."""
        return CaseOperands(case, self.arguments, dtype, result_size)

    @abstractmethod
    def _find_probe(self) -> Probe | None: ...

    @abstractmethod
    def _find_signatures(self) -> list[Signature]: ...

    @abstractmethod
    def _find_restrictions(self) -> Iterable[Restriction]: ...


def by_exact_name(framework: str, exceptions: Mapping[Stated, str]) -> dict[str, list[Stated]]:
    """Turn a table of exceptions, each with its names separated by spaces, into the exceptions of each full name."""
    stated: dict[str, list[Stated]] = {}
    for exception, names in exceptions.items():
        for name in names.split():
            stated.setdefault(f"{framework}.{name}", []).append(exception)
    return stated


def under(namespace: str, names: str) -> str:
    """Put each of the names, which are separated by spaces, under a namespace."""
    return "".join(f" {namespace}.{name} " for name in names.split())
