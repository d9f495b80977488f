"""Bringing the cells of older runs up to the current format.

Format 1 stored some repros that call into this package. Formats 1 and 2 stored what a cell had tried as one string,
and no other spellings of an API.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from matrix.model.cells import Cell, Tried
from matrix.model.conditions import (
    AnyCondition,
    Argument,
    Broadcast,
    IndexDtype,
    LimitKind,
    NotFinite,
    stated_condition,
)
from matrix.model.run import Environment
from matrix.storage.inventories import nearest_inventory


def migrated_cell(stored: bytes, message: Callable[[str], str]) -> Cell:
    """Read a cell of format 1 or 2. Its messages and repros are still keys."""
    fields: dict[str, Any] = msgspec.json.decode(stored, type=dict[str, Any])
    if cleared := fields.pop("cleared", None):
        fields["tried"] = _tried(message(str(cleared)))
    return msgspec.convert(fields, Cell)


def migrated_message(text: str) -> str:
    """Rewrite a repro of format 1 so that it needs no helper of its own. Other messages come back unchanged."""
    if not text.startswith("def call():"):
        return text
    text = text.replace('COMPARE = "moments"', 'COMPARE = "draws"')
    lookup = r'__import__("pkgutil").resolve_name("probes.\2.catalogue:probe_for")("\1").function'
    return re.sub(r'\bwrapped\("((\w+)[\w.]*)"\)', lookup, text)


def migrated_spellings(environment: Environment) -> dict[str, str]:
    """Take the other spellings of a run's APIs from the nearest inventory that ships with the tool."""
    inventory = None if environment.classes else nearest_inventory(None, environment.framework, environment.version)
    return inventory.spellings if inventory else {}


def _tried(cleared: str) -> Tried:
    """Read a string such as `rank=8 range=60000 empty sorted=False`."""
    if not (parts := re.fullmatch(r"rank=(\d+) range=(\d+)(.*)", cleared)):
        raise ValueError(f"cannot read what was cleared: {cleared[:40]!r}")
    return Tried.of(int(parts[1]), int(parts[2]), map(_condition, parts[3].split()))


def _condition(word: str) -> AnyCondition:
    name, is_assignment, value = word.partition("=")
    if is_assignment:
        return IndexDtype(value) if name == "index" else Argument(name, value)
    if word in ("NaN", "Inf"):
        return NotFinite(word)
    # These formats recorded a broadcast only between operands that have dimensions.
    return Broadcast("0d") if word == "broadcast" else stated_condition(LimitKind(word), None, "", "", None)
