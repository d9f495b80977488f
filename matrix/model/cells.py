"""A cell: the verdict on one API in one dtype, with its evidence."""

from enum import Enum

from msgspec import Struct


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


class Difference(Struct, frozen=True, forbid_unknown_fields=True):
    """How far the device's values are from the reference. Sizes are text, since JSON has no NaN."""

    elements: int
    of: int
    max_abs: str
    max_rel: str


class Cell(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    status: Status
    depth: Depth
    reason: Reason | None = None
    cases: int = 0
    failed: int = 0
    case: str = ""
    message: str = ""
    difference: Difference | None = None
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

    @property
    def listed(self) -> bool:
        """Whether the table names this dtype under 支持."""
        return self.status in WORKS


Row = dict[str, Cell]
"""The cells of one API, by dtype; in a method table, by class."""
