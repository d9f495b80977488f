"""One API in the terminal, with its evidence."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict

from matrix.model.cells import FAILS, Cell, Depth, Reason, Status
from matrix.model.errors import UserError, suggestion
from matrix.model.notes import Notes
from matrix.show.repro import repro
from matrix.storage.claims import read_claims
from matrix.storage.notes import read_notes
from matrix.storage.runs import RunFile, open_run, run_paths
from matrix.storage.sources import inventory_spellings, tables_of_claims
from matrix.tables.methods import MethodTable
from matrix.tables.notes import TableNotes
from matrix.tables.published import PublishedTable, edition_target
from matrix.tables.retractions import with_retractions
from matrix.tables.runs import RunTable, run_table
from matrix.tables.table import Table
from matrix.tables.verdicts import verdict
from matrix.wording.catalogue import labelled, listing, printable, say
from matrix.wording.claims import claim_remarks, provenance
from matrix.wording.limits import left_out_listing
from matrix.wording.methods import method_summary
from matrix.wording.remarks import device_remarks, remarks
from matrix.wording.target import prediction_notices, table_name, versions


def show(name: str, data: Path, files: list[Path] | None, language: str) -> str:
    notes = read_notes(data / "notes")
    if name.startswith(("aten::", "aclnn")):
        runs = (run_table(file.run(file.mentioning(name))) for file in _run_files(data, files))
        if blocks := [found for run in runs if (found := _reaching(name, run, language))]:
            return "\n\n".join(blocks)
    shown = [_claim_lines(*found, notes, language) for found in ([] if files else _claimed(name, data))]
    rows = sorted(_rows(name, data, files, notes, required=not shown), key=lambda row: row[1].target.device != "npu")
    measured = [_lines(api, run, notes, language) for api, run in rows]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in measured + shown)


def show_repro(name: str, data: Path, files: list[Path] | None, dtype: str | None, number: int) -> str:
    rows = _rows(name, data, files, read_notes(data / "notes"))
    return repro([(api, table.run) for api, table in rows], dtype, number)


def _run_files(data: Path, files: list[Path] | None) -> Iterator[RunFile]:
    return map(open_run, files or [*run_paths(data / "runs"), *run_paths(data / "predictions")])


def _rows(
    name: str, data: Path, files: list[Path] | None, notes: Notes, required: bool = True
) -> list[tuple[str, RunTable]]:
    names: set[str] = set()
    rows, opened = [], list(_run_files(data, files))
    for file in opened:
        names.update(file.apis)
        wanted = [name, f"{(run := file.run([])).environment.framework}.{name}"]  # The prefix may be left out.
        run.results = {api: {} for api in file.apis}  # Finding the row needs only the names.
        if api := next(filter(None, map(run.row_for, wanted)), None):
            # These rows are read too, because a dtype that the device cannot hold is mentioned beside every API.
            unavailable = file.mentioning(Reason.DTYPE_UNAVAILABLE)
            rows.append((api, run_table(with_retractions(file.run([api, *unavailable]), notes))))
    if required and not opened:
        raise UserError(f"there is no run in {data / 'runs'}. Run `python -m matrix.probe`, or pass --run.")
    if required and not rows:
        raise UserError(f"no run has {name!r}.{suggestion(name, names)}")
    return rows


def _claimed(name: str, data: Path) -> Iterator[tuple[str, PublishedTable]]:
    for claims in map(read_claims, sorted((data / "claims").glob("*.json"))):
        for edition in claims.editions:  # Only the entries for this name are turned into cells.
            spellings = inventory_spellings(data, edition_target(edition))
            wanted = {*spellings.of(name), *spellings.of(f"{edition.framework}.{name}")}
            edition.entries = [entry for entry in edition.entries if entry.api in wanted]
        yield from ((api, table) for table in tables_of_claims(claims, data) for api in sorted(table.stated_apis))


def _claim_lines(api: str, table: PublishedTable, notes: Notes, language: str) -> Iterator[str]:
    yield f"{api}  [{table_name(table, language)}]"
    yield f"  {provenance(table.claims, language, table.edition)}"
    for label in table.parts(api):
        claim = table.claim(api, label)
        shown = say(language, "column.verdict") if label == table.target.product else label
        yield f"  {labelled(language, shown, say(language, f'verdict.{claim.verdict}'))}"
        yield from (f"    {line}" for line in claim_remarks(table, api, label, language))
    yield from (f"    {line}" for line in TableNotes(notes, table).texts(api, language))


def _reaching(operator: str, table: Table, language: str) -> str:
    """List the APIs that reach an operator, or whose errors name an aclnn one."""
    whole_word = re.compile(rf"\b{re.escape(operator)}\b")

    def mentions(cell: Cell) -> bool:
        if any(map(whole_word.match, cell.reached)):
            return True
        if operator.startswith("aten::"):
            return False
        messages = (
            cell.message,
            *(limit.message for limit in cell.limits),
            cell.backward.message if cell.backward else "",
        )
        return any(map(whole_word.search, messages))

    apis = [f"  {api}" for api, row in table.rows.items() if any(map(mentions, row.values()))]
    return "\n".join(map(printable, [f"{operator}  [{table_name(table, language)}]", *apis])) if apis else ""


def _lines(api: str, table: RunTable, notes: Notes, language: str) -> Iterator[str]:
    row, run, environment = table.rows[api], table.run, table.run.environment
    yield f"{api}  [{table_name(table, language)}]"
    yield from (f"  {notice}" for notice in prediction_notices([table], language))
    yield from _facts(1, {"versions": versions(environment, language)}, language)
    said = TableNotes(notes, table).texts(api, language)
    if isinstance(table, MethodTable):
        said = [f"{name}: {method_summary(cell, language)}" for name, cell in row.items()] + said
    else:
        yield from _facts(1, {"column.verdict": say(language, f"verdict.{verdict(row, table.axis)}")}, language)
        said = remarks(row, run, language, said) + device_remarks(run, language)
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
