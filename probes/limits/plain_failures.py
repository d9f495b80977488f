"""Explaining an ordinary case that failed: is there one change that makes it pass?"""

from collections.abc import Iterator
from dataclasses import replace

from matrix.model.cells import Depth
from matrix.model.conditions import Broadcast, BroadcastCount, Condition, Indexing, ShapeForm, Unexplained, ZeroDim
from probes.cases.arguments import LEFT_OUT, spelt
from probes.cases.case import Case
from probes.cases.operands import CaseOperands
from probes.limits import variants
from probes.limits.finders import conditions_on, widest_with_no_pass
from probes.limits.operand_shapes import shape_condition
from probes.limits.variant_runner import Finding, Outcome, VariantRunner
from probes.trial.trial import Attempt
from probes.trial.verdict import cell_from_attempts


def explanations(runner: VariantRunner, attempts: list[Attempt]) -> Iterator[Finding]:
    """Yield a finding for each failing attempt that is beyond no limit found so far."""
    passed = [runner.operands(attempt.case) for attempt in attempts if not attempt.troubled]
    for number, attempt in enumerate(attempts):
        if not attempt.troubled or attempt.unprepared:
            continue
        failed = Outcome(
            attempt, cell_from_attempts([replace(attempt, reference_dtype="")], runner.trial.dtype, Depth.FULL)
        )
        if not runner.is_beyond_a_limit(attempt.case, failed.elements):
            found = _repairs(runner, f"repair {number}", attempt.case, passed)
            yield Finding(next((one for one in found if not isinstance(one, Unexplained)), Unexplained()), failed)


def _repairs(runner: VariantRunner, key: str, case: Case, passed: list[CaseOperands]) -> Iterator[Condition]:
    arguments, failing = runner.trial.spec.arguments, runner.operands(case)

    def passes(change: str, changed: Case) -> bool:
        outcome = runner.run(f"{key} {change}", changed)
        return bool(outcome and not outcome.failure)

    if runner.trial.spec.is_indexing:
        yield widest_with_no_pass(map(Indexing, sorted(failing.ways_of_indexing())), passed)
    if isinstance(on_shapes := shape_condition(failing, [failing], passed), Broadcast | BroadcastCount):
        yield on_shapes if passes("shape", variants.unbroadcast(case)) else Unexplained()
    for name, value in arguments.variable(case).items():
        if not name.isidentifier():  # A reader could do nothing with a condition on a position.
            continue
        seen = (arguments.variable(other.case).get(name, LEFT_OUT) for other in passed)
        others = {spelt(other): other for other in (*seen, LEFT_OUT) if spelt(other) not in ("", spelt(value))}
        if any(passes(f"{name} {text}", arguments.changed(case, name, other)) for text, other in others.items()):
            yield widest_with_no_pass(conditions_on(name, failing), passed)
    # No change can repair a 0-d operand, since its other operands would have to change too.
    if on_shapes == ZeroDim() or (isinstance(on_shapes, ShapeForm) and on_shapes.value == "[]"):
        yield on_shapes
