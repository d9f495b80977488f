"""Limits that are a number: rank, value range and size. Each is found by bisection, so both sides were run."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from matrix.model.cells import Limit, LimitKind, Status
from probes.cases import Case
from probes.depth import variants
from probes.depth.bench import Bench, Tried
from probes.numerics import carrier, is_complex, is_inexact, kind
from probes.trial import Attempt

MAX_RANK = 8
_UNALIGNED, _ALIGNED = 4099, 4096


def limit(kind_: LimitKind, failed: Tried, bound: int | None = None, name: str = "", value: str = "") -> Limit:
    cell = failed.failure
    assert cell is not None
    status = Status.LIMITED if cell.status is Status.UNSUPPORTED else cell.status
    return Limit(kind_, status, bound, name, value, cell.case, cell.message, cell.difference, cell.repro)


def _bisect(passing: int, failing: int, failed: Tried, run: Callable[[int], Tried | None]) -> tuple[int | None, Tried]:
    """The last level that passes, if it can be pinned, and the first failure. A hang is too slow to pin."""
    while failing - passing > 1 and failed.failure and failed.failure.status is not Status.TIMEOUT:
        middle = (passing + failing) // 2
        if (tried := run(middle)) is None:
            break
        if tried.failure:
            failing, failed = middle, tried
        else:
            passing = middle
    return passing if failing - passing <= 1 else None, failed


def rank_limit(bench: Bench, bases: list[Case]) -> Iterator[Limit]:
    for number, base in enumerate(bases):
        passing, failed = variants.rank(base), None
        for rank in range(MAX_RANK, passing, -1):
            # A way that is valid at one rank is tried at the next, so the first pass ends the search.
            tried = bench.first_valid(f"rank {number} {rank}", variants.at_rank(base, rank))
            if tried and not tried.failure:
                passing = rank
                break
            failed = tried or failed
        if failed and passing >= max(map(variants.rank, bases)):
            yield limit(LimitKind.RANK, failed, passing)
            return


def range_limit(bench: Bench, bases: list[Case]) -> Iterator[Limit]:
    dtype = bench.trial.dtype
    if dtype == "bool" or is_complex(dtype):
        return
    if is_inexact(dtype):
        magnitudes = [1000, 60000] if dtype == "fp16" else [1000, 100_000, 1 << 24]
    else:
        most = int(np.iinfo(carrier(dtype)).max) if dtype != "uint64" else 2**63 - 1
        magnitudes = [size for size in (1001, (1 << 24) + 1, (1 << 53) + 1) if size < most] + [most]
    for number, base in enumerate(bases):
        if variants.operands(base)[0].dtype == dtype and (found := _range_of(bench, number, base, magnitudes)):
            yield found
            return


def _range_of(bench: Bench, number: int, base: Case, magnitudes: list[int]) -> Limit | None:
    dtype, first = bench.trial.dtype, variants.operands(base)[0].values

    def defined(attempt: Attempt) -> bool:
        results = attempt.expected.tensors if attempt.expected else []
        if (
            is_inexact(dtype)
            and not bench.trial.recipe.judge.canonical
            and any(kind(t.dtype) == "int" for t in results)
        ):
            return False  # a large float cast to an integer is undefined
        return all(np.isfinite(tensor.values).all() for tensor in results)  # where overflow begins is the library's

    def run(magnitude: int) -> Tried | None:
        return bench.run(f"range {number} {magnitude}", variants.with_magnitude(base, magnitude), defined)

    passing = int(np.nan_to_num(np.abs(first.astype(float)), posinf=0).max())
    for magnitude in (size for size in magnitudes if size > passing):
        tried = run(magnitude)
        if tried is None or tried.elements > 4 * max(first.size, 250):  # the value is a size, as in `bincount`
            return None
        if not tried.failure:
            passing = magnitude
        elif is_inexact(dtype):
            bound, failed = _bisect(passing, magnitude, tried, run)
            if bound is None:
                return limit(LimitKind.UNEXPLAINED, failed)
            return limit(
                LimitKind.RANGE, failed, int(variants.operands(variants.with_magnitude(base, bound))[0].values.flat[0])
            )
        else:
            # Odd values only: past 2^24, a float32 still holds every even one for a while.
            half, failed = _bisect((passing - 1) // 2, magnitude // 2, tried, lambda level: run(2 * level + 1))
            if half is None:
                return limit(LimitKind.UNEXPLAINED, failed)
            between = run(2 * half + 2)
            return limit(LimitKind.RANGE, failed, 2 * half + (2 if between and not between.failure else 1))
    return None


class Sizes:
    """Grows one case along its first axis. `largest` is the most elements that passed, in an input or result."""

    def __init__(self, bench: Bench, bases: list[Case], most: int) -> None:
        self._bench, self._most = bench, most
        self.largest = 0
        # A vector, if one is valid, lets a bound be found to the element.
        flat = (case for base in bases[:2] if variants.rank(base) > 1 for case in variants.at_rank(base, 1))
        ordered = sorted(
            chain(bases, flat),
            key=lambda case: (
                variants.operands(case)[0].values[:1].size if variants.operands(case)[0].values.ndim else 1 << 30
            ),
        )
        self._candidates = [(base, way) for base in ordered[:6] for way in (0, 1)]

    def limits(self) -> Iterator[Limit]:
        for number, (base, way) in enumerate(self._candidates):

            def run(length: int, base: Case = base, way: int = way, number: int = number) -> Tried | None:
                case = variants.with_length(base, length, way)
                return self._bench.run(f"size {number} {length}", case) if case else None

            small = run(16)
            pilot = small and not small.failure and run(64)
            if (
                small
                and pilot
                and not pilot.failure
                and pilot.elements > small.elements
                and _grows_linearly(small, pilot)
            ):
                yield from self._grow(run, per_row=-(-(pilot.elements - small.elements) // 48))
                return

    def _grow(self, run: Callable[[int], Tried | None], per_row: int) -> Iterator[Limit]:
        passing = 64
        odd = run(max(_UNALIGNED // per_row, 65) | 1)
        if odd and odd.failure and (even := run(_ALIGNED)) and not even.failure:
            yield limit(LimitKind.UNALIGNED, odd)
            return
        for elements in sorted({min(1 << 17, self._most), self._most}):
            length = max(elements // per_row, passing)
            if (tried := run(length)) is None:
                return
            if tried.failure:
                rows, failed = _bisect(passing, length, tried, run)
                if not (last := rows and run(rows)):
                    yield limit(LimitKind.UNEXPLAINED, failed)
                    return
                bound = self.largest = last.elements
                # Sizes step by a row, so a cap of "under 2^k" is seen as a failure at exactly 2^k.
                exact_power = failed.elements.bit_count() == 1 and failed.elements - bound <= per_row
                yield limit(LimitKind.SIZE, failed, failed.elements - 1 if exact_power else bound)
                return
            passing, self.largest = length, tried.elements


def _grows_linearly(small: Tried, pilot: Tried) -> bool:
    """Four times the rows must give at most about four times the output, and no more tensors."""
    before, after = small.attempt.expected, pilot.attempt.expected
    if not (before and after) or len(before.tensors) != len(after.tensors):
        return False
    return all(a.values.size <= 5 * max(b.values.size, 1) for a, b in zip(after.tensors, before.tensors, strict=True))
