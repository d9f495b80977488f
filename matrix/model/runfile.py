"""A run on disk: sorted, one API to a line, equal cells grouped, each message stored once."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from matrix.model.cells import Cell, Row, with_messages
from matrix.model.dtypes import LONG_NAMES, NO_DTYPE
from matrix.model.errors import UserError
from matrix.model.files import MAX_JSON_BYTES, json_by_lines, parse_json, read_text, write_atomically
from matrix.model.run import Environment, Run, Shard, SilentKernel

FORMAT_VERSION = 2  # version 1 lacks only optional fields
_DTYPE_COLUMNS = {NO_DTYPE, *LONG_NAMES}
_GROUPS, _CELL = msgspec.json.Decoder(dict[str, msgspec.Raw]), msgspec.json.Decoder(Cell)

Wanted = Callable[[str, bytes], bool]  # of an API and its stored row


class _Stored(Struct, forbid_unknown_fields=True):
    format_version: int
    environment: Environment
    namespaces: list[str]
    messages: dict[str, str]
    results: dict[str, msgspec.Raw]  # API -> dtypes joined by spaces -> cell
    silent_kernels: dict[str, SilentKernel] = {}
    name_lists: dict[str, list[str]] = {}
    shard: Shard | None = None


def write_run(path: Path, run: Run) -> None:
    messages: dict[str, str] = {}

    def grouped(row: Row) -> msgspec.Raw:
        groups: dict[Cell, list[str]] = {}
        for dtype in run.environment.in_column_order(row):
            groups.setdefault(row[dtype], []).append(dtype)
        stored = {" ".join(dtypes): with_messages(cell, by_reference) for cell, dtypes in groups.items()}
        return msgspec.Raw(msgspec.json.encode(stored))

    def by_reference(message: str) -> str:
        # Keyed by content, so that a new message renumbers no other line.
        key = hashlib.sha256(message.encode()).hexdigest()[:12]
        messages[key] = message
        return key

    reached = {op for row in run.results.values() for c in row.values() for op in c.silent_host_operators}
    document: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "environment": run.environment,
        "namespaces": run.namespaces,
        "results": {api: grouped(row) for api, row in run.results.items()},
        "messages": messages,
        "silent_kernels": {operator: run.silent_kernels[operator] for operator in reached},
    }
    if run.shard:
        document["shard"] = run.shard
    if run.name_lists:
        document["name_lists"] = run.name_lists
    write_atomically(path, json_by_lines(document, {"results", "messages", "silent_kernels", "name_lists"}))


def read_run(path: Path, wanted: Wanted | None = None) -> Run:
    return RunFile(read_text(path, MAX_JSON_BYTES), str(path)).run(wanted)


def read_runs(folder: Path, wanted: Wanted | None = None) -> dict[Path, Run]:
    return {path: read_run(path, wanted) for path in sorted(folder.glob("*.json"))}


class RunFile:
    """Rows are read only when asked for. Most cells and groups of dtypes recur, so each is worked out once."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._stored = parse_json(text, name, _Stored, "run", FORMAT_VERSION)
        self._cell = functools.cache(self._read_cell)
        self._layout = functools.cache(self._read_layout)

    def run(self, wanted: Wanted | None = None) -> Run:
        stored = self._stored
        run = Run(stored.environment, stored.namespaces, {}, stored.silent_kernels, stored.name_lists, stored.shard)
        for api, raw in stored.results.items():
            try:
                if wanted is None or wanted(api, bytes(raw)):
                    run.results[api] = self._row(raw)
            except (ValueError, RecursionError) as error:
                line = self._text.count("\n", 0, max(self._text.find(f'"{api}":'), 0)) + 1
                raise UserError(f"{self._name}:{line}: not a valid run file: {api}: {error}.") from None
        return run

    def lacks(self, api: str, row: bytes) -> bool:
        """Messages are stored under their hash, so equal bytes are equal rows."""
        return bytes(self._stored.results.get(api, b"")) != row

    def _row(self, raw: msgspec.Raw) -> Row:
        groups = _GROUPS.decode(raw)
        cells = [self._cell(bytes(cell)) for cell in groups.values()]
        return {column: cells[group] for column, group in self._layout(tuple(groups))}

    def _read_cell(self, raw: bytes) -> Cell:
        try:
            cell = with_messages(_CELL.decode(raw), self._stored.messages.__getitem__)
        except KeyError as error:
            raise ValueError(f"the message {error} is missing") from None
        if missing := [name for name in cell.silent_host_operators if name not in self._stored.silent_kernels]:
            raise ValueError(f"the silent kernel {missing[0]!r} is missing")
        return cell

    def _read_layout(self, groups: tuple[str, ...]) -> list[tuple[str, int]]:
        environment = self._stored.environment
        columns: dict[str, int] = {}
        for group, dtypes in enumerate(groups):
            for dtype in dtypes.split() or [NO_DTYPE]:
                if dtype in columns or dtype not in (environment.classes or _DTYPE_COLUMNS):
                    raise ValueError(f"the dtype {dtype!r} is unknown or repeated")
                columns[dtype] = group
        if not columns:
            raise ValueError("it has no cells")
        return [(column, columns[column]) for column in environment.in_column_order(columns)]
