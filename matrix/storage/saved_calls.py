"""Reads and writes a file of saved calls: a header, and then one call on each line, all in JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from matrix.model.errors import UserError
from matrix.model.saved_calls import SavedCall
from matrix.storage.files import MAX_JSON_BYTES, parse_json, read_text, within_limit, write_atomically

FORMAT_VERSION = 1
_MOST_PLACES = 8


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal["calls"]
    format_version: int


def read_calls(path: Path) -> dict[int, SavedCall]:
    """Return the calls by the number of their line."""
    lines = enumerate(read_text(path, MAX_JSON_BYTES).split("\n"), 1)
    (number, header), *rest = [(number, line) for number, line in lines if line.strip()] or [(1, "")]
    if '"calls"' not in header:
        raise UserError(f"{path}:{number}: not a file of calls. `check SCRIPT --trace --save FILE` writes one.")
    parse_json(header.encode(), str(path), _Header, "calls", FORMAT_VERSION)
    calls, decoder = {}, msgspec.json.Decoder(SavedCall)
    for number, line in rest:
        try:
            calls[number] = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}:{number}: not a valid call: {ascii(str(error)[:300])[1:-1]}.") from None
    return calls


def write_calls(path: Path, calls: Iterable[SavedCall]) -> int:
    """Write each distinct call once, with the lines that made it, and return how many there are."""
    alike: dict[bytes, list[SavedCall]] = {}
    for call in calls:
        alike.setdefault(encoded(replace(call, backward=False)), []).append(call)
    lines = [msgspec.json.encode(_Header("calls", FORMAT_VERSION))]
    for _, same in sorted(alike.items()):
        places = tuple(sorted({place for call in same for place in call.at})[:_MOST_PLACES])
        joined = replace(same[0], backward=any(call.backward for call in same), at=places)
        lines.append(msgspec.json.encode(joined, order="deterministic"))
    write_atomically(path, within_limit(b"\n".join([*lines, b""]), str(path)))
    return len(alike)


def encoded(call: SavedCall) -> bytes:
    """Return the call without its places, which do not bear on what it computes."""
    return msgspec.json.encode(replace(call, at=()), order="deterministic")
