"""The search for limits on size: one case is grown until it fails, or is as large as was asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from matrix.model.conditions import Size, Unaligned, Unexplained
from probes.cases.case import Case
from probes.cases.numerics import bits, is_inexact
from probes.cases.operands import own_tensors
from probes.cases.restrictions import Cost
from probes.limits import variants
from probes.limits.bounds import bisect
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt

ELEMENTS_OF_EVERY_CELL = 1 << 17
_UNALIGNED, _ALIGNED = 4099, 4096
_MOST_STEPWISE_ROWS = 512

Grow = Callable[[int], Case | None]  # It returns the case with that many rows.


@dataclass
class _Growth:
    """One way to grow one case."""

    runner: VariantRunner
    key: str
    grow: Grow
    per_row: int = 0  # The elements that each row adds.
    rows: int = 0  # The pilot passed with this many rows.
    _outcomes: dict[int, Outcome | None] = field(default_factory=dict)

    def run(self, rows: int) -> Outcome | None:
        if rows not in self._outcomes:
            case = self.grow(rows)
            self._outcomes[rows] = self.runner.run(f"{self.key} {rows}", case) if case else None
        return self._outcomes[rows]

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
        ways = enumerate(_ways(runner, [base.case for base in bases]))
        growths = filter(_Growth.pilot, (_Growth(own, f"size {number}", grow) for number, (own, grow) in ways))
        if (growth := next(growths, None)) is None:
            return
        found, largest = self._grow(growth)
        if found and isinstance(found.condition, Size) and growth.per_row > 1:  # Smaller steps give a closer bound.
            finest = min(chain([growth], growths), key=lambda other: other.per_row)
            closer, closest = self._grow(finest) if finest is not growth else (None, 0)
            if closer and isinstance(closer.condition, Size):
                found, largest = closer, closest
        self.largest = max(self.largest, largest)
        yield from filter(None, [found])

    def _grow(self, growth: _Growth) -> tuple[Finding | None, int]:
        """Return the limit, if there is one, and the most elements that passed."""
        passing, pilot = growth.rows, growth.run(growth.rows)
        largest = pilot.elements if pilot else 0
        is_stepwise = growth.runner.trial.spec.cost is Cost.STEPWISE
        most_rows = _MOST_STEPWISE_ROWS if is_stepwise else self.most_elements
        if unaligned := self._unaligned(growth, most_rows):
            return unaligned, largest
        for elements in sorted({min(ELEMENTS_OF_EVERY_CELL, self.most_elements), self.most_elements}):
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


def _ways(runner: VariantRunner, passing: list[Case]) -> list[tuple[VariantRunner, Grow]]:
    """Return the ways to grow the cases, the best first, each with the runner that can judge it."""
    spec, dtype, is_random = runner.trial.spec, runner.trial.dtype, runner.trial.recipe.judge.statistical
    # A random result cannot be judged by one more draw, and neither can a scatter whose indices now repeat.
    unjudged = runner.without_values()
    judged = unjudged if is_random else runner
    bases = [case for case in passing if variants.rank(case) > (2 if spec.grows_by_batch_only else 0)]
    # A vector, if one is valid, lets a bound be found to the element.
    may_flatten = not (spec.operands_depend or spec.grows_by_batch_only)
    vectors = [next(variants.at_rank(base, 1)) for base in bases if may_flatten and variants.rank(base) > 1]
    ways: list[tuple[VariantRunner, Grow]] = []
    last_resorts: list[tuple[VariantRunner, Grow]] = []
    for base in {base.describe(dtype): base for base in sorted(bases + vectors, key=_row_size)}.values():
        together, alone, last = (partial(variants.with_length, base, which=one) for one in ("alike", "first", "last"))
        if spec.operands_depend and not all(is_inexact(tensor.dtype) for tensor in own_tensors(base)):
            ways += [(judged, alone), (unjudged, together)]
        else:
            ways += [(judged, together), (judged, alone)]
            last_resorts.append((judged, last))
    # A factory's size is an argument. What it counts up to would overflow a narrow type.
    counting = judged if bits(dtype) >= 24 else unjudged
    for base in passing[:3] if not bases or is_random else ():
        ways += [(counting, partial(variants.with_count, base, position=at)) for at in range(3)]
    return ways + last_resorts


def _row_size(case: Case) -> int:
    first = own_tensors(case)[0].values
    return first[:1].size if first.ndim else 1 << 30


def _grows_linearly(small: Outcome, larger: Outcome) -> bool:
    """Four times the rows must give at most about four times the output, and no more tensors."""
    before, after = small.result_sizes, larger.result_sizes
    return len(before) == len(after) and all(a <= 5 * max(b, 1) for a, b in zip(after, before, strict=True))
