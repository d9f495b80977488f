"""A group of ranks: child processes of a worker, which all make the same call when it asks.

They are in the worker's process group, so whatever stops the worker stops them, and the runner's deadline is theirs.
"""

import contextlib
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from pathlib import Path

from matrix.model.protocol import Stage, Step
from probes.calls.scenarios import FailedLater
from probes.calls.steps import STEPS, Unprepared, cause
from probes.cases.recipe import Join, Misbehaved, RankSetup

RANKS = 2
START_SECONDS = 300.0
# Once a rank has failed, the others may wait for it for ever. They get this long to end their own calls.
_STRAGGLER_SECONDS = 1.0


class Refused(Exception):
    """A rank's call raised. The framework's own error may not survive pickling, so this holds its text."""


class RankLost(Exception):
    def __init__(self, exit_code: int) -> None:
        super().__init__(f"a rank ended with status {exit_code}")
        self.exit_code = exit_code

    def end_this_process_too(self) -> None:
        """End as the rank did, so that the runner judges its death as it judges any worker's."""
        if self.exit_code < 0:
            with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
                signal.signal(-self.exit_code, signal.SIG_DFL)
            signal.raise_signal(-self.exit_code)
        os._exit(abs(self.exit_code))


class Group:
    def __init__(self, setup: RankSetup, cards: list[str], forkable: bool) -> None:
        """Start a rank on each card. Raise `Unprepared` if they cannot reach each other."""
        # A worker has opened its device, so it cannot be forked itself.
        context = multiprocessing.get_context("forkserver") if forkable else multiprocessing.get_context("spawn")
        context.set_forkserver_preload(list(setup.preload))
        self.is_open = True
        self._folder = Path(tempfile.mkdtemp(prefix="ranks-"))
        self._ranks: dict[Connection, multiprocessing.process.BaseProcess] = {}
        for rank, card in enumerate(cards):
            ours, theirs = context.Pipe()
            arguments = (theirs, setup.join, card, rank, len(cards), str(self._folder / "store"))
            self._ranks[ours] = context.Process(target=_serve, args=arguments)
            self._ranks[ours].start()
            theirs.close()
        try:
            trouble = self._gather(time.monotonic() + START_SECONDS)
        except RankLost as lost:
            trouble = lost
        if trouble or not self.is_open:
            self.close()
            raise Unprepared(f"the ranks could not form a group: {trouble or 'they gave no answer'}")

    def run(self, function: Callable[[str], None], on_stage: Callable[[Stage], None] | None = None) -> Exception | None:
        """Call the function on every rank with its card, and return the error that best explains a failure, if any.

        `on_stage` is told of the call under test only while every rank is in it, since one may hold the others up.
        """
        for connection in self._ranks:
            with contextlib.suppress(ConnectionError):  # Reading its answer shows how the rank ended.
                connection.send((function, bool(on_stage)))
        return self._gather(None, on_stage)

    def close(self) -> None:
        self.is_open = False
        for connection, process in self._ranks.items():
            process.kill()
            process.join(10)
            connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _gather(self, deadline: float | None, on_stage: Callable[[Stage], None] | None = None) -> Exception | None:
        answers: dict[Connection, Exception | None] = {}
        in_the_call = dict.fromkeys(self._ranks, False)
        while waiting := [connection for connection in self._ranks if connection not in answers]:
            ready = wait(waiting, deadline and max(0, deadline - time.monotonic()))
            if not ready:
                break
            connection = next(connection for connection in waiting if connection in ready)
            if not isinstance(message := self._receive(connection), Step):
                answers[connection] = message
            elif on_stage:
                in_the_call[connection] = message.stage is Stage.CALL
                on_stage(Stage.CALL if all(in_the_call.values()) else Stage.INPUT)
            if any(answers.values()):
                deadline = time.monotonic() + _STRAGGLER_SECONDS
        # If only some ranks made the call, their next calls would not match.
        if waiting or len(set(map(_is_cut_short, answers.values()))) > 1:
            self.close()
        errors = filter(None, map(answers.get, self._ranks))
        return min(errors, key=_precedence, default=None)

    def _receive(self, connection: Connection) -> Step | Exception | None:
        try:
            message: Step | Exception | None = connection.recv()
        except (EOFError, ConnectionError):
            process = self._ranks[connection]
            process.join(10)
            raise RankLost(process.exitcode or 0) from None
        return message


def _precedence(error: Exception) -> int:
    """An error on one rank explains wrong values on another, and the reverse is not so."""
    return [isinstance(error, kind) for kind in (Refused, Unprepared, Misbehaved, FailedLater)].index(True)


def _is_cut_short(answer: Exception | None) -> bool:
    return answer is not None and not isinstance(answer, Misbehaved)


def _serve(connection: Connection, join: Join, card: str, rank: int, count: int, meeting_place: str) -> None:
    warnings.simplefilter("ignore")
    connection.send(_outcome(join, card, rank, count, meeting_place))
    with contextlib.suppress(EOFError):
        while True:
            function, tells_its_steps = connection.recv()
            STEPS.listener, STEPS.current = connection.send if tells_its_steps else None, Step(Stage.CALL)
            connection.send(_outcome(function, card))
    os._exit(0)  # Skip the exit hooks, which may wait for another rank.


def _outcome(function: Callable[..., None], *arguments: object) -> Exception | None:
    try:
        function(*arguments)
    except (Misbehaved, FailedLater) as error:
        return error
    except Exception as error:
        is_ours = isinstance(cause(error), Unprepared)
        text = str(error) if is_ours else f"{type(cause(error)).__name__}: {cause(error)}"
        return type(error)(text) if isinstance(error, Unprepared) else Refused(text)
    return None
