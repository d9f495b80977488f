"""What the runner and a framework's worker say to each other."""

from dataclasses import dataclass, field

from matrix.model.cells import Cell
from matrix.model.inventory import Inventory
from matrix.model.report import Outcome
from matrix.model.run import Environment, SilentKernel
from matrix.model.vocabulary import Vocabulary

MAX_ELEMENTS_VARIABLE = "MATRIX_MAX_ELEMENTS"
DEFAULT_MAX_ELEMENTS = 1 << 23


@dataclass(frozen=True)
class Launch:
    """How to start workers. An entry point in `matrix.frameworks` returns it for a device name."""

    backend: str  # "module:class", made with the device name inside the worker
    service: str = "probes.worker.prober:Prober"
    method_service: str = ""  # in its place for `--methods`, if the framework has such a table
    recorder: str = ""  # "module:function" that records the calls of a program, for `check --trace`
    variables: dict[str, str | None] = field(default_factory=dict)  # None removes one
    # Modules that load no device driver, so that workers may be forked after importing them once.
    preload: tuple[str, ...] = ()


class ProbeKind(Vocabulary):
    PER_DTYPE = "per_dtype"
    BEHAVIOUR = "behaviour"
    PER_CLASS = "per_class"


@dataclass(frozen=True)
class Survey:
    inventory: Inventory
    probes: dict[str, ProbeKind]
    classes: tuple[str, ...] = ()
    name_lists: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Opened:
    environment: Environment
    silent_kernels: dict[str, SilentKernel]
    canaries: int  # how many tiny test computations there are to choose from
    cards: int
    canary: int = 0  # the one that this device gets right


@dataclass(frozen=True)
class Step:
    """What a worker is about to do, so that its death can be laid at the right door."""

    stage: "Stage"
    case: str = ""
    key: str = ""  # names a step beyond the plain cases, which a fresh worker can be told to leave out
    repro: str = ""


class Stage(Vocabulary):
    REFERENCE = "reference"
    INPUT = "input"
    CALL = "call"


@dataclass(frozen=True)
class Measured:
    cell: Cell | None  # None: this probe needs a fresh worker
    suspect: bool = False  # to be believed only from a fresh worker
    retire: bool = False  # the worker is unfit for another cell
    step: str = ""  # the key of the step that made it suspect
    outcome: Outcome | None = None  # of a plan's case
