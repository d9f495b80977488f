"""Reads files up to a size limit, and writes them atomically."""

import codecs
import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from matrix.model.errors import UserError
from matrix.storage.locking import is_stream, locked
from matrix.storage.replacing import Replacement, require_writable, write_through

MEGABYTE = 1 << 20
MAX_JSON_BYTES = 64 * MEGABYTE

Record = TypeVar("Record")


def read_bytes(path: Path, limit: int = MAX_JSON_BYTES) -> bytes:
    with path.open("rb") as file:
        return within_limit(file.read(limit + 1), str(path), limit)


def within_limit(content: bytes, name: str, limit: int = MAX_JSON_BYTES) -> bytes:
    """Return the content, or raise `UserError` if it is longer than `limit` bytes."""
    if len(content) > limit:
        raise UserError(f"{name}: larger than the limit of {limit // MEGABYTE} MB.")
    return content


def read_text(path: Path, limit: int, encoding: str = "utf-8-sig") -> str:
    return _decoded(read_bytes(path, limit), str(path), encoding)


def _decoded(content: bytes, name: str, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        raise UserError(f"{name}:{line_at(content, error.start)}: not UTF-8 text. Save the file as UTF-8.") from None


def line_at(content: bytes, position: int) -> int:
    """Return the number of the line that holds the byte at `position`, counting from 1."""
    return content.count(b"\n", 0, max(position, 0)) + 1


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file completely or not at all. A file that already has this content is not touched."""
    write_all_atomically({path: content})


def write_all_atomically(contents: Mapping[Path, str | bytes]) -> None:
    """Check and prepare every file before replacing any, so that a read-only one or a full disk changes none of them.

    A pipe or a device is written to, and not replaced.
    """
    encoded = {path: encode(content) if isinstance(content, str) else content for path, content in contents.items()}
    streams = {path: encoded.pop(path) for path in contents if is_stream(path)}
    with locked(*encoded), ExitStack() as cleanup:
        changed = [path for path, data in encoded.items() if not (path.is_file() and path.read_bytes() == data)]
        for path in changed:
            require_writable(path)
        replacements = [Replacement(path, encoded[path]) for path in changed]
        for replacement in replacements:
            cleanup.callback(replacement.discard)
            replacement.prepare()
        for replacement in replacements:
            replacement.commit()
    for path, data in streams.items():
        write_through(path, data)


def encode(text: str) -> bytes:
    """Return the text as UTF-8. A byte of a file's name that is not UTF-8 is spelt out, as it is on the terminal."""
    return text.encode(errors="backslashreplace")


def read_json(path: Path, record: type[Record], kind: str, newest: int) -> Record:
    return parse_json(read_bytes(path), str(path), record, kind, newest)


def parse_json(content: bytes, name: str, record: type[Record], kind: str, newest: int) -> Record:
    """Return the JSON as a `record`. Raise `UserError` if it is invalid, or its `format_version` is above `newest`."""
    stated = re.search(rb'"format_version"\s*:\s*(\d{1,9})', content)
    if stated and (version := int(stated[1])) > newest:
        raise UserError(
            f"{name}: format_version {version} is newer than this tool reads ({newest}). Upgrade npu-support-matrix."
        )
    try:
        return msgspec.json.decode(content.removeprefix(codecs.BOM_UTF8), type=record)
    except (ValueError, RecursionError) as error:
        _refuse_bad_syntax(content, name, kind)
        quoted = re.search(r"(?:value '|unknown field `)(.+?)['`]", str(error))
        position = content.find(f'"{quoted[1]}"'.encode()) if quoted else -1
        place = name if position < 0 else f"{name}:{line_at(content, position)}"
        raise UserError(f"{place}: not a valid {kind} file: {error}.") from None


def _refuse_bad_syntax(content: bytes, name: str, kind: str) -> None:
    try:
        json.loads(_decoded(content, name, "utf-8-sig"))  # Unlike msgspec, `json` reports the line of an error.
    except json.JSONDecodeError as error:
        raise UserError(f"{name}:{error.lineno}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError(f"{name}: not a valid {kind} file: too deeply nested, or a huge number.") from None


def json_by_lines(document: dict[str, Any], by_line: set[str]) -> str:
    """Return JSON with one line for each top-level key, and one for each entry under the keys in `by_line`."""

    def compact(value: object) -> str:
        return msgspec.json.encode(value, order="deterministic").decode()

    def section(key: str, value: Any) -> str:
        if key not in by_line or not value:
            return f'"{key}":{compact(value)}'
        entries = ",\n".join(f"{compact(name)}:{compact(value[name])}" for name in sorted(value))
        return f'"{key}":{{\n{entries}\n}}'

    return "{\n" + ",\n".join(section(key, value) for key, value in document.items()) + "\n}\n"
