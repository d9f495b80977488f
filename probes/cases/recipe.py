"""The kinds of probe: a recipe of cases for each dtype, a behavioural check, and calls on several ranks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from matrix.model.conditions import AnyCondition
from probes.cases.case import Case, Tensor

Sampler = Callable[[str, int], Iterable[Case]]  # It takes a dtype and a seed, and gives the most useful cases first.
Join = Callable[[str, int, int, str], None]  # It takes a card, a rank, the number of ranks and a file to meet at.


@dataclass(frozen=True)
class Judge:
    """How to compare results that may rightly differ between devices."""

    # This maps every valid result of a case to the same values, and invalid ones to others.
    canonical: Callable[[Case, list[Tensor]], list[Tensor]] | None = None
    # Floats and draws are compared as samples of a distribution.
    statistical: bool = False
    precision: str = ""  # The API computes in this type on every device, whatever it is given.
    gradient: bool = False  # The results are gradients, from an upstream gradient of magnitude 1 at most.
    only_ties: bool = False  # With distinct input values, the result is determined.


@dataclass(frozen=True)
class Recipe:
    function: Callable[..., Any]
    cases: Sampler = lambda dtype, seed: ()
    judge: Judge = field(default_factory=Judge)
    in_place: bool = False  # The first argument is the result.
    source: str = ""  # This is `function` as an expression in a repro script.
    model_calls: Sampler = lambda dtype, seed: ()  # These are all tried, beside the first few of `cases`.
    definitions: Callable[[], str] = str  # It returns source that defines the names in `source`.


@dataclass(frozen=True)
class Check:
    """The probe of an API with no dtype. Its function takes a device's name, and raises if the API misbehaves there."""

    function: Callable[[str], None]
    alone: bool = False  # It changes what cannot be restored, so it gets a worker to itself.
    shown: Callable[[str], None] | None = None  # A repro script calls this in place of `function`.
    profiles: bool = False  # It starts the framework's profiler, so it cannot be traced with that profiler.
    has_reference: bool = True  # It must pass on the CPU before its result on a device counts.
    needs_hardware: bool = False  # It would pass on an emulated device whatever a chip does.


@dataclass(frozen=True)
class RankCase:
    function: Callable[[str], None]  # Each rank calls it with its card, and it raises as a check does.
    text: str = ""
    beyond: AnyCondition | None = None  # If this case fails and the plain one passes, this is the limit.
    is_edge: bool = False  # It is tried only at full depth.
    shown: Callable[[str], None] | None = None  # A repro script calls this in place of `function`.
    spoils_group: bool = False  # It changes what cannot be restored, so its ranks are not used again.


@dataclass(frozen=True)
class RankSetup:
    join: Join
    shown_join: Join  # A repro script calls this in place of `join`, because it opens the device by itself.
    check_card: Callable[[str], None]  # It raises if a rank's card no longer works.
    preload: tuple[str, ...]  # These modules are imported once, before the ranks are forked.


@dataclass(frozen=True)
class OnRanks:
    """The probe of an API that several processes must call together."""

    setup: RankSetup
    cases: Callable[[str], list[RankCase]]  # It takes a dtype, and gives the plain case first.
    per_dtype: bool = True


Probe = Recipe | Check | OnRanks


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
