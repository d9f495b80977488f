"""A run on disk: sorted, one API to a line, equal cells grouped, each message stored once."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from matrix.model.cells import Cell, Row, with_messages
from matrix.model.dtypes import LONG_NAMES, NO_DTYPE
from matrix.model.errors import UserError
from matrix.model.files import MAX_JSON_BYTES, json_by_lines, parse_json, read_text, write_atomically
from matrix.model.run import Environment, Run, SilentKernel

FORMAT_VERSION = 2  # version 1 lacks only optional fields
_DTYPE_COLUMNS = {NO_DTYPE, *LONG_NAMES}


class _Stored(Struct, forbid_unknown_fields=True):
    format_version: int
    environment: Environment
    namespaces: list[str]
    messages: dict[str, str]
    results: dict[str, dict[str, Cell]]  # API -> dtypes joined by spaces -> cell
    silent_kernels: dict[str, SilentKernel] = {}
    name_lists: dict[str, list[str]] = {}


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
    if run.name_lists:
        document["name_lists"] = run.name_lists
    write_atomically(path, json_by_lines(document, {"results", "messages", "silent_kernels", "name_lists"}))


def read_run(path: Path) -> Run:
    return parse_run(read_text(path, MAX_JSON_BYTES), str(path))


def parse_run(text: str, path: str) -> Run:
    stored = parse_json(text, path, _Stored, "run", FORMAT_VERSION)
    run = Run(stored.environment, stored.namespaces, {}, stored.silent_kernels, stored.name_lists)
    for api, groups in stored.results.items():
        try:
            run.results[api] = _ungrouped(groups, stored)
        except ValueError as error:
            raise UserError(f"{path}: not a valid run file: {api} {error}.") from None
    return run


def read_runs(folder: Path) -> dict[Path, Run]:
    return {path: read_run(path) for path in sorted(folder.glob("*.json"))}


def _ungrouped(groups: dict[str, Cell], stored: _Stored) -> Row:
    row: Row = {}
    for dtypes, cell in groups.items():
        try:
            cell = with_messages(cell, stored.messages.__getitem__)
        except KeyError as error:
            raise ValueError(f"refers to the missing message {error}") from None
        if missing := set(cell.silent_host_operators) - stored.silent_kernels.keys():
            raise ValueError(f"refers to the missing silent kernel {min(missing)!r}")
        for dtype in dtypes.split() or [NO_DTYPE]:
            if dtype in row or dtype not in (stored.environment.classes or _DTYPE_COLUMNS):
                raise ValueError(f"has the unknown or repeated dtype {dtype!r}")
            row[dtype] = cell
    if not row:
        raise ValueError("has no cells")
    return {dtype: row[dtype] for dtype in stored.environment.in_column_order(row)}
