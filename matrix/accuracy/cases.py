"""Checks a test plan before any case runs, and expands it into one job for each case and dtype."""

import math
import re
from pathlib import Path

from matrix.model.dtypes import known_dtype
from matrix.model.errors import UserError
from matrix.model.plan import GENERATED_SHAPES, CaseJob, Input, Operand, PlannedCase, PlannedOperator
from matrix.storage.plans import PlanFile

MAX_ELEMENTS = 1 << 32
_FUNCTION = r"(?:torch|paddle|numpy)(?:\.\w+)+|.+\.py:\w+|[\w.]+:\w+"


def case_jobs(source: PlanFile, seed: int) -> list[CaseJob]:
    """Return a job for each case in each dtype. Raise `UserError` with the line of the plan's first mistake."""
    plan, folder = source.plan, source.file.path.parent
    jobs = []
    for position, operator in enumerate(plan.operators):
        try:
            _check(operator, plan.operators[:position], plan.effective_framework, folder)
            jobs += _jobs(operator, folder.resolve(), seed)
        except _Mistake as mistake:
            field, complaint = mistake.args
            raise UserError(f"{source.place(operator, field)}: {field}: {complaint}.") from None
    return jobs


class _Mistake(Exception):
    """A mistake in a plan. Its arguments are the field's name and what is wrong with it."""


def _check(operator: PlannedOperator, earlier: list[PlannedOperator], framework: str, folder: Path) -> None:
    implementation = operator.implementation
    if any(other.name == operator.name for other in earlier):
        raise _Mistake("name", f"{operator.name!r} is used twice")
    if not (operator.cases or operator.generate):
        raise _Mistake("cases", "give some, or `generate` them")
    if implementation.library and framework != "torch":
        raise _Mistake("implementation.library", "only torch loads libraries of custom ops")
    if implementation.api and not implementation.api.startswith(("torch.", "paddle.")):
        raise _Mistake("implementation.api", "write the full name, such as torch.abs")
    functions = {"golden": operator.golden, "prepare": operator.prepare}
    functions |= {"implementation.api": implementation.api, "implementation.python": implementation.python}
    for field, name in functions.items():
        if name and not re.fullmatch(_FUNCTION, name):
            raise _Mistake(field, f"{name!r} is neither an API such as torch.abs, nor file.py:function")
        if ":" not in name and name.startswith(("torch.", "paddle.")) and not name.startswith(framework):
            raise _Mistake(field, f"this plan's framework is {framework}; put {name} in a plan of its own")
        source = name.rpartition(":")[0]
        if source.endswith(".py") and not (folder / source).is_file():
            raise _Mistake(field, f"there is no file {folder / source}")


def _dtype(spelling: str, field: str) -> str:
    if dtype := known_dtype(spelling):
        return dtype
    raise _Mistake(field, f"unknown dtype {spelling!r}")


def _jobs(operator: PlannedOperator, folder: Path, seed: int) -> list[CaseJob]:
    generated = [PlannedCase(shape, note=name) for name in operator.generate for shape in GENERATED_SHAPES[name]]
    dtypes = dict.fromkeys(_dtype(spelling, f"dtypes[{i}]") for i, spelling in enumerate(operator.dtypes))
    return [
        CaseJob(
            folder,
            operator,
            dtype,
            f"C{number + 1}",
            _operands(operator, case, dtype, f"cases[{number}]"),
            operator.attrs | case.attrs,
            case.note,
            seed,
        )
        for dtype in dtypes
        for number, case in enumerate(operator.cases + generated)
    ]


def _operands(operator: PlannedOperator, case: PlannedCase, dtype: str, field: str) -> list[Operand]:
    count = len(case.shapes) if case.shapes and operator.inputs == 1 else operator.inputs
    inputs = [Input()] * count if isinstance(count, int) else count
    shapes = case.shapes or [case.shape or []] * len(inputs)
    if len(shapes) != len(inputs):
        raise _Mistake(f"{field}.shapes", f"{len(shapes)} shapes for {len(inputs)} inputs")
    operands = []
    for position, (given, shape) in enumerate(zip(inputs, shapes, strict=True)):
        low, high = bounds = given.range or case.range or operator.range
        if not -math.inf < low <= high < math.inf:
            owner = f"inputs[{position}]." if given.range else f"{field}." if case.range else ""
            raise _Mistake(f"{owner}range", "write [low, high], both finite")
        if math.prod(shape) > MAX_ELEMENTS or len(shape) > 32:
            raise _Mistake(f"{field}.shape", "past the limit of 2^32 elements or 32 dimensions")
        operands.append(Operand(shape, _dtype(given.dtype or dtype, f"inputs[{position}].dtype"), bounds))
    return operands
