"""Comparing framework versions, as runs, folders and people write them."""

import re
from collections.abc import Iterable


def version_order(version: str) -> tuple[int, ...]:
    """A local or pre-release suffix does not count."""
    numbers = re.match(r"[vV]?(\d{1,9}(?:\.\d{1,9})*)", version)
    return tuple(map(int, numbers[1].split("."))) if numbers else ()


def same_version(first: str, second: str) -> bool:
    """2.13 is any 2.13.x. An unknown version is the same as none."""
    pairs = list(zip(version_order(first), version_order(second), strict=False))
    return all(a == b for a, b in pairs) if pairs else bool(first) and first == second


def closest_versions(wanted: str, known: Iterable[str]) -> list[str]:
    """That very one, else those that are the same, else the unknown one. An unknown `wanted` may be any."""
    versions = list(dict.fromkeys(known))
    if not wanted:
        return versions
    same = [one for one in versions if same_version(one, wanted)]
    return [wanted] if wanted in same else same or [one for one in versions if not one]
