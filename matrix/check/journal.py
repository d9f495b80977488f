"""Carries what a script's processes record to the `check` that started them. Each process writes a file of its own."""

import atexit
import multiprocessing.util
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from matrix.check.against import Against
from matrix.model.calls import Call
from matrix.model.conditions import AnyCondition

Gap = tuple[str, str]  # The key of a sentence in the catalogue, and its detail.
_Line = tuple[int, Call | Gap]


class Collector:
    """Implements `matrix.model.calls.Audience`, and keeps what it is told."""

    def __init__(self, against: Against) -> None:
        self._against = against
        self.calls: dict[int, Call] = {}
        self.gaps: dict[Gap, None] = {}

    def has(self, api: str) -> bool:
        return self._against.has(api)

    def conditions(self, api: str, dtype: str) -> Sequence[AnyCondition]:
        return self._against.conditions(api, dtype)

    def may_fall_back(self, api: str) -> bool:
        return self._against.may_fall_back(api)

    def troubled(self) -> Sequence[str]:
        return self._against.troubled()

    def found(self, call: Call) -> None:
        self.calls[id(call)] = call

    def gap(self, key: str, detail: str) -> None:
        self.gaps[key, detail] = None


class Journal(Collector):
    """Writes each call down at once, because the script may die before anything else can be written."""

    def __init__(self, against: Against, folder: Path) -> None:
        super().__init__(against)
        self._folder = folder
        atexit.register(self._write_counts)
        os.register_at_fork(after_in_child=self._forget)
        multiprocessing.util.register_after_fork(self, Journal._finish_with_the_child)

    def found(self, call: Call) -> None:
        super().found(call)
        self._write([(id(call), call)])

    def gap(self, key: str, detail: str) -> None:
        if (key, detail) not in self.gaps:
            super().gap(key, detail)
            self._write([(0, (key, detail))])

    def _forget(self) -> None:
        self.calls, self.gaps = {}, {}

    def _finish_with_the_child(self) -> None:
        """A child of `multiprocessing` that was forked runs no `atexit` function."""
        multiprocessing.util.Finalize(None, self._write_counts, exitpriority=0)

    def _write_counts(self) -> None:
        self._write(list(self.calls.items()))

    def _write(self, lines: Sequence[_Line]) -> None:
        if lines and self._folder.exists():  # A process that outlives the script has nobody to tell.
            with (self._folder / f"{os.getpid()}.calls").open("ab") as file:
                file.write(msgspec.json.Encoder().encode_lines(lines))


def whole_lines(journal: Path) -> list[bytes]:
    """Leave out the half of a line that a killed process may have written."""
    return journal.read_bytes().split(b"\n")[:-1]


def read_journals(folder: Path) -> tuple[list[Call], list[Gap]]:
    calls: dict[tuple[Path, int], Call] = {}
    gaps: dict[Gap, None] = {}
    for path in sorted(folder.glob("*.calls")):
        for line in whole_lines(path):
            number, record = msgspec.json.decode(line, type=_Line)
            if isinstance(record, Call):
                calls[path, number] = record
            else:
                gaps[record] = None
    return list(calls.values()), list(gaps)
