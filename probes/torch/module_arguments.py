"""A module's arguments by name: those of its forward call, and those of its constructor."""

from collections.abc import Iterator
from typing import Any

from probes.cases.arguments import Arguments, Signature
from probes.cases.case import Case, Draw, Tensor, leaves
from probes.cases.numerics import is_inexact
from probes.torch import modules


class ModuleArguments(Arguments):
    def __init__(self, module_class: Any, forward: list[Signature], constructor: Signature) -> None:
        super().__init__(forward)
        self._module_class, self._constructor = module_class, Arguments([constructor])

    def by_name(self, case: Case) -> dict[str, Any]:
        return self._settings(case) | super().by_name(case)

    def value_of(self, given: dict[str, Any], name: str) -> object:
        return self._constructor.value_of(given, name) if self._is_setting(name) else super().value_of(given, name)

    def is_optional(self, name: str) -> bool:
        return self._constructor.is_optional(name) if self._is_setting(name) else super().is_optional(name)

    def changed(self, case: Case, name: str, value: Any) -> Case:
        if not self._is_setting(name):
            return super().changed(case, name, value)
        init = self._constructor.changed(Case(*case.kwargs["init"]), name, value)
        return self.refitted(Case(case.args, case.kwargs | {"init": (init.args, init.kwargs)}))

    def alternatives(self, case: Case, dtype: str) -> Iterator[tuple[str, Any]]:
        yield from (pair for pair in super().alternatives(case, dtype) if not self._is_setting(pair[0]))
        yield from self._constructor.alternatives(Case(*case.kwargs["init"]), dtype)

    def refitted(self, case: Case) -> Case:
        held = [*case.kwargs["state"].values(), *case.tensors()]
        dtype = next((tensor.dtype for tensor in held if is_inexact(tensor.dtype)), held[0].dtype)
        try:
            return modules.with_state(self._module_class, Draw(dtype, 0), case)
        except Exception:  # The constructor refuses these arguments, and will do so again when the CPU is asked.
            return case

    def _is_setting(self, name: str) -> bool:
        return name in self._constructor.defaults and name not in self.defaults

    def _settings(self, case: Case) -> dict[str, Any]:
        """Return the constructor's arguments, less those that hold tensors, which are weights and no operands."""
        given = self._constructor.by_name(Case(*case.kwargs["init"]))
        return {
            name: value
            for name, value in given.items()
            if self._is_setting(name) and not any(isinstance(leaf, Tensor) for leaf in leaves(value))
        }
