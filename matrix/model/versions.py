"""Comparing framework versions, as runs, folders and people write them."""

import re
from collections.abc import Iterable


def version_order(version: str) -> tuple[int, ...]:
    """Return a version's numbers. A local or pre-release suffix does not count."""
    numbers = re.match(r"[vV]?(\d{1,9}(?:\.\d{1,9})*)", version)
    return tuple(map(int, numbers[1].split("."))) if numbers else ()


def same_version(first: str, second: str) -> bool:
    """Say whether two versions agree. 2.13 agrees with any 2.13.x, and an unknown version agrees with nothing."""
    pairs = list(zip(version_order(first), version_order(second), strict=False))
    return all(a == b for a, b in pairs) if pairs else bool(first) and first == second


def closest_versions(wanted: str, known: Iterable[str]) -> list[str]:
    """Return the exact version, else those that agree with it, else the unknown one. An empty `wanted` accepts all."""
    versions = list(dict.fromkeys(known))
    if not wanted:
        return versions
    same = [one for one in versions if same_version(one, wanted)]
    return [wanted] if wanted in same else same or [one for one in versions if not one]
