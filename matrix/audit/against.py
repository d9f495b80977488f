"""Where a run contradicts a claim."""

from collections.abc import Iterator

from matrix.audit.findings import Finding, Kind
from matrix.model.cells import FAILS, Cell, Row, Status
from matrix.model.claims import Claim, Verdict
from matrix.model.dtypes import DTYPES, NO_DTYPE
from matrix.model.reconcile import covers, falls_back, measured_limits
from matrix.model.run import Run
from matrix.model.sheets import Sheet, namespace_of

Contradiction = tuple[Kind, str, str, bool]  # with its wording's key, a detail, and whether it is silent


def against(sheet: Sheet, run: Run) -> Iterator[Finding]:
    version, product = sheet.environment.version, sheet.environment.product
    reached = set()
    for api, entry in sheet.entries.items():
        reached.add(measured := run.row_for(api) or "")
        row = run.results.get(measured, {})
        claims = entry.claims if sheet.environment.classes else {product: sheet.claim(api)}
        for name, claim in claims.items():
            cells = {NO_DTYPE: row[name]} if name in row else {} if sheet.environment.classes else row
            for (kind, key, detail, silent), dtypes in contradictions(claim, cells).items():
                yield Finding(kind, api, entry.place, version, [name], key, {"detail": detail}, dtypes, silent=silent)
    pages = set(sheet.run.namespaces)  # part of a table says nothing of its other pages
    for api, row in run.results.items():
        if api not in reached and namespace_of(api) in pages and any(_has_verdict(cell) for cell in row.values()):
            working = tuple(dtype for dtype, cell in row.items() if cell.listed and dtype)
            yield Finding(Kind.MISSING, api, "", version, [product], "audit.missing", dtypes=working)


def _has_verdict(cell: Cell) -> bool:
    return cell.listed or cell.status in FAILS


def contradictions(claim: Claim, row: Row) -> dict[Contradiction, tuple[str, ...]]:
    """Each with its dtypes."""
    found: dict[Contradiction, tuple[str, ...]] = {}
    for dtype, cell in row.items() if claim.verdict is not Verdict.UNSTATED else ():
        for contradiction in _in_cell(claim, dtype, cell):
            found[contradiction] = found.get(contradiction, ()) + ((dtype,) if dtype else ())
    return found


def _in_cell(claim: Claim, dtype: str, cell: Cell) -> Iterator[Contradiction]:
    promised = dtype in (NO_DTYPE, *(DTYPES if claim.dtypes is None else claim.dtypes)) and dtype not in claim.refuses
    if claim.verdict is Verdict.NO or not promised:
        if cell.listed and (dtype in DTYPES or claim.verdict is Verdict.NO or dtype in claim.refuses):
            yield Kind.UNCLAIMED, "audit.unclaimed", cell.status, False
    elif cell.status in FAILS and not cell.listed:
        yield Kind.FAILING, "audit.failing", _evidence(cell.status, cell.message), cell.status is not Status.UNSUPPORTED
    elif cell.listed:
        if falls_back(cell) and not claim.falls_back(dtype):
            yield Kind.FALLBACK, "audit.fallback", ", ".join(cell.host_operators), False
        for found in measured_limits(cell):
            if not any(claimed.applies_to(dtype) and covers(claimed, found) for claimed in claim.limits):
                silent = found.status is not Status.LIMITED
                yield Kind.LIMIT, "audit.limit", f"{found.condition.compact} ({found.status})", silent


def _evidence(status: Status, message: str) -> str:
    return f"{status}: {message[:120]}" if message else status
