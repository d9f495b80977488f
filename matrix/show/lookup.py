"""One API in the terminal, with its evidence."""

import shlex
from collections.abc import Iterator

from msgspec.structs import asdict

from matrix.model.cells import FAILS, Cell, Depth, Status
from matrix.show.known import Found
from matrix.tables.methods import MethodTable
from matrix.tables.published import PublishedTable
from matrix.tables.runs import RunTable
from matrix.tables.verdicts import verdict
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.claims import claim_remarks, provenance
from matrix.wording.limits import left_out_listing
from matrix.wording.methods import method_summary
from matrix.wording.remarks import device_remarks, remarks
from matrix.wording.target import prediction_notices, table_name, versions


def api_lines(rows: list[Found], language: str) -> Iterator[str]:
    """Yield each row with its evidence."""
    for position, found in enumerate(rows):
        if position:
            yield ""
        if isinstance(found.table, PublishedTable):
            yield from _claim_lines(found.api, found.table, found.note_texts(language), language)
        else:
            assert isinstance(found.table, RunTable)
            yield from _lines(found.api, found.table, found.note_texts(language), language)


def _claim_lines(api: str, table: PublishedTable, notes: list[str], language: str) -> Iterator[str]:
    yield f"{api}  [{table_name(table, language)}]"
    yield f"  {provenance(table.claims, language, table.edition)}"
    for label in table.parts(api):
        claim = table.claim(api, label)
        shown = say(language, "column.verdict") if label == table.target.product else label
        yield f"  {labelled(language, shown, say(language, f'verdict.{claim.verdict}'))}"
        yield from (f"    {line}" for line in claim_remarks(table, api, label, language))
    yield from (f"    {line}" for line in notes)


def _lines(api: str, table: RunTable, notes: list[str], language: str) -> Iterator[str]:
    row, run, environment = table.rows[api], table.run, table.run.environment
    yield f"{api}  [{table_name(table, language)}]"
    yield from (f"  {notice}" for notice in prediction_notices([table], language))
    yield from _facts(1, {"versions": versions(environment, language)}, language)
    if isinstance(table, MethodTable):
        said = [f"{name}: {method_summary(cell, language)}" for name, cell in row.items()] + notes
    else:
        yield from _facts(1, {"column.verdict": say(language, f"verdict.{verdict(row, table.axis)}")}, language)
        said = remarks(row, run, language, notes) + device_remarks(run, language)
    yield from (f"    {line}" for remark in said for line in remark.splitlines())
    groups: dict[Cell, list[str]] = {}
    refusal = None
    for dtype, cell in row.items():
        if cell.status is Status.NOT_APPLICABLE:  # The dtypes that the CPU refuses share one message.
            cell = refusal = refusal or cell
        groups.setdefault(cell, []).append(dtype)
    for cell, dtypes in groups.items():
        yield ""
        yield f"  {cell.status} ({cell.depth})  {listing(language, dtypes)}".rstrip()
        yield from _cell_lines(api, cell, language)
    failing = [dtype for dtype, cell in row.items() if cell.status in (*FAILS, Status.LIMITED)]
    if failing and not (isinstance(table, MethodTable) or environment.predicted):
        options = ["--framework", environment.framework, "--device", environment.device, "--api", api]
        options += ["--dtype", ",".join(failing)] if any(failing) else []
        yield ""
        yield from _facts(1, {"rerun": f"python -m matrix.probe {shlex.join(options)} --out again.json"}, language)


def _cell_lines(api: str, cell: Cell, language: str) -> Iterator[str]:
    yield from _facts(2, _evidence(api, cell, language), language)
    for limit in cell.limits:
        beyond = Cell(limit.status, cell.depth, case=limit.case, message=limit.message, difference=limit.difference)
        yield from _facts(2, {"limit": f"{limit.condition.compact} ({limit.status})"}, language)
        yield from _facts(3, _evidence(api, beyond, language), language)
    if cell.backward:
        yield from _facts(2, {"backward": cell.backward.status}, language)
        yield from _facts(3, _evidence(api, cell.backward, language), language)


def _facts(level: int, facts: dict[str, str], language: str) -> Iterator[str]:
    return ("  " * level + labelled(language, say(language, key), text) for key, text in facts.items() if text)


def _evidence(api: str, cell: Cell, language: str) -> dict[str, str]:
    outcome = ("predicted_" if cell.depth is Depth.PREDICTED else "") + ("failed" if cell.failed else "passed")
    counts = say(language, f"cases.{outcome}", cases=cell.cases, failed=cell.failed)
    return {
        "cases": counts if cell.cases else "",
        "case": cell.case and f"{api}({cell.case})",
        "chain": cell.chain,
        "message": cell.message,
        "error_size": say(language, "difference", **asdict(cell.difference)) if cell.difference else "",
        "on_host": listing(language, cell.host_operators),
        "largest": say(language, "largest.elements", count=cell.largest) if cell.largest else "",
        "left_out": left_out_listing(cell.left_out, language),
        "operators": listing(language, cell.operators),
    }
