"""The worker's service for `--methods`, which measures one member of one class at a time."""

import dataclasses
import inspect
import re
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import paddle
from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.model.inventory import Entry, Inventory
from matrix.model.protocol import DeviceInfo, Measured, ProbeKind, Stage, Survey
from probes.calls.execution import Result, read_result
from probes.calls.steps import STEPS, cause
from probes.cases.case import Case, DType, Tensor
from probes.devices.error_text import describe
from probes.judge.comparison import Comparison, Mismatch
from probes.paddle.inventory import VERSION
from probes.paddle.methods.modes import CLASSES, EAGER, HOST, OLD_IR, run_in
from probes.paddle.methods.usages import Usage, signature_difference, usage_of
from probes.trial.trial import Attempt, seed_for
from probes.trial.verdict import cell_from_attempts
from probes.worker.service import DeviceService

_PREFIX = "paddle.Tensor."
_DTYPES_TO_TRY = ("fp32", "int64", "complex64", "bool")
# Paddle 3 sends many functions to PIR even in the old IR's mode, where they fail with these errors.
_OLD_IR_BROKEN = r"but got (?:paddle\.\S+\.)?Variable|must be (?:list of )?(?:Value|Tensor)|Unable to cast"


class MethodProber(DeviceService):
    def survey(self) -> Survey:
        apis = {_PREFIX + name: Entry() for owner in CLASSES.values() for name in dir(owner)}
        lists = {"paddle.tensor.tensor_method_func": sorted(set(paddle.tensor.tensor_method_func))}
        inventory = Inventory("paddle", VERSION, [_PREFIX.rstrip(".")], apis)
        return Survey(inventory, dict.fromkeys(apis, ProbeKind.PER_CLASS), tuple(CLASSES), lists)

    def open(self) -> DeviceInfo:
        opened = super().open()
        return dataclasses.replace(opened, environment=replace(opened.environment, classes=tuple(CLASSES)))

    def measure(self, api: str, class_name: str, depth: Depth, lost: dict[str, Cell] | None) -> Measured:
        name, owner = api.removeprefix(_PREFIX), CLASSES[class_name]
        if name not in dir(owner):
            return Measured(Cell(Status.UNSUPPORTED, depth, Reason.ABSENT))
        self.begin(confirming=lost is not None)
        cell = _measure(api, class_name, depth)
        member, eager = getattr(owner, name, None), getattr(paddle.Tensor, name, None)
        if not name.startswith("__") and inspect.isroutine(member):  # Operators take no keyword arguments.
            cell = replace(cell, signature=signature_difference(member, eager))
        return Measured(cell)


def _measure(api: str, class_name: str, depth: Depth) -> Cell:
    """Return the cell for the first dtype that works, so that one refused dtype does not make a member unsupported."""
    usage = usage_of(CLASSES[class_name], api.removeprefix(_PREFIX))
    if usage is None:
        return Cell(Status.UNTESTED, depth, Reason.NO_PROBE)
    cells = []
    for dtype in _DTYPES_TO_TRY:
        cells.append(_measure_in(api, usage, class_name, dtype, depth))
        if cells[-1].status not in (Status.UNTESTED, Status.UNSUPPORTED):
            return cells[-1]
    return min(cells, key=lambda cell: (cell.status is Status.UNTESTED, "data type" in cell.message))


def _measure_in(api: str, usage: Usage, class_name: str, dtype: str, depth: Depth) -> Cell:
    name = api.removeprefix(_PREFIX)
    eager = usage_of(paddle.Tensor, name) if name in dir(paddle.Tensor) else None
    attempts = [Attempt(case) for case in islice((eager or usage).recipe.cases(dtype, seed_for(api, dtype)), 3)]
    STEPS.announce(Stage.REFERENCE)
    for attempt in attempts if eager else ():
        try:
            attempt.expected = _result(EAGER, eager or usage, attempt.case)[0]
        except Exception as error:
            attempt.error = error
    valid = [attempt for attempt in attempts if not attempt.error]
    for attempt in valid if class_name != EAGER else ():
        _attempt_static(attempt, usage, eager, class_name, dtype)
    # If no eager call succeeded, an error may only mean that we called the member wrongly.
    if not any(attempt.expected or not attempt.error for attempt in valid):
        first = next((attempt.error for attempt in attempts if attempt.error), None)
        return Cell(Status.UNTESTED, depth, Reason.PROBE_FAILED, message=describe(cause(first)) if first else "")
    cell = cell_from_attempts(valid, dtype, depth)
    if cell.status is Status.LIMITED or cell.status is Status.DOWNCAST:
        return replace(cell, status=Status.WRONG, reason=cell.reason or Reason.RAISES)
    if cell.status is Status.UNSUPPORTED:
        broken = class_name == OLD_IR and re.search(_OLD_IR_BROKEN, cell.message)
        return replace(cell, reason=Reason.OLD_IR_BROKEN if broken else Reason.RAISES)
    return cell


def _attempt_static(attempt: Attempt, usage: Usage, eager: Usage | None, class_name: str, dtype: str) -> None:
    STEPS.announce(Stage.CALL, lambda: attempt.case.describe(dtype))
    try:
        attempt.actual, returned = _result(class_name, usage, attempt.case)
    except Exception as error:
        attempt.error = error
        return
    if eager and attempt.expected and usage.comparable:
        expected = attempt.expected
        comparison = Comparison(attempt.case, dtype, usage.recipe.judge, partial(_eager_values, eager))
        attempt.mismatch = comparison.mismatch(expected, _as_number_if_expected(expected, attempt.actual))
        if attempt.mismatch and usage.recipe.in_place and not comparison.mismatch(expected, returned):
            attempt.mismatch = Mismatch(Status.WRONG, Reason.NOT_IN_PLACE)


def _eager_values(eager: Usage, case: Case) -> list[Tensor] | None:
    try:
        return _result(EAGER, eager, case)[0].tensors
    except Exception:
        return None


def _result(class_name: str, usage: Usage, case: Case) -> tuple[Result, Result]:
    """Return the result to compare and the returned value. For an in-place method, the first is the changed tensor."""
    HOST.seed(int(class_name == EAGER))
    returned, first = (read_result(HOST, _comparable(part)) for part in run_in(class_name, usage.recipe, case))
    return first if usage.recipe.in_place else returned, returned


def _comparable(value: Any) -> Any:
    """Return a value that can be compared between modes. Places, blocks and names all become one placeholder."""
    value = HOST.read(value)
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)  # `size` returns a subclass of int.
    return value if value is None or isinstance(value, Tensor | DType | bool | float | complex) else "an object"


def _as_number_if_expected(expected: Result, actual: Result) -> Result:
    """Return `actual` as a number if eager mode gave one, since a static graph can only give a one-element tensor."""
    if expected.structure in ("int", "float", "bool") and actual.structure == "tensor":
        (tensor,) = actual.tensors
        if tensor.values.size == 1:
            number = Tensor(np.reshape(tensor.values, ()), tensor.dtype).cast(expected.tensors[0].dtype)
            return Result(expected.structure, [number])
    return actual
