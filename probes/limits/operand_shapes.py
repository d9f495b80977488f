"""The search for limits on how the operands' shapes may differ: broadcasts, 0-d operands and the forms of a mask."""

from collections.abc import Iterator

from matrix.model.conditions import Broadcast, BroadcastCount, Condition, ShapeForm, ZeroDim
from matrix.model.operands import broadcast_count, form_of
from probes.cases.case import Case
from probes.cases.operands import CaseOperands
from probes.limits import variants
from probes.limits.finders import BASES, widest_with_no_pass
from probes.limits.variant_runner import Finding, VariantRunner
from probes.trial.trial import Attempt


def operand_shapes(runner: VariantRunner, bases: list[Attempt]) -> Iterator[Finding]:
    """Run every variant before any failure is explained, because those that pass decide which condition it is."""
    failures = []
    for key, case in _variants(runner, bases):
        if (outcome := runner.run(key, case)) and outcome.failure:
            failures.append((runner.operands(case), outcome))
    passed = [*(runner.operands(base.case) for base in bases), *runner.passed, *runner.accepted]
    failing = [operands for operands, _ in failures]
    for operands, outcome in sorted(failures, key=lambda failure: broadcast_count(failure[0].shapes())):
        if not runner.is_beyond_a_limit(operands.case):
            yield Finding(shape_condition(operands, failing, passed), outcome)
            failing.remove(operands)


def shape_condition(failed: CaseOperands, failing: list[CaseOperands], passed: list[CaseOperands]) -> Condition:
    """Return the widest condition on shapes that a failed case is beyond, and that no passing case is."""
    shapes, conditions = failed.shapes(), list[Condition]()
    if any(map(Broadcast("0d").is_beyond, failing)):  # A 0-d operand alone says nothing about other broadcasts.
        conditions += [Broadcast(), Broadcast("0d")]
    conditions += [BroadcastCount(count - 1)] if (count := broadcast_count(shapes)) > 1 else []
    forms = [ShapeForm(name, form_of(shape)) for name, shape in failed.named_shapes() if 1 in shape or not shape]
    conditions += [ZeroDim(), *forms]
    return widest_with_no_pass((one for one in conditions if one.is_beyond(failed)), passed)


def _variants(runner: VariantRunner, bases: list[Attempt]) -> Iterator[tuple[str, Case]]:
    """Vary one case for each set of operands. It is the one whose operands are most alike in shape."""
    by_operands: dict[tuple[str, ...], list[CaseOperands]] = {}
    for operands in (runner.operands(base.case) for base in bases):
        if len(operands.named) > 1:
            by_operands.setdefault(tuple(name for name, _ in operands.named), []).append(operands)
    for number, alike in enumerate(list(by_operands.values())[:BASES]):
        operands = max(alike, key=_room_to_broadcast)
        cases = [*variants.each_zero_dimensional(operands), *variants.broadcast(operands.case)]
        for mask in operands.masks[:1]:
            cases += variants.mask_forms(operands.case, mask)
        distinct = {str(runner.operands(case).shapes()): case for case in cases}
        yield from ((f"shapes {number} {way}", case) for way, case in enumerate(distinct.values()))


def _room_to_broadcast(operands: CaseOperands) -> tuple[int, ...]:
    shapes = operands.shapes()
    long_axes = [sum(size > 1 for size in shape) for shape in shapes]
    of_masks = sum(size > 1 for mask in operands.masks[:1] for size in mask.values.shape)
    return min(long_axes[0], 1), of_masks, shapes.count(shapes[0]), sum(long_axes)
