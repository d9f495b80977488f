"""Runs one `probe` command, from listing the framework's APIs to writing the run file."""

import contextlib
import dataclasses
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from matrix.frameworks import launch_for
from matrix.model.cells import Cell, Depth, Limit, Reason, Status
from matrix.model.dtypes import EVERY_DTYPE
from matrix.model.errors import UserError
from matrix.model.protocol import CARDS_VARIABLE, DEFAULT_MAX_ELEMENTS, MAX_ELEMENTS_VARIABLE, Launch, Survey
from matrix.model.run import DEVICE_RULES, UNKNOWN_CHIP, Environment, Run, Shard, is_deep
from matrix.model.updating import goes_as_far
from matrix.runner.journal import Journal
from matrix.runner.pool import LocalPool, Pool, first_card
from matrix.runner.progress import progress_bar, summary
from matrix.runner.schedule import measure_all
from matrix.runner.selection import cells_to_rerun, select_cells, select_shard
from matrix.runner.updating import report_kept, update_row, update_rules
from matrix.storage.inventories import write_inventory
from matrix.storage.locking import has_content, is_stream, locked
from matrix.storage.replacing import require_writable
from matrix.storage.runs import read_run, write_run


@dataclass(frozen=True)
class Request:
    framework: str
    device: str
    apis: list[str]
    dtypes: list[str]
    depth: Depth
    jobs: int | None
    timeout: float
    data: Path
    out: Path | None
    product: str | None = None
    methods: bool = False
    max_elements: int | None = None
    executor: str = "local"
    shard: tuple[int, int] | None = None
    failed: bool = False
    operators: list[str] = dataclasses.field(default_factory=list)
    # `failed` and `operators` refer to this run. If it is None, they refer to the run being updated.
    source: Path | None = None
    launch: Launch | None = None  # It replaces the framework's own, as for the emulated device.


def probe(request: Request) -> None:
    started = time.monotonic()
    if request.out and has_content(request.out):
        read_run(request.out)  # Reject a corrupt file now, before the slow start of the framework.
    earlier = read_run(request.source) if request.source else None
    with contextlib.closing(pool_for(request)) as pool:
        survey = pool.survey()
        wanted = select_cells(survey, request.apis, request.dtypes)
        opened = pool.open()
        environment = opened.environment
        # The product is then the only thing that tells the runs of two chips apart.
        if environment.chip == UNKNOWN_CHIP and request.product:
            environment = replace(environment, chip=request.product)
        folder = request.data / ("predictions" if environment.predicted else "runs")
        path = request.out or folder / f"{environment.slug}.json"
        if request.failed or request.operators:
            if not earlier and is_stream(path):
                raise UserError(f"{path} holds no run to choose cells from. Give one with --from.")
            wanted = cells_to_rerun(wanted, earlier or read_run(path), request.failed, request.operators)
        shard = None
        if request.shard:
            wanted, shard = select_shard(wanted, *request.shard, request.depth, request.max_elements)
            path = request.out or request.data / "shards" / f"{environment.slug}-{shard.index}-of-{shard.count}.json"
        require_writable(path)
        with Journal(path, environment, request.max_elements) as journal:
            run = _run_to_update(path, environment, request, wanted, survey, shard)
            doing = "Writing" if environment.predicted else "Probing"
            print(f"{doing} {run.environment}: {run.environment.product}", file=sys.stderr)
            try:
                rules, untried_rules = _measure(request, pool, survey, wanted, journal)
            except (KeyboardInterrupt, UserError, OSError):
                if journal.cells and journal.path:
                    kept = f"{len(journal.cells)} finished cells are kept in {journal.path}"
                    print(f"{kept}; the same command resumes.", file=sys.stderr)
                raise
            with locked(path):  # The file is read again, because another command may have written it meanwhile.
                run = _run_to_update(path, environment, request, wanted, survey, shard)
                run.namespaces, run.spellings = survey.inventory.namespaces, survey.inventory.spellings
                run.name_lists, run.shard = survey.name_lists, shard
                run.silent_kernels |= opened.silent_kernels
                update_rules(run, rules, untried_rules)
                not_retried = {api: update_row(run, api, row) for api, row in journal.rows().items()}
                write_run(path, run)
    if not (request.out or request.methods or environment.predicted):
        write_inventory(request.data / "inventory", survey.inventory)
    print(summary(journal.cells, time.monotonic() - started), file=sys.stderr)
    report_kept(not_retried)
    print(f"Wrote {path}", file=sys.stderr)


def pool_for(request: Request) -> Pool:
    arguments = (_launch(request), request.device, request.depth, request.timeout)
    if request.executor == "local":
        return LocalPool(*arguments)
    if find_spec("ray") is None:
        raise UserError("Ray is not installed. Install the `ray` extra, here and on every node.")
    from matrix.runner.ray_pool import RayPool

    return RayPool(*arguments)


def _launch(request: Request) -> Launch:
    launch = request.launch or launch_for(request.framework, first_card(request.device))
    if not request.methods:
        asked = {
            MAX_ELEMENTS_VARIABLE: str(request.max_elements or DEFAULT_MAX_ELEMENTS),
            CARDS_VARIABLE: request.device.partition(":")[2],
        }
        return dataclasses.replace(launch, variables=launch.variables | asked)
    if not launch.method_service or request.device != "cpu":
        raise UserError("--methods compares Paddle's classes on the CPU. Use `--framework paddle --methods`.")
    return dataclasses.replace(launch, service=launch.method_service)


def _run_to_update(
    path: Path,
    environment: Environment,
    request: Request,
    wanted: dict[str, list[str]],
    survey: Survey,
    shard: Shard | None,
) -> Run:
    """Return the run to which this probe's cells will be added.

    Raise `UserError` if the result would mix cells from different targets, shards or environments.
    """
    old = read_run(path) if has_content(path) else Run(environment, [], untried_rules=EVERY_DTYPE)
    if has_content(path) and old.shard != shard:
        raise UserError(
            f"{path} is {f'shard {old.shard} of another probe' if old.shard else 'no shard'}. Choose another --out."
        )
    if old.environment.target != environment.target:
        raise UserError(f"{path} was made with {old.environment}, not {environment}. Choose another --out.")
    environment = replace(environment, product=request.product or old.environment.product)
    changed = old.environment.first_difference(environment)
    would_remain = (
        (dtype and dtype not in wanted.get(api, ())) or api not in wanted or _is_out_of_reach(cell, request)
        for api, row in old.results.items()
        for dtype, cell in row.items()
        if api in survey.inventory.apis
    )
    if changed and any(would_remain):
        name, before, now = changed
        raise UserError(
            f"{path} was measured with {name} {before}, not {now}. "
            "Probe everything that it holds, as deep and as large, or choose another --out."
        )
    return Run(environment, [], untried_rules=EVERY_DTYPE) if changed else replace(old, environment=environment)


def _is_out_of_reach(cell: Cell, request: Request) -> bool:
    """Say whether the probe would stop short of the inputs that this cell was given."""
    deep = cell.earlier or cell
    if not is_deep(deep):
        return False
    return deep.depth != request.depth or (bool(deep.limits) and not goes_as_far(request.max_elements, deep))


def _measure(
    request: Request, pool: Pool, survey: Survey, wanted: dict[str, list[str]], journal: Journal
) -> tuple[list[Limit], list[str]]:
    """Measure the wanted cells that the journal does not hold yet, and record each one.

    Return the device's rules, and the dtypes whose rule could not be measured.
    """
    if journal.cells:
        print(f"Resuming after {len(journal.cells)} finished cells.", file=sys.stderr)
    pending: dict[str, list[str]] = {}
    for api, dtypes in wanted.items():
        for dtype in dtypes:
            if (done := journal.cells.get((api, dtype))) and request.depth in (done.depth, Depth.SMOKE):
                continue
            if api in survey.probes:
                pending.setdefault(api, []).append(dtype)
            else:
                journal.record(api, dtype, Cell(Status.UNTESTED, request.depth, Reason.NO_PROBE))
    total = sum(len(dtypes) for api, dtypes in wanted.items() if api in survey.probes)
    rules: dict[str, tuple[Limit, ...]] = dict.fromkeys(() if request.methods else EVERY_DTYPE, ())
    untried: list[str] = []
    with progress_bar(total - sum(map(len, pending.values())), total) as advance:

        def record(api: str, dtype: str, cell: Cell) -> None:
            if api == DEVICE_RULES:
                rules[dtype] = cell.limits
                untried.extend([dtype] * (not cell.listed and request.depth is not Depth.PREDICTED))
                return
            if request.depth is Depth.PREDICTED and cell.status in (Status.CRASH, Status.TIMEOUT):
                cell = Cell(Status.UNTESTED, cell.depth, Reason.STAND_IN, message=cell.message)  # No chip was there.
            is_searched = request.depth is Depth.FULL and (cell.listed or cell.skipped)
            if is_searched and request.max_elements and request.max_elements != DEFAULT_MAX_ELEMENTS:
                cell = replace(cell, max_elements=request.max_elements)
            journal.record(api, dtype, cell)
            advance(api)

        runners = pool.runners(request.jobs, max(1, len(pending)))
        measure_all(runners, pending | ({DEVICE_RULES: list(rules)} if rules else {}), record, survey.on_ranks)
    return [rule for found in rules.values() for rule in found], untried
