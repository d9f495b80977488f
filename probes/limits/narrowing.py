"""Finding out whether a limit holds only with some argument, as `round` in fp16 may overflow only with `decimals`."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from matrix.model.cells import Status
from matrix.model.conditions import Argument, Unexplained
from probes.cases.arguments import LEFT_OUT, spelt
from probes.cases.case import Case, Tensor, leaves
from probes.cases.operands import CaseOperands
from probes.limits.finders import widest_with_no_pass
from probes.limits.variant_runner import Finding, VariantRunner
from probes.trial.trial import Attempt


def narrowed(runner: VariantRunner, finding: Finding, bases: list[Attempt]) -> list[Finding]:
    """Return the finding with the argument that it needs, if the failing case passes once that is left out.

    There is one finding for each failing value of that argument, unless any value fails.
    """
    condition, status = finding.condition, finding.limit.status
    # Each further try of a hang would take the whole timeout.
    if isinstance(condition, Argument | Unexplained) or status is Status.TIMEOUT:
        return [finding]
    case = finding.case
    for name, left_out in _removals(runner, case):
        changed = _without(runner, case, left_out)
        outcome = runner.run(f"{condition.compact} without {' '.join(left_out)}", changed)
        if not outcome or outcome.failure or not condition.is_beyond(runner.operands(changed, outcome.elements)):
            continue
        is_silent = status in (Status.WRONG, Status.DOWNCAST)
        if is_silent and finding.base and _same_on_cpu(runner, changed, _without(runner, finding.base, left_out)):
            continue  # Without the argument the edge value does not reach the result, so that pass shows nothing.
        if found := _by_value(runner, finding, name, runner.operands(changed), bases):
            return found
    return [finding]


def _by_value(
    runner: VariantRunner, finding: Finding, name: str, repaired: CaseOperands, bases: list[Attempt]
) -> list[Finding]:
    """Try the failing case with each other value that the bases give the argument, and state those that fail."""
    case, arguments = finding.case, runner.trial.spec.arguments
    passed, failed = [repaired, *filter(finding.condition.is_beyond, runner.passed)], [(case, finding)]
    values = (arguments.variable(base.case).get(name) for base in bases)
    known = ("", spelt(runner.operands(case).argument(name)), spelt(repaired.argument(name)), "None")
    for text, value in {spelt(value): value for value in values if spelt(value) not in known}.items():
        other = arguments.changed(case, name, value)
        outcome = runner.run(f"{finding.condition.compact} with {name} {text}", other)
        if outcome and outcome.failure:
            failed.append((other, Finding(finding.condition, outcome)))
        elif outcome:
            passed.append(runner.operands(other))
    # Any value is named unless some value passed, which the argument's default does if it is a flag or a string.
    exact = ((Argument(name, spelt(runner.operands(one).argument(name))), found) for one, found in failed)
    stated = [(widest_with_no_pass([Argument(name), when], passed), found) for when, found in exact]
    return [
        replace(found, condition=with_fields(found.condition, when=when))
        for when, found in stated
        if isinstance(when, Argument)
    ]


def _without(runner: VariantRunner, case: Case, names: list[str]) -> Case:
    for name in reversed(names):
        case = runner.trial.spec.arguments.changed(case, name, LEFT_OUT)
    return case


def _removals(runner: VariantRunner, case: Case) -> list[tuple[str, list[str]]]:
    """Return each argument with what to leave out to test it: first itself, and then the later ones too.

    A later argument may be valid only together with an earlier one, as `keepdim` is with `dim`.
    """
    arguments = runner.trial.spec.arguments
    names = [
        name
        for name, value in arguments.variable(case).items()
        if name.isidentifier()
        and value is not None
        and name != "out"
        and (arguments.is_optional(name) or not any(isinstance(leaf, Tensor) for leaf in leaves(value)))
    ]
    return [*((name, [name]) for name in names), *((name, names[at:]) for at, name in enumerate(names[:-1]))]


def _same_on_cpu(runner: VariantRunner, first: Case, second: Case) -> bool:
    results = [runner.with_reference(case).expected for case in (first, second)]
    ours, theirs = (result.tensors if result else [] for result in results)
    return len(ours) == len(theirs) and all(
        np.array_equal(a.values, b.values) for a, b in zip(ours, theirs, strict=True)
    )
