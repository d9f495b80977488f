"""Saves each finished cell beside the run file, so that an interrupted probe can resume."""

import contextlib
import fcntl
import os
import threading
from pathlib import Path

import msgspec

from matrix.model.cells import Cell, Row
from matrix.model.errors import UserError
from matrix.model.run import Environment
from matrix.model.updating import updated
from matrix.storage.locking import is_stream, real_path
from matrix.storage.runs import FORMAT_VERSION

_ENTRY = msgspec.json.Decoder(tuple[str, str, Cell])


class Journal:
    """A file with one line for each finished cell. Its lock stops a second probe from writing the same run."""

    def __init__(self, run_path: Path, environment: Environment, max_elements: int | None) -> None:
        target = real_path(run_path) if run_path.is_symlink() else run_path  # All its links share one journal.
        # Nothing can be stored beside a pipe or a device, so a probe into one cannot resume.
        self.path = None if is_stream(run_path) else target.with_name(f"{target.name}.journal")
        self.cells: dict[tuple[str, str], Cell] = {}
        self._writing = threading.Lock()
        if self.path is None:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Another probe finished and deleted the file just as we opened it.
            if os.fstat(self._file.fileno()).st_nlink == 0:
                raise BlockingIOError
        except BlockingIOError:
            raise UserError(f"another probe is writing {run_path}.") from None
        conditions = (FORMAT_VERSION, environment, max_elements)
        self._recover(msgspec.json.encode(conditions, order="deterministic") + b"\n")

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.path is None:
            return
        with self._writing:
            if failure is None or not self.cells:
                self.path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Closing can fail on a full disk, which was already reported.
                self._file.close()

    def record(self, api: str, dtype: str, cell: Cell) -> None:
        with self._writing:
            if self.path:
                self._append(msgspec.json.encode((api, dtype, cell)) + b"\n")
            self._remember(api, dtype, cell)

    def rows(self) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for (api, dtype), cell in self.cells.items():
            rows.setdefault(api, {})[dtype] = cell
        return rows

    def _remember(self, api: str, dtype: str, cell: Cell) -> None:
        self.cells[api, dtype] = updated(self.cells.get((api, dtype)), cell).cell

    def _append(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()

    def _recover(self, header: bytes) -> None:
        """Load the cells of an interrupted probe, and cut the file off at its first damaged line."""
        self._file.seek(0)
        first, *lines = self._file.readlines() or [b""]
        if lines and first != header:
            raise UserError(
                f"{self.path} holds an unfinished probe of another chip, version, setting, --max-elements or format. "
                "Finish that probe, delete the journal, or choose another --out."
            )
        intact = len(header) if lines else 0
        for line in lines:
            try:
                api, dtype, cell = _ENTRY.decode(line if line.endswith(b"\n") else b"")
            except ValueError:
                break  # A kill or a full disk cut this line short. The remaining cells are measured again.
            self._remember(api, dtype, cell)
            intact += len(line)
        self._file.truncate(intact)
        if not intact:
            self._append(header)
