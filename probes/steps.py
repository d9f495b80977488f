"""Telling the parent what comes next, so that it knows what killed a worker.

Only a worker that is confirming a suspect cell has a listener; elsewhere this costs nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from matrix.model.protocol import Stage, Step


class Unprepared(Exception):
    """Making an input or reading a result failed, which is no fault of the API under test."""


@dataclass
class _Steps:
    listener: Callable[[Step], None] | None = None
    key: str = ""
    current: Step = field(default_factory=lambda: Step(Stage.REFERENCE))

    def announce(self, stage: Stage, case: Callable[[], str] = str, repro: Callable[[], str] = str) -> None:
        if self.listener:
            self.current = Step(stage, case(), self.key, repro())
            self.listener(self.current)

    @contextmanager
    def unannounced(self) -> Iterator[None]:
        listener, self.listener = self.listener, None
        try:
            yield
        finally:
            self.listener = listener


STEPS = _Steps()


class preparing:
    """Marks work that only serves the call: making its inputs, or reading its results."""

    def __enter__(self) -> None:
        self._outer = outer = STEPS.current
        if STEPS.listener:
            STEPS.announce(Stage.INPUT, lambda: outer.case)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if STEPS.listener:
            STEPS.announce(self._outer.stage, lambda: self._outer.case, lambda: self._outer.repro)
        if isinstance(error, Exception) and not isinstance(error, Unprepared):
            raise Unprepared from error


def cause(error: Exception) -> BaseException:
    return error.__cause__ if isinstance(error, Unprepared) and error.__cause__ else error
