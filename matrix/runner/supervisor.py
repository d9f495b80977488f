"""Getting a believable cell out of workers that may die, hang or be left with a dead device."""

from dataclasses import dataclass, replace
from typing import Any

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.model.errors import CardFault, UserError
from matrix.model.protocol import Measured, Opened, Stage, Step, Survey
from matrix.model.run import Environment
from matrix.runner.worker import Launcher, Worker, WorkerLost

_LEAST_SETUP_TIMEOUT = 30.0
_MAX_LOST_STEPS = 40  # enough to bisect a size at which the device crashes


class DeviceDown(CardFault):
    by_a_cell = False  # it went down while one was being measured

    def __str__(self) -> str:
        return "the device {} is down: {}.".format(*self.args)


@dataclass
class Supervisor:
    """Owns one worker at a time, and replaces it when it is lost or unfit."""

    launcher: Launcher
    depth: Depth
    timeout: float
    canary: int = 0
    environment: Environment | None = None  # that every worker must find
    card: str = ""
    _worker: Worker | None = None
    _ready: bool = False

    def __post_init__(self) -> None:
        self.card = self.card or self.launcher.device

    def another(self, card: str) -> "Supervisor":
        return Supervisor(self.launcher, self.depth, self.timeout, self.canary, self.environment, card)

    def prepare(self) -> None:
        self._make_ready()

    def survey(self) -> Survey:
        try:
            survey: Survey = self._start().call("survey")
        except WorkerLost as lost:
            raise UserError(f"the framework could not be loaded: the worker {_story(lost)}.") from None
        return survey

    def open(self) -> Opened:
        """Open the device, and settle on a canary: a tiny computation that it gets right."""
        while True:
            opened = self._open()
            trouble = self._canary_trouble()
            if not trouble:
                self.environment = opened.environment
                return replace(opened, canary=self.canary)
            self.canary += 1
            if self.canary == opened.canaries:
                raise DeviceDown(self.card, f"every tiny test computation fails ({trouble})")

    def measure(self, api: str, dtype: str) -> Cell:
        cell = self.settle(api, dtype).cell
        assert cell is not None
        return cell

    def ask(self, method: str, *arguments: object) -> Any:
        """None if the worker is lost over it: the work that follows will show why."""
        try:
            return self._make_ready().call(method, *arguments, timeout=max(self.timeout, _LEAST_SETUP_TIMEOUT))
        except WorkerLost:
            self.retire()
            return None

    def settle(self, subject: object, dtype: str) -> Measured:
        """Measure an API, or a plan's case; a suspect result is measured again in a fresh worker."""
        lost: dict[str, Cell] = {}
        measured = self._attempt(subject, dtype, None)
        while (measured.suspect or measured.cell is None) and len(lost) < _MAX_LOST_STEPS:
            self.retire()
            self._recover()
            measured = self._attempt(subject, dtype, lost)
            if not (measured.suspect and measured.step and measured.cell):
                break
            lost[measured.step] = measured.cell  # one edge input must not cost the cell its other findings
        if measured.suspect:
            self._recover()
        return measured

    def retire(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker, self._ready = None, False

    def _start(self) -> Worker:
        try:
            self._worker = Worker(self.launcher, self.card)
        except (EOFError, ConnectionError):  # the import killed the fork server; a spawned worker will say why
            self.launcher.forks = False
            self._worker = Worker(self.launcher, self.card)
        return self._worker

    def _attempt(self, subject: object, dtype: str, lost_steps: dict[str, Cell] | None) -> Measured:
        worker = self._make_ready()
        try:
            measured: Measured = worker.call("measure", subject, dtype, self.depth, lost_steps, timeout=self.timeout)
        except WorkerLost as lost:
            measured = Measured(self._epitaph(lost), suspect=True, step=lost.step.key if lost.step else "")
        if measured.retire or measured.suspect:
            self.retire()
        return measured

    def _epitaph(self, lost: WorkerLost) -> Cell:
        step = lost.step or Step(Stage.REFERENCE)
        stage, case, key = step.stage, step.case, step.key
        if "SIGKILL" in str(lost):  # nothing but the kernel's OOM killer sends it twice to one cell
            status, reason = Status.UNTESTED, Reason.OUT_OF_MEMORY
        elif stage is Stage.INPUT:
            status, reason = Status.UNTESTED, Reason.INPUT_FAILED
        elif stage is Stage.REFERENCE and not (case and not key and self.card.startswith("cpu")):
            status, reason = Status.UNTESTED, Reason.PROBE_FAILED
        elif lost.timed_out:
            return Cell(Status.TIMEOUT, self.depth, case=case, message=str(lost), repro=step.repro)
        else:
            status, reason = Status.CRASH, Reason.WORKER_DIED
        return Cell(status, self.depth, reason, case=case, message=str(lost), repro=step.repro)

    def _make_ready(self) -> Worker:
        trouble = ""
        for _ in range(2):
            if not self._ready:
                try:
                    self._open()
                    trouble = self._canary_trouble()
                except UserError as error:
                    self.retire()
                    trouble = str(error).rstrip(".")
            if self._ready and self._worker:
                return self._worker
        raise DeviceDown(self.card, f"a fresh worker cannot use it ({trouble})")

    def _recover(self) -> None:
        """If the device has just gone down, the cell may be innocent, and gets no verdict here."""
        try:
            self._make_ready()
        except DeviceDown as down:
            down.by_a_cell = True
            raise

    def _open(self) -> Opened:
        try:
            opened: Opened = (self._worker or self._start()).call("open")
        except WorkerLost as lost:
            raise CardFault(f"the device could not be opened: the worker {_story(lost)}.") from None
        if self.environment not in (None, opened.environment):
            raise UserError(f"it is {opened.environment} with {opened.environment.versions}, unlike the first")
        return opened

    def _canary_trouble(self) -> str:
        assert self._worker is not None
        try:
            timeout = max(self.timeout, _LEAST_SETUP_TIMEOUT)
            trouble: str = self._worker.call("adopt_canary", self.canary, timeout=timeout)
        except WorkerLost as lost:
            trouble = f"the worker {_story(lost)}"
        if trouble:
            self.retire()
        self._ready = not trouble
        return trouble


def _story(lost: WorkerLost) -> str:
    verb = "gave " if lost.timed_out else "was " if str(lost).startswith("killed") else ""
    return f"{verb}{lost}" + (f" after printing {lost.last_words!r}" if lost.last_words else "")
