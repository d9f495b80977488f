"""Claims on disk: JSON with one entry to a line."""

from pathlib import Path

import msgspec

from matrix.model.claims import Claims
from matrix.storage.files import read_json, write_atomically

FORMAT_VERSION = 2  # Version 1 lacks only optional fields.


def read_claims(path: Path) -> Claims:
    return read_json(path, Claims, "claims", FORMAT_VERSION)


def write_claims(path: Path, claims: Claims) -> None:
    """One entry to a line. Neither mark can occur inside a string, where a quote is escaped."""
    compact = msgspec.json.encode(claims).decode()
    write_atomically(
        path, compact.replace('{"api":"', '\n{"api":"').replace('{"framework":"', '\n{"framework":"') + "\n"
    )
