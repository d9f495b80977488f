"""A run or a prediction as a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from matrix.model.cells import Cell, Limit
from matrix.model.run import Environment, Prediction, Run, SilentKernel
from matrix.model.spellings import Spellings
from matrix.tables.axes import DTYPE_AXIS, class_axis
from matrix.tables.methods import MethodTable
from matrix.tables.table import Fact, Table, Target


@dataclass(eq=False)
class RunTable(Table):
    """The cells that a command wrote for one chip, with one version of a framework."""

    run: Run

    @property
    def source(self) -> Run:
        return self.run

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.run.spellings, self.run.name_lists)

    @property
    def silent_kernels(self) -> Mapping[str, SilentKernel]:
        return self.run.silent_kernels

    def rules_for(self, cell: Cell) -> tuple[Limit, ...]:
        rules = self.run.rules if cell.listed else ()
        own = [limit.condition for limit in cell.limits]
        return tuple(
            rule
            for rule in rules
            if not (cell.clears(rule.condition) or any(limit.covers(rule.condition) for limit in own))
        )


class MeasuredTable(RunTable):
    fact = Fact.MEASURED


class PredictedTable(RunTable):
    fact = Fact.PREDICTED


class MeasuredMethods(MethodTable, MeasuredTable):
    """A method table that was measured."""


def target_of(measured: Environment) -> Target:
    return Target(measured.subject, measured.version, measured.product, device=measured.device, chip=measured.chip)


def run_table(run: Run) -> RunTable:
    measured, target = run.environment, target_of(run.environment)
    if measured.classes:
        return MeasuredMethods(target, class_axis(measured.classes), run.results, run.namespaces, run)
    kind = PredictedTable if isinstance(run, Prediction) else MeasuredTable
    return kind(target, DTYPE_AXIS, run.results, run.namespaces, run)
