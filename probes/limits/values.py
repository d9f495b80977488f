"""The search for limits on values: large magnitudes, NaN and Inf. They go into data, and never into an index."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from matrix.model.conditions import NotFinite, Range, Unexplained
from probes.cases.case import Case, Tensor
from probes.cases.numerics import carrier, is_complex, is_inexact, kind
from probes.limits import variants
from probes.limits.bounds import bisect, bisect_integers
from probes.limits.reference_checks import loses_a_nan, spreads_either_way
from probes.limits.tried import has_values
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt

_MOST_OPERANDS = 3


def _targets(runner: VariantRunner, bases: list[Attempt]) -> Iterator[tuple[str, Attempt, Tensor, bool]]:
    """Yield the first data operand of each case, and each other one once. The flag says that it is the first."""
    seen: set[str] = set()
    for number, base in enumerate(bases):
        operands = runner.operands(base.case)
        names = {tensor: name for name, tensor in operands.named}
        for position, tensor in enumerate(operands.data[:_MOST_OPERANDS]):
            name = names.get(tensor, "")
            if tensor.values.size and (name not in seen or position == 0):
                seen.add(name)
                yield f"{number} {position}", base, tensor, position == 0


def _changes_nothing(runner: VariantRunner, key: str, base: Attempt, case: Case) -> bool:
    """Say whether an edge value misses the result, as in a part of the operand that the API does not select."""
    changed = runner.on_cpu(f"{key} pilot", case) if has_values(runner.trial) else None
    before, after = (attempt.expected.tensors if attempt and attempt.expected else [] for attempt in (base, changed))
    pairs = zip(before, after, strict=False)
    return bool(after) and all(old.values.tobytes() == new.values.tobytes() for old, new in pairs)


def not_finite_values(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    trial = runner.trial
    if not is_inexact(trial.dtype) or trial.saturates:
        return
    # Even where the values of a result are not defined, a NaN must not vanish from it.
    only_loss_counts = has_values(trial) and not (runner.compares or is_complex(trial.dtype))
    for name, value in (("NaN", np.nan), ("Inf", np.inf)):
        own = replace(runner, compares=True) if only_loss_counts and name == "NaN" else runner
        for key, base, operand, _ in _targets(runner, bases):
            case = variants.with_value(base.case, operand, value)
            if name == "NaN" and _changes_nothing(runner, f"{name} {key}", base, case):
                case = variants.with_value(base.case, operand, value, everywhere=True)
            outcome = own.run(f"{name} {key}", case, partial(_has_defined_result, runner, name))
            if not (outcome and outcome.failure) or spreads_either_way(outcome.attempt):
                continue
            if not (only_loss_counts and outcome.attempt.mismatch) or loses_a_nan(outcome.attempt):
                yield Finding(NotFinite(name), outcome, base.case)
                break


def _has_defined_result(runner: VariantRunner, name: str, attempt: Attempt) -> bool:
    """A NaN cast to an integer is undefined, and so is what an Inf makes of a whole result."""
    results = attempt.expected.tensors if attempt.expected else []
    is_local = all(tensor.values.size == 1 or np.isfinite(tensor.values).any() for tensor in results)
    kinds = [kind(tensor.dtype) for tensor in results]
    # An index that comes with its value is judged by the value that it picks.
    is_picked = runner.trial.recipe.judge.only_ties and runner.trial.recipe.judge.canonical and kinds[:1] == ["float"]
    return (is_local or name == "NaN") and bool(is_picked or "int" not in kinds)


def ranges(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    dtype = runner.trial.dtype
    if dtype == "bool":
        return
    if is_inexact(dtype):
        magnitudes = [1000, 60000] if dtype in ("fp16", "complex32") else [1000, 100_000, 1 << 24]
    else:
        most = int(np.iinfo(carrier(dtype)).max) if dtype != "uint64" else 2**63 - 1
        if runner.reference_dtype == "fp64":  # Such a reference would round a larger integer.
            most = min(most, 1 << 53)
        magnitudes = [size for size in (1001, (1 << 24) + 1, (1 << 53) + 1) if size < most] + [most]
    for key, base, operand, is_first in _targets(runner, bases):
        # A later operand may be an exponent, a shift or a degree, where an extreme integer is undefined or never ends.
        if is_first or (is_inexact(dtype) and not is_complex(dtype)):
            found = _range_of(runner, f"range {key}", base, operand, magnitudes if is_first else magnitudes[:2])
            yield from filter(None, [found])


def _range_of(
    runner: VariantRunner, key: str, passed: Attempt, operand: Tensor, magnitudes: list[int]
) -> Finding | None:
    dtype, base = runner.trial.dtype, passed.case

    def run_with(own: VariantRunner, signs: str, magnitude: int) -> Outcome | None:
        case = variants.with_magnitude(base, operand, magnitude, signs, everywhere)
        if rival:  # Only a comparison with its neighbour shows that a large integer was rounded.
            case = variants.with_magnitude(case, rival, magnitude - 1, signs, everywhere)
        if not own.compares:
            return own.run(f"{key} {signs}{magnitude} uncompared", case)
        return own.run_if(f"{key} {signs}{magnitude}", case, partial(_is_defined, runner, passed, signs))

    # One sign alone may be all that the API is defined for, as with `log1p` and `exp`. Where neither gives a defined
    # result, the device may still refuse the input.
    signs = ("+-", "+", "-") if (operand.values.real < 0).any() else ("+",)
    pilot = variants.with_magnitude(base, operand, magnitudes[0], signs[0])
    everywhere = _changes_nothing(runner, key, passed, pilot)
    rival = _rival(runner, passed, operand)
    runners = [runner, runner.uncompared()] if runner.compares else [runner]
    ways = [partial(run_with, own, one) for own in runners for one in signs]
    passing = int(np.nan_to_num(np.abs(operand.values.real.astype(float)), posinf=0).max())
    for magnitude in (size for size in magnitudes if size > passing):
        way, outcome = next(((one, ran) for one in ways if (ran := one(magnitude))), (ways[0], None))
        # A result that grows with the value means that the value is a size, as in `repeat_interleave`.
        if outcome is None or outcome.elements > 4 * max(passed.elements, 250):
            return None
        if outcome.failure:
            bound, failed = (bisect if is_inexact(dtype) else bisect_integers)(passing, magnitude, outcome, way)
            condition = Unexplained() if bound is None else Range(int(variants.as_value(bound, dtype).real))
            return Finding(condition, failed, base)
        passing = magnitude
    return None


def _rival(runner: VariantRunner, passed: Attempt, operand: Tensor) -> Tensor | None:
    """Return the operand that an integer one is compared with, if the call is a comparison."""
    results = passed.expected.tensors if passed.expected else []
    others = [other for other in runner.operands(passed.case).data if other is not operand and other.values.size]
    is_comparison = not is_inexact(operand.dtype) and all(np.isin(one.values, (0, 1)).all() for one in results)
    return others[0] if is_comparison and others and has_values(runner.trial) else None


def _is_defined(runner: VariantRunner, passed: Attempt, signs: str, attempt: Attempt) -> bool:
    dtype, results = runner.trial.dtype, attempt.expected.tensors if attempt.expected else []
    casts_to_integers = not runner.trial.recipe.judge.canonical and any(kind(t.dtype) == "int" for t in results)
    if is_inexact(dtype) and casts_to_integers:
        return False
    # A result must be finite. A wider reference must also stay well inside the range of the device's dtype.
    most = np.finfo(carrier(dtype)).max / 4 if attempt.reference_dtype and is_inexact(dtype) else np.inf
    if all((np.abs(tensor.values) < most).all() for tensor in results):
        return True
    return len(signs) == 1 and _changes_only_to_defined(passed, results, most)


def _changes_only_to_defined(passed: Attempt, results: list[Tensor], most: float) -> bool:
    """An ordinary case may have NaNs of its own, from values outside the API's domain. Those may stay as they are."""
    before = passed.expected.tensors if passed.expected else []
    if [tensor.values.shape for tensor in before] != [tensor.values.shape for tensor in results]:
        return False
    pairs = ((old.values, new.values) for old, new in zip(before, results, strict=True))
    changed = [new[(old != new) & ~(np.isnan(old) & np.isnan(new))] for old, new in pairs]
    return any(values.size for values in changed) and all((np.abs(values) < most).all() for values in changed)
