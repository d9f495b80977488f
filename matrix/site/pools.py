"""Storing each distinct value of the explorer's data once, under a short key."""

import base64
import hashlib
from typing import Any

import msgspec

_KEY_LENGTH = 5


class Pool:
    """Values by key. A key comes from its value, so that adding a value changes no other line of a file."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._keys: dict[bytes, str] = {}

    def key(self, value: object) -> str:
        encoded = msgspec.json.encode(value)
        if (key := self._keys.get(encoded)) is None:
            digest = base64.urlsafe_b64encode(hashlib.blake2b(encoded, digest_size=18).digest()).decode()
            length = _KEY_LENGTH
            while digest[:length] in self.values:
                length += 1
            self._keys[encoded] = key = digest[:length]
            self.values[key] = value
        return key


class ByTarget:
    """For each API, one short text for each target, in the order of the index."""

    def __init__(self) -> None:
        self._texts: dict[str, dict[int, str]] = {}

    def add(self, api: str, target: int, text: str) -> None:
        self._texts.setdefault(api, {})[target] = text

    def lines(self) -> dict[str, str]:
        """Join each API's texts with commas. A target that lacks the API has an empty one."""
        return {api: ",".join(own.get(at, "") for at in range(max(own) + 1)) for api, own in self._texts.items()}
