"""A run on disk: sorted, one API to a line, equal cells grouped, each message stored once."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Limit, Row, Tried, with_messages
from matrix.model.dtypes import EVERY_DTYPE, NO_DTYPE
from matrix.model.errors import UserError
from matrix.model.run import Environment, Prediction, Run, Shard, SilentKernel
from matrix.storage.files import json_by_lines, line_at, parse_json, read_bytes, write_atomically
from matrix.storage.migrations import migrated_cell, migrated_message, migrated_spellings

FORMAT_VERSION = 3
_GROUPS, _CELL = msgspec.json.Decoder(dict[str, msgspec.Raw]), msgspec.json.Decoder(Cell)

_TRIED_KEY = re.compile(rb'"tried"\s*:\s*"(\w+)"')  # It cannot occur inside a string, where quotes are escaped.
_CELL_START = re.compile(rb'^{|"(?:backward|earlier)"\s*:\s*{')
_MOST_MARKS = 50  # Looking for more would take longer than reading every row.


class _Stored(Struct, forbid_unknown_fields=True):
    format_version: int
    environment: Environment
    namespaces: list[str]
    messages: dict[str, str]
    results: dict[str, msgspec.Raw]  # Each API's cells, by their dtypes joined with spaces.
    depth: Depth | None = None  # The depth of each cell that gives none.
    tried: dict[str, msgspec.Raw] = {}
    silent_kernels: dict[str, SilentKernel] = {}
    name_lists: dict[str, list[str]] = {}
    shard: Shard | None = None
    spellings: dict[str, str] = {}
    rules: tuple[Limit, ...] = ()
    untried_rules: tuple[str, ...] = ()


def write_run(path: Path, run: Run) -> None:
    messages: dict[str, str] = {}
    tried: dict[str, Tried] = {}
    depths = Counter(cell.depth for row in run.results.values() for cell in row.values())
    usual_depth = max(Depth, key=depths.__getitem__)

    def grouped(row: Row) -> msgspec.Raw:
        groups: dict[Cell, list[str]] = {}
        for dtype in sorted(row, key=run.environment.columns.index):
            groups.setdefault(row[dtype], []).append(dtype)
        stored = {" ".join(dtypes): with_keys(cell) for cell, dtypes in groups.items()}
        return msgspec.Raw(msgspec.json.encode(stored).replace(b"," + _depth_field(usual_depth), b""))

    def by_reference(message: str) -> str:
        messages[key := _key(message.encode())] = message
        return key

    def with_keys(cell: Cell) -> Cell:
        if cell.tried is not None:
            tried[key := _key(msgspec.json.encode(cell.tried))] = cell.tried
            cell = replace(cell, tried=key)
        return with_messages(cell, by_reference)

    cells = (one for row in run.results.values() for cell in row.values() for one in (cell, cell.earlier) if one)
    reached = {operator for cell in cells for operator in cell.silent_host_operators}
    document: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "environment": run.environment,
        "namespaces": run.namespaces,
        "depth": usual_depth,
        "results": {api: grouped(row) for api, row in run.results.items()},
        "messages": messages,
        "tried": tried,
        "silent_kernels": {operator: run.silent_kernels[operator] for operator in reached},
    }
    if run.rules:
        document["rules"] = run.rules
    if run.untried_rules:
        document["untried_rules"] = run.untried_rules
    if run.shard:
        document["shard"] = run.shard
    if run.name_lists:
        document["name_lists"] = run.name_lists
    if run.spellings:
        document["spellings"] = run.spellings
    by_line = {"results", "messages", "tried", "silent_kernels", "name_lists", "spellings"}
    write_atomically(path, json_by_lines(document, by_line))


def _depth_field(depth: Depth) -> bytes:
    return b'"depth":' + msgspec.json.encode(depth)


def _key(content: bytes) -> str:
    """Keys come from the content, so that a new entry renumbers no other line."""
    return hashlib.sha256(content).hexdigest()[:12]


def open_run(path: Path) -> "RunFile":
    return RunFile(read_bytes(path), str(path))


def read_run(path: Path) -> Run:
    return open_run(path).run()


def run_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"))


def read_runs(folder: Path, predicted: bool = False) -> dict[Path, Run]:
    """Read a folder of runs, or of predictions. Raise if it holds a file of the other kind."""
    runs = {path: read_run(path) for path in run_paths(folder)}
    for path, run in runs.items():
        if run.environment.predicted != predicted:
            kind, home = ("a run", "runs") if predicted else ("a prediction", "predictions")
            raise UserError(f"{path} is {kind}. Move it to {folder.with_name(home)}.")
    return runs


class RunFile:
    """Rows are read only when asked for. Most cells and groups of dtypes recur, so each is worked out once."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        self._stored = parse_json(content, name, _Stored, "run", FORMAT_VERSION)
        self._cells: dict[bytes, Cell] = {}
        self.apis = self._stored.results.keys()

    def run(self, apis: Iterable[str] | None = None) -> Run:
        """Return the run with all its rows, or with only those of `apis`."""
        stored = self._stored
        kind = Prediction if stored.environment.predicted else Run
        run = kind(stored.environment, stored.namespaces, {}, stored.silent_kernels, stored.name_lists, stored.shard)
        is_current = stored.format_version == FORMAT_VERSION
        run.rules = stored.rules
        run.untried_rules = stored.untried_rules if is_current or stored.environment.classes else EVERY_DTYPE
        run.spellings = stored.spellings if is_current else migrated_spellings(stored.environment)
        for api in self.apis if apis is None else apis:
            try:
                run.results[api] = self._row(stored.results[api])
            except (ValueError, RecursionError) as error:
                line = line_at(self._content, self._content.find(f'"{api}":'.encode()))
                raise UserError(f"{self._name}:{line}: not a valid run file: {api}: {error}.") from None
        return run

    def mentioning(self, word: str) -> list[str]:
        """Return every API whose row or messages hold the word. Others may be included too."""
        if word.encode() not in self._content:
            return []
        whole = re.compile(rf"{re.escape(word)}\b")
        marks = [word, *(key for key, message in self._stored.messages.items() if whole.search(message))]
        if len(marks) > _MOST_MARKS:
            return list(self.apis)
        wanted = [mark.encode() for mark in marks]
        return [api for api, row in self._stored.results.items() if any(map(bytes(row).__contains__, wanted))]

    def differences(self, other: "RunFile") -> tuple[Run, Run]:
        """Return both runs without the rows that they share. Keys are hashes, so rows with equal bytes are equal."""
        if self._stored.depth is not other._stored.depth:
            return self.run(), other.run()
        ours, theirs, other._cells = self._stored.results, other._stored.results, self._cells
        shared = {api for api in ours.keys() & theirs.keys() if ours[api] == theirs[api]}
        was, now = (file.run(api for api in file.apis if api not in shared) for file in (self, other))
        return was, now

    def _row(self, raw: msgspec.Raw) -> Row:
        groups = _GROUPS.decode(raw)
        cells = [self._cells.get(stored) or self._read_cell(stored) for stored in map(bytes, groups.values())]
        return {column: cells[group] for column, group in _layout(self._stored.environment.columns, *groups)}

    def _read_cell(self, stored: bytes) -> Cell:
        try:
            cell = self._cells[stored] = self._decoded(stored)
        except KeyError as error:
            raise ValueError(f"the message {error} is missing") from None
        for name in (*cell.silent_host_operators, *(cell.earlier.silent_host_operators if cell.earlier else ())):
            if name not in self._stored.silent_kernels:
                raise ValueError(f"the silent kernel {name!r} is missing")
        return cell

    def _decoded(self, stored: bytes) -> Cell:
        message = self._stored.messages.__getitem__
        if self._stored.format_version < FORMAT_VERSION:
            return with_messages(migrated_cell(stored, message), lambda key: migrated_message(message(key)))
        if depth := self._stored.depth:
            # Of two equal keys the later one counts, so a cell's own depth wins.
            stored = _CELL_START.sub(lambda start: start[0] + _depth_field(depth) + b",", stored)
        whole = _TRIED_KEY.sub(lambda key: b'"tried":' + bytes(self._stored.tried[key[1].decode()]), stored)
        return with_messages(_CELL.decode(whole), message)


@functools.cache
def _layout(columns: tuple[str, ...], *groups: str) -> list[tuple[str, int]]:
    """Return a row's columns in order, each with the number of the group that names it."""
    numbers: dict[str, int] = {}
    for number, group in enumerate(groups):
        for column in group.split() or [NO_DTYPE]:
            if column in numbers or column not in columns:
                raise ValueError(f"the dtype {column!r} is unknown or repeated")
            numbers[column] = number
    if not numbers:
        raise ValueError("it has no cells")
    return [(column, numbers[column]) for column in columns if column in numbers]
