"""Gets reliable results from workers that may crash, hang or leave their device unusable."""

import re
from dataclasses import dataclass, replace
from typing import Any

from msgspec.structs import replace as with_fields

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.model.errors import CardFault, UserError
from matrix.model.protocol import DeviceInfo, KnownExit, Measured, Stage, Step, Survey
from matrix.model.run import Environment
from matrix.runner.worker import Launcher, Worker, WorkerLost

_MIN_SETUP_TIMEOUT = 30.0
_MAX_LOST_STEPS = 40  # This is enough to bisect for the size at which a device crashes.


class DeviceDown(CardFault):
    """A new worker cannot use the card. The arguments are the card's name and the reason."""

    during_a_cell = False  # It is True if the card went down while a cell was being measured.

    def __str__(self) -> str:
        return "the device {} is down: {}.".format(*self.args)


@dataclass
class Supervisor:
    """Owns one worker at a time, and replaces it when it dies, hangs or becomes unusable."""

    launcher: Launcher
    depth: Depth
    timeout: float
    canary: int = 0
    environment: Environment | None = None  # Every later worker must report this same environment.
    card: str = ""
    _worker: Worker | None = None
    _ready: bool = False
    _known_exits: tuple[KnownExit, ...] = ()
    _hang_seconds: float = 0

    def __post_init__(self) -> None:
        self.card = self.card or self.launcher.device

    def for_card(self, card: str) -> "Supervisor":
        """Return a supervisor with the same settings for the given card."""
        return Supervisor(self.launcher, self.depth, self.timeout, self.canary, self.environment, card)

    def prepare(self) -> None:
        self._make_ready()

    def survey(self) -> Survey:
        try:
            survey: Survey = self._start().call("survey")
        except WorkerLost as lost:
            raise UserError(f"the framework could not be loaded: the worker {_describe_loss(lost)}.") from None
        return survey

    def open(self) -> DeviceInfo:
        """Open the device, and choose a canary: a tiny computation that it gets right, used for health checks."""
        while True:
            opened = self._open()
            trouble = self._run_canary()
            if not trouble:
                self.environment = opened.environment
                return replace(opened, canary=self.canary)
            self.canary += 1
            if self.canary == opened.canaries:
                raise DeviceDown(self.card, f"every tiny test computation fails ({trouble})")

    def measure(self, api: str, dtype: str) -> Cell | None:
        """Measure a cell while other workers use the card. Return None on a timeout, which any of them may cause."""
        on_a_card = not self.card.startswith("cpu") and not (self.environment and self.environment.predicted)
        return self._confirm(api, dtype, self._attempt(api, dtype, None), stops_at_timeout=on_a_card).cell

    def measure_alone(self, api: str, dtype: str) -> Cell:
        """Measure a cell that timed out again, now that no other worker uses the card.

        A new worker passes the canary both before the cell and after a timeout. That waits for any hung kernel to end.
        """
        cell = self._confirm(api, dtype, Measured(None)).cell
        assert cell is not None
        return cell

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the worker's service and return its result.

        Return None if the worker dies or hangs. The measurement that follows will hit the same problem and report it.
        """
        try:
            return self._make_ready().call(method, *arguments, timeout=max(self.timeout, _MIN_SETUP_TIMEOUT))
        except WorkerLost:
            self.retire()
            return None

    def measure_and_confirm(self, subject: object, dtype: str) -> Measured:
        """Measure an API or a plan's case, and confirm a suspect result by measuring again in a new worker."""
        return self._confirm(subject, dtype, self._attempt(subject, dtype, None))

    def retire(self) -> None:
        """Stop the current worker. The next request starts a new one."""
        if self._worker:
            self._worker.stop()
        self._worker, self._ready = None, False

    def _start(self) -> Worker:
        try:
            self._worker = Worker(self.launcher, self.card)
        # Importing the framework killed the fork server. A spawned worker will report why.
        except (EOFError, ConnectionError):
            self.launcher.forks = False
            self._worker = Worker(self.launcher, self.card)
        return self._worker

    def _confirm(self, subject: object, dtype: str, measured: Measured, stops_at_timeout: bool = False) -> Measured:
        """Return a first result if it is sound, or else what new workers make of the same subject."""
        lost: dict[str, Cell] = {}
        skipped: list[str] = []
        goes_on = measured.needs_confirmation or measured.cell is None
        while not (stops_at_timeout and _timed_out(measured)):
            if not goes_on or len(lost) >= _MAX_LOST_STEPS:
                if measured.needs_confirmation:
                    self._recover()
                return self._with_skipped(measured, skipped)
            self.retire()
            self._recover()
            measured = self._attempt(subject, dtype, lost)
            goes_on = bool(measured.needs_confirmation and measured.step and measured.cell)
            if goes_on and measured.cell:
                # Skip this step next time, so that one edge input does not cost the cell its other findings.
                lost[measured.step] = measured.cell
                # An input that kills the CPU's own call is not valid, so no finding can have come from it.
                is_valid = measured.overdue or measured.cell.reason is not Reason.PROBE_FAILED
                skipped += [measured.step] * (measured.cell.status is Status.UNTESTED and is_valid)
        return Measured(None)

    def _with_skipped(self, measured: Measured, steps: list[str]) -> Measured:
        """Note in a full-depth cell which steps of its search were not run, so that it clears no finding of theirs."""
        cell = measured.cell
        if self.depth is not Depth.FULL or cell is None or cell.status is Status.UNTESTED:
            return measured
        given_up = [f"after {measured.step}"] if measured.needs_confirmation and measured.step else []
        return replace(measured, cell=with_fields(cell, skipped=(*cell.skipped, *steps, *given_up)))

    def _attempt(self, subject: object, dtype: str, lost_steps: dict[str, Cell] | None) -> Measured:
        worker = self._make_ready()
        try:
            measured: Measured = worker.call("measure", subject, dtype, self.depth, lost_steps, timeout=self.timeout)
        except WorkerLost as lost:
            cell, step = self._cell_for_lost_worker(lost), lost.step.key if lost.step else ""
            measured = Measured(cell, needs_confirmation=True, step=step, overdue=lost.timed_out)
        if measured.replace_worker or measured.needs_confirmation:
            self.retire()
        return measured

    def _cell_for_lost_worker(self, lost: WorkerLost) -> Cell:
        """Return the cell for a worker that died or hung, judged by the step that it was running."""
        step = lost.step or Step(Stage.REFERENCE)
        stage, case, key = step.stage, step.case, step.key
        # The exit status tells nothing here, because a process may abort while it exits.
        for known in self._known_exits:
            applies = stage is Stage.CALL or known.status is Status.UNTESTED  # Only a call can be blamed.
            if applies and (said := re.search(known.pattern, lost.output)):
                message = f"exited after printing: {said[0]}"
                return Cell(known.status, self.depth, known.reason, case=case, message=message, repro=step.repro)
        if "SIGKILL" in str(lost):  # Only the kernel's out-of-memory killer would send it twice during one cell.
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
        """Return a worker that has passed the canary. Raise `DeviceDown` if two new workers in a row fail."""
        trouble = ""
        for _ in range(2):
            if not self._ready:
                try:
                    self._open()
                    # This canary has passed before, so if it is late, some worker's hung kernel may hold the card.
                    trouble = self._run_canary(extra_seconds=self._hang_seconds)
                except UserError as error:
                    self.retire()
                    trouble = str(error).rstrip(".")
            if self._ready and self._worker:
                return self._worker
        raise DeviceDown(self.card, f"a fresh worker cannot use it ({trouble})")

    def _recover(self) -> None:
        """Start a working worker after a suspect result.

        If that fails, raise `DeviceDown` and give the cell no verdict, because something else may have broken the
        device.
        """
        try:
            self._make_ready()
        except DeviceDown as down:
            down.during_a_cell = True
            raise

    def _open(self) -> DeviceInfo:
        try:
            opened: DeviceInfo = (self._worker or self._start()).call("open")
        except WorkerLost as lost:
            raise CardFault(f"the device could not be opened: the worker {_describe_loss(lost)}.") from None
        if self.environment not in (None, opened.environment):
            raise UserError(f"it is {opened.environment} with {opened.environment.versions}, unlike the first")
        self._known_exits, self._hang_seconds = opened.known_exits, opened.hang_seconds
        return opened

    def _run_canary(self, extra_seconds: float = 0) -> str:
        """Run the canary in the worker, and return what went wrong, or an empty string if it passed."""
        assert self._worker is not None
        try:
            timeout = max(self.timeout, _MIN_SETUP_TIMEOUT) + extra_seconds
            trouble: str = self._worker.call("select_canary", self.canary, timeout=timeout)
        except WorkerLost as lost:
            trouble = f"the worker {_describe_loss(lost)}"
        if trouble:
            self.retire()
        self._ready = not trouble
        return trouble


def _timed_out(measured: Measured) -> bool:
    """Say whether the runner or the device itself gave up waiting for a result that is still to be confirmed."""
    cell = measured.cell
    return measured.overdue or bool(measured.needs_confirmation and cell and cell.status is Status.TIMEOUT)


def _describe_loss(lost: WorkerLost) -> str:
    """Return how a worker ended, as a phrase that follows "the worker"."""
    verb = "gave " if lost.timed_out else "was " if str(lost).startswith("killed") else ""
    return f"{verb}{lost}" + (f" after printing {lost.output.splitlines()[-1][-2000:]!r}" if lost.output else "")
