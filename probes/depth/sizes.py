"""The size limit: one case is grown until it fails, or is as large as was asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

from matrix.model.cells import Limit, LimitKind
from probes.cases import Case
from probes.depth import variants
from probes.depth.bench import Bench, Tried
from probes.depth.bounds import bisect, limit
from probes.numerics import bits, is_inexact

EVERY_CELL = 1 << 17
_UNALIGNED, _ALIGNED = 4099, 4096
_MOST_STEPS = 512

Run = Callable[[int], Tried | None]  # at a length


@dataclass
class _Growth:
    run: Run
    per_row: int
    passed: Tried  # at `length`
    length: int


class Sizes:
    """`largest` is the most elements that passed, in an input or result."""

    def __init__(self, bench: Bench, passing: list[Case], most: int) -> None:
        self._bench, self._passing, self._most = bench, passing, most
        self.largest = 0

    def limits(self) -> Iterator[Limit]:
        growths = filter(None, map(self._pilot, self._ways()))
        if (growth := next(growths, None)) and (found := self._grow(growth)):
            if found.kind is LimitKind.SIZE and growth.per_row > 1:  # smaller steps give a closer bound
                finest = min(chain([growth], growths), key=lambda other: other.per_row)
                closer = self._grow(finest) if finest is not growth else None
                found = closer if closer and closer.kind is LimitKind.SIZE else found
            yield found

    def _ways(self) -> Iterator[Run]:
        recipe, dtype = self._bench.trial.recipe, self._bench.trial.dtype
        # A random result cannot be judged by one more draw, nor a scatter whose indices have come to repeat.
        unjudged = self._bench.without_values()
        judged = unjudged if recipe.judge.statistical else self._bench
        bases = [case for case in self._passing if variants.rank(case)]
        if recipe.factorises:  # a matrix grown from a few rows has only their rank
            bases = [case for case in bases if variants.rank(case) > 2]
        # A vector, if one is valid, lets a bound be found to the element.
        flat = (
            next(variants.at_rank(base, 1))
            for base in bases
            if variants.rank(base) > 1 and not (recipe.fragile or recipe.factorises)
        )
        by_row = sorted(chain(bases, flat), key=_row_size)
        last_resorts: list[tuple[Bench, Callable[[int], Case | None]]] = []
        ways: list[tuple[Bench, Callable[[int], Case | None]]] = []
        for base in {base.describe(dtype): base for base in by_row}.values():
            indexed = recipe.fragile and not all(is_inexact(tensor.dtype) for tensor in variants.operands(base))
            together = (unjudged if indexed else judged, partial(variants.with_length, base, way=0))
            alone = (judged, partial(variants.with_length, base, way=1))
            ways += [alone, together] if indexed else [together, alone]
            last_resorts += [] if indexed else [(judged, partial(variants.with_length, base, way=2))]
        # A factory's size is an argument. What it counts up to overflows a narrow type.
        counting = judged if bits(dtype) >= 24 else unjudged
        for base in self._passing[:3] if not bases or recipe.judge.statistical else ():
            ways += [(counting, partial(variants.with_count, base, position=at)) for at in range(3)]
        for number, (bench, grown) in enumerate(ways + last_resorts):
            yield cache(partial(_run, bench, grown, number))

    def _pilot(self, run: Run) -> _Growth | None:
        small = run(16)
        if not small or small.failure:
            return None
        if small.elements >= EVERY_CELL:
            return _Growth(run, small.elements // 16, small, 16)
        pilot = run(64)
        if not pilot or pilot.failure or pilot.elements <= small.elements or not _grows_linearly(small, pilot):
            return None
        return _Growth(run, -(-(pilot.elements - small.elements) // 48), pilot, 64)

    def _grow(self, growth: _Growth) -> Limit | None:
        run, per_row, passing = growth.run, growth.per_row, growth.length
        self.largest = growth.passed.elements
        most_rows = _MOST_STEPS if self._bench.trial.recipe.stepwise else self._most
        if passing < (odd_length := min(max(_UNALIGNED // per_row, 65), most_rows) | 1) < self._most // per_row:
            odd = run(odd_length)
            if odd and odd.failure and (even := run(min(_ALIGNED, most_rows))) and not even.failure:
                return limit(LimitKind.UNALIGNED, odd)
        for elements in sorted({min(EVERY_CELL, self._most), self._most}):
            if (length := min(elements // per_row, most_rows)) <= passing:
                continue
            if (tried := run(length)) is None:
                return None
            if tried.failure:
                return self._bound(growth, *bisect(passing, length, tried, run, round_first=True))
            passing, self.largest = length, tried.elements
        return None

    def _bound(self, growth: _Growth, rows: int | None, failed: Tried) -> Limit:
        if not rows or not (last := growth.run(rows)):
            return limit(LimitKind.UNEXPLAINED, failed)
        # A cap holds for every larger size too.
        larger = 1 << (rows + 1).bit_length()
        beyond = growth.run(larger) if larger * growth.per_row <= self._most else failed
        if not (beyond and beyond.failure and failed.failure and beyond.failure.status is failed.failure.status):
            return limit(LimitKind.UNEXPLAINED, failed)
        bound = self.largest = last.elements
        # Sizes step by a row, so a cap of "under 2^k" is seen as a failure at exactly 2^k.
        exact_power = failed.elements.bit_count() == 1 and failed.elements - bound <= growth.per_row
        return limit(LimitKind.SIZE, failed, failed.elements - 1 if exact_power else bound)


def _run(bench: Bench, grown: Callable[[int], Case | None], number: int, length: int) -> Tried | None:
    case = grown(length)
    return bench.run(f"size {number} {length}", case) if case else None


def _row_size(case: Case) -> int:
    first = variants.operands(case)[0].values
    return first[:1].size if first.ndim else 1 << 30


def _grows_linearly(small: Tried, pilot: Tried) -> bool:
    """Four times the rows must give at most about four times the output, and no more tensors."""
    before, after = small.result_sizes, pilot.result_sizes
    return len(before) == len(after) and all(a <= 5 * max(b, 1) for a, b in zip(after, before, strict=True))
