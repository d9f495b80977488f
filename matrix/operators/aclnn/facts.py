"""Joins what a call's page says with what its C++ checks."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from matrix.model.errors import UserError
from matrix.model.kernels import (
    FAMILIES,
    HIGH_RANK,
    KERNEL_DTYPES,
    RANKS,
    Accepts,
    Alike,
    Allowed,
    Call,
    Kind,
    Parameter,
)
from matrix.operators.aclnn.checkouts import Checkout
from matrix.operators.aclnn.interpreter import passing_arguments
from matrix.operators.aclnn.pages import PageCall, read_page
from matrix.operators.aclnn.paths import ABSENT, OTHER_DTYPE, Argument, Aspect, Knowledge
from matrix.operators.aclnn.prototypes import SUFFIX, Declared, declared_parameters
from matrix.operators.aclnn.sources import Function, Repository, nearest, text_of
from matrix.storage.files import MEGABYTE, read_text


@dataclass
class Reading:
    """The calls of one checkout, and the reason for each page that gave no facts."""

    calls: dict[str, Call] = field(default_factory=dict)
    unread: dict[Path, str] = field(default_factory=dict)


def read_checkout(checkout: Checkout) -> Reading:
    reading, definitions = Reading(), _definitions(checkout)
    for path in checkout.pages:
        try:
            pages = read_page(read_text(path, 8 * MEGABYTE))
        except UserError as error:
            reading.unread[path] = str(error).removeprefix(str(path)).lstrip(":0123456789 ")
            continue
        calls = {}
        for name in pages or [name for name in path.stem.split("&") if name in definitions]:
            defined = definitions.get(name, {})
            beside = nearest(defined, path)
            calls[name] = _call(checkout.name, pages.get(name), defined[beside] if beside else None)
        reading.calls = calls | reading.calls  # Of two pages about one call, the first is kept.
        if not calls:
            reading.unread[path] = f"no {SUFFIX} prototype on the page or in the C++."
        elif not any(one.accepts or not one.kind.has_dtype for call in calls.values() for one in _typed(call)):
            reading.unread[path] = "no dtypes or ranks were understood" + (
                "." if pages else "; the page has no prototype."
            )
    for name in definitions.keys() - reading.calls.keys():
        reading.calls[name] = _call(checkout.name, None, definitions[name][min(definitions[name])])
    return reading


def _typed(call: Call) -> tuple[Parameter, ...]:
    """Return the parameters that have a dtype, or all of them for a call that takes no tensor."""
    return tuple(parameter for parameter in call.parameters if parameter.kind.has_dtype) or call.parameters


def _declared(function: Function) -> list[Declared] | None:
    return declared_parameters(text_of(function.parameter_list)[1:-1])


def _definitions(checkout: Checkout) -> dict[str, dict[Path, Function]]:
    repository = Repository(checkout.code)
    found: dict[str, dict[Path, Function]] = {}
    for path in checkout.code:
        if path.suffix == ".cpp" and path.name.startswith("acl"):
            for name, (function, *others) in repository.source(path).functions.items():
                is_public = re.fullmatch(rf"acl(?!nnInner)\w+{SUFFIX}", name)
                if is_public and not others and _declared(function) is not None:
                    found.setdefault(name.removesuffix(SUFFIX), {})[path] = function
    return found


def _call(repository: str, page: PageCall | None, function: Function | None) -> Call:
    page = page or PageCall([], {})
    declared = (_declared(function) if function else None) or page.parameters
    passing: dict[str, Knowledge | None] = {family: Knowledge() for family in FAMILIES}
    if function:
        passing = {family: _checked(function, declared, family) for family in FAMILIES}
    logged = re.search(r"DFX_OUT\(([^()]*)\)", text_of(function.node)) if function else None
    parameters = []
    for position, (one, name) in enumerate(zip(declared, _names_on_page(declared, page.parameters), strict=True)):
        is_output = page.is_output(name)
        if logged and one.name in re.findall(r"\w+", logged[1]):
            is_output = True
        elif is_output is None:
            is_output = one.kind.has_rank and not one.is_const and not logged
        accepts = _accepts(position, one, name, page, passing) if one.kind.has_dtype else ()
        parameters.append(Parameter(name or one.name, one.kind, is_output, accepts))
    return Call(
        repository,
        tuple(parameters),
        supported=tuple(family for family in FAMILIES if page.support.get(family)),
        unsupported=tuple(family for family in FAMILIES if page.support.get(family) is False),
        rejected=tuple(family for family in FAMILIES if passing[family] is None),
        alike=_alike(function, declared, parameters, passing) if function else (),
    )


def _alike(
    function: Function, declared: list[Declared], parameters: list[Parameter], passing: dict[str, Knowledge | None]
) -> tuple[Alike, ...]:
    """Read the checks on a promoted dtype, by running the function again with the promoted tensors in one dtype."""
    grouped: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for family, knowledge in passing.items():
        promoted = sorted(knowledge.promoted if knowledge else (), key=lambda one: one.position)
        tensors = [one for one in promoted if parameters[one.position].kind is Kind.TENSOR]
        if len(tensors) < 2 or not (when_alike := _checked(function, declared, family, tensors)):
            continue
        listed = _allowed(when_alike, tensors[0], None).code
        own = [parameters[one.position] for one in tensors]
        if listed and any(listed.split() != parameter.on(family).dtypes.in_code for parameter in own):
            grouped.setdefault((tuple(parameter.name for parameter in own), listed), []).append(family)
    return tuple(Alike(tuple(families), names, listed) for (names, listed), families in grouped.items())


def _checked(
    function: Function, declared: list[Declared], family: str, alike: Collection[Argument] = ()
) -> Knowledge | None:
    try:
        return passing_arguments(function, [parameter.kind for parameter in declared], family, alike)
    except RecursionError:  # Code that is nested this deeply stays unread.
        return Knowledge()


def _names_on_page(declared: list[Declared], on_page: list[Declared]) -> list[str]:
    """Return each parameter's name on the page, or an empty one. The C++ often has other names in the same order."""
    if [one.kind.has_dtype for one in declared] == [one.kind.has_dtype for one in on_page] and (
        {one.name for one in declared} != {one.name for one in on_page}
    ):
        return [one.name for one in on_page]
    return [one.name if one.name in {other.name for other in on_page} else "" for one in declared]


def _accepts(
    position: int, declared: Declared, name: str, page: PageCall, passing: dict[str, Knowledge | None]
) -> tuple[Accepts, ...]:
    grouped: dict[tuple[Allowed, Allowed], list[str]] = {}
    for family, knowledge in passing.items():
        if knowledge is None:
            continue
        is_listed = page.support.get(family, False)
        on_page = page.dtypes(name, family) if is_listed else None
        dtypes, ranks = _allowed(knowledge, Argument(position, Aspect.DTYPE), on_page), Allowed()
        if declared.kind.has_rank:
            on_page = page.ranks(name, family) if is_listed else None
            ranks = _allowed(knowledge, Argument(position, Aspect.RANK), on_page)
        if dtypes.in_code is None and Argument(position, Aspect.ITSELF) in knowledge.cast - knowledge.escaped:
            dtypes = replace(dtypes, cast=True)
        if (dtypes, ranks) != (Allowed(), Allowed()):
            grouped.setdefault((dtypes, ranks), []).append(family)
    return tuple(Accepts(tuple(families), dtypes, ranks) for (dtypes, ranks), families in grouped.items())


def _allowed(knowledge: Knowledge, subject: Argument, page: frozenset[str] | None) -> Allowed:
    order, sentinel = (RANKS, str(HIGH_RANK)) if subject.aspect is Aspect.RANK else (KERNEL_DTYPES, OTHER_DTYPE)
    possible = set(map(str, knowledge.possible(subject)))
    if sentinel in possible or knowledge.is_unread(subject):
        return Allowed.of(order, None, page, set(order) - possible)
    return Allowed.of(order, possible - {ABSENT}, page, ())
