"""Reading within limits, and writing atomically."""

import codecs
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from matrix.model.errors import UserError

MEGABYTE = 1 << 20
MAX_JSON_BYTES = 64 * MEGABYTE

Record = TypeVar("Record")


def read_bytes(path: Path, limit: int = MAX_JSON_BYTES) -> bytes:
    with path.open("rb") as file:
        return within_limit(file.read(limit + 1), str(path), limit)


def within_limit(content: bytes, name: str, limit: int = MAX_JSON_BYTES) -> bytes:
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
    return content.count(b"\n", 0, max(position, 0)) + 1


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file whole or not at all; an unchanged file is left alone."""
    write_all_atomically({path: content})


def write_all_atomically(contents: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until all are on disk, so that a full disk changes none."""
    scratches: dict[Path, Path] = {}
    try:
        for given, content in contents.items():
            path = given.resolve()  # write through a link, not over it
            data = content.encode() if isinstance(content, str) else content
            if path.is_file() and path.read_bytes() == data:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            scratches[path] = path.with_name(f".{path.name}.{os.getpid()}.tmp")
            with scratches[path].open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                scratches[path].chmod(path.stat().st_mode)
        for path, scratch in scratches.items():
            scratch.replace(path)
    finally:
        for scratch in scratches.values():
            scratch.unlink(missing_ok=True)


def read_json(path: Path, record: type[Record], kind: str, newest: int) -> Record:
    return parse_json(read_bytes(path), str(path), record, kind, newest)


def parse_json(content: bytes, name: str, record: type[Record], kind: str, newest: int) -> Record:
    """Refused by name if its `format_version` is newer than `newest`."""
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
        json.loads(_decoded(content, name, "utf-8-sig"))  # unlike msgspec's, its errors give a line
    except json.JSONDecodeError as error:
        raise UserError(f"{name}:{error.lineno}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError(f"{name}: not a valid {kind} file: too deeply nested, or a huge number.") from None


def json_by_lines(document: dict[str, Any], by_line: set[str]) -> str:
    """JSON with a line for each top-level key, and for each entry of those named in `by_line`."""

    def compact(value: object) -> str:
        return msgspec.json.encode(value, order="deterministic").decode()

    def section(key: str, value: Any) -> str:
        if key not in by_line or not value:
            return f'"{key}":{compact(value)}'
        entries = ",\n".join(f"{compact(name)}:{compact(value[name])}" for name in sorted(value))
        return f'"{key}":{{\n{entries}\n}}'

    return "{\n" + ",\n".join(section(key, value) for key, value in document.items()) + "\n}\n"
