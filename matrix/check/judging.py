"""Decides what will happen to each call, from the best evidence that has a verdict on it."""

from collections.abc import Iterator

from matrix.check.against import Against, row_name
from matrix.check.by_table import TableJudge
from matrix.check.findings import Finding, Outcome, Severity
from matrix.check.porting import about_custom_operator, lacks, porting_advice
from matrix.model.calls import Call, Observation, only_reads
from matrix.model.cells import Status
from matrix.model.dtypes import known_dtype
from matrix.tables.table import Fact, Table
from matrix.wording.catalogue import aside, labelled, say
from matrix.wording.limits import limit_sentence


class Judged:
    """The findings on some calls, with the worst first, and the calls on which some evidence had a verdict."""

    def __init__(self, calls: list[Call], against: Against, language: str) -> None:
        judges = [_ProductJudge(stack, against, language) for stack in against.stacks]
        alike: dict[tuple[object, ...], list[Call]] = {}
        # The table's row for a module decides those of its calls that nothing else can.
        taken_over = {
            (call.file, call.line, doubt)
            for call in calls
            if call.wraps and call.observed and any(judge.has_verdict(call) for judge in judges)
            for doubt in call.observed
        }
        self.decided: list[Call] = []
        for call in calls:
            is_taken_over = not call.wraps and any((call.file, call.line, one) in taken_over for one in call.observed)
            if is_taken_over and not any(judge.has_verdict(call) for judge in judges):
                self.decided.append(call)
                continue
            facts = call.backward, call.beyond, call.possible, call.wraps, call.names_cuda, call.emulated, call.observed
            details = call.operators, call.layout, call.cleared
            alike.setdefault((call.api, call.dtype, bool(call.work), *facts, *details), []).append(call)
        found: dict[tuple[object, ...], Finding] = {}
        for same in alike.values():
            self.decided += same if any(judge.has_verdict(same[0]) for judge in judges) else []
            for new in (finding for judge in judges for finding in judge.findings(same[0])):
                known = found.setdefault((new.severity, new.api, new.dtype, new.reason, new.working), new)
                known.products = list(dict.fromkeys(known.products + new.products))
                known.calls += [] if known.calls and known.calls[-1] is same[-1] else same
        # Among the unverified, those that are known to fail for some inputs come first.
        suspect = say(language, "check.may_hit", text="")

        def rank(one: Finding) -> tuple[object, ...]:
            weight = one.work if one.severity in (Severity.UNLISTED, Severity.UNVERIFIED) else one.count
            return list(Severity).index(one.severity), suspect not in one.reason, -weight, one.api, one.dtype

        self.findings = sorted(found.values(), key=rank)

    @property
    def left_to_tables(self) -> list[Call]:
        """The calls that ran on the emulated device, and on which only a table had a verdict."""
        return [call for call in self.decided if call.emulated and not _is_settled(call)]


class _ProductJudge:
    """Judges calls for one product: by a run, else by the emulated device or a prediction, else by claims."""

    def __init__(self, stack: list[Table], against: Against, language: str) -> None:
        self._against, self._language = against, language
        self._all = [TableJudge(table, language) for table in stack]
        self._deciding = [judge for judge in self._all if judge.table in against.deciding(stack)]
        self._notes = [(table, against.table_notes[table]) for table in stack]
        self._product = stack[0].target.product if stack else against.choice.chip

    def has_verdict(self, call: Call) -> bool:
        return (
            _is_settled(call)
            or lacks(call.api, self._against)
            or any(judge.has_verdict(call) for judge in self._deciding)
        )

    def findings(self, call: Call) -> Iterator[Finding]:
        outcomes = self._outcomes(call)
        if only_reads(call.api):  # A vendor's row for `size` or `item` tells only what the vendor tested.
            outcomes = [o for o in outcomes if o.source != Fact.PUBLISHED and o.severity is not Severity.UNVERIFIED]
        if call.wraps and self._against.choice.chip and not (call.observed and self.has_verdict(call)):
            # The calls that it made speak for it, so its own row adds only what is known to go wrong.
            outcomes = [o for o in outcomes if o.severity.fails_the_check or o.severity is Severity.SUSPECT]
        if call.possible:
            outcomes = [
                Outcome(Severity.UNVERIFIED, say(self._language, "check.possibly", text=one.reason), "", one.source)
                for one in outcomes
                if one.severity not in (Severity.UNVERIFIED, Severity.UNLISTED)
            ]
        for severity, reason, chain, source in dict.fromkeys(outcomes):
            is_about_dtype = severity not in (Severity.UNVERIFIED, Severity.SUSPECT, Severity.PORTING, Severity.CUSTOM)
            advice = self._working_dtypes(call) if is_about_dtype else (), self._workaround(call)
            yield Finding(severity, call.api, call.dtype, reason, chain, source, *advice, [self._product], [])

    def _outcomes(self, call: Call) -> list[Outcome]:
        porting = [porting_advice(call, self._against, self._language)] * (call.names_cuda and self._against.is_ascend)
        decider = next((judge for judge in self._deciding if judge.has_verdict(call)), None)
        if _is_settled(call) and not (decider and decider.table.fact is Fact.MEASURED):
            said = self._observed(call) + self._published_limits(call)
        elif decider:
            said = decider.outcomes(call)
            if not any(one.severity.fails_the_check for one in said):
                # A table speaks of an API's usual calls, and the emulator of this very one.
                said += [_doubted(one) for one in self._observed(call) if one.severity.fails_the_check]
                said += self._published_limits(call) if decider.table.fact is Fact.PREDICTED else []
        elif call.emulated:
            said = self._observed(call)
        elif call.custom or call.names_cuda or not self._deciding:
            said = []
        else:
            said = next((one for one in self._deciding if row_name(one.table, call.api)), self._all[0]).outcomes(call)
        if lacks(call.api, self._against) and not call.emulated:
            return [Outcome(Severity.BLOCKER, say(self._language, "check.no_such_name"), source=Fact.PREDICTED)]
        if call.custom and not any(one.severity.fails_the_check for one in said):
            return [about_custom_operator(call, said, self._language)]
        return porting + said + ([] if any(one.severity.fails_the_check for one in said) else self._noted(call))

    def _noted(self, call: Call) -> list[Outcome]:
        """A note can state a limit that no table has, such as one from a user's report."""
        limits = (one for table, _ in self._notes for one in self._against.noted_limits(table, call.api, call.dtype))
        sentences = (limit_sentence(one.limit, self._language) for one in limits if one.condition in call.beyond)
        return [Outcome(Severity.SUSPECT, say(self._language, "check.noted_limit", text=one)) for one in sentences]

    def _observed(self, call: Call) -> list[Outcome]:
        """Word what the emulated device did. Once it has refused a call, its doubts about that call add nothing."""
        refused = {one.backward for one in call.observed if one.status is Status.UNSUPPORTED}
        shown = (one for one in call.observed if one.status is not Status.UNTESTED or one.backward not in refused)
        return [Outcome(Severity.of(one.status), self._worded(one), one.chain, Fact.PREDICTED) for one in shown]

    def _worded(self, observed: Observation) -> str:
        text = say(self._language, f"status.{observed.status}")
        text = aside(self._language, text, observed.message) if observed.message else text
        return labelled(self._language, say(self._language, "backward"), text) if observed.backward else text

    def _published_limits(self, call: Call) -> list[Outcome]:
        """A prediction cannot see limits of size or value, so it does not overrule those that the vendor publishes."""
        published = (judge for judge in self._deciding if judge.table.fact is Fact.PUBLISHED)
        sentences = (limit_sentence(limit, self._language) for judge in published for limit in judge.limits_hit(call))
        worded = (say(self._language, "check.published_limit", text=sentence) for sentence in sentences)
        return [Outcome(Severity.SUSPECT, reason, "", Fact.PUBLISHED) for reason in worded]

    def _working_dtypes(self, call: Call) -> tuple[str, ...]:
        if known_dtype(call.api):  # A cast such as `double` does not depend on the dtype that it starts from.
            return ()
        judge = next((one for one in self._all if one.has_verdict(call)), None)
        judge = judge or next((one for one in self._all if row_name(one.table, call.api)), None)
        working = judge.working_dtypes(call) if judge else ()
        # If the table has this dtype working, the trouble is with something else, and another dtype would not help.
        return () if call.dtype in working else working

    def _workaround(self, call: Call) -> str:
        written = (
            text
            for table, notes in self._notes
            for api in (call.api, row_name(table, call.api) or "")
            for text in notes.texts(api, self._language)
        )
        return "; ".join(dict.fromkeys(written))


def _is_settled(call: Call) -> bool:
    """Say whether the emulated device took or refused the call, with no doubt left."""
    statuses = {one.status for one in call.observed}
    return call.emulated and (Status.UNSUPPORTED in statuses or Status.UNTESTED not in statuses)


def _doubted(outcome: Outcome) -> Outcome:
    return outcome._replace(severity=Severity.SUSPECT)
