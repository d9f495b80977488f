"""Finding out whether a limit holds only with some argument, as `round` in fp16 may overflow only with `decimals`."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from matrix.model.cells import Status
from matrix.model.conditions import Argument, Unexplained
from probes.cases.arguments import LEFT_OUT
from probes.cases.case import Case, Tensor, leaves
from probes.limits.finders import conditions_on, widest_unmet
from probes.limits.variant_runner import Finding, VariantRunner


def narrowed(runner: VariantRunner, finding: Finding) -> Finding:
    """Return the finding with the argument that it needs, if the failing case passes once that is left out."""
    condition, status = finding.condition, finding.limit.status
    # Each further try of a hang would take the whole timeout.
    if isinstance(condition, Argument | Unexplained) or status is Status.TIMEOUT:
        return finding
    case = finding.case
    for name, left_out in _removals(runner, case):
        changed = _without(runner, case, left_out)
        outcome = runner.run(f"{condition.compact} without {' '.join(left_out)}", changed)
        if not outcome or outcome.failure or not condition.is_beyond(runner.operands(changed, outcome.elements)):
            continue
        is_silent = status in (Status.WRONG, Status.DOWNCAST)
        if is_silent and finding.base and _same_on_cpu(runner, changed, _without(runner, finding.base, left_out)):
            continue  # Without the argument the edge value does not reach the result, so that pass shows nothing.
        passed_beyond = [*filter(condition.is_beyond, runner.passed), runner.operands(changed)]
        when = widest_unmet(conditions_on(name, runner.operands(case)), passed_beyond)
        if isinstance(when, Argument):
            return replace(finding, condition=with_fields(condition, when=when))
    return finding


def _without(runner: VariantRunner, case: Case, names: list[str]) -> Case:
    for name in reversed(names):
        case = runner.trial.spec.arguments.changed(case, name, LEFT_OUT)
    return case


def _removals(runner: VariantRunner, case: Case) -> list[tuple[str, list[str]]]:
    """Return each argument with what to leave out to test it: first itself, and then the later ones too.

    A later argument may be valid only together with an earlier one, as `keepdim` is with `dim`.
    """
    names = [
        name
        for name, value in runner.trial.spec.arguments.variable(case).items()
        if name.isidentifier() and not any(isinstance(leaf, Tensor) for leaf in leaves(value))
    ]
    return [*((name, [name]) for name in names), *((name, names[at:]) for at, name in enumerate(names[:-1]))]


def _same_on_cpu(runner: VariantRunner, first: Case, second: Case) -> bool:
    results = [runner.with_reference(case).expected for case in (first, second)]
    ours, theirs = (result.tensors if result else [] for result in results)
    return len(ours) == len(theirs) and all(
        np.array_equal(a.values, b.values) for a, b in zip(ours, theirs, strict=True)
    )
