"""Runs and claims in one shape, for the commands that take either. A sheet says which it came from."""

import functools
from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Reason, Row, Status
from matrix.model.claims import UNNAMED, Claim, ClaimedLimit, Claims, Edition, Entry, Verdict
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import DTYPES, NO_DTYPE, in_table_order
from matrix.model.products import same_product
from matrix.model.run import Environment, Run
from matrix.model.versions import same_version

_FEW = 3
_REFUSED = Cell(Status.UNSUPPORTED, Depth.CLAIMED)
_UNLISTED = Cell(Status.UNSUPPORTED, Depth.CLAIMED, Reason.UNLISTED)


@dataclass(eq=False)
class Sheet:
    """One product under one framework version."""

    run: Run  # of a claim, only the shape of one
    claims: Claims | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    language: str = ""

    @property
    def environment(self) -> Environment:
        return self.run.environment

    def claim(self, api: str) -> Claim:
        claims = self.entries[api].claims
        return claims.get(self.environment.product) or claims[UNNAMED]


def sheets_of(source: Run | Claims) -> list[Sheet]:
    if isinstance(source, Run):
        return [Sheet(source)]
    return [sheet for edition in source.editions for sheet in _claimed(edition, source)]


def whole_sheets(source: Run | Claims) -> list[Sheet]:
    """A table names products only in the few rows that differ by product. Here each gets the other rows too."""
    sheets = sheets_of(source)
    for general in (
        sheet for sheet in sheets if sheet.environment.product == UNNAMED and not sheet.environment.classes
    ):
        for named in sheets:
            if named is not general and named.run.namespaces is general.run.namespaces:  # of one edition
                named.entries = general.entries | named.entries
                named.run.results = general.run.results | named.run.results
    return sheets


def counterpart(claims: Claims, measured: Environment, product: str | None = None) -> Sheet | None:
    """Of the claims about a run's subject, those nearest to its version and then to its product, or to `product`."""

    def nearness(sheet: Sheet) -> tuple[bool, bool, bool, int]:
        claimed = sheet.environment
        fits = same_product(claimed.product, product) if product else measured.is_of(claimed.product)
        same = same_version(claimed.version, measured.version)
        return same, fits or not claimed.product, claimed.version == measured.version, len(sheet.entries)

    alike = [sheet for sheet in whole_sheets(claims) if sheet.environment.subject == measured.subject]
    return max(reversed(alike), key=nearness, default=None)


def _claimed(edition: Edition, claims: Claims) -> list[Sheet]:
    sheets: dict[str, Sheet] = {}
    counts = Counter(namespace_of(entry.api) for entry in edition.entries)
    # A few strays, as `torch.autograd.grad_mode` on the page of `torch`, stay with their parent.
    parents = {name for name in counts if counts[name] > _FEW}
    namespaces = sorted(name for name in counts if name in parents or name.rpartition(".")[0] not in parents)
    for entry in edition.entries:
        for product, claim in entry.claims.items():
            key = "" if edition.classes else product
            if key not in sheets:
                environment = Environment(edition.framework, edition.version, "", key, key, classes=edition.classes)
                sheets[key] = Sheet(Run(environment, namespaces), claims, language=edition.language)
            sheet = sheets[key]
            if sheet.entries.setdefault(entry.api, entry) is not entry:
                continue  # a duplicate, which `audit` reports
            if edition.classes:
                sheet.run.results.setdefault(entry.api, {})[product] = claimed_row(claim)[NO_DTYPE]
            else:
                sheet.run.results[entry.api] = claimed_row(claim)
    return list(sheets.values())


def namespace_of(api: str) -> str:
    """The page on which vendors list it."""
    parts = api.split(".")
    if parts[1:3] in (["nn", "functional"], ["nn", "init"]) and len(parts) > 3:
        return ".".join(parts[:3])
    own_page = len(parts) > 2 and (parts[1] == "Tensor" or (parts[1].islower() and parts[1] != "quasirandom"))
    return ".".join(parts[:2]) if own_page else parts[0]


def claimed_row(claim: Claim) -> Row:
    return _row_of(replace(claim, sentences=(), english=()))


@functools.cache
def _row_of(claim: Claim) -> Row:
    """With no list of dtypes, the cell without a dtype speaks for all that have no cell of their own."""
    if claim.verdict is not Verdict.YES:
        return {NO_DTYPE: _REFUSED if claim.verdict is Verdict.NO else Cell(Status.UNTESTED, Depth.CLAIMED)}
    singled_out = [*(claim.fallback or ()), *(dtype for limit in claim.limits for dtype in limit.dtypes)]
    row = dict.fromkeys(() if claim.dtypes is None else DTYPES, _UNLISTED)
    for dtype in [NO_DTYPE, *singled_out] if claim.dtypes is None else claim.dtypes:
        row[dtype] = _working(claim.falls_back(dtype), *(one for one in claim.limits if one.applies_to(dtype)))
    row |= dict.fromkeys(claim.refuses, _REFUSED)
    return {dtype: row[dtype] for dtype in in_table_order(row)}


@functools.cache
def _working(falls_back: bool, *claimed: ClaimedLimit) -> Cell:
    limits = tuple(one.limit for one in claimed if one.kind is not LimitKind.BACKWARD)
    backward = _REFUSED if len(limits) < len(claimed) else None
    status = Status.FALLBACK if falls_back else Status.SUPPORTED
    if limits:
        status = next((limit.status for limit in limits if limit.status is not Status.LIMITED), Status.LIMITED)
    on_host = ("",) if limits and falls_back else ()  # no operator is named
    return Cell(status, Depth.CLAIMED, limits=limits, backward=backward, host_operators=on_host)


def cell_for(row: Row, dtype: str) -> Cell | None:
    return row.get(dtype) or row.get(NO_DTYPE)
