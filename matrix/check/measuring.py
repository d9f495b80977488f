"""`probe --calls`: measures a file's calls on a device. The result is about those calls, so it never joins a run."""

import contextlib
import dataclasses
import sys
from pathlib import Path

import psutil
from msgspec.structs import replace

from matrix.check.measured_calls import REPRO_NAME, MeasuredCall, MeasuredCalls
from matrix.frameworks import launch_for
from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.model.errors import UserError
from matrix.model.protocol import Survey
from matrix.model.saved_calls import SavedCall
from matrix.runner.job import Request, pool_for
from matrix.runner.pool import Pool, first_card
from matrix.runner.progress import progress_bar
from matrix.runner.schedule import measure_all
from matrix.storage.files import write_all_atomically
from matrix.storage.locking import locked
from matrix.storage.replacing import require_writable
from matrix.storage.saved_calls import encoded, read_calls
from matrix.wording.catalogue import say

_DEFAULT_MAX_ELEMENTS = 1 << 27
_BYTES_PER_ELEMENT = 100  # Judging a result that differs from the CPU's takes about a dozen copies in fp64.
_RESULTS = "results.csv"


def probe_calls(request: Request, path: Path, language: str) -> tuple[str, int]:
    """Write the results and a repro script for each failing call. Return the report and the exit status."""
    _require_whole_file(request)
    if not (calls := read_calls(path)):
        raise UserError(f"{path} holds no call.")
    launch = launch_for(request.framework, first_card(request.device))
    if not launch.calls_service:
        raise UserError("--calls takes only torch's calls. Leave out --framework.")
    launch = dataclasses.replace(launch, service=launch.calls_service)
    with contextlib.closing(pool_for(dataclasses.replace(request, launch=launch, depth=Depth.SMOKE))) as pool:
        survey = pool.survey()
        for line, call in calls.items():
            if call.api in survey.inventory.apis and call.api not in survey.probes:
                raise UserError(f"{path}:{line}: {call.api} is not one of the operators that a saved call may name.")
        environment = pool.open().environment
        out = request.out or request.data / "calls" / f"{path.stem}-{environment.slug}"
        if out.exists() and not out.is_dir():
            raise UserError(f"with --calls, --out is a folder, and {out} is a file.")
        require_writable(out / _RESULTS)
        cells = _measure(list(calls.values()), pool, survey, request, language)
    results = [MeasuredCall(line, call, cells[encoded(call).decode()]) for line, call in calls.items()]
    environment = replace(environment, product=request.product or environment.product)
    measured = MeasuredCalls(results, environment, out, language)
    _write(measured)
    print(f"Wrote {out / _RESULTS}", file=sys.stderr)
    return measured.text(), measured.exit_status


def _require_whole_file(request: Request) -> None:
    choosing = {
        "--api": request.apis,
        "--dtype": request.dtypes,
        "--depth": request.depth is not Depth.FULL,
        "--methods": request.methods,
        "--shard": request.shard,
        "--failed": request.failed,
        "--operator": request.operators,
    }
    if given := [option for option, value in choosing.items() if value]:
        raise UserError(f"--calls measures all that its file holds. Leave out {given[0]}, or delete lines from a copy.")


def _measure(calls: list[SavedCall], pool: Pool, survey: Survey, request: Request, language: str) -> dict[str, Cell]:
    """Return each call's cell, by the call's JSON. A worker is given that JSON where a probe gives it a dtype."""
    cells: dict[str, Cell] = {}
    pending: dict[str, list[str]] = {}
    most, largest = request.max_elements or _DEFAULT_MAX_ELEMENTS, 1
    for text, call in {encoded(call).decode(): call for call in calls}.items():
        if call.api not in survey.probes:
            cells[text] = Cell(Status.UNTESTED, Depth.SMOKE, Reason.ABSENT)
        elif call.elements > most:
            message = say(language, "calls.too_large", count=call.elements)
            cells[text] = Cell(Status.UNTESTED, Depth.SMOKE, message=message)
        else:
            pending.setdefault(call.api, []).append(text)
            largest = max(largest, call.elements)
    with progress_bar(0, sum(map(len, pending.values())), "calls") as advance:

        def record(api: str, text: str, cell: Cell) -> None:
            cells[text] = cell
            advance(api)

        fitting = request.jobs or psutil.virtual_memory().available // (largest * _BYTES_PER_ELEMENT)
        measure_all(pool.runners(request.jobs, max(1, min(len(pending), fitting))), pending, record)
    return cells


def _write(measured: MeasuredCalls) -> None:
    """Replace the folder's results. The script of a call that no longer fails is removed with them."""
    scripts = measured.repro_scripts()
    with locked(measured.folder):
        write_all_atomically({measured.folder / _RESULTS: measured.csv().encode("utf-8-sig"), **scripts})
        for path in list(measured.folder.iterdir()):
            if REPRO_NAME.fullmatch(path.name) and path not in scripts:
                path.unlink()
