"""Limits that are a number: rank and value range. Each is found by bisection, so both sides were run."""

from collections.abc import Callable, Iterator

import numpy as np

from matrix.model.cells import Limit, LimitKind, Status
from probes.cases import Case
from probes.depth import variants
from probes.depth.bench import Bench, Tried
from probes.numerics import carrier, is_complex, is_inexact, kind
from probes.trial import Attempt

MAX_RANK = 8


def limit(kind_: LimitKind, failed: Tried, bound: int | None = None, name: str = "", value: str = "") -> Limit:
    cell = failed.failure
    assert cell is not None
    status = Status.LIMITED if cell.status is Status.UNSUPPORTED else cell.status
    return Limit(kind_, status, bound, name, value, cell.case, cell.message, cell.difference, cell.repro)


def bisect(
    passing: int, failing: int, failed: Tried, run: Callable[[int], Tried | None], round_first: bool = False
) -> tuple[int | None, Tried]:
    """The last level that passes, if it can be pinned, and the first failure. A hang is too slow to pin."""
    power = 1 << (failing.bit_length() - 1)
    guesses = (power, power - 1, power + 1) if round_first else ()
    while failing - passing > 1 and failed.failure and failed.failure.status is not Status.TIMEOUT:
        middle = next((guess for guess in guesses if passing < guess < failing), (passing + failing) // 2)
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
        # Where overflow begins is the library's, and a wider reference does not overflow where the device must.
        most = np.finfo(carrier(dtype)).max / 4 if attempt.reference_dtype and is_inexact(dtype) else np.inf
        return all((np.abs(tensor.values) < most).all() for tensor in results)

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
            bound, failed = bisect(passing, magnitude, tried, run)
            if bound is None:
                return limit(LimitKind.UNEXPLAINED, failed)
            return limit(
                LimitKind.RANGE, failed, int(variants.operands(variants.with_magnitude(base, bound))[0].values.flat[0])
            )
        else:
            # Odd values only: past 2^24, a float32 still holds every even one for a while.
            half, failed = bisect((passing - 1) // 2, magnitude // 2, tried, lambda level: run(2 * level + 1))
            if half is None:
                return limit(LimitKind.UNEXPLAINED, failed)
            between = run(2 * half + 2)
            return limit(LimitKind.RANGE, failed, 2 * half + (2 if between and not between.failure else 1))
    return None
