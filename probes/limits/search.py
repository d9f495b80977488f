"""The search for a cell's limits: which one change turns a passing case into a failing one?"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from matrix.model.cells import Limit
from matrix.model.conditions import Argument, Indexing, LimitKind, Unexplained
from probes.cases.arguments import LEFT_OUT
from probes.cases.operands import own_tensors
from probes.cases.restrictions import VALUES
from probes.limits import bounds, finders, values
from probes.limits.lengths import Lengths
from probes.limits.narrowing import narrowed
from probes.limits.operand_shapes import operand_shapes
from probes.limits.plain_failures import explanations
from probes.limits.sizes import Sizes
from probes.limits.tried import is_compared
from probes.limits.variant_runner import Finding, VariantRunner
from probes.trial.trial import Attempt

Finder = Callable[[VariantRunner, list[Attempt]], Iterator[Finding]]

# These change a case's tensors. They run in this order, and each stays within the limits found before it.
_OPERAND_FINDERS: dict[LimitKind, Finder] = {
    LimitKind.INDEX_DTYPE: finders.index_dtypes,
    LimitKind.LAYOUT: finders.layouts,
    LimitKind.OUT: finders.outs,
    LimitKind.RANK: bounds.ranks,
    LimitKind.BROADCAST: operand_shapes,
    LimitKind.ZERO_DIM: finders.zero_dimensions,
    LimitKind.EMPTY: finders.empties,
    LimitKind.RANGE: values.ranges,
    LimitKind.NOT_FINITE: values.not_finite_values,
}
_MOST_ROUNDS = 3  # Each round of one finder may find a limit that needs another argument.


def find_limits(runner: VariantRunner, plain: list[Attempt], most_elements: int) -> tuple[list[Limit], int]:
    """Return a cell's limits, and the most elements that passed."""
    spec = runner.trial.spec
    passed = [attempt for attempt in plain if not attempt.troubled]
    runner.passed += [runner.operands(attempt.case) for attempt in passed]
    # A derived index may come to be of a way that is refused, so those ways must be known first.
    for finding in explanations(runner, plain) if spec.is_indexing else ():
        if isinstance(finding.condition, Indexing):
            _record(runner, finding)
    _search(runner, finders.arguments, passed)
    bases = [attempt for attempt in passed if own_tensors(attempt.case)]
    for kind, find in _OPERAND_FINDERS.items():
        if spec.allows(kind):
            _search(_judging(runner, kind), find, passed if kind is LimitKind.OUT else bases)
    lengths, sizes = Lengths(), Sizes(most_elements)
    if spec.allows(LimitKind.LENGTH):
        _search(runner, lengths.find, bases)
    if spec.allows(LimitKind.SIZE):
        _search(runner, sizes.find, passed)
    _search(runner, lengths.unexplained_by_size, bases)
    for finding in explanations(runner, plain):
        _record(runner, finding)
    limits = [finding.limit for finding in runner.findings]
    # A condition explains nothing if the same refusal also comes without it.
    unexplained = {limit.message for limit in limits if limit.kind is LimitKind.UNEXPLAINED} - {""}
    return [one for one in limits if one.kind is LimitKind.UNEXPLAINED or one.message not in unexplained], sizes.largest


def _judging(runner: VariantRunner, kind: LimitKind) -> VariantRunner:
    if is_compared(runner.trial, kind):
        return runner
    has_only_a_shape = runner.trial.recipe.judge.statistical and kind not in VALUES
    return runner.without_values() if has_only_a_shape else runner.uncompared()


def find_rank_limit(runner: VariantRunner, passed: list[Attempt]) -> None:
    """Search for this one kind of limit, and add it to the runner's findings."""
    _search(runner, bounds.ranks, [attempt for attempt in passed if own_tensors(attempt.case)])


def explain_failures(runner: VariantRunner, plain: list[Attempt]) -> list[Limit]:
    """Return limits that explain every failing ordinary case, or an empty list."""
    for finding in explanations(runner, plain):
        if isinstance(finding.condition, Unexplained):
            return []
        runner.findings.append(finding)
    return [finding.limit for finding in runner.findings]


def _search(runner: VariantRunner, find: Finder, bases: list[Attempt]) -> None:
    """Run one finder. If its limit needs some argument, run it again without, since another limit may hold there."""
    for round_number in range(_MOST_ROUNDS):
        own_runner = replace(runner, key_prefix=f"round {round_number} ")
        needed: list[Argument] = []
        for finding in find(own_runner, bases):
            for stated in () if runner.is_device_rule(finding.limit) else narrowed(own_runner, finding, bases):
                _record(runner, stated)
                needed += filter(None, [stated.condition.when])
        if not needed:
            return
        bases = list(_bases_without(own_runner, needed, bases))


def _bases_without(runner: VariantRunner, needed: list[Argument], bases: list[Attempt]) -> Iterator[Attempt]:
    """Yield the bases that lack these arguments, and the others once the arguments are left out, if they then pass."""
    for number, base in enumerate(bases):
        case = base.case
        for argument in needed:
            if argument.is_beyond(runner.operands(case)):
                case = runner.trial.spec.arguments.changed(case, argument.name, LEFT_OUT)
        if case is base.case:
            yield base
        elif (outcome := runner.run(f"{needed[0].assignment} left out {number}", case)) and not outcome.failure:
            yield outcome.attempt


def _record(runner: VariantRunner, finding: Finding) -> None:
    """Add a finding, unless one with the same status covers it. It replaces those that it covers."""

    def covers(wider: Finding, narrower: Finding) -> bool:
        return wider.condition.covers(narrower.condition) and wider.limit.status is narrower.limit.status

    if not any(covers(known, finding) for known in runner.findings):
        runner.findings[:] = [*(known for known in runner.findings if not covers(finding, known)), finding]
