"""What a table says will happen to each call."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from matrix.check.against import row_name
from matrix.model.calls import Call
from matrix.model.cells import FAILS, Cell, Depth, Row, Status
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import NO_DTYPE
from matrix.model.vocabulary import Vocabulary
from matrix.storage.notes import read_notes
from matrix.tables.axes import cell_for
from matrix.tables.notes import TableNotes
from matrix.tables.reconcile import falls_back
from matrix.tables.table import Fact, Table
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.claims import own_sentences
from matrix.wording.limits import left_out_sentence, limit_sentence


class Severity(Vocabulary):
    """How serious a finding is, with the worst first."""

    BLOCKER = "blocker"
    WRONG = "wrong"
    LIMIT = "limit"
    FALLBACK = "fallback"
    UNVERIFIED = "unverified"


_SEVERITY = {Status.WRONG: Severity.WRONG, Status.DOWNCAST: Severity.WRONG, Status.LIMITED: Severity.LIMIT}
Outcome = tuple[Severity, str]  # A severity, and the sentence that gives the reason.


@dataclass
class Finding:
    severity: Severity
    api: str
    dtype: str
    reason: str
    working: tuple[str, ...]  # The dtypes in which this would not happen.
    workaround: str
    products: list[str]
    calls: list[Call]

    @property
    def count(self) -> int:
        return sum(call.count for call in self.calls)


def findings(calls: list[Call], tables: list[Table], data: Path, language: str) -> list[Finding]:
    """Return the findings with the worst first. Among equally bad ones, the most often called comes first."""
    notes = read_notes(data / "notes")
    judges = [_CallJudge(table, TableNotes(notes, table), language) for table in tables]
    alike: dict[tuple[object, ...], list[Call]] = {}
    for call in calls:
        alike.setdefault((call.api, call.dtype, call.backward, call.beyond, call.possible, call.wraps), []).append(call)
    found: dict[tuple[object, ...], Finding] = {}
    for same in alike.values():
        for judge in judges:
            for new in judge.findings(same[0]):
                known = found.setdefault((new.severity, new.api, new.dtype, new.reason, new.working), new)
                known.products = list(dict.fromkeys(known.products + new.products))
                known.calls += [] if known.calls and known.calls[-1] is same[-1] else same
    # Among the unverified, those that are known to fail for some inputs come first.
    suspect = say(language, "check.may_hit", text="")
    return sorted(
        found.values(),
        key=lambda one: (list(Severity).index(one.severity), suspect not in one.reason, -one.count, one.api, one.dtype),
    )


def _predicted_cause(cell: Cell | None) -> str:
    """Return what a prediction rests on, so that the reader can weigh it. The dtypes that work are given elsewhere."""
    if cell and cell.depth is Depth.PREDICTED and cell.status in (Status.UNSUPPORTED, Status.UNTESTED):
        return cell.message.partition(". It takes ")[0]
    return ""


@dataclass
class _CallJudge:
    """Judges calls by one table."""

    table: Table
    notes: TableNotes
    language: str

    def _say(self, key: str, **values: object) -> str:
        return say(self.language, key, **values)

    def findings(self, call: Call) -> Iterator[Finding]:
        name = row_name(self.table, call.api)
        product, row = self.table.target.product, self.table.rows.get(name or "", {})
        # In a run, the functions that a module calls say whether it works. Its own row adds the inputs to avoid.
        if call.wraps and not (self.table.fact is Fact.PUBLISHED and row):
            cell = cell_for(row, call.dtype) if row else None
            said = list(self._about_inputs(call, cell)) if cell and cell.listed else []
        else:
            said = list(self._about_row(call, row)) if row else [(Severity.UNVERIFIED, self._say("check.no_row"))]
        if name and (sentences := own_sentences(self.table, name, product, self.language)):
            said.append((Severity.UNVERIFIED, self._say("check.vendor_adds", text=" ".join(sentences))))
        if name and name != self.table.row_for(call.api):
            said = [(severity, self._say("check.by_function", text=text, api=name)) for severity, text in said]
            said = said or [(Severity.UNVERIFIED, self._say("check.only_function", api=name))]
        if call.possible:
            said = [
                (Severity.UNVERIFIED, self._say("check.possibly", text=text))
                for s, text in said
                if s is not Severity.UNVERIFIED
            ]
        written = (text for api in (call.api, name or "") for text in self.notes.texts(api, self.language))
        workaround = "; ".join(dict.fromkeys(written))
        for severity, reason in said:
            working = (
                ()
                if severity is Severity.UNVERIFIED
                else tuple(d for d, cell in row.items() if d and self._is_fine(call, cell))
            )
            yield Finding(severity, call.api, call.dtype, reason, working, workaround, [product], [])

    def _is_fine(self, call: Call, cell: Cell) -> bool:
        return cell.listed and all(severity is Severity.UNVERIFIED for severity, _ in self._about_cell(call, cell))

    def _about_row(self, call: Call, row: Row) -> Iterator[Outcome]:
        if call.dtype or row.keys() == {NO_DTYPE} or (call.traced and NO_DTYPE in row):
            yield from self._about_cell(call, cell_for(row, call.dtype))
            return
        # With the dtype unknown, only what holds for every dtype that could be meant is certain.
        usable = {dtype: cell for dtype, cell in row.items() if cell.status is not Status.NOT_APPLICABLE}
        said = {dtype: list(self._about_cell(call, cell)) for dtype, cell in usable.items()}
        working = [
            own
            for dtype, own in said.items()
            if usable[dtype].status not in (Status.UNSUPPORTED, Status.CRASH, Status.TIMEOUT)
        ]
        candidates = working or list(said.values())[:1]
        certain = [one for one in (candidates[0] if candidates else ()) if all(one in own for own in candidates)]
        yield from certain
        if troubled := [dtype for dtype, own in said.items() if working and any(one not in certain for one in own)]:
            yield (
                Severity.UNVERIFIED,
                self._say("check.depends", dtypes=listing(self.language, filter(None, troubled)) or "…"),
            )
        if not usable:
            yield Severity.UNVERIFIED, self._say("status.untested")

    def _about_inputs(self, call: Call, cell: Cell) -> Iterator[Outcome]:
        """Yield the cell's limits that the call is known to be beyond, and its inputs of a kind that was left out."""
        for limit in cell.limits:
            if limit.condition in call.beyond:
                yield _SEVERITY.get(limit.status, Severity.BLOCKER), limit_sentence(limit, self.language)
        if untried := [one for one in cell.left_out if one in call.beyond]:
            yield Severity.UNVERIFIED, left_out_sentence(untried, self.language)

    def _about_cell(self, call: Call, cell: Cell | None) -> Iterator[Outcome]:
        if cell is None or cell.status in (Status.UNTESTED, Status.NOT_APPLICABLE):
            text = self._say("status.untested")
            yield Severity.UNVERIFIED, aside(self.language, text, why) if (why := _predicted_cause(cell)) else text
            return
        if not cell.listed:
            text = self._say(f"status.{cell.status}")
            why = _predicted_cause(cell) or (self._say(f"reason.{cell.reason}") if cell.reason else "")
            yield _SEVERITY.get(cell.status, Severity.BLOCKER), aside(self.language, text, why) if why else text
            return
        yield from self._about_inputs(call, cell)
        for limit in cell.limits:
            if limit.condition not in call.beyond and (limit.kind is LimitKind.UNEXPLAINED or not call.traced):
                yield Severity.UNVERIFIED, self._say("check.may_hit", text=limit_sentence(limit, self.language))
        for rule in self.table.rules_for(cell):
            if rule.condition in call.beyond:
                sentence = labelled(self.language, self._say("device_rule"), limit_sentence(rule, self.language))
                yield _SEVERITY.get(rule.status, Severity.BLOCKER), sentence
        if cell.status is Status.LIMITED and not cell.limits:
            yield Severity.UNVERIFIED, self._say("check.may_hit", text=self._say("status.limited"))
        if falls_back(cell):
            yield Severity.FALLBACK, self._say("status.fallback")
        elif cell.silent_host_operators:
            source = self.table.silent_kernels[cell.silent_host_operators[0]].source
            yield Severity.FALLBACK, self._say("silent_fallback", source=source)
        # A vendor's 支持 covers backward too. In a run, backward is verified only where it was measured.
        if call.backward and (cell.backward or self.table.fact is not Fact.PUBLISHED):
            for severity, text in self._about_cell(replace(call, backward=False), cell.backward):
                yield severity, labelled(self.language, self._say("backward"), text)
        elif not call.traced and cell.backward and cell.backward.status in FAILS:
            yield Severity.UNVERIFIED, self._say("check.may_hit", text=self._say("limit.backward"))
