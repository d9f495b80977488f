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
    case, arguments = finding.case, runner.trial.spec.arguments
    for name, value in arguments.variable(case).items():
        if not name.isidentifier() or name == "out" or any(isinstance(leaf, Tensor) for leaf in leaves(value)):
            continue
        changed = arguments.changed(case, name, LEFT_OUT)
        outcome = runner.run(f"{condition.compact} without {name}", changed)
        if not outcome or outcome.failure or not condition.is_beyond(runner.operands(changed, outcome.elements)):
            continue
        is_silent = status in (Status.WRONG, Status.DOWNCAST)
        if (
            is_silent
            and finding.base
            and _same_on_cpu(runner, changed, arguments.changed(finding.base, name, LEFT_OUT))
        ):
            continue  # Without the argument the edge value does not reach the result, so that pass shows nothing.
        passed_beyond = [*filter(condition.is_beyond, runner.passed), runner.operands(changed)]
        when = widest_unmet(conditions_on(name, runner.operands(case)), passed_beyond)
        if isinstance(when, Argument):
            return replace(finding, condition=with_fields(condition, when=when))
    return finding


def _same_on_cpu(runner: VariantRunner, first: Case, second: Case) -> bool:
    results = [runner.with_reference(case).expected for case in (first, second)]
    ours, theirs = (result.tensors if result else [] for result in results)
    return len(ours) == len(theirs) and all(
        np.array_equal(a.values, b.values) for a, b in zip(ours, theirs, strict=True)
    )
