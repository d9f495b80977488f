"""Which cells ran on the host, told from warnings that a device may give only once a process.

A warning that names an operator is remembered, and marks every later cell whose trace reaches that
operator. Any other warning that does not repeat could not be heard again, so the worker is retired.
Either way a cell's mark does not depend on which cells its worker ran before.

A backend may also see fallbacks that come with no warning. Those are seen each time, so none is remembered.
"""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from probes.calls.backend import Backend

UNNAMED = "(unnamed)"


@runtime_checkable
class SeesFallbacks(Protocol):
    """A backend that can tell a fallback without a warning, from its trace or from the device's own counters."""

    traces_fallbacks: bool

    def take_fallbacks(self) -> set[str]:
        """Return the operators that fell back since the last call."""


@dataclass
class Sighting:
    reached: set[str] = field(default_factory=set)
    on_host: set[str] = field(default_factory=set)
    unexplained: set[str] = field(default_factory=set)  # These warnings name no operator that was traced.


class FallbackWatch:
    def __init__(self, backend: Backend, log: Path) -> None:
        self._backend = backend
        sees = backend if isinstance(backend, SeesFallbacks) else None
        self._take_fallbacks: Callable[[], set[str]] = sees.take_fallbacks if sees else set
        self._needs_trace = backend.quirks.warns_once or bool(sees and sees.traces_fallbacks)
        self._log = os.open(log, os.O_RDWR)
        self._notices = [re.compile(pattern) for pattern in backend.quirks.fallback_notices]
        self._warned: set[str] = set()
        self._unnamed: set[str] = set()
        self._repeating: set[str] = set()

    @contextmanager
    def observe(self, traced: bool = True, always: bool = False) -> Iterator[Sighting]:
        sighting = Sighting()
        tracing = self._backend.trace() if always or (traced and self._needs_trace) else nullcontext(set())
        self._warned.update(self._heard([]).values())
        self._take_fallbacks()  # These belong to earlier work.
        with warnings.catch_warnings(record=True) as caught, tracing as sighting.reached:
            warnings.simplefilter("always")
            yield sighting
        heard = self._heard([str(warning.message) for warning in caught])
        self._warned.update(heard.values())
        sighting.on_host = set(heard.values()) | (sighting.reached & self._warned) | self._take_fallbacks()
        sighting.unexplained = {text for text, operator in heard.items() if operator not in sighting.reached}

    @property
    def has_used_up_an_unnamed_warning(self) -> bool:
        """Whether the device has given a warning that names no operator, and that is not known to repeat."""
        return bool(self._unnamed - self._repeating) and self._backend.quirks.warns_once

    def has_used_up_a_warning(self, sighting: Sighting, again: Callable[[], object]) -> bool:
        """Say whether some warning in `sighting` would not come a second time. This may call `again` to find out."""
        if sighting.unexplained - self._repeating:
            with self.observe(traced=False) as second:
                again()
            self._repeating |= second.unexplained
        return bool(sighting.unexplained - self._repeating)

    def _heard(self, python_warnings: list[str]) -> dict[str, str]:
        """Return the fallback warnings since the last call, each with its operator, and empty the log."""
        heard = {}
        size = os.fstat(self._log).st_size
        if self._notices and (size or python_warnings):
            with os.fdopen(os.dup(self._log), errors="replace") as log:
                log.seek(0)
                for lines in (python_warnings, iter(lambda: log.readline(1 << 16), "")):
                    for line in lines:
                        if match := next(filter(None, (notice.search(line) for notice in self._notices)), None):
                            heard[match[0]] = match[1] if match.lastindex else UNNAMED
        self._unnamed.update(text for text, operator in heard.items() if operator == UNNAMED)
        if size:
            os.ftruncate(self._log, 0)
        return heard
