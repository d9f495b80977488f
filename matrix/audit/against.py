"""Where a run contradicts a claim."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from matrix.audit.findings import Finding, Kind
from matrix.model.cells import FAILS, Cell, Row, Status
from matrix.model.claims import Claim, Omitted, Verdict
from matrix.model.dtypes import DTYPES, NO_DTYPE
from matrix.tables.editions import namespace_of
from matrix.tables.published import PublishedTable
from matrix.tables.reconcile import covers, falls_back, lists_another_operand, measured_limits
from matrix.tables.table import Fact, Table


class Contradiction(NamedTuple):
    kind: Kind
    key: str  # The key of its sentence in the catalogue.
    detail: str
    silent: bool = False


def against(published: PublishedTable, measured: Table) -> Iterator[Finding]:
    version, product = published.target.version, published.target.product
    reached, wording = set(), ".predicted" if measured.fact is Fact.PREDICTED else ""
    for api, entry in published.entries.items():
        if (name := measured.row_for(api)) is None:
            continue
        reached.add(name)
        parts = measured.parts(name)
        for label in published.parts(api):
            # The run was chosen for this product, whatever name it has for it.
            cells = parts.get(measured.target.product if label == product else label, {})
            for (kind, key, detail, silent), dtypes in contradictions(published.claim(api, label), cells).items():
                said: tuple[str, dict[str, object]] = key + wording, {"detail": detail}
                yield Finding(kind, api, entry.place, version, [label], *said, dtypes, silent=silent)
    pages = set(published.namespaces)  # An API is not missing if its whole page was never imported.
    for api, row in measured.rows.items():
        if api not in reached and namespace_of(api) in pages and any(_has_result(cell) for cell in row.values()):
            working = tuple(dtype for dtype, cell in row.items() if cell.listed and dtype)
            yield Finding(Kind.MISSING, api, "", version, [product], f"audit.missing{wording}", dtypes=working)


def _has_result(cell: Cell) -> bool:
    return cell.listed or cell.status in FAILS


def contradictions(claim: Claim, row: Row) -> dict[Contradiction, tuple[str, ...]]:
    """Return each way in which the cells contradict the claim, with the dtypes in which they do."""
    found: dict[Contradiction, tuple[str, ...]] = {}
    if lists_another_operand(claim, row):
        claim = replace(claim, dtypes=None, omitted=Omitted.DTYPES)
    for dtype, cell in row.items() if claim.verdict is not Verdict.UNSTATED else ():
        for contradiction in _in_cell(claim, dtype, cell):
            found[contradiction] = found.get(contradiction, ()) + ((dtype,) if dtype else ())
    return found


def _in_cell(claim: Claim, dtype: str, cell: Cell) -> Iterator[Contradiction]:
    promised = dtype in (NO_DTYPE, *(DTYPES if claim.dtypes is None else claim.dtypes)) and dtype not in claim.refuses
    if claim.verdict is Verdict.NO or not promised:
        if cell.listed and (dtype in DTYPES or claim.verdict is Verdict.NO or dtype in claim.refuses):
            yield Contradiction(Kind.UNCLAIMED, "audit.unclaimed", cell.status)
    elif cell.status in FAILS and not cell.listed:
        if dtype != NO_DTYPE and claim.dtypes is None and claim.says_more_of_dtypes:
            return  # The sentence that did not become data may well leave this dtype out.
        silent = cell.status is not Status.UNSUPPORTED
        yield Contradiction(Kind.FAILING, "audit.failing", _evidence(cell.status, cell.message), silent)
    elif cell.listed:
        if falls_back(cell) and not claim.falls_back(dtype):
            yield Contradiction(Kind.FALLBACK, "audit.fallback", ", ".join(cell.host_operators))
        for found in measured_limits(cell):
            if not any(claimed.applies_to(dtype) and covers(claimed, found) for claimed in claim.limits):
                silent = found.status is not Status.LIMITED
                yield Contradiction(Kind.LIMIT, "audit.limit", f"{found.condition.compact} ({found.status})", silent)


def _evidence(status: Status, message: str) -> str:
    return f"{status}: {message[:120]}" if message else status
