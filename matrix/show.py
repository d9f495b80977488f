"""The `show` job: one API in the terminal, with its evidence."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict

from matrix.model.cells import FAILS, Cell, Status
from matrix.model.errors import UserError, suggestion
from matrix.model.notes import Notes, read_notes
from matrix.model.run import Run
from matrix.model.runfile import read_run, read_runs
from matrix.wording.catalogue import listing, printable, say
from matrix.wording.methods import method_summary
from matrix.wording.remarks import device_remarks, remarks, verdict
from matrix.wording.target import target_name, versions


def show(name: str, data: Path, files: list[Path] | None, language: str) -> str:
    runs = [read_run(file) for file in files] if files else list(read_runs(data / "runs").values())
    if not runs:
        raise UserError(f"there is no run in {data / 'runs'}. Run `python -m matrix.probe`, or pass --run.")
    notes = read_notes(data / "notes")
    blocks = [
        "\n".join(map(printable, _lines(api, run, notes, language)))
        for run in runs
        if (api := run.row_for(name) or run.row_for(f"{run.environment.framework}.{name}"))
    ]
    if not blocks:
        raise UserError(f"no run has {name!r}.{suggestion(name, {api for run in runs for api in run.results})}")
    return "\n\n".join(blocks)


def _lines(api: str, run: Run, notes: Notes, language: str) -> Iterator[str]:
    row, environment = run.results[api], run.environment

    def labelled(key: str, text: str) -> str:
        return say(language, "labelled", label=say(language, key), text=text)

    yield f"{api}  [{target_name(environment, language)}]"
    yield f"  {labelled('versions', versions(environment, language))}"
    said = notes.texts(api, environment, language)
    if environment.classes:
        said = [f"{name}: {method_summary(cell, language)}" for name, cell in row.items()] + said
    else:
        yield f"  {labelled('column.verdict', say(language, f'verdict.{verdict(row)}'))}"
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
        yield from (f"    {labelled(key, text)}" for key, text in _evidence(api, cell, language).items() if text)
    failing = [dtype for dtype, cell in row.items() if cell.status in (*FAILS, Status.LIMITED)]
    if failing and not environment.classes:
        command = [
            "python",
            "-m",
            "matrix.probe",
            "--framework",
            environment.framework,
            "--device",
            environment.device,
        ]
        command += [
            "--api",
            api,
            *(["--dtype", ",".join(failing)] if any(failing) else []),
            "--out",
            "again.json",
        ]
        yield ""
        yield f"  {labelled('rerun', shlex.join(command))}"


def _evidence(api: str, cell: Cell, language: str) -> dict[str, str]:
    counts = say(language, "cases.failed" if cell.failed else "cases.passed", cases=cell.cases, failed=cell.failed)
    return {
        "cases": counts if cell.cases else "",
        "case": cell.case and f"{api}({cell.case})",
        "message": cell.message,
        "error_size": say(language, "difference", **asdict(cell.difference)) if cell.difference else "",
        "on_host": listing(language, cell.host_operators),
    }
