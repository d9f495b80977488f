"""What one table says will happen to a call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from matrix.check.against import function_of, row_name
from matrix.check.fallbacks import fallback_outcomes
from matrix.check.findings import Outcome, Severity
from matrix.model.calls import Call
from matrix.model.cells import FAILS, Cell, Depth, Limit, Reason, Row, Status
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import DTYPES, NO_DTYPE
from matrix.tables.axes import cell_for
from matrix.tables.claimed_cells import UNLISTED
from matrix.tables.published import PublishedTable
from matrix.tables.table import Fact, Table
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.claims import own_sentences
from matrix.wording.limits import left_out_sentence, limit_sentence

_NO_VERDICT = (Status.UNTESTED, Status.NOT_APPLICABLE)
# The rows of these APIs are about sparse or nested tensors, and any other is about dense ones.
_FOR_OTHER_LAYOUTS = re.compile(r"sparse|nested|coalesce|to_dense|to_padded|\.(?:h?sp?mm|sspaddmm|\w*indices|values)$")


@dataclass
class TableJudge:
    table: Table
    language: str

    def _say(self, key: str, **values: object) -> str:
        return say(self.language, key, **values)

    def has_verdict(self, call: Call) -> bool:
        row = self._row(call)
        cells = [self._cell(row, call.dtype)] if call.dtype else row.values()
        return not self._is_other_layout(call) and any(cell and cell.status not in _NO_VERDICT for cell in cells)

    def _is_other_layout(self, call: Call) -> bool:
        """Say whether the call's tensors are not the dense ones on which its row works."""
        is_odd = call.layout and not _FOR_OTHER_LAYOUTS.search(call.api)
        return bool(is_odd) and any(cell.listed for cell in self._row(call).values())

    def outcomes(self, call: Call) -> list[Outcome]:
        if self._is_other_layout(call):
            return [Outcome(Severity.UNVERIFIED, self._say(f"check.{call.layout}"))]
        name, row = row_name(self.table, call.api), self._row(call)
        # In a run, the functions that a module calls say whether it works. Its own row adds the inputs to avoid.
        if call.wraps and not (self.table.fact is Fact.PUBLISHED and row):
            cell = self._cell(row, call.dtype)
            said = list(self._about_inputs(call, cell)) if cell and cell.listed else []
        else:
            said = (
                list(self._about_row(call, row)) if row else [Outcome(Severity.UNVERIFIED, self._say("check.no_row"))]
            )
        if name and not call.names_cuda and (remark := self._vendors_remark(name)):
            said.append(Outcome(Severity.UNVERIFIED, remark))
        if name and ".Tensor." in call.api and name != self.table.row_for(call.api):
            said = [one._replace(reason=self._say("check.by_function", text=one.reason, api=name)) for one in said]
            said = said or [Outcome(Severity.UNVERIFIED, self._say("check.only_function", api=name))]
        source = self.table.fact if row else ""
        return [one._replace(source=source) for one in said]

    def _vendors_remark(self, name: str) -> str:
        product = self.table.target.product
        if isinstance(self.table, PublishedTable) and self.table.claim(name, product).omitted:
            return self._say("check.vendor_page", api=name)
        sentences = own_sentences(self.table, name, product, self.language)
        return self._say("check.vendor_adds", text=" ".join(sentences)) if sentences else ""

    def limits_hit(self, call: Call) -> list[Limit]:
        """Return the limits that the call is beyond in its dtype or, if that is unknown, in every dtype that works."""
        row = self._row(call)
        cells = [
            cell for cell in ([self._cell(row, call.dtype)] if call.dtype else row.values()) if cell and cell.listed
        ]
        shared = (limit for cell in cells[:1] for limit in cell.limits if all(limit in one.limits for one in cells))
        return [limit for limit in shared if limit.condition in call.beyond]

    def working_dtypes(self, call: Call) -> tuple[str, ...]:
        def is_fine(cell: Cell) -> bool:
            return cell.listed and all(one.severity is Severity.UNVERIFIED for one in self._about_cell(call, cell))

        return tuple(dtype for dtype, cell in self._row(call).items() if dtype and is_fine(cell))

    def _row(self, call: Call) -> Row:
        """Return the call's row, without the omissions from a vendor's list that say nothing about this call."""
        name = row_name(self.table, call.api) or ""
        row = self.table.rows.get(name, {})
        if not (row and isinstance(self.table, PublishedTable)):
            return row
        claim = self.table.claim(name, self.table.target.product)
        function = self.table.rows.get(function_of(self.table, name) or "", {})

        def corrected(dtype: str, cell: Cell) -> Cell:
            # A list of int32 and int64 is about the indices, and the call's dtype is that of the weights.
            is_listed = claim.lists_index_dtypes or (dtype in function and function[dtype].listed)
            return row[claim.dtypes[0]] if cell.reason is Reason.UNLISTED and is_listed and claim.dtypes else cell

        return {dtype: corrected(dtype, cell) for dtype, cell in row.items()}

    def _cell(self, row: Row, dtype: str) -> Cell | None:
        """A plain 是 promises only the usual dtypes, and a list omits a rare one as it does any other."""
        if self.table.fact is Fact.PUBLISHED and row and dtype not in (*row, *DTYPES, NO_DTYPE):
            general = row.get(NO_DTYPE)
            return (None if general.listed else general) if general else UNLISTED
        return cell_for(row, dtype)

    def _about_row(self, call: Call, row: Row) -> Iterator[Outcome]:
        if call.dtype or row.keys() == {NO_DTYPE} or (call.traced and NO_DTYPE in row):
            yield from self._about_cell(call, self._cell(row, call.dtype))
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
        shared = set.intersection(*({one[:2] for one in own} for own in candidates)) if candidates else set()
        yield from (one for own in candidates[:1] for one in own if one[:2] in shared)
        apart = {dtype: [one for one in own if one[:2] not in shared] for dtype, own in said.items() if working}
        troubled = [
            dtype for dtype, own in apart.items() if any(one.severity is not Severity.UNVERIFIED for one in own)
        ]
        troubled += [dtype for dtype in apart if usable[dtype].status is Status.UNTESTED and apart[dtype]]
        if "fp32" in troubled and len(troubled) > len(said) / 2:  # Naming most dtypes says less than what happens.
            for one in apart["fp32"]:
                doubted = Outcome(Severity.UNVERIFIED, self._say("check.may_hit", text=one.reason))
                yield one if one.severity in (Severity.LIMIT, Severity.UNVERIFIED) else doubted
        elif troubled:
            dtypes = listing(self.language, filter(None, troubled)) or "…"
            yield Outcome(Severity.UNVERIFIED, self._say("check.depends", dtypes=dtypes))
        if not usable:
            yield Outcome(Severity.UNVERIFIED, self._say("status.untested"))

    def _about_inputs(self, call: Call, cell: Cell) -> Iterator[Outcome]:
        """Yield the cell's limits that the call is known to be beyond, and its inputs of a kind that was left out."""
        for limit in cell.limits:
            if limit.condition in call.beyond:
                yield Outcome(Severity.of(limit.status), limit_sentence(limit, self.language), _chain(cell, limit))
        if untried := [one for one in cell.left_out if one in call.beyond]:
            yield Outcome(Severity.UNVERIFIED, left_out_sentence(untried, self.language))

    def _about_cell(self, call: Call, cell: Cell | None) -> Iterator[Outcome]:
        if cell is None or not cell.listed:
            yield self._about_failure(cell)
            return
        yield from self._about_inputs(call, cell)
        for limit in cell.limits:
            sentence = limit_sentence(limit, self.language)
            if limit.kind is LimitKind.UNEXPLAINED:
                yield from self._about_unexplained(call, cell, limit)
            elif limit.condition not in (*call.beyond, *call.cleared) and not call.traced:
                yield Outcome(Severity.UNVERIFIED, self._say("check.may_hit", text=sentence))
        for rule in self.table.rules_for(cell):
            if rule.condition in call.beyond and _is_bound_by(rule, call):
                sentence = labelled(self.language, self._say("device_rule"), limit_sentence(rule, self.language))
                yield Outcome(Severity.of(rule.status), sentence)
        if cell.status is Status.LIMITED and not cell.limits:
            example = self._say("limit.unexplained", case=cell.case) if cell.case else self._say("status.limited")
            yield Outcome(Severity.SUSPECT, example, _chain(cell, cell))
        yield from fallback_outcomes(call, cell, self._row(call), self.table, self.language)
        # A vendor's 支持 covers backward too. In a run, backward is verified only where it was measured.
        if call.backward and (cell.backward or self.table.fact is not Fact.PUBLISHED):
            for one in self._about_cell(replace(call, backward=False, operators=None), cell.backward):
                yield one._replace(reason=labelled(self.language, self._say("backward"), one.reason))
        elif not call.traced and cell.backward and cell.backward.status in FAILS:
            yield Outcome(Severity.UNVERIFIED, self._say("check.may_hit", text=self._say("limit.backward")))

    def _about_unexplained(self, call: Call, cell: Cell, limit: Limit) -> Iterator[Outcome]:
        """A device's rule on casts explains a cast that gave another dtype, and a trace is tested against the rule."""
        casts = (rule for rule in self.table.rules_for(cell) if rule.kind is LimitKind.CAST)
        rule = next((one for one in casts if limit.message.endswith(f"expected {one.value}")), None)
        if not (rule and call.traced):
            yield Outcome(Severity.SUSPECT, limit_sentence(rule or limit, self.language), _chain(cell, limit))

    def _about_failure(self, cell: Cell | None) -> Outcome:
        if cell is None or cell.status is Status.NOT_APPLICABLE:
            return Outcome(Severity.UNVERIFIED, self._say("status.untested"))
        if cell.reason is Reason.UNLISTED:
            return Outcome(Severity.UNLISTED, self._say("check.unlisted"))
        # The reader can weigh a prediction by what it rests on. The dtypes that work are given elsewhere.
        rests_on = cell.message.partition(". It takes ")[0] if cell.depth is Depth.PREDICTED else ""
        text, why = self._say(f"status.{cell.status}"), rests_on or (cell.reason and self._say(f"reason.{cell.reason}"))
        return Outcome(Severity.of(cell.status), aside(self.language, text, why) if why else text, _chain(cell, cell))


def _is_bound_by(rule: Limit, call: Call) -> bool:
    if rule.kind is LimitKind.CAST:  # A traced cast is recorded in both of its dtypes, and is reported once.
        return call.emulated or rule.value != call.dtype
    return rule.kind is not LimitKind.RANK or bool(call.work)  # A view launches no kernel, so it can have any rank.


def _chain(cell: Cell, evidence: Cell | Limit) -> str:
    """Return the kernel that the evidence names, with the operator that calls it if that is known."""
    if not (kernel := re.search(r"aclnn\w+?(?=GetWorkspaceSize|\b)", evidence.message)):
        return ""
    return next((link for link in cell.chain.split("; ") if link.endswith(kernel[0])), kernel[0])
