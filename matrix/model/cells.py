"""A cell: the verdict on one API in one dtype, with its evidence."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from matrix.model.conditions import AnyCondition, Argument, Condition, LimitKind, Range, Rank, Size, stated_condition
from matrix.model.vocabulary import Vocabulary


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
    PREDICTED = "predicted"  # It follows from the vendor's sources, and was not measured at all.
    CLAIMED = "claimed"  # Somebody published it, and it was not measured at all.


class Reason(Vocabulary):
    """What lies behind a status, where the status alone does not say."""

    # These explain `untested`.
    NO_PROBE = "no_probe"
    PROBE_FAILED = "probe_failed"
    INPUT_FAILED = "input_failed"
    OUT_OF_MEMORY = "out_of_memory"
    BROKEN_INSTALL = "broken_install"
    UNAVAILABLE = "unavailable"  # The machine lacks something that the probe needs. The message says what.
    NO_FACTS = "no_facts"  # This and the next occur only in a prediction.
    STAND_IN = "stand_in"
    RETRACTED = "retracted"  # A note says that the cell was misjudged. No run holds this.
    # These explain `unsupported` or `downcast`.
    DTYPE_UNAVAILABLE = "dtype_unavailable"
    UNLISTED = "unlisted"  # A claim's list of dtypes leaves it out.
    # These occur only in a method table.
    ABSENT = "absent"
    RAISES = "raises"
    OLD_IR_BROKEN = "old_ir_broken"
    NOT_IN_PLACE = "not_in_place"
    # These say what differs in a cell that is `wrong` or `downcast`.
    STRUCTURE = "structure"
    SHAPE = "shape"
    DTYPE = "dtype"
    DEVICE = "device"
    VALUES = "values"
    DISTRIBUTION = "distribution"
    BEHAVIOUR = "behaviour"
    # These explain `crash`.
    WORKER_DIED = "worker_died"
    DEVICE_UNUSABLE = "device_unusable"


WORKS = frozenset({Status.SUPPORTED, Status.LIMITED, Status.FALLBACK})
FAILS = frozenset({Status.DOWNCAST, Status.WRONG, Status.CRASH, Status.TIMEOUT, Status.UNSUPPORTED})

PLAIN_STEP = "plain case"  # In `Cell.skipped`, this is followed by the number of the case.

BEYOND_A_LIMIT = (Status.CRASH, Status.TIMEOUT, Status.WRONG, Status.DOWNCAST, Status.LIMITED)  # The worst comes first.


class Difference(Struct, frozen=True, forbid_unknown_fields=True):
    """How far the device's values are from the reference. Sizes are text, since JSON has no NaN."""

    elements: int
    of: int
    max_abs: str
    max_rel: str


class Limit(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A condition that separates passing inputs from failing ones, with a case from the failing side.

    The condition's fields are stored flat, beside the evidence. Ask `condition` what they mean.
    """

    kind: LimitKind
    status: Status  # The status of inputs beyond the limit, which is `limited` if they are refused.
    bound: int | None = None
    name: str = ""
    value: str = ""
    case: str = ""
    message: str = ""
    difference: Difference | None = None
    repro: str = ""
    when: Argument | None = None

    def __post_init__(self) -> None:
        require_valid_limit(self.condition, self.status)

    @classmethod
    def of(cls, condition: Condition, status: Status) -> "Limit":
        return cls(condition.kind, status, **asdict(condition))

    @property
    def condition(self) -> AnyCondition:
        return stated_condition(self.kind, self.bound, self.name, self.value, self.when)


def require_valid_limit(condition: Condition, status: Status) -> None:
    if status not in BEYOND_A_LIMIT:
        raise ValueError(f"Invalid value '{status}' for what happens beyond the limit {condition.compact}")


class Tried(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How far a cell's passing cases went, and which inputs were left out."""

    rank: int = 0
    magnitude: int = 0
    beyond: tuple[AnyCondition, ...] = ()  # A case beyond each of these passed, which refutes it as a published limit.
    # Inputs beyond these may be valid, but they were not run, or their results could not be compared.
    left_out: tuple[AnyCondition, ...] = ()

    @classmethod
    def of(
        cls, rank: int, magnitude: int, beyond: Iterable[AnyCondition], left_out: Iterable[AnyCondition] = ()
    ) -> "Tried":
        def in_order(conditions: Iterable[AnyCondition]) -> tuple[AnyCondition, ...]:
            return tuple(sorted(set(conditions), key=lambda condition: condition.compact))

        return cls(rank, magnitude, in_order(beyond), in_order(left_out))


class Cell(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    status: Status
    depth: Depth
    reason: Reason | None = None
    cases: int = 0
    failed: int = 0
    case: str = ""
    message: str = ""
    difference: Difference | None = None
    repro: str = ""  # The failing call as Python source.
    # The CPU refuses this dtype, so the reference was computed in a wider one.
    device_only: bool = False
    # The CPU accepts only some of the cases in this dtype, so only those were asked of the device.
    partial: bool = False
    # The device said that it ran these operators on the host.
    host_operators: tuple[str, ...] = ()
    # The vendor's source shows that these operators may run on the host with no warning. That was not measured.
    silent_host_operators: tuple[str, ...] = ()
    # In a method table, this is how the parameters differ from the first class's, as in `-out, +name`.
    signature: str = ""
    # The rest comes from full depth. A cell with limits has passing plain cases, and the worst status of its limits.
    limits: tuple[Limit, ...] = ()
    largest: int = 0  # The most elements that passed, in an input or a result.
    tried: Tried | None = None
    backward: "Cell | None" = None
    operators: tuple[str, ...] = ()  # The plain cases reach these. Only one cell of each API keeps them.
    # A prediction names each aten operator with the kernel that it calls, as in `aten::abs → aclnnAbs; …`.
    chain: str = ""
    # These two say how much the probe did, and so which findings it can clear. 0 stands for the default.
    max_elements: int = 0
    skipped: tuple[str, ...] = ()  # These steps could not be run, as for lack of memory.
    # This full-depth result was not tried again, because the plain cases now fail or the probe was a smoke one.
    earlier: "Cell | None" = None

    @property
    def listed(self) -> bool:
        """Whether the table names this dtype under 支持."""
        return self.status in WORKS or bool(self.limits)

    @property
    def left_out(self) -> tuple[AnyCondition, ...]:
        return self.tried.left_out if self.tried else ()

    @property
    def reached(self) -> tuple[str, ...]:
        """Every operator that the cell is known to reach."""
        chained = re.findall(r"aten::[\w.]+|aclnn\w+", self.chain) if self.chain else ()
        return *self.operators, *self.host_operators, *chained, *(self.backward.reached if self.backward else ())

    def with_limits(self, limits: Sequence[Limit]) -> "Cell":
        """Return the cell with these limits, if any. It takes their worst status, and they hold its evidence."""
        if not limits:
            return self
        worst = min((limit.status for limit in limits), key=BEYOND_A_LIMIT.index)
        no_evidence = {"reason": None, "case": "", "message": "", "difference": None, "repro": ""}
        return replace(self, status=worst, limits=tuple(limits), **no_evidence)

    def clears(self, condition: Condition) -> bool:
        """Say whether a case beyond the condition ran and passed."""
        tried = self.tried or Tried()
        just_exceeded = Rank(tried.rank - 1), Range(tried.magnitude - 1), Size(self.largest - 1)
        return any(map(condition.covers, (*just_exceeded, *tried.beyond)))


Row = dict[str, Cell]
"""The cells of one API, by dtype; in a method table, by class."""


Evidence = TypeVar("Evidence", Cell, Limit)


def with_messages(cell: Cell, change: Callable[[str], str]) -> Cell:
    """Return the cell with `change` applied to each of its long texts, which many cells share."""

    def changed(evidence: Evidence) -> Evidence:
        message, repro = (text and change(text) for text in (evidence.message, evidence.repro))
        return replace(evidence, message=message, repro=repro) if message or repro else evidence

    if cell.earlier:
        cell = replace(cell, earlier=with_messages(cell.earlier, change))
    if cell.limits or cell.backward:
        backward = cell.backward and with_messages(cell.backward, change)
        cell = replace(cell, limits=tuple(map(changed, cell.limits)), backward=backward)
    return changed(replace(cell, chain=change(cell.chain)) if cell.chain else cell)
