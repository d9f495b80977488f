"""The `accuracy` command: it checks the plan, runs the build, runs each case in a worker, and writes the report."""

import dataclasses
import datetime
import itertools
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from matrix.accuracy.cases import case_jobs
from matrix.accuracy.report import case_note, report_csv, report_markdown, rerun_command
from matrix.frameworks import launch_for
from matrix.model.cells import Depth, Status
from matrix.model.errors import UserError, suggestion
from matrix.model.plan import CaseJob
from matrix.model.report import CaseResult, Cause, Outcome, Report, failures
from matrix.runner.progress import progress_bar
from matrix.runner.supervisor import Supervisor
from matrix.runner.worker import Launcher
from matrix.storage.files import encode, write_all_atomically
from matrix.storage.locking import has_content, locked
from matrix.storage.plans import PlanFile, read_plan
from matrix.storage.replacing import require_writable
from matrix.storage.reports import FORMAT_VERSION, read_report, report_json
from matrix.wording.catalogue import printable

_WRITERS = {"report.json": report_json, "report.md": report_markdown, "report.csv": report_csv}


@dataclasses.dataclass(frozen=True)
class Request:
    plan: Path
    out: Path
    device: str
    product: str | None
    timeout: float
    seed: int
    only: dict[str, list[str]]  # These are the values of `--op`, `--dtype` and `--case`, by option name.


def run_plan(request: Request) -> bool:
    """Run the plan, write its report, and return whether every case passed."""
    source = read_plan(request.plan)
    planned = case_jobs(source, request.seed)
    jobs = _selected(planned, request)
    _require_replaceable(request.out, len(jobs), len(planned))
    launch = launch_for(source.plan.effective_framework, request.device)
    _build(source)
    if request.out.exists() and not request.out.is_dir():
        raise UserError(f"--out {request.out} is a file; it must be a folder.")
    launch = dataclasses.replace(launch, service="probes.accuracy.tester:Tester")
    with Launcher(launch, request.device) as launcher:
        # Use a single worker, so that cases do not disturb each other's timings.
        supervisor = Supervisor(launcher, Depth.SMOKE, request.timeout)
        environment = supervisor.open().environment
        groups = [list(group) for _, group in itertools.groupby(jobs, lambda job: job.operator.name)]
        for first, *_ in groups:
            _check_names(source, first, supervisor)
        cases = []
        with progress_bar(0, len(jobs), "cases") as advance:
            for group in groups:
                for job in group:
                    cases.append(_run(job, supervisor))
                    advance(job.operator.name)
                _isolate(group[0], supervisor)
    report = Report(
        FORMAT_VERSION,
        generated=datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC"),
        tool=f"npu-support-matrix {version('npu-support-matrix')}",
        plan=_portable(request.plan),
        seed=request.seed,
        device=request.device,
        environment=replace(environment, product=request.product or environment.product),
        cases=cases,
    )
    with locked(request.out):
        _require_replaceable(request.out, len(jobs), len(planned))  # Another command may have written it meanwhile.
        write_all_atomically({request.out / name: write(report) for name, write in _WRITERS.items()})
    for case in (case for case in cases if case.result == "FAIL"):
        print(printable(f"FAIL {case.op} {case.dtype} {case.case_id}: {case_note(case, 'en')}"), file=sys.stderr)
        print(printable(f"  {rerun_command(report, case)}"), file=sys.stderr)
    print(f"{len(cases) - failures(cases)} of {len(cases)} cases pass. Wrote {request.out}/report.md", file=sys.stderr)
    return not failures(cases)


def _selected(jobs: list[CaseJob], request: Request) -> list[CaseJob]:
    def names(job: CaseJob) -> dict[str, str]:
        return {"op": job.operator.name, "dtype": job.dtype, "case": job.case_id}

    chosen = jobs
    for option, wanted in request.only.items():
        known = {names(job)[option] for job in chosen}
        if unknown := [name for name in wanted if name not in known]:
            raise UserError(f"--{option} {unknown[0]!r} is not in the plan.{suggestion(unknown[0], known)}")
        chosen = [job for job in chosen if not wanted or names(job)[option] in wanted]
    return chosen


def _require_replaceable(out: Path, chosen: int, planned: int) -> None:
    for name in _WRITERS:
        require_writable(out / name)
    stored = out / "report.json"
    if chosen < planned and has_content(stored) and len(read_report(stored).cases) > chosen:
        raise UserError(f"{stored} holds more cases than these, and would be replaced. Choose another --out.")


def _build(source: PlanFile) -> None:
    for position, (program, *arguments) in enumerate(source.plan.build):
        place = f"{source.file.place(f'$.build[{position}]')}: build"
        command = [sys.executable if program == "python" else program, *arguments]
        try:
            status = subprocess.run(command, cwd=source.file.path.parent, stdout=sys.stderr, check=False).returncode
        except OSError as error:
            raise UserError(f"{place}: cannot run {program}: {error.strerror}.") from None
        if status:
            raise UserError(f"{place}: {program} exited with status {status}.")


def _check_names(source: PlanFile, job: CaseJob, supervisor: Supervisor) -> None:
    """Raise `UserError` if the operator names a program or function that cannot be found.

    Functions are looked up in a worker, because only a worker imports the framework.
    """
    program = next(iter(job.operator.implementation.exec), None)
    if program and not (shutil.which(job.folder / program) or shutil.which(program)):
        raise UserError(f"{source.place(job.operator, 'implementation.exec')}: exec: there is no program {program}.")
    if mistake := supervisor.ask("mistake_in", job):
        field, complaint = mistake
        raise UserError(f"{source.place(job.operator, field)}: {field}: {complaint}")
    _isolate(job, supervisor)


def _isolate(job: CaseJob, supervisor: Supervisor) -> None:
    """Stop the worker if the operator loaded its own code, so that this code cannot affect the next operator."""
    if job.operator.implementation.library or job.operator.implementation.python:
        supervisor.retire()


def _run(job: CaseJob, supervisor: Supervisor) -> CaseResult:
    measured = supervisor.measure_and_confirm(job, job.dtype)
    outcome = measured.outcome or Outcome()
    if measured.needs_confirmation and measured.cell:
        causes = {Status.CRASH: Cause.CRASH, Status.TIMEOUT: Cause.TIMEOUT}
        cause = causes.get(measured.cell.status, Cause.NOT_RUN)
        outcome = Outcome(cause, measured.cell.message, pathway=outcome.pathway or measured.cell.case)
    shapes = [f"[{','.join(map(str, operand.shape))}]" for operand in job.operands]
    explicit = any(case.shapes for case in job.operator.cases)
    return CaseResult(
        op=job.operator.name,
        kind=job.operator.kind,
        dtype=job.dtype,
        case_id=job.case_id,
        shape="x".join(shapes if explicit else dict.fromkeys(shapes)),
        attrs=", ".join(f"{name}={value}" for name, value in job.attrs.items()),
        note=job.note,
        result="FAIL" if outcome.cause else "PASS",
        outcome=outcome,
    )


def _portable(path: Path) -> str:
    """Return the path relative to the current folder if possible, because reports are committed."""
    absolute = path.absolute()
    shortest = absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path
    return encode(shortest.as_posix()).decode()
