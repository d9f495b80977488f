"""The two kinds of probe: a recipe of cases for each dtype, and a behavioural check."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from probes.cases import Case, Tensor

Sampler = Callable[[str, int], Iterable[Case]]  # dtype, seed -> candidates, most telling first


@dataclass(frozen=True)
class Judge:
    """How to compare results that may rightly differ between devices."""

    # Maps every valid result of a case to the same values, and invalid ones to others.
    canonical: Callable[[Case, list[Tensor]], list[Tensor]] | None = None
    # Floats and draws are compared as samples of a distribution.
    statistical: bool = False
    precision: str = ""  # the API computes in this type on every device, whatever it is given
    gradient: bool = False  # of an upstream gradient of size 1
    only_ties: bool = False  # with distinct input values, the result is determined


@dataclass(frozen=True)
class Recipe:
    function: Callable[..., Any]
    cases: Sampler = lambda dtype, seed: ()
    judge: Judge = field(default_factory=Judge)
    in_place: bool = False  # the first argument is the result
    source: str = ""  # `function` as an expression, for a repro script
    definitions: Callable[[], str] = str  # of the names in `source`
    # Its operands' values or shapes obey rules that nothing checks, such as indices that must not repeat.
    fragile: bool = False
    heavy: bool = False  # its work grows faster than its output, or with its values
    stepwise: bool = False  # each row of its input costs a step of its own, or attends to every other row
    factorises: bool = False  # and so needs a matrix of full rank
    rigid: bool = False  # other arguments describe its operands' contents, and nothing checks that they agree


@dataclass(frozen=True)
class Check:
    """For an API with no dtype. Called with a device's name; raises if the API misbehaves there."""

    function: Callable[[str], None]
    alone: bool = False  # changes what cannot be restored, so it gets a worker to itself


class Misbehaved(Exception):
    """The API ran, and did not do what it should."""


def expect(holds: object, expectation: str) -> None:
    if not holds:
        raise Misbehaved(f"expected: {expectation}")


@contextmanager
def restoring(getter: Callable[[], Any], setter: Callable[[Any], object]) -> Iterator[None]:
    before = getter()
    try:
        yield
    finally:
        setter(before)
