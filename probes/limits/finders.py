"""The search for each kind of limit that has no number: derive an input beyond the condition, and see if it fails.

A finder takes the runner and the bases, which are the passing cases that inputs are derived from. `bounds.py` and
`sizes.py` hold the other finders.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from matrix.model.conditions import (
    Argument,
    Broadcast,
    Condition,
    Empty,
    IndexDtype,
    Layout,
    NotFinite,
    Out,
    Unexplained,
    ZeroDim,
)
from probes.cases.arguments import spelt
from probes.cases.case import Case, DType
from probes.cases.numerics import is_complex, is_inexact, kind
from probes.cases.operands import CaseOperands
from probes.limits import variants
from probes.limits.reference_checks import has_unrelated_shape, spreads_either_way
from probes.limits.variant_runner import Finding, VariantRunner
from probes.trial.trial import Attempt

BASES = 3  # Different cases reach different kernels, so this many are varied in each way.


def widest_with_no_pass(conditions: Iterable[Condition], passed: list[CaseOperands]) -> Condition:
    """Return the first of the conditions that no passing case is beyond. The widest must come first."""
    return next((one for one in conditions if not any(map(one.is_beyond, passed))), Unexplained())


def conditions_on(name: str, failing: CaseOperands) -> list[Argument]:
    """Return the conditions on one argument that a failing case is beyond: any value, and then the one that it has."""
    value = failing.argument(name)
    any_value = [] if isinstance(value, bool | str | None) else [Argument(name)]
    return [*any_value, Argument(name, spelt(value))] if spelt(value) else any_value


def broadcast_condition(failing: CaseOperands, passed: list[CaseOperands]) -> Condition:
    return widest_with_no_pass((one for one in (Broadcast(), Broadcast("0d")) if one.is_beyond(failing)), passed)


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
    return _first_failure(runner, bases, Layout(), lambda base: variants.non_contiguous(base.case))


def outs(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    def derive(base: Attempt) -> list[Case]:
        return [variants.with_out(base.case, base.actual.tensors)] if base.actual and base.actual.tensors else []

    return _first_failure(runner, bases, Out(), derive)


def zero_dimensions(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    return _first_failure(runner, bases, ZeroDim(), lambda base: variants.zero_dimensional(base.case))


def empties(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    def derive(base: Attempt) -> Iterator[Case]:
        return filter(None, (variants.with_length(base.case, 0, which) for which in ("alike", "first")))

    return _first_failure(runner, bases, Empty(), derive, is_excused=has_unrelated_shape)


def broadcasts(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    for number, base in enumerate(bases[: 2 * BASES]):
        for way, case in enumerate(variants.broadcast(base.case)):
            if (outcome := runner.run(f"broadcast {number} {way}", case)) and outcome.failure:
                passed = [runner.operands(attempt.case) for attempt in bases]
                yield Finding(broadcast_condition(runner.operands(case), passed), outcome)
                return


def not_finite_values(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    if not is_inexact(runner.trial.dtype) or is_complex(runner.trial.dtype) or runner.trial.saturates:
        return
    for name, value in (("NaN", np.nan), ("Inf", np.inf)):
        for number, base in enumerate(bases[:BASES]):
            if data := runner.operands(base.case).data:
                case = variants.with_value(base.case, data[0], value)
                outcome = runner.run(f"{name} {number}", case, _has_defined_result)
                if outcome and outcome.failure and not spreads_either_way(outcome.attempt):
                    yield Finding(NotFinite(name), outcome, base.case)
                    break


def _has_defined_result(attempt: Attempt) -> bool:
    """A NaN cast to an integer is undefined, and so is how far it spreads through a whole result."""
    results = attempt.expected.tensors if attempt.expected else []
    is_local = all(tensor.values.size == 1 or np.isfinite(tensor.values).any() for tensor in results)
    return is_local and not any(kind(tensor.dtype) == "int" for tensor in results)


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
        outcome = runner.first_valid(f"{condition.kind} {number}", beyond)
        if outcome and outcome.failure and not is_excused(outcome.attempt, base):
            yield Finding(condition, outcome)
            return
        valid += bool(outcome and not outcome.failure)
        if valid == BASES:
            return
