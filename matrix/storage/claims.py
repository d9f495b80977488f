"""Reads and writes claims as JSON."""

from pathlib import Path

import msgspec

from matrix.model.claims import Claims
from matrix.storage.files import read_json, write_atomically

FORMAT_VERSION = 2  # Version 1 lacks only optional fields.


def read_claims(path: Path) -> Claims:
    return read_json(path, Claims, "claims", FORMAT_VERSION)


def write_claims(path: Path, claims: Claims) -> None:
    """Write the claims with one entry on each line, so that a changed claim changes one line of a diff."""
    compact = msgspec.json.encode(claims).decode()
    # Neither pattern can match inside a JSON string, because quotes are escaped there.
    write_atomically(
        path, compact.replace('{"api":"', '\n{"api":"').replace('{"framework":"', '\n{"framework":"') + "\n"
    )
