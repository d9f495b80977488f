"""The messages that the runner and a framework's worker process exchange."""

from dataclasses import dataclass, field

from matrix.model.cells import Cell, Reason, Status
from matrix.model.inventory import Inventory
from matrix.model.report import Outcome
from matrix.model.run import Environment, SilentKernel
from matrix.model.vocabulary import Vocabulary

MAX_ELEMENTS_VARIABLE = "MATRIX_MAX_ELEMENTS"
DEFAULT_MAX_ELEMENTS = 1 << 23
CARDS_VARIABLE = "MATRIX_CARDS"  # It holds the cards that the user named, such as `0,1` or `all`.


@dataclass(frozen=True)
class Launch:
    """How to start workers. An entry point in the `matrix.frameworks` group returns one for a device name."""

    backend: str  # The worker creates this "module:class", passing it the device name.
    service: str = "probes.worker.prober:Prober"
    method_service: str = ""  # This replaces `service` for `--methods`, if the framework has a method table.
    calls_service: str = ""  # This replaces `service` for `--calls`.
    recorder: str = ""  # This "module:function" records a program's calls for `check --trace`.
    # These environment variables are set for the workers. A value of None unsets the variable.
    variables: dict[str, str | None] = field(default_factory=dict)
    # These modules load no device driver, so they can be imported once before the workers are forked.
    preload: tuple[str, ...] = ()


class ProbeKind(Vocabulary):
    PER_DTYPE = "per_dtype"
    BEHAVIOUR = "behaviour"
    PER_CLASS = "per_class"


@dataclass(frozen=True)
class Survey:
    """A framework's public names, and the kind of probe for each API that has one."""

    inventory: Inventory
    probes: dict[str, ProbeKind]
    classes: tuple[str, ...] = ()
    name_lists: dict[str, list[str]] = field(default_factory=dict)
    on_ranks: frozenset[str] = frozenset()  # The worker that measures one of these starts ranks on several cards.


@dataclass(frozen=True)
class KnownExit:
    """An error on which a device's plugin ends the process in place of raising, and the verdict that it deserves."""

    pattern: str  # It is searched for in the worker's last output.
    status: Status
    reason: Reason | None = None


@dataclass(frozen=True)
class DeviceInfo:
    """What a worker reports after opening a device. A canary is a tiny computation that shows the device works."""

    environment: Environment
    silent_kernels: dict[str, SilentKernel]
    canaries: int  # This is the number of canaries to choose from.
    cards: int
    canary: int = 0  # This is the index of the canary that the device gets right.
    # These three are copied from the device's description, which the runner cannot import.
    known_exits: tuple[KnownExit, ...] = ()
    helper_bytes: int = 0
    hang_seconds: float = 0


@dataclass(frozen=True)
class Step:
    """What a worker is about to do. If the worker dies, the runner uses it to tell what caused that."""

    stage: "Stage"
    case: str = ""
    key: str = ""  # This identifies a step after the ordinary cases, so that a new worker can be told to skip it.
    repro: str = ""
    extra_seconds: float | None = None  # If it is set, the step gets the full timeout and this much more.


class Stage(Vocabulary):
    REFERENCE = "reference"
    INPUT = "input"
    CALL = "call"


@dataclass(frozen=True)
class Measured:
    """A worker's answer for one cell, or for one case of a plan."""

    cell: Cell | None  # It is None if the probe must run in a new worker.
    needs_confirmation: bool = False  # If set, the result counts only when a new worker gives it too.
    replace_worker: bool = False  # If set, the worker must not measure another cell.
    step: str = ""  # This is the key of the step that made the result suspect.
    outcome: Outcome | None = None  # It is set only for a case of a plan.
    overdue: bool = False  # The runner sets this if the worker gave no answer in time.
