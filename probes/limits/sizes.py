"""The search for limits on size: one case is grown until it fails, or is as large as was asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from matrix.model.conditions import LimitKind, Size, Unaligned, Unexplained
from probes.cases.case import Case
from probes.cases.numerics import bits, is_inexact
from probes.cases.operands import own_tensors
from probes.limits import variants
from probes.limits.axes import stretches
from probes.limits.bounds import bisect
from probes.limits.cost import ELEMENTS_OF_EVERY_CELL, affordable
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt

_UNALIGNED, _ALIGNED = 4099, 4096
_MOST_STEPWISE_ROWS = 512

Grow = Callable[[int], Case | None]  # It returns the case with that many rows.


@dataclass
class _Growth:
    """One way to grow one case."""

    runner: VariantRunner
    key: str
    grow: Grow
    base: Case
    per_row: int = 0  # The elements that each row adds.
    rows: int = 0  # The pilot passed with this many rows.
    _outcomes: dict[int, Outcome | None] = field(default_factory=dict)

    def run(self, rows: int) -> Outcome | None:
        if rows not in self._outcomes:
            case = self.grow(rows)
            self._outcomes[rows] = self.runner.run(f"{self.key} {rows}", case) if case else None
        return self._outcomes[rows]

    @property
    def is_stepwise(self) -> bool:
        """Whether the rows are the steps of a sequence. In a model's call they are its batch."""
        trial = self.runner.trial
        is_batch = (
            self.base in trial.model_calls and self.runner.operands(self.base).argument("batch_first") is not False
        )
        return trial.spec.is_stepwise and not is_batch

    def pilot(self) -> bool:
        """Try two small sizes, and say whether this way is valid and its results grow linearly."""
        small = self.run(16)
        if not small or small.failure:
            return False
        if small.elements >= ELEMENTS_OF_EVERY_CELL:
            self.per_row, self.rows = small.elements // 16, 16
            return True
        larger = self.run(64)
        if not larger or larger.failure or larger.elements <= small.elements or not _grows_linearly(small, larger):
            return False
        self.per_row, self.rows = -(-(larger.elements - small.elements) // 48), 64
        return True


@dataclass
class Sizes:
    most_elements: int
    largest: int = 0  # The most elements that passed, in an input or a result.

    def find(self, runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
        """Grow one case. A thorough search goes on to one of each other mode."""
        cases = [base.case for base in bases]
        for number in range(len(cases)):
            grown, found = self._grow_one(replace(runner, key_prefix=f"{runner.key_prefix}mode {number} "), cases)
            yield from filter(None, [found])
            if not (grown and runner.is_thorough):
                return
            # A case that was flattened or given a batch stands for its mode in every rank.
            words = slice(None if grown in cases else -1)
            modes = ((case, runner.mode(case)) for case in cases)
            cases = [case for case, mode in modes if mode and mode[words] != runner.mode(grown)[words]]

    def _grow_one(self, runner: VariantRunner, cases: list[Case]) -> tuple[Case | None, Finding | None]:
        """Return the case that could be grown, and its limit."""
        ways = enumerate(_ways(runner, cases))
        growths = filter(
            _Growth.pilot, (_Growth(own, f"size {number}", grow, base) for number, (own, grow, base) in ways)
        )
        if (growth := next(growths, None)) is None:
            return None, None
        found, largest = self._grow(growth)
        if found and isinstance(found.condition, Size) and growth.per_row > 1:  # Smaller steps give a closer bound.
            finest = min(chain([growth], growths), key=lambda other: other.per_row)
            closer, closest = self._grow(finest) if finest is not growth else (None, 0)
            if closer and isinstance(closer.condition, Size):
                found, largest = closer, closest
        self.largest = max(self.largest, largest)
        return growth.base, found

    def _grow(self, growth: _Growth) -> tuple[Finding | None, int]:
        """Return the limit, if there is one, and the most elements that passed."""
        passing, pilot = growth.rows, growth.run(growth.rows)
        largest = pilot.elements if pilot else 0
        most_elements = affordable(growth.runner, growth.base, self.most_elements)
        most_rows = _MOST_STEPWISE_ROWS if growth.is_stepwise else most_elements
        if unaligned := self._unaligned(growth, most_rows):
            return unaligned, largest
        for elements in sorted({min(ELEMENTS_OF_EVERY_CELL, most_elements), most_elements}):
            if (rows := min(elements // growth.per_row, most_rows)) <= passing:
                continue
            if (outcome := growth.run(rows)) is None:
                break
            if outcome.failure:
                return self._bound(growth, *bisect(passing, rows, outcome, growth.run, powers_first=True), largest)
            passing, largest = rows, outcome.elements
        return None, largest

    def _unaligned(self, growth: _Growth, most_rows: int) -> Finding | None:
        rows = min(max(_UNALIGNED // growth.per_row, 65), most_rows) | 1
        odd = growth.run(rows) if growth.rows < rows < self.most_elements // growth.per_row else None
        if not (odd and odd.failure and (even := growth.run(min(_ALIGNED, most_rows))) and not even.failure):
            return None
        case = growth.grow(rows)
        is_unaligned = case and Unaligned().is_beyond(growth.runner.operands(case, odd.elements))
        return Finding(Unaligned() if is_unaligned else Unexplained(), odd, remake=partial(growth.grow, rows))

    def _bound(self, growth: _Growth, rows: int | None, failed: Outcome, largest: int) -> tuple[Finding, int]:
        if not rows or not (last := growth.run(rows)):
            return Finding(Unexplained(), failed), largest
        # A real cap holds for every larger size too.
        larger = 1 << (rows + 1).bit_length()
        beyond = growth.run(larger) if larger * growth.per_row <= self.most_elements else failed
        if not (beyond and beyond.failure and failed.failure and beyond.failure.status is failed.failure.status):
            return Finding(Unexplained(), failed), largest
        # Sizes step by a row, so a cap of "under 2^k" is seen as a failure at exactly 2^k.
        at_power = failed.elements.bit_count() == 1 and failed.elements - last.elements <= growth.per_row
        bound = failed.elements - 1 if at_power else last.elements
        return Finding(Size(bound), failed, remake=partial(growth.grow, rows + 1)), last.elements


def _ways(runner: VariantRunner, passing: list[Case]) -> Iterator[tuple[VariantRunner, Grow, Case]]:
    """Yield the ways to grow the cases, the best first, each with the runner that can judge it and with its case."""
    spec, dtype, is_random = runner.trial.spec, runner.trial.dtype, runner.trial.recipe.judge.statistical
    # A random result cannot be judged by one more draw, and neither can a scatter whose indices now repeat.
    unjudged = runner.without_values()
    judged = unjudged if is_random else runner
    bases = [case for case in passing if variants.rank(case) > (2 if spec.by_batch_only else 0)]
    if spec.by_batch_only and not bases:
        bases = [next(variants.with_batch_axes(case, variants.rank(case) + 1)) for case in passing]
    # A vector, if one is valid, lets a bound be found to the element.
    may_flatten = not (spec.operands_depend or spec.by_batch_only or spec.is_stepwise)
    vectors = [next(variants.at_rank(base, 1)) for base in bases if may_flatten and variants.rank(base) > 1]
    ordered = list({base.describe(dtype): base for base in sorted(bases + vectors, key=_row_size)}.values())
    if spec.is_stepwise:
        ordered = [*(base for base in bases if base in runner.trial.model_calls), *ordered]

    def has_indices(base: Case) -> bool:
        return spec.operands_depend and not all(is_inexact(tensor.dtype) for tensor in own_tensors(base))

    for base in ordered:
        together, alone = (partial(variants.with_length, base, which=one) for one in ("alike", "first"))
        if spec.by_batch_only:
            yield judged, together, base
        elif has_indices(base):
            yield from ((judged, alone, base), (unjudged, together, base))
        else:
            yield from ((judged, together, base), (judged, alone, base))
    # A factory's size is an argument. What it counts up to would overflow a narrow type.
    counting = judged if bits(dtype) >= 24 else unjudged
    for base in passing[:3] if not bases or is_random else ():
        yield from ((counting, partial(variants.with_count, base, position=at), base) for at in range(3))
    for base in () if spec.by_batch_only else ordered:
        if not has_indices(base):
            yield judged, partial(variants.with_length, base, which="last"), base
    # The first axis may be tied to a later axis of another operand, or to an argument that states a shape.
    for base in ordered[:3] if spec.allows(LimitKind.LENGTH) and not spec.by_batch_only else ():
        first = own_tensors(base)[0]
        for axis in range(first.values.ndim):
            for stretch in stretches(base, first, axis, spec.arguments.refitted):
                yield unjudged if has_indices(base) else judged, stretch.to, base


def _row_size(case: Case) -> int:
    first = own_tensors(case)[0].values
    return first[:1].size if first.ndim else 1 << 30


def _grows_linearly(small: Outcome, larger: Outcome) -> bool:
    """Four times the rows must give at most about four times the elements, and no more tensors."""
    before, after = ([outcome.elements, *outcome.result_sizes] for outcome in (small, larger))
    return len(before) == len(after) and all(a <= 5 * max(b, 1) for a, b in zip(after, before, strict=True))
