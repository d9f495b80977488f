"""Where a vendor's table and our predictions disagree, ranked by the harm to an engineer who trusts the table."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from matrix.audit.against import Contradiction, contradictions
from matrix.audit.findings import Kind
from matrix.model.cells import Cell, Limit
from matrix.model.claims import Claim, Entry, Verdict
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import NO_DTYPE
from matrix.model.vocabulary import Vocabulary
from matrix.site.views import TableView
from matrix.tables.editions import namespace_of
from matrix.tables.matching import match
from matrix.tables.reconcile import falls_back, measured_limits
from matrix.tables.table import Fact

# Anybody takes a bare 是 to cover these. Few expect it to cover fp64, complex numbers or narrow integers.
EVERYDAY = frozenset({NO_DTYPE, "bf16", "fp16", "fp32"})
# A refusal names one of CANN's kernels, or carries an error code of torch_npu.
_FROM_THE_VENDOR = re.compile(r"\bacl\w+|\bERR\d{5}|\bNPU\b")


class Harm(Vocabulary):
    """The kinds of disagreement, with the most harmful first."""

    SILENT = "silent"
    FAILS = "fails"
    FALLBACK = "fallback"
    LIMIT = "limit"
    DENIED = "denied"
    UNREAD = "unread"
    UNTRACED = "untraced"
    UNUSUAL = "unusual"
    OTHER_CHIP = "other_chip"
    HOST_ONLY = "host_only"
    UNLISTED = "unlisted"
    MISSING = "missing"


RANK = {harm: position for position, harm in enumerate(Harm)}


class Comparison(NamedTuple):
    family: str
    published: TableView
    predicted: TableView


class Disagreement(NamedTuple):
    """One way in which one predicted cell contradicts the page."""

    harm: Harm
    kind: Kind
    compared: Comparison
    name: str  # This is the prediction's spelling of the API.
    dtype: str
    cell: Cell
    limit: Limit | None = None


def comparisons(published: dict[str, TableView], views: list[TableView]) -> list[Comparison]:
    """Pair each prediction with the table of its product and version. A table that names neither is about no chip."""
    named = [item for item in published.items() if item[1].table.target.product and item[1].table.target.version]
    return [
        Comparison(family, own, view)
        for view in sorted(views, key=lambda view: view.table.target.chip)
        if view.table.fact is Fact.PREDICTED
        for family, own in match(view.table.target, named, lambda item: item[1].table.target).found
    ]


def disagreements(compared: list[Comparison]) -> dict[str, list[Disagreement]]:
    """Return the disagreements about each API on all chips."""
    found: dict[str, list[Disagreement]] = {}
    for one in compared:
        for api, disagreement in _on_one_chip(one):
            found.setdefault(api, []).append(disagreement)
    return found


def ranked(found: dict[str, list[Disagreement]]) -> dict[str, list[Disagreement]]:
    """Sort by harm, within each API too. Among equals, everyday dtypes and more chips come first."""

    def weight(api: str) -> tuple[object, ...]:
        worst = min(RANK[one.harm] for one in found[api])
        own = [one for one in found[api] if RANK[one.harm] == worst]
        is_everyday = any(one.dtype in EVERYDAY for one in own)
        return worst, not is_everyday, -len({one.compared.predicted for one in own}), api.count("."), "._" in api, api

    return {api: sorted(found[api], key=lambda one: RANK[one.harm]) for api in sorted(found, key=weight)}


def _on_one_chip(compared: Comparison) -> Iterator[tuple[str, Disagreement]]:
    assert compared.published.publication
    published, predicted = compared.published.publication.targets[compared.family], compared.predicted.table
    for api, entry in published.entries.items():
        if (name := predicted.row_for(api)) is None:
            continue
        claim, row = published.claim(api, published.target.product), predicted.rows[name]
        for found, dtypes in contradictions(claim, row).items():
            for dtype in dtypes or (NO_DTYPE,):
                cell = row[dtype]
                limit = _limit_named(found.detail, cell) if found.kind is Kind.LIMIT else None
                if found.kind is Kind.UNCLAIMED:
                    harm = _harm_of_working(entry, claim, dtype, cell)
                else:
                    harm = _harm_of_trouble(found, claim, dtype, evidence_of(cell, limit).message)
                yield api, Disagreement(harm, found.kind, compared, name, dtype, cell, limit)
    listed, pages = set(map(predicted.row_for, published.source_apis)), set(published.namespaces)
    for name, row in predicted.rows.items():
        # An API is not missing if its whole page was never imported.
        if name not in listed and namespace_of(name) in pages:
            for dtype, cell in row.items():
                if cell.listed:
                    yield name, Disagreement(Harm.MISSING, Kind.MISSING, compared, name, dtype, cell)


def _limit_named(detail: str, cell: Cell) -> Limit:
    """Return the limit that an audit's finding is about, with its evidence."""
    limits = (*cell.limits, *(one.limit for one in measured_limits(cell)))
    return next(one for one in limits if detail.startswith(f"{one.condition.compact} "))


def _harm_of_working(entry: Entry, claim: Claim, dtype: str, cell: Cell) -> Harm:
    """Rank a cell that works although the page does not claim it."""
    if claim.verdict is Verdict.YES and dtype not in claim.refuses:
        return Harm.UNLISTED
    if falls_back(cell):
        return Harm.HOST_ONLY
    # A new product gets a ✘ for every API that has not been verified on it yet.
    is_claimed_elsewhere = any(other.verdict is Verdict.YES for other in entry.claims.values())
    return Harm.OTHER_CHIP if claim.verdict is Verdict.NO and is_claimed_elsewhere else Harm.DENIED


def _harm_of_trouble(found: Contradiction, claim: Claim, dtype: str, message: str) -> Harm:
    """Rank a claimed cell that fails, falls back or has a limit."""
    if claim.dtypes is None and dtype not in EVERYDAY and not found.silent:
        return Harm.UNUSUAL
    # The page may well say this, in a sentence that did not become data.
    says_more = bool(claim.sentences or claim.omitted)
    if claim.says_more_of_dtypes or (says_more and found.kind is not Kind.FAILING):
        return Harm.UNREAD
    if found.silent or found.kind is Kind.FALLBACK:
        return Harm.SILENT if found.silent else Harm.FALLBACK
    if not _FROM_THE_VENDOR.search(message):
        return Harm.UNTRACED
    return Harm.FAILS if found.kind is Kind.FAILING else Harm.LIMIT


def evidence_of(cell: Cell, limit: Limit | None) -> Cell | Limit:
    """Return the part of a cell that holds the failing case and its message."""
    if limit and limit.kind is LimitKind.BACKWARD and cell.backward:
        return cell.backward
    return limit if limit and limit in cell.limits else cell
