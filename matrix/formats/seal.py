"""Seals a generated page that is handed to people, so that a copy of it, or an edited one, can be told from it."""

import hashlib
import os
import re

from matrix.storage.files import encode

_SEAL = re.compile(r"<!-- seal [0-9a-f]{12} -->")


def sealed(content: str, marker: str, name: str) -> str:
    """Return the page with a hash of its name and its text after the marker."""
    digest = hashlib.sha256(os.fsencode(name) + b"\0" + encode(content)).hexdigest()
    return content.replace(marker, f"{marker}<!-- seal {digest[:12]} -->", 1)


def unsealed(content: str) -> str:
    return _SEAL.sub("", content)


def is_as_written(present: str, wanted: str, marker: str, name: str) -> bool:
    """Say whether the page that is present was written under this name, and may be replaced by the wanted one.

    A page that has only the marker is known by its title.
    """
    if _SEAL.search(present):
        return marker in present and sealed(unsealed(present), marker, name) == present
    return marker in present and present.partition(marker)[0] == wanted.partition(marker)[0]
