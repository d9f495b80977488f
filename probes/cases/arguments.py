"""A case's arguments by name, and the other values to try for them."""

import functools
import inspect
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import Any

from matrix.model.conditions import can_be_stated
from probes.cases.case import Case, DType, TheDevice, leaves

REQUIRED = inspect.Parameter.empty
LEFT_OUT = object()
Signature = dict[str, Any]  # Each parameter's default, in order.
_KEYWORDS_FOLLOW = "*"  # In a signature, the parameters after this one cannot be given by position.

# These make a result random, promise something about the input, or are not about the computation.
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
    signature: Signature = {}
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.KEYWORD_ONLY):
            signature[_KEYWORDS_FOLLOW] = REQUIRED
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            signature[parameter.name] = parameter.default
    return [signature]


class Arguments:
    def __init__(self, signatures: list[Signature]) -> None:
        """There is one signature for each overload."""
        self._signatures = signatures
        self.defaults = {name: default for signature in signatures for name, default in signature.items()}
        self._best_names = functools.cache(self._names_for)

    def by_name(self, case: Case) -> dict[str, Any]:
        """Return every argument. One whose parameter is not known goes by its position, as in `args[2]`."""
        return dict(zip(self._positional(case), case.args, strict=True)) | case.kwargs

    def variable(self, case: Case) -> dict[str, Any]:
        """Return the arguments that the search for limits may change."""
        return {
            name: value
            for name, value in self.by_name(case).items()
            if name not in _NOT_VARIED and not any(isinstance(leaf, TheDevice) for leaf in leaves(value))
        }

    def value_of(self, given: dict[str, Any], name: str) -> object:
        """Return an argument of `by_name`. One that was left out is its default if that is a flag or a string."""
        if name in given:
            return given[name]
        return next((one[name] for one in self._signatures if isinstance(one.get(name), bool | str)), None)

    def is_optional(self, name: str) -> bool:
        return self.defaults.get(name, REQUIRED) is not REQUIRED

    def refitted(self, case: Case) -> Case:
        """Return a changed case with weights that fit it. Only a module has any that follow from its arguments."""
        return case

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
        """Yield each flag the other way, and each optional argument given or left out."""
        given, defaults = self.variable(case), self.defaults
        for name in sorted((defaults.keys() | given.keys()) - _NOT_VARIED):
            current = given.get(name, defaults.get(name))
            if name.endswith("is_causal") and not current:  # It would exclude a mask, or promise what one holds.
                continue
            if isinstance(current, bool) and (
                name not in given or isinstance(defaults.get(name), bool) or name in case.kwargs
            ):
                yield name, not current
            elif given.get(name) is None and name in ("dtype", "dim", "axis"):
                yield name, DType(dtype) if name == "dtype" else 0
            elif given.get(name) is not None and name != "dtype" and self.is_optional(name):
                yield name, LEFT_OUT

    def _positional(self, case: Case) -> list[str]:
        return self._best_names(tuple([isinstance(given, bool) for given in case.args]), frozenset(case.kwargs))

    def _names_for(self, is_flag: tuple[bool, ...], keywords: frozenset[str]) -> list[str]:
        """Name the positional arguments by the overload that has these keywords, and its flags in these places."""

        def positional(signature: Signature) -> list[str]:
            names = takewhile(lambda name: name != _KEYWORDS_FOLLOW and name not in keywords, signature)
            return list(islice(names, len(is_flag)))

        def fits(signature: Signature) -> tuple[bool, int]:
            places = zip(positional(signature), is_flag, strict=False)
            agreeing = sum(isinstance(signature[name], bool) == flag for name, flag in places)
            return keywords - _NOT_VARIED - {"out"} <= signature.keys(), agreeing

        names = positional(max(self._signatures, key=fits, default={}))
        return [*names, *(f"args[{at}]" for at in range(len(names), len(is_flag)))]


def spelt(value: Any) -> str:
    """Write a value as a condition states it. It is empty if only the fact that a value is given can be stated."""
    if value is LEFT_OUT or value is None:
        return "None"
    return f'"{value}"' if isinstance(value, str) else repr(value) if can_be_stated(value) else ""


def stated_name(name: str) -> str:
    """Write a parameter's name as a condition states it. One that is known only by its position becomes `arg2`."""
    return name.replace("args[", "arg").removesuffix("]")
