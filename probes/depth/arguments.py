"""A case's non-tensor arguments by name, and the other values to try for them."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from probes.cases import Case, DType, Tensor, TheDevice, leaves

REQUIRED = inspect.Parameter.empty
LEFT_OUT = object()
Signature = dict[str, Any]  # each parameter's default, in order

# Flags that make a result random, promise something about the input, or are not about the computation.
_NOT_VARIED = {
    *("train", "training", "assume_unique", "unsafe", "hermitian", "is_coalesced", "check_invariants", "replacement"),
    *("requires_grad", "stop_gradient", "pin_memory", "non_blocking", "blocking", "sparse", "sparse_grad", "copy"),
    *("state", "init", "upstream", "device", "_random_samples", "random_u", "q", "force", "hard", "is_distributed"),
    "fill_zero",
}


def python_signatures(function: Callable[..., Any]) -> list[Signature]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [{p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}]


@dataclass(frozen=True)
class Arguments:
    signatures: list[Signature]  # one for each overload

    def named(self, case: Case) -> dict[str, Any]:
        plain = dict(zip(self._positional(case), case.args, strict=True)) | case.kwargs
        return {
            name: value
            for name, value in plain.items()
            if name not in _NOT_VARIED and not any(isinstance(leaf, TheDevice) for leaf in leaves(value))
        }

    def changed(self, case: Case, name: str, value: Any) -> Case:
        positions = self._positional(case)
        if name not in positions:
            rest = {key: given for key, given in case.kwargs.items() if key != name}
            return Case(case.args, rest if value is LEFT_OUT else rest | {name: value})
        at = positions.index(name)
        if value is LEFT_OUT:
            return Case(case.args[:at], dict(zip(positions[at + 1 :], case.args[at + 1 :], strict=True)) | case.kwargs)
        return Case((*case.args[:at], value, *case.args[at + 1 :]), case.kwargs)

    def alternatives(self, case: Case, dtype: str) -> Iterator[tuple[str, Any]]:
        """Each flag the other way, and each optional argument given or left out."""
        given = self.named(case)
        defaults = {name: default for signature in self.signatures for name, default in signature.items()}
        for name in sorted((defaults.keys() | given.keys()) - _NOT_VARIED):
            current = given.get(name, defaults.get(name))
            if isinstance(current, bool) and (
                name not in given or isinstance(defaults.get(name), bool) or name in case.kwargs
            ):
                yield name, not current
            elif given.get(name) is None and name in ("dtype", "dim", "axis"):
                yield name, DType(dtype) if name == "dtype" else 0
            elif given.get(name) is not None and name != "dtype" and defaults.get(name, REQUIRED) is not REQUIRED:
                yield name, LEFT_OUT

    def _positional(self, case: Case) -> list[str]:
        def fits(signature: Signature) -> tuple[bool, int]:
            defaults = zip(signature.values(), case.args, strict=False)
            agreeing = sum(isinstance(default, bool) == isinstance(given, bool) for default, given in defaults)
            return case.kwargs.keys() - _NOT_VARIED - {"out"} <= signature.keys(), agreeing

        names = list(max(self.signatures, key=fits, default={}))
        return [names[at] if at < len(names) else f"args[{at}]" for at in range(len(case.args))]


def spelt(value: Any) -> str:
    """A value as a limit states it. Empty for those where it only matters that one is given."""
    if value is LEFT_OUT or value is None:
        return "None"
    if isinstance(value, DType | Tensor) or any(isinstance(leaf, Tensor) for leaf in leaves(value)):
        return ""
    return f'"{value}"' if isinstance(value, str) else repr(value) if isinstance(value, bool | int | float) else ""
