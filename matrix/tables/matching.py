"""The one rule that says which tables are about a target."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

from matrix.model.products import is_chip_of, product_key, same_product
from matrix.model.versions import closest_versions
from matrix.model.vocabulary import Vocabulary
from matrix.tables.table import Target

Candidate = TypeVar("Candidate")


class Mismatch(Vocabulary):
    SUBJECT = "subject"
    VERSION = "version"
    PRODUCT = "product"


@dataclass
class Match(Generic[Candidate]):
    nearest: list[Candidate]  # This is empty only if no candidate has the wanted subject.
    mismatches: set[Mismatch]  # The ways in which even the nearest candidates are about something else.

    @property
    def found(self) -> list[Candidate]:
        """The candidates that really are about the wanted target."""
        return [] if self.mismatches else self.nearest


def match(
    wanted: Target,
    candidates: Iterable[Candidate],
    target_of: Callable[[Candidate], Target] = attrgetter("target"),
) -> Match[Candidate]:
    """Narrow the candidates by subject, then version, then language, then product.

    A field that `wanted` leaves empty accepts any candidate. A candidate that leaves a field empty is accepted if no
    other states the wanted value. The language is only a preference, because a translation states the same facts.
    """
    listed = [(candidate, target_of(candidate)) for candidate in candidates]
    targets = [target for _, target in listed if target.subject == wanted.subject]
    if not targets:
        return Match([], {Mismatch.SUBJECT})
    mismatches = set()
    for narrow, mismatch in ((_of_version, Mismatch.VERSION), (_in_language, None), (_of_product, Mismatch.PRODUCT)):
        if narrowed := narrow(wanted, targets):
            targets = narrowed
        elif mismatch:
            mismatches.add(mismatch)
    return Match([candidate for candidate, target in listed if target in targets], mismatches)


def matches(wanted: Target, candidate: Target) -> bool:
    """Say whether `match` would find this candidate if it were the only one."""
    return bool(match(wanted, [candidate], lambda target: target).found)


def _of_version(wanted: Target, targets: list[Target]) -> list[Target]:
    versions = closest_versions(wanted.version, (target.version for target in targets))
    return [target for target in targets if target.version in versions]


def _in_language(wanted: Target, targets: list[Target]) -> list[Target]:
    return [target for target in targets if target.language == wanted.language]


def _of_product(wanted: Target, targets: list[Target]) -> list[Target]:
    if not (wanted.product or wanted.chip):
        return targets
    named = [target for target in targets if target.product and _same_hardware(wanted, target)]
    same_name = [target for target in named if product_key(target.product) == product_key(wanted.product)]
    return same_name or named or [target for target in targets if not target.product]


def _same_hardware(first: Target, second: Target) -> bool:
    if first.chip and second.chip:  # One chip's result says nothing about another's, even within a product.
        return (first.device, first.chip) == (second.device, second.chip)
    chips = ((first.chip, second.product), (second.chip, first.product))
    return same_product(first.product, second.product) or any(chip and is_chip_of(chip, name) for chip, name in chips)
