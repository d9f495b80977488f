"""Telling the parent what a worker does next, so that the parent knows what killed it.

Only a worker that is confirming a suspect cell has a listener. Elsewhere this costs nothing.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from matrix.model.protocol import Stage, Step

_LOG = logging.getLogger("probes.cases")


class Unprepared(Exception):
    """Making an input or reading a result failed, which is no fault of the API under test."""

    is_from_a_helper = False  # It is True if a recipe called another API, which may refuse a dtype as any API may.


class Unavailable(Unprepared):
    """The probe needs something that this machine lacks, such as an optional package or a second card."""


@dataclass
class _Steps:
    listener: Callable[[Step], None] | None = None
    key: str = ""
    current: Step = field(default_factory=lambda: Step(Stage.REFERENCE))
    _is_quiet: bool = False

    def announce(self, stage: Stage, case: Callable[[], str] = str, repro: Callable[[], str] = str) -> None:
        if self.listener:
            self.current = Step(stage, case(), self.key, repro())
            self.listener(self.current)

    def log_case(self, api: str, dtype: str, number: int) -> None:
        """Log the case that the device is about to run, so that a device's plugin can label its own logs with it."""
        if not self._is_quiet:
            _LOG.debug("%s %s case %d", api, dtype, number)

    @contextmanager
    def unannounced(self) -> Iterator[None]:
        """Mark work that belongs to no case, such as a health check or simplifying a repro."""
        _LOG.debug("no case")
        before, self.listener, self._is_quiet = (self.listener, self._is_quiet), None, True
        try:
            yield
        finally:
            self.listener, self._is_quiet = before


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
    """Return the framework's own error, which `preparing` may have wrapped."""
    return error.__cause__ if isinstance(error, Unprepared) and error.__cause__ else error


def without_frames(error: Exception) -> Exception:
    """Drop the tracebacks of an error that is to be kept.

    Their frames hold the failed call's tensors. A lazy device would compute those again at each later call, and fail.
    """
    chained: list[BaseException] = [error]
    for each in chained:  # The list grows as causes are found.
        each.__traceback__ = None
        chained += [one for one in (each.__cause__, each.__context__) if one and one not in chained]
    return error
