"""A framework version's public names, for commands that import no framework."""

from pathlib import Path

from msgspec import Struct

from matrix.model.files import json_by_lines, write_atomically

FORMAT_VERSION = 1


class Entry(Struct, frozen=True, omit_defaults=True):
    alias_of: str = ""
    takes_tensor: bool | None = None  # None where the framework does not say


class Inventory(Struct):
    framework: str
    version: str
    namespaces: list[str]
    apis: dict[str, Entry]


def write_inventory(folder: Path, inventory: Inventory) -> None:
    document = {
        "format_version": FORMAT_VERSION,
        "framework": inventory.framework,
        "version": inventory.version,
        "namespaces": inventory.namespaces,
        "apis": inventory.apis,
    }
    path = folder / f"{inventory.framework}-{inventory.version}.json"
    write_atomically(path, json_by_lines(document, {"apis"}))
