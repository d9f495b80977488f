"""What a sheet says will become of one call."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from matrix.check.against import row_name
from matrix.model.calls import Call
from matrix.model.cells import FAILS, Cell, Row, Status
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import NO_DTYPE
from matrix.model.notes import Notes
from matrix.model.reconcile import falls_back
from matrix.model.sheets import Sheet, cell_for
from matrix.model.vocabulary import Vocabulary
from matrix.storage.notes import read_notes
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.claims import own_sentences
from matrix.wording.limits import limit_sentence


class Severity(Vocabulary):
    """The worst first."""

    BLOCKER = "blocker"
    WRONG = "wrong"
    LIMIT = "limit"
    FALLBACK = "fallback"
    UNVERIFIED = "unverified"


_SEVERITY = {Status.WRONG: Severity.WRONG, Status.DOWNCAST: Severity.WRONG, Status.LIMITED: Severity.LIMIT}
Said = tuple[Severity, str]


@dataclass
class Finding:
    severity: Severity
    api: str
    dtype: str
    reason: str
    working: tuple[str, ...]  # dtypes in which this would not happen
    workaround: str
    products: list[str]
    calls: list[Call]

    @property
    def count(self) -> int:
        return sum(call.count for call in self.calls)


def findings(calls: list[Call], sheets: list[Sheet], data: Path, language: str) -> list[Finding]:
    """The worst first, and among equals the most often called."""
    notes = read_notes(data / "notes")
    alike: dict[tuple[object, ...], list[Call]] = {}
    for call in calls:
        alike.setdefault((call.api, call.dtype, call.backward, call.beyond, call.possible, call.wraps), []).append(call)
    found: dict[tuple[object, ...], Finding] = {}
    for same in alike.values():
        for sheet in sheets:
            for new in _Oracle(sheet, notes, language).findings(same[0]):
                known = found.setdefault((new.severity, new.api, new.dtype, new.reason, new.working), new)
                known.products = list(dict.fromkeys(known.products + new.products))
                known.calls += [] if known.calls and known.calls[-1] is same[-1] else same
    # Among the unverified, those that are known to fail for some inputs come first.
    suspect = say(language, "check.may_hit", text="")
    return sorted(
        found.values(),
        key=lambda one: (list(Severity).index(one.severity), suspect not in one.reason, -one.count, one.api, one.dtype),
    )


@dataclass
class _Oracle:
    sheet: Sheet
    notes: Notes
    language: str

    def _say(self, key: str, **values: object) -> str:
        return say(self.language, key, **values)

    def findings(self, call: Call) -> Iterator[Finding]:
        name = row_name(self.sheet, call.api)
        row = self.sheet.run.results.get(name or "", {})
        # A run has measured the functions that a module calls, which are the closer evidence.
        if call.wraps and not (self.sheet.claims and row):
            return
        said = list(self._about_row(call, row)) if row else [(Severity.UNVERIFIED, self._say("check.no_row"))]
        if name and self.sheet.claims and (sentences := own_sentences(self.sheet.claim(name), self.language)):
            said.append((Severity.UNVERIFIED, self._say("check.vendor_adds", text=" ".join(sentences))))
        if name and name != self.sheet.run.row_for(call.api):
            said = [(severity, self._say("check.by_function", text=text, api=name)) for severity, text in said]
            said = said or [(Severity.UNVERIFIED, self._say("check.only_function", api=name))]
        if call.possible:
            said = [
                (Severity.UNVERIFIED, self._say("check.possibly", text=text))
                for s, text in said
                if s is not Severity.UNVERIFIED
            ]
        environment = self.sheet.environment
        workaround = "; ".join(
            text
            for api in dict.fromkeys((call.api, name or ""))
            for text in self.notes.texts(api, environment, self.language)
        )
        for severity, reason in said:
            working = (
                ()
                if severity is Severity.UNVERIFIED
                else tuple(d for d, cell in row.items() if d and self._is_fine(call, cell))
            )
            yield Finding(severity, call.api, call.dtype, reason, working, workaround, [environment.product], [])

    def _is_fine(self, call: Call, cell: Cell) -> bool:
        return cell.listed and all(severity is Severity.UNVERIFIED for severity, _ in self._about_cell(call, cell))

    def _about_row(self, call: Call, row: Row) -> Iterator[Said]:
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

    def _about_cell(self, call: Call, cell: Cell | None) -> Iterator[Said]:
        if cell is None or cell.status in (Status.UNTESTED, Status.NOT_APPLICABLE):
            yield Severity.UNVERIFIED, self._say("status.untested")
            return
        if not cell.listed:
            text = self._say(f"status.{cell.status}")
            reason = aside(self.language, text, self._say(f"reason.{cell.reason}")) if cell.reason else text
            yield _SEVERITY.get(cell.status, Severity.BLOCKER), reason
            return
        for limit in cell.limits:
            if limit.condition in call.beyond:
                yield _SEVERITY.get(limit.status, Severity.BLOCKER), limit_sentence(limit, self.language)
            elif limit.kind is LimitKind.UNEXPLAINED or not call.traced:
                yield Severity.UNVERIFIED, self._say("check.may_hit", text=limit_sentence(limit, self.language))
        if cell.status is Status.LIMITED and not cell.limits:
            yield Severity.UNVERIFIED, self._say("check.may_hit", text=self._say("status.limited"))
        if falls_back(cell):
            yield Severity.FALLBACK, self._say("status.fallback")
        elif cell.silent_host_operators:
            source = self.sheet.run.silent_kernels[cell.silent_host_operators[0]].source
            yield Severity.FALLBACK, self._say("silent_fallback", source=source)
        # A vendor's 支持 covers backward. A run says so only where it ran.
        if call.backward and (cell.backward or not self.sheet.claims):
            for severity, text in self._about_cell(replace(call, backward=False), cell.backward):
                yield severity, labelled(self.language, self._say("backward"), text)
        elif not call.traced and cell.backward and cell.backward.status in FAILS:
            yield Severity.UNVERIFIED, self._say("check.may_hit", text=self._say("limit.backward"))
