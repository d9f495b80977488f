"""A cell: the verdict on one API in one dtype, with its evidence."""

from collections.abc import Callable
from enum import Enum
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace


class Vocabulary(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class Status(Vocabulary):
    SUPPORTED = "supported"
    LIMITED = "limited"
    FALLBACK = "fallback"
    DOWNCAST = "downcast"
    WRONG = "wrong"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"
    NOT_APPLICABLE = "not_applicable"
    UNTESTED = "untested"


class Depth(Vocabulary):
    SMOKE = "smoke"
    FULL = "full"
    CLAIMED = "claimed"  # published by somebody, and not measured at all


class Reason(Vocabulary):
    """What lies behind a status, where the status alone does not say."""

    # untested
    NO_PROBE = "no_probe"
    PROBE_FAILED = "probe_failed"
    INPUT_FAILED = "input_failed"
    OUT_OF_MEMORY = "out_of_memory"
    BROKEN_INSTALL = "broken_install"
    # unsupported or downcast
    DTYPE_UNAVAILABLE = "dtype_unavailable"
    UNLISTED = "unlisted"  # in a claim
    # in a method table
    ABSENT = "absent"
    RAISES = "raises"
    OLD_IR_BROKEN = "old_ir_broken"
    NOT_IN_PLACE = "not_in_place"
    # wrong or downcast
    STRUCTURE = "structure"
    SHAPE = "shape"
    DTYPE = "dtype"
    DEVICE = "device"
    VALUES = "values"
    DISTRIBUTION = "distribution"
    BEHAVIOUR = "behaviour"
    # crash
    WORKER_DIED = "worker_died"
    DEVICE_UNUSABLE = "device_unusable"


WORKS = frozenset({Status.SUPPORTED, Status.LIMITED, Status.FALLBACK})
FAILS = frozenset({Status.DOWNCAST, Status.WRONG, Status.CRASH, Status.TIMEOUT, Status.UNSUPPORTED})

BEYOND_A_LIMIT = (Status.CRASH, Status.TIMEOUT, Status.WRONG, Status.DOWNCAST, Status.LIMITED)  # the worst first


class Difference(Struct, frozen=True, forbid_unknown_fields=True):
    """How far the device's values are from the reference. Sizes are text, since JSON has no NaN."""

    elements: int
    of: int
    max_abs: str
    max_rel: str


class LimitKind(Vocabulary):
    RANK = "rank"
    ZERO_DIM = "zero_dim"
    RANGE = "range"
    SIZE = "size"
    EMPTY = "empty"
    ARGUMENT = "argument"
    INDEX_DTYPE = "index_dtype"
    NOT_FINITE = "not_finite"
    LAYOUT = "layout"
    BROADCAST = "broadcast"
    UNALIGNED = "unaligned"
    OUT = "out"
    UNEXPLAINED = "unexplained"
    BACKWARD = "backward"  # in a claim; a measured cell has a status for it


class Limit(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A condition that separates passing inputs from failing ones, with a case from the failing side."""

    kind: LimitKind
    status: Status  # of the inputs beyond it; `limited` if they are refused
    bound: int | None = None  # inclusive
    name: str = ""  # of an argument
    value: str = ""  # that fails; for an argument, empty if any value does
    case: str = ""
    message: str = ""
    difference: Difference | None = None
    repro: str = ""

    def __post_init__(self) -> None:
        if self.status not in BEYOND_A_LIMIT:
            raise ValueError(f"Invalid value '{self.status}' for what happens beyond a limit")


class Cell(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    status: Status
    depth: Depth
    reason: Reason | None = None
    cases: int = 0
    failed: int = 0
    case: str = ""
    message: str = ""
    difference: Difference | None = None
    repro: str = ""  # Python source for the failing call
    # The CPU refuses this dtype, so the reference was computed in a wider one.
    device_only: bool = False
    # The CPU accepts only some of the cases in this dtype, so only those were asked of the device.
    partial: bool = False
    # Measured: operators that the device said it ran on the host.
    host_operators: tuple[str, ...] = ()
    # Not measured: operators reached that, by the vendor's source, may run on the host in silence.
    silent_host_operators: tuple[str, ...] = ()
    # In a method table: how the parameters differ from the first class's, as in `-out, +name`.
    signature: str = ""
    # At full depth. With limits, the status is the worst of theirs and plain cases pass.
    limits: tuple[Limit, ...] = ()
    largest: int = 0  # the most elements that passed, in an input or result
    cleared: str = ""  # the other extremes that passed, as in `rank=8 range=60000 empty sorted=False`
    backward: "Cell | None" = None
    operators: tuple[str, ...] = ()  # that the plain cases reach; kept in one cell of each API

    @property
    def listed(self) -> bool:
        """Whether the table names this dtype under 支持."""
        return self.status in WORKS or bool(self.limits)

    @property
    def reached(self) -> tuple[str, ...]:
        """Every operator that it is known to reach."""
        return *self.operators, *self.host_operators, *(self.backward.reached if self.backward else ())

    def clears(self, limit: Limit) -> bool:
        """Whether a case beyond this limit ran and passed."""
        words = self.cleared.split()
        if limit.bound is not None:
            reached = (int(word.partition("=")[2]) for word in words[:2] if word.startswith(f"{limit.kind}="))
            return next(reached, self.largest if limit.kind is LimitKind.SIZE else 0) > limit.bound
        beyond = {
            LimitKind.ARGUMENT: f"{limit.name}={limit.value}",
            LimitKind.INDEX_DTYPE: f"index={limit.value}",
            LimitKind.NOT_FINITE: limit.value,
        }
        return beyond.get(limit.kind, limit.kind) in words


Row = dict[str, Cell]
"""The cells of one API, by dtype; in a method table, by class."""


Evidence = TypeVar("Evidence", Cell, Limit)


def with_messages(cell: Cell, change: Callable[[str], str]) -> Cell:
    """The cell with `change` applied to each of its long texts, which many cells share."""

    def changed(evidence: Evidence) -> Evidence:
        message, repro = (text and change(text) for text in (evidence.message, evidence.repro))
        return replace(evidence, message=message, repro=repro) if message or repro else evidence

    if cell.limits or cell.backward or cell.cleared:
        backward = cell.backward and with_messages(cell.backward, change)
        cell = replace(
            cell,
            limits=tuple(map(changed, cell.limits)),
            backward=backward,
            cleared=cell.cleared and change(cell.cleared),
        )
    return changed(cell)
