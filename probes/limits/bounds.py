"""Finding a limit's number, and the search for limits on rank. Both a bound and the next value are really run."""

from collections.abc import Callable, Iterator

from matrix.model.cells import Status
from matrix.model.conditions import Rank
from probes.limits import variants
from probes.limits.finders import BASES
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt

USUAL_MAX_RANK = 8  # Many devices take no more dimensions than this in any kernel. One more is tried.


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
    by_batch_only = runner.trial.spec.by_batch_only
    for number, base in enumerate(highest):
        passing, failed = variants.rank(base), None
        for rank in range(USUAL_MAX_RANK + 1, passing, -1):
            cases = variants.with_batch_axes(base, rank) if by_batch_only else variants.at_rank(base, rank)
            outcome = runner.first_valid(f"rank {number} {rank}", cases)
            if outcome and not outcome.failure:
                passing = rank
                break
            failed = outcome or failed
        if failed and passing >= variants.rank(highest[0]):
            yield Finding(Rank(passing), failed)  # The next case may still have a lower bound.


def bisect_integers(
    passing: int, failing: int, failed: Outcome, run: Callable[[int], Outcome | None]
) -> tuple[int | None, Outcome]:
    """Bisect on odd values, because a float32 still holds every even one for a while past 2^24."""
    half, failed = bisect((passing - 1) // 2, failing // 2, failed, lambda level: run(2 * level + 1))
    if half is None:
        return None, failed
    between = run(2 * half + 2)
    return 2 * half + (2 if between and not between.failure else 1), failed
