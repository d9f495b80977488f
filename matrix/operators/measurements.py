"""Collects what was measured about an operator, through the API or the plan that it names."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from matrix.model.cells import FAILS, WORKS, Reason, Status
from matrix.model.dtypes import in_table_order
from matrix.model.operator import Operator
from matrix.model.report import Cause, Report, failures
from matrix.model.run import Environment, Run


@dataclass(frozen=True)
class Measurement:
    """The dtypes in which an operator passed, fell back to the CPU or failed, in one run or report."""

    environment: Environment
    through: str  # This is the API or the plan that was measured.
    passing: list[str]
    on_host: list[str]
    failing: list[str]
    # It is False if a pass may not have run on the card: the operator can fall back to the CPU without a warning, or
    # an external program chose its own device.
    proves_kernel: bool = True


def measurements(operator: Operator, runs: Iterable[Run], reports: Iterable[Report]) -> list[Measurement]:
    found = []
    for run in runs:
        if (row := run.results.get(operator.api)) and not run.environment.classes:
            cells = {dtype: cell for dtype, cell in row.items() if dtype}
            on_host = [d for d, cell in cells.items() if cell.status in WORKS and cell.host_operators]
            passing = [d for d, cell in cells.items() if cell.status in WORKS and d not in on_host]
            failing = [d for d, c in cells.items() if c.status in FAILS and c.reason is not Reason.DTYPE_UNAVAILABLE]
            silent = any(cell.silent_host_operators for cell in cells.values() if cell.status is not Status.UNTESTED)
            found.append(Measurement(run.environment, operator.api, passing, on_host, failing, not silent))
    plan, _, name = operator.plan.partition("/")
    for report in reports:
        if not plan or PurePosixPath(report.plan).stem != PurePosixPath(plan).stem:
            continue
        groups = {
            dtype: ran
            for (op, dtype), cases in report.by_operator().items()
            if name_key(op) == name_key(name or operator.name)
            and (ran := [case for case in cases if case.outcome.cause is not Cause.NOT_RUN])
        }
        failing = [dtype for dtype, cases in groups.items() if failures(cases)]
        on_host = [
            d for d, cases in groups.items() if d not in failing and any(c.outcome.host_operators for c in cases)
        ]
        passing = in_table_order(groups.keys() - {*failing, *on_host})
        if groups:
            own_device = any(case.outcome.pathway == "Bin(exec)" for cases in groups.values() for case in cases)
            found.append(Measurement(report.environment, report.plan, passing, on_host, failing, not own_device))
    return found


def name_key(name: str) -> str:
    """Return a key under which spellings such as `RadixTopK` and `radix_top_k` are equal."""
    return name.replace("_", "").casefold()
