"""One API in the terminal, with its evidence."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict

from matrix.model.cells import FAILS, Cell, Reason, Status
from matrix.model.errors import UserError, suggestion
from matrix.model.notes import Notes
from matrix.model.run import Run
from matrix.model.sheets import Sheet, sheets_of
from matrix.show.repro import repro
from matrix.storage.claims import read_claims
from matrix.storage.notes import read_notes
from matrix.storage.runs import RunFile, open_run, run_paths
from matrix.wording.catalogue import labelled, listing, printable, say
from matrix.wording.claims import claim_remarks, provenance
from matrix.wording.methods import method_summary
from matrix.wording.remarks import device_remarks, remarks, verdict
from matrix.wording.target import sheet_name, target_name, versions


def show(name: str, data: Path, files: list[Path] | None, language: str) -> str:
    notes = read_notes(data / "notes")
    if name.startswith(("aten::", "aclnn")):
        runs = (file.run(file.mentioning(name)) for file in _run_files(data, files))
        if blocks := [found for run in runs if (found := _reaching(name, run, language))]:
            return "\n\n".join(blocks)
    shown = [_claim_lines(*found, notes, language) for found in ([] if files else _claimed(name, data))]
    measured = [_lines(api, run, notes, language) for api, run in _rows(name, data, files, required=not shown)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in measured + shown)


def show_repro(name: str, data: Path, files: list[Path] | None, dtype: str | None, number: int) -> str:
    return repro(_rows(name, data, files), dtype, number)


def _run_files(data: Path, files: list[Path] | None) -> Iterator[RunFile]:
    return map(open_run, files or run_paths(data / "runs"))


def _rows(name: str, data: Path, files: list[Path] | None, required: bool = True) -> list[tuple[str, Run]]:
    names: set[str] = set()
    runs, member = [], f".{name.rpartition('.')[2]}"
    for file in _run_files(data, files):
        names.update(file.apis)
        # A dtype that the device cannot hold is said beside every row.
        telling = file.mentioning(Reason.DTYPE_UNAVAILABLE)
        runs.append(file.run([*(api for api in file.apis if api.endswith(member)), *telling]))
    found = [
        (api, run) for run in runs if (api := run.row_for(name) or run.row_for(f"{run.environment.framework}.{name}"))
    ]
    if required and not runs:
        raise UserError(f"there is no run in {data / 'runs'}. Run `python -m matrix.probe`, or pass --run.")
    if required and not found:
        raise UserError(f"no run has {name!r}.{suggestion(name, names)}")
    return found


def _claimed(name: str, data: Path) -> Iterator[tuple[str, Sheet]]:
    for claims in map(read_claims, sorted((data / "claims").glob("*.json"))):
        for edition in claims.editions:
            edition.entries = [one for one in edition.entries if one.api in (name, f"{edition.framework}.{name}")]
        yield from ((api, sheet) for sheet in sheets_of(claims) for api in sheet.entries)


def _claim_lines(api: str, sheet: Sheet, notes: Notes, language: str) -> Iterator[str]:
    assert sheet.claims
    yield f"{api}  [{sheet_name(sheet, language)}]"
    yield f"  {provenance(sheet.claims, language)}"
    claims = (
        sheet.entries[api].claims if sheet.environment.classes else {say(language, "column.verdict"): sheet.claim(api)}
    )
    for label, claim in claims.items():
        yield f"  {labelled(language, label, say(language, f'verdict.{claim.verdict}'))}"
        yield from (f"    {line}" for line in claim_remarks(claim, language))
    yield from (f"    {line}" for line in notes.texts(api, sheet.environment, language))


def _reaching(operator: str, run: Run, language: str) -> str:
    """The APIs that reach an aten operator, or whose errors name an aclnn one."""
    whole_word = re.compile(rf"\b{re.escape(operator)}\b")

    def mentions(cell: Cell) -> bool:
        if operator.startswith("aten::"):
            return any(map(whole_word.match, cell.reached))
        messages = (
            cell.message,
            *(limit.message for limit in cell.limits),
            cell.backward.message if cell.backward else "",
        )
        return any(map(whole_word.search, messages))

    apis = [f"  {api}" for api, row in run.results.items() if any(map(mentions, row.values()))]
    return "\n".join(map(printable, [f"{operator}  [{target_name(run.environment, language)}]", *apis])) if apis else ""


def _lines(api: str, run: Run, notes: Notes, language: str) -> Iterator[str]:
    row, environment = run.results[api], run.environment
    yield f"{api}  [{target_name(environment, language)}]"
    yield from _facts(1, {"versions": versions(environment, language)}, language)
    said = notes.texts(api, environment, language)
    if environment.classes:
        said = [f"{name}: {method_summary(cell, language)}" for name, cell in row.items()] + said
    else:
        yield from _facts(1, {"column.verdict": say(language, f"verdict.{verdict(row)}")}, language)
        said = remarks(row, run, language, said) + device_remarks(run, language)
    yield from (f"    {line}" for remark in said for line in remark.splitlines())
    groups: dict[Cell, list[str]] = {}
    refusal = None
    for dtype, cell in row.items():
        if cell.status is Status.NOT_APPLICABLE:  # one of the CPU's messages stands for them all
            cell = refusal = refusal or cell
        groups.setdefault(cell, []).append(dtype)
    for cell, dtypes in groups.items():
        yield ""
        yield f"  {cell.status} ({cell.depth})  {listing(language, dtypes)}".rstrip()
        yield from _cell_lines(api, cell, language)
    failing = [dtype for dtype, cell in row.items() if cell.status in (*FAILS, Status.LIMITED)]
    if failing and not environment.classes:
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
    counts = say(language, "cases.failed" if cell.failed else "cases.passed", cases=cell.cases, failed=cell.failed)
    return {
        "cases": counts if cell.cases else "",
        "case": cell.case and f"{api}({cell.case})",
        "message": cell.message,
        "error_size": say(language, "difference", **asdict(cell.difference)) if cell.difference else "",
        "on_host": listing(language, cell.host_operators),
        "largest": say(language, "largest.elements", count=cell.largest) if cell.largest else "",
        "operators": listing(language, cell.operators),
    }
