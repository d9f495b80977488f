"""The search for limits on the length of one axis. Each axis is grown in turn, to a length that models use."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from matrix.model.cells import Status
from matrix.model.conditions import Length, LimitKind, Size, Unaligned, Unexplained
from matrix.model.operands import broadcast_count
from probes.cases.case import Case, Tensor
from probes.cases.numerics import is_inexact
from probes.cases.operands import own_tensors
from probes.cases.spec import ApiSpec
from probes.limits import variants
from probes.limits.axes import Place, Stretch, stretches
from probes.limits.bounds import bisect
from probes.limits.cost import ELEMENTS_OF_EVERY_CELL, affordable, asked_elements
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt

_LONGEST = 4096
_LONGEST_STEPWISE = 512  # This is for a sequence that is not attended to, but walked along.
_PILOTS = 16, 32
_MOST_ELEMENTS = 1 << 20
_MOST_OPERANDS = 3
_MODEL_CALLS = 3


@dataclass
class _Axis:
    """One axis of one case, with a valid way to grow it."""

    runner: VariantRunner
    key: str
    condition: Length  # Its bound is the longest that the axis will be grown to.
    stretch: Stretch
    per_step: int  # The elements that each step along the axis adds.

    def run(self, length: int) -> Outcome | None:
        return self.runner.run(f"{self.key} {length}", self.stretch.to(length))


@dataclass
class Lengths:
    # These failures may be about the number of elements. The search for sizes has the first say.
    doubtful: list[Finding] = field(default_factory=list)

    def find(self, runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
        for number, base in enumerate(_chosen(runner, bases)):
            axes = list(_axes(runner, f"length {number}", base))
            for axis in axes:
                if not (outcome := axis.run(axis.condition.bound)):
                    continue
                if unaligned := _unaligned(axis, outcome):
                    yield unaligned
                if unaligned or not outcome.failure:
                    continue
                bound, failed = bisect(axis.stretch.length, axis.condition.bound, outcome, axis.run, powers_first=True)
                condition = Unexplained() if bound is None else replace(axis.condition, bound=bound)
                length = axis.condition.bound if bound is None else bound + 1
                finding = Finding(condition, failed, remake=partial(axis.stretch.to, length))
                if any(_passes_with(other, failed.elements) for other in axes if other is not axis):
                    yield finding
                else:
                    self.doubtful.append(finding)

    def unexplained_by_size(self, runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
        while self.doubtful:
            finding = self.doubtful.pop(0)
            if not runner.is_beyond_a_limit(finding.case, finding.failed.elements):
                yield finding


def _is_a_models_dtype(runner: VariantRunner) -> bool:
    return runner.is_thorough or runner.trial.dtype in ("fp16", "bf16")


def _unaligned(axis: _Axis, longest: Outcome) -> Finding | None:
    """Look for a failure that comes and goes with the length, as one in the last, partly filled block does."""
    runner, length = axis.runner, axis.condition.bound

    def is_unaligned(length: int, outcome: Outcome) -> bool:
        return Unaligned().is_beyond(runner.operands(axis.stretch.to(length), outcome.elements))

    if longest.failure:  # Padding may have made the result unaligned, and then a slightly longer axis passes.
        nearby = (axis.run(length + more) for more in range(1, Unaligned.block) if is_unaligned(length, longest))
        passes = longest.failure.status is not Status.TIMEOUT and any(one and not one.failure for one in nearby)
        return Finding(Unaligned(), longest, remake=partial(axis.stretch.to, length)) if passes else None
    odd = length // 2 + 3
    outcome = axis.run(odd) if _is_a_models_dtype(runner) else None
    if not (outcome and outcome.failure):
        return None
    condition = Unaligned() if is_unaligned(odd, outcome) else Unexplained()
    return Finding(condition, outcome, remake=partial(axis.stretch.to, odd))


def _passes_with(axis: _Axis, elements: int) -> bool:
    """Say whether the device takes this many elements if they lie along another axis."""
    length = -(-elements // axis.per_step // 32) * 32 + 32
    outcome = axis.run(length) if length * axis.per_step <= 2 * _MOST_ELEMENTS else None
    return bool(outcome and not outcome.failure and outcome.elements >= elements)


def _chosen(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Attempt]:
    """Yield the first calls of models, and the smallest case that has the most operands and two axes or more.

    In a model's dtype there is such a case for each mode, and for a result that is not reduced to one value.
    """

    def preference(base: Attempt) -> tuple[int, ...]:
        shapes = [shape for shape in runner.operands(base.case).shapes() if shape] or [()]
        count, rank = min(len(shapes), _MOST_OPERANDS), min(len(shapes[0]), 2)
        return -count, 1 in shapes[0][-1:], -rank, broadcast_count(shapes), sum(map(math.prod, shapes))

    def mode(base: Attempt) -> tuple[object, ...]:
        is_reduced = all(tensor.values.size == 1 for tensor in (base.expected.tensors if base.expected else ()))
        return (*runner.mode(base.case), is_reduced) if _is_a_models_dtype(runner) else ()

    of_models = [base for base in bases if base.case in runner.trial.model_calls]
    yield from of_models[: _MODEL_CALLS if _is_a_models_dtype(runner) else 0]
    by_mode: dict[object, Attempt] = {}
    for base in sorted((base for base in bases if base not in of_models), key=preference):
        by_mode.setdefault(mode(base), base)
    for number, base in enumerate(by_mode.values()):
        # A vector's length cannot be told from its size.
        batched = variants.at_rank(base.case, 2) if len(runner.operands(base.case).shapes()[0]) == 1 else ()
        outcome = runner.first_valid(f"length {number} batched", filter(_has_a_matrix_first, batched))
        yield outcome.attempt if outcome and not outcome.failure else base


def _has_a_matrix_first(case: Case) -> bool:
    return bool(own_tensors(case)[0].values.ndim > 1)


def _axes(runner: VariantRunner, key: str, base: Attempt) -> Iterator[_Axis]:
    """Yield each axis that can grow, unless it has already grown along with another."""
    spec, case, grown = runner.trial.spec, base.case, set[Place]()
    operands = runner.operands(case)
    for number, (name, tensor) in enumerate(operands.named[:_MOST_OPERANDS]):
        rank = tensor.values.ndim
        for axis in _free_axes(spec, tensor, tensor in operands.weights):
            ways = () if (tensor, axis) in grown else stretches(case, tensor, axis, spec.arguments.refitted)
            for way, stretch in enumerate(ways):
                if reach := _reach(runner, f"{key} {number} {axis}/{way}", base, stretch):
                    grown.update(stretch.places)
                    longest, per_step = reach
                    condition = Length(longest, name, str(axis - rank if axis or rank == 1 else 0))
                    own_runner = _judging(runner, base, stretch)
                    yield _Axis(own_runner, f"{key} {number} {axis}", condition, stretch, per_step)
                    break


def _free_axes(spec: ApiSpec, tensor: Tensor, is_weight: bool) -> list[int]:
    shape = tensor.values.shape
    axes = list(range(len(shape) if tensor.values.size else 0))
    if is_weight:  # A filter grows only in its outputs. Its other axes are the input's channels, or its window.
        return axes[:1]
    if not spec.by_batch_only:
        return axes
    # A matrix keeps its rank if only its longer side grows. Nothing checks the shapes of its factors.
    longer = [axis for axis in axes[-2:] if len(shape) > 1 and shape[axis] == max(shape[-2:])]
    return axes[:-2][:1] + ([] if spec.operands_depend else longer)


def _reach(runner: VariantRunner, key: str, base: Attempt, stretch: Stretch) -> tuple[int, int] | None:
    """Return how long the axis may become and the elements that each step adds, or None if the way is not valid."""
    bounds = (found.condition.bound for found in runner.findings if isinstance(found.condition, Size))
    is_favoured = runner.is_thorough or base.case in runner.trial.model_calls
    wanted, sizes = min([_MOST_ELEMENTS if is_favoured else ELEMENTS_OF_EVERY_CELL, asked_elements(), *bounds]), []
    if base.elements * _PILOTS[1] // stretch.length > affordable(runner, base.case, wanted, _MOST_ELEMENTS):
        return None
    for length in _PILOTS:
        if not (pilot := runner.on_cpu(f"{key} pilot {length}", stretch.to(length))) or not pilot.elements:
            return None
        sizes.append(pilot.elements)
    most = affordable(runner, stretch.to(_PILOTS[1]), wanted, _MOST_ELEMENTS)
    longest, elements = _PILOTS[1], sizes[1]
    growth = max(2, round(sizes[1] / sizes[0]))  # Each doubling of the axis multiplies the elements by this.
    is_walked = runner.trial.spec.is_stepwise and "hx" in runner.trial.spec.arguments.defaults
    while longest < (_LONGEST_STEPWISE if is_walked else _LONGEST) and elements * growth <= most:
        longest, elements = 2 * longest, elements * growth
    return (longest, -(-sizes[1] // _PILOTS[1])) if longest > stretch.length else None


def _judging(runner: VariantRunner, base: Attempt, stretch: Stretch) -> VariantRunner:
    """Return the runner that can judge the grown case. Growing repeats values, and some results then mean nothing."""
    spec, judge = runner.trial.spec, runner.trial.recipe.judge
    tensor, axis = stretch.places[0]

    def holds_indices(operand: Tensor) -> bool:
        return not is_inexact(operand.dtype) and operand not in runner.operands(stretch.case).data[:1]

    repeats_indices = spec.operands_depend and any(holds_indices(operand) for operand, _ in stretch.places)
    is_batch = axis < tensor.values.ndim - 2
    results = base.expected.tensors if base.expected else []
    has_ties = judge.only_ties and not judge.canonical and any(result.dtype == "int64" for result in results[1:])
    if judge.statistical or repeats_indices or has_ties or not (is_batch or spec.compares(LimitKind.LENGTH)):
        return runner.without_values()
    return runner
