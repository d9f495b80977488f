"""The search for limits on rank and on the range of values. Both a bound and the next value are really run."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from matrix.model.cells import Status
from matrix.model.conditions import Range, Rank, Unexplained
from probes.cases.case import Tensor
from probes.cases.numerics import carrier, is_complex, is_inexact, kind
from probes.limits import variants
from probes.limits.finders import BASES
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt

MAX_RANK = 8


def bisect(
    passing: int, failing: int, failed: Outcome, run: Callable[[int], Outcome | None], powers_first: bool = False
) -> tuple[int | None, Outcome]:
    """Return the last level that passes, or None if it cannot be found, and the lowest failure that was seen.

    A hang is not bisected, because each step would take the whole timeout.
    """
    power = 1 << (failing.bit_length() - 1)
    guesses = (power, power - 1, power + 1) if powers_first else ()
    while failing - passing > 1 and failed.failure and failed.failure.status is not Status.TIMEOUT:
        middle = next((guess for guess in guesses if passing < guess < failing), (passing + failing) // 2)
        if (outcome := run(middle)) is None:
            break
        if outcome.failure:
            failing, failed = middle, outcome
        else:
            passing = middle
    return passing if failing - passing <= 1 else None, failed


def ranks(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    highest = sorted((base.case for base in bases), key=variants.rank, reverse=True)[:BASES]
    for number, base in enumerate(highest):
        passing, failed = variants.rank(base), None
        for rank in range(MAX_RANK, passing, -1):
            outcome = runner.first_valid(f"rank {number} {rank}", variants.at_rank(base, rank))
            if outcome and not outcome.failure:
                passing = rank
                break
            failed = outcome or failed
        if failed and passing >= variants.rank(highest[0]):
            yield Finding(Rank(passing), failed)  # The next case may still have a lower bound.


def ranges(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    dtype = runner.trial.dtype
    if dtype == "bool" or is_complex(dtype):
        return
    if is_inexact(dtype):
        magnitudes = [1000, 60000] if dtype == "fp16" else [1000, 100_000, 1 << 24]
    else:
        most = int(np.iinfo(carrier(dtype)).max) if dtype != "uint64" else 2**63 - 1
        magnitudes = [size for size in (1001, (1 << 24) + 1, (1 << 53) + 1) if size < most] + [most]
    for number, base in enumerate(bases[:2]):
        data = runner.operands(base.case).data
        if data and (found := _range_of(runner, f"range {number}", base, data[0], magnitudes)):
            yield found


def _range_of(
    runner: VariantRunner, key: str, passed: Attempt, operand: Tensor, magnitudes: list[int]
) -> Finding | None:
    dtype, base = runner.trial.dtype, passed.case

    def is_defined(signs: str, attempt: Attempt) -> bool:
        results = attempt.expected.tensors if attempt.expected else []
        casts_to_integers = not runner.trial.recipe.judge.canonical and any(kind(t.dtype) == "int" for t in results)
        if is_inexact(dtype) and casts_to_integers:
            return False
        # A result must be finite. A wider reference must also stay well inside the range of the device's dtype.
        most = np.finfo(carrier(dtype)).max / 4 if attempt.reference_dtype and is_inexact(dtype) else np.inf
        if all((np.abs(tensor.values) < most).all() for tensor in results):
            return True
        return len(signs) == 1 and _changes_only_to_defined(passed, results, most)

    def run_with(signs: str, magnitude: int) -> Outcome | None:
        return runner.run(
            f"{key} {signs}{magnitude}",
            variants.with_magnitude(base, operand, magnitude, signs),
            partial(is_defined, signs),
        )

    # One sign alone may be all that the API is defined for, as with `log1p` and `exp`.
    choices = ("+-", "+", "-") if (operand.values.real < 0).any() else ("+",)
    passing = int(np.nan_to_num(np.abs(operand.values.astype(float)), posinf=0).max())
    for magnitude in (size for size in magnitudes if size > passing):
        signs, outcome = next(((one, ran) for one in choices if (ran := run_with(one, magnitude))), ("", None))
        # A result that grows with the value means that the value is a size, as in `repeat_interleave`.
        if outcome is None or outcome.elements > 4 * max(operand.values.size, 250):
            return None
        if outcome.failure:
            find_bound = bisect if is_inexact(dtype) else _integer_bound
            bound, failed = find_bound(passing, magnitude, outcome, partial(run_with, signs))
            condition = Unexplained() if bound is None else Range(int(variants.as_value(bound, dtype)))
            return Finding(condition, failed, base)
        passing = magnitude
    return None


def _changes_only_to_defined(passed: Attempt, results: list[Tensor], most: float) -> bool:
    """An ordinary case may have NaNs of its own, from values outside the API's domain. Those may stay as they are."""
    before = passed.expected.tensors if passed.expected else []
    if [tensor.values.shape for tensor in before] != [tensor.values.shape for tensor in results]:
        return False
    pairs = ((old.values, new.values) for old, new in zip(before, results, strict=True))
    changed = [new[(old != new) & ~(np.isnan(old) & np.isnan(new))] for old, new in pairs]
    return any(values.size for values in changed) and all((np.abs(values) < most).all() for values in changed)


def _integer_bound(
    passing: int, failing: int, failed: Outcome, run: Callable[[int], Outcome | None]
) -> tuple[int | None, Outcome]:
    """Bisect on odd values, because a float32 still holds every even one for a while past 2^24."""
    half, failed = bisect((passing - 1) // 2, failing // 2, failed, lambda level: run(2 * level + 1))
    if half is None:
        return None, failed
    between = run(2 * half + 2)
    return 2 * half + (2 if between and not between.failure else 1), failed
