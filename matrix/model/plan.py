"""A test plan, which says what operators to run, on what cases, and against what golden (reference) function."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from matrix.model.operator import Record

Shape = list[Annotated[int, Meta(ge=0)]]
Range = tuple[float, float]
Family = Literal["aligned", "unaligned", "tiny", "large", "high_rank"]
# Vector units work on blocks of 32 bytes. The unaligned sizes leave a partial block in every dtype.
GENERATED_SHAPES: dict[str, list[list[int]]] = {
    "aligned": [[256], [64, 128]],
    "unaligned": [[1001], [33, 65]],
    "tiny": [[1], [3]],
    "large": [[1024, 1024]],
    "high_rank": [[2, 3, 2, 3, 2, 3, 2, 3]],
}


class Implementation(Record):
    api: str = ""
    library: str = ""
    op: str = ""
    python: str = ""
    exec: list[str] = []

    def __post_init__(self) -> None:
        if sum(map(bool, (self.api, self.library, self.python, self.exec))) != 1:
            raise ValueError("Give exactly one of `api`, `library`, `python` and `exec`")
        if bool(self.library) != bool(re.fullmatch(r"\w+::\w+", self.op)):
            raise ValueError("`library` goes with `op: namespace::name`")


class Tolerance(Record):
    atol: Annotated[float, Meta(ge=0)] = 0
    rtol: Annotated[float, Meta(ge=0)] = 0


class Input(Record):
    dtype: str = ""  # If it is empty, the input has the case's dtype.
    range: Range | None = None


class PlannedCase(Record):
    shape: Shape | None = None  # This gives all inputs the same shape.
    shapes: list[Shape] = []  # This gives each input its own shape.
    attrs: dict[str, Any] = {}
    range: Range | None = None
    note: str = ""

    def __post_init__(self) -> None:
        if (self.shape is None) == (not self.shapes):
            raise ValueError("Give either `shape` or `shapes`")


class PlannedOperator(Record):
    name: str
    implementation: Implementation
    golden: str
    dtypes: Annotated[list[str], Meta(min_length=1)]
    kind: str = ""
    inputs: Annotated[int, Meta(ge=1, le=64)] | list[Input] = 1
    prepare: str = ""
    attrs: dict[str, Any] = {}
    range: Range = (-1.0, 1.0)
    standard: Literal["cann", "exact"] | Tolerance = "cann"
    cases: list[PlannedCase] = []
    generate: list[Family] = []


class Plan(Record):
    operators: Annotated[list[PlannedOperator], Meta(min_length=1)]
    framework: Literal["torch", "paddle"] | None = None
    build: list[Annotated[list[str], Meta(min_length=1)]] = []

    @property
    def effective_framework(self) -> str:
        """Return the framework that the plan names, else that of its first API, else torch."""
        packages = (operator.implementation.api.partition(".")[0] for operator in self.operators)
        return self.framework or next(filter(None, packages), "torch")


@dataclass(frozen=True)
class Operand:
    shape: list[int]
    dtype: str
    range: Range


@dataclass(frozen=True)
class CaseJob:
    """Everything that a worker needs to run one case in one dtype."""

    folder: Path  # Paths in the plan are relative to this folder.
    operator: PlannedOperator
    dtype: str
    case_id: str
    operands: list[Operand]
    attrs: dict[str, Any]
    note: str
    seed: int
