"""The search for each kind of limit that has no number: derive an input beyond the condition, and see if it fails.

A finder takes the runner and the bases, which are the passing cases that inputs are derived from. The other finders
have modules of their own, and `search.py` lists them all.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from msgspec.structs import replace as with_fields

from matrix.model.conditions import (
    Argument,
    Condition,
    Empty,
    IndexDtype,
    Layout,
    Out,
    Unexplained,
    ZeroDim,
    can_be_stated,
)
from probes.cases.arguments import spelt
from probes.cases.case import Case, DType
from probes.cases.operands import CaseOperands
from probes.limits import variants
from probes.limits.reference_checks import has_unrelated_shape
from probes.limits.variant_runner import Finding, VariantRunner
from probes.trial.trial import Attempt

BASES = 3  # Different cases reach different kernels, so this many are varied in each way.


def widest_with_no_pass(conditions: Iterable[Condition], passed: list[CaseOperands]) -> Condition:
    """Return the first of the conditions that no passing case is beyond. The widest must come first."""
    return next((one for one in conditions if not any(map(one.is_beyond, passed))), Unexplained())


def conditions_on(name: str, failing: CaseOperands) -> list[Argument]:
    """Return the conditions on one argument that a failing case is beyond, the widest first.

    They are any value, the one that it has, and then that one together with another argument.
    """
    value = failing.argument(name)
    # A flag, a string or a constant is one of a few choices, and says nothing about the others.
    is_a_choice = can_be_stated(value) and type(value) not in (int, float)
    any_value = [] if is_a_choice else [Argument(name)]
    alone = [*any_value, Argument(name, spelt(value))] if spelt(value) else any_value
    others = ((other, failing.argument(other)) for other in failing.argument_names if other != name)
    # A mode is more likely to select a kernel than a flag is.
    selecting = sorted(others, key=lambda pair: (not isinstance(pair[1], str), pair[1] is None))
    whens = [Argument(other, spelt(given)) for other, given in selecting if isinstance(given, bool | str | None)]
    return [*alone, *(with_fields(one, when=when) for one in alone[-1:] for when in whens)]


def arguments(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    trial, settled = runner.trial, set[tuple[str, str]]()
    for number, base in enumerate(bases):
        for name, value in trial.spec.arguments.alternatives(base.case, trial.dtype):
            # Other arguments could make random draws depend on each other, as an `axis` does in dropout.
            keeps_draws_apart = not trial.recipe.judge.statistical or isinstance(value, bool | DType)
            if (name, spelt(value)) in settled or not keeps_draws_apart:
                continue
            case = trial.spec.arguments.changed(base.case, name, value)
            if outcome := runner.run(f"argument {number} {name} {spelt(value)}", case):
                settled.add((name, spelt(value)))
                if outcome.failure:
                    passed = [runner.operands(attempt.case) for attempt in bases]
                    yield Finding(widest_with_no_pass(conditions_on(name, runner.operands(case)), passed), outcome)


def index_dtypes(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    """Try the other type once for each type of index or mask that the cases have."""
    for dtype, other in variants.OTHER_INDEX_DTYPE.items():
        indices = ((base.case, runner.operands(base.case).indices) for base in bases)
        having = ((case, [tensor for tensor in found if tensor.dtype == dtype]) for case, found in indices)
        cases = (variants.with_dtype(case, tensors, other) for case, tensors in having if tensors)
        if (outcome := runner.first_valid(f"index {other}", cases)) and outcome.failure:
            passed = [runner.operands(base.case) for base in bases]
            yield Finding(widest_with_no_pass([IndexDtype(other)], passed), outcome)


def layouts(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    def views(base: Attempt) -> list[Case]:
        return [variants.laid_out(base.case, layout) for layout in ("transposed", "strided")]

    def sequences(base: Attempt) -> list[Case]:
        """A model turns a sequence of feature vectors into channels by swapping the last two of three axes."""
        return [variants.laid_out(base.case, "channels_last")] if variants.rank(base.case) == 3 else []

    def images(base: Attempt) -> list[Case]:
        return [variants.laid_out(case, "channels_last") for case in variants.as_images(base.case)]

    def fails_in_any_layout(image: Attempt, base: Attempt) -> bool:
        """The added axes may be what fails."""
        contiguous = image.case.map_tensors(lambda tensor: replace(tensor, layout=""))
        outcome = of_images.run(f"contiguous {contiguous.describe(runner.trial.dtype)}", contiguous)
        return not outcome or bool(outcome.failure)

    # An added axis changes which draws depend on each other.
    of_images = runner.without_values() if runner.trial.recipe.judge.statistical else runner
    yield from _first_failure(runner, bases, Layout(), views)
    yield from _first_failure(replace(runner, key_prefix=f"{runner.key_prefix}3-d "), bases, Layout(), sequences)
    yield from _first_failure(of_images, bases, Layout("channels_last"), images, fails_in_any_layout)


def outs(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    def derive(base: Attempt) -> list[Case]:
        return [variants.with_out(base.case, base.actual.tensors)] if base.actual and base.actual.tensors else []

    return _first_failure(runner, bases, Out(), derive)


def zero_dimensions(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    return _first_failure(runner, bases, ZeroDim(), lambda base: variants.zero_dimensional(runner.operands(base.case)))


def empties(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    def derive(base: Attempt) -> Iterator[Case]:
        """Many APIs take an empty batch, though no other axis may be empty."""
        cases = (base.case, *variants.with_batch_axes(base.case, variants.rank(base.case) + 1))
        ways = ((case, which) for case in cases for which in ("alike", "first", "all"))
        return filter(None, (variants.with_length(case, 0, which) for case, which in ways))

    return _first_failure(runner, bases, Empty(), derive, is_excused=has_unrelated_shape)


def _first_failure(
    runner: VariantRunner,
    bases: list[Attempt],
    condition: Condition,
    derive: Callable[[Attempt], Iterable[Case]],
    is_excused: Callable[[Attempt, Attempt], bool] = lambda derived, base: False,
) -> Iterator[Finding]:
    valid = 0
    for number, base in enumerate(bases):
        beyond = (case for case in derive(base) if condition.is_beyond(runner.operands(case)))
        outcome = runner.first_valid(f"{condition.compact} {number}", beyond)
        if outcome and outcome.failure and not is_excused(outcome.attempt, base):
            yield Finding(condition, outcome)
            return
        valid += bool(outcome and not outcome.failure)
        if valid == BASES and not runner.is_thorough:
            return
