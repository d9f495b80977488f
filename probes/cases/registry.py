"""Where a framework's written recipes and checks are registered."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

from probes.cases.case import Case, Draw
from probes.cases.recipe import Check

Cases = Callable[[Draw], list[Case]]
Function = Callable[..., Any]


def resolve_in(framework: ModuleType, api: str) -> Any:
    """Return the object behind a full name, or None if this version lacks it."""
    found: Any = framework
    for name in api.split(".")[1:]:
        found = getattr(found, name, None)
    return found


def writes_in_place(name: str) -> bool:
    return name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))


@dataclass
class Registry:
    framework: str
    recipes: dict[str, Cases] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    _callers: dict[str, Function] = field(default_factory=dict)

    def recipe(self, *names: str, through: Function | None = None) -> Callable[[Cases], Cases]:
        """Register cases. If the API is not simply called, `through` is called with it and the case's arguments."""

        def register(cases: Cases) -> Cases:
            for name in names:
                self.recipes[f"{self.framework}.{name}"] = cases
                if through:
                    self._callers[f"{self.framework}.{name}"] = through
            return cases

        return register

    def check(self, *names: str, alone: bool = False) -> Callable[[Callable[[str], None]], Callable[[str], None]]:
        def register(function: Callable[[str], None]) -> Callable[[str], None]:
            self.checks.update({f"{self.framework}.{name}": Check(function, alone) for name in names})
            return function

        return register

    def cases(self, api: str, dtype: str, seed: int) -> list[Case]:
        return self.recipes[api](Draw(dtype, seed))

    def function(self, api: str, target: Function) -> Function:
        return partial(self._callers[api], target) if api in self._callers else target
