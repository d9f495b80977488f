"""Reading within limits, and writing atomically."""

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


def read_text(path: Path, limit: int, encoding: str = "utf-8-sig") -> str:
    with path.open("rb") as file:
        return decoded(file.read(limit + 1), str(path), limit, encoding)


def decoded(content: bytes, name: str, limit: int, encoding: str = "utf-8-sig") -> str:
    if len(content) > limit:
        raise UserError(f"{name}: larger than the limit of {limit // MEGABYTE} MB.")
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}:{line}: not UTF-8 text. Save the file as UTF-8.") from None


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
    return parse_json(read_text(path, MAX_JSON_BYTES), str(path), record, kind, newest)


class _Versioned(msgspec.Struct):
    format_version: int = 0


def parse_json(text: str, name: str, record: type[Record], kind: str, newest: int) -> Record:
    """Refused by name if its `format_version` is newer than `newest`."""
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).format_version) <= newest:
            return msgspec.json.decode(text, type=record)
    except (msgspec.MsgspecError, RecursionError) as error:
        _refuse_bad_syntax(text, name, kind)
        raise UserError(f"{name}{_line_of(str(error), text)}: not a valid {kind} file: {error}.") from None
    raise UserError(
        f"{name}: format_version {version} is newer than this tool reads ({newest}). Upgrade npu-support-matrix."
    )


def _refuse_bad_syntax(text: str, name: str, kind: str) -> None:
    try:
        json.loads(text)  # unlike msgspec's, its errors give a line
    except json.JSONDecodeError as error:
        raise UserError(f"{name}:{error.lineno}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError(f"{name}: not a valid {kind} file: too deeply nested, or a huge number.") from None


def _line_of(complaint: str, text: str) -> str:
    """The line of the value or field that msgspec quotes, if it can be found."""
    quoted = re.search(r"(?:value '|unknown field `)(.+?)['`]", complaint)
    position = text.find(f'"{quoted[1]}"') if quoted else -1
    return "" if position < 0 else ":" + str(text.count("\n", 0, position) + 1)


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
