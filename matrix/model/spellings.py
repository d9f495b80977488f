"""The several public names of one API, such as `torch.distributions.Normal` and `torch.distributions.normal.Normal`."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property


class Spellings:
    """Finds the name under which a table lists an API."""

    def __init__(self, usual_names: Mapping[str, str], name_lists: Mapping[str, Sequence[str]] | None = None) -> None:
        self.usual_names = usual_names  # Each other spelling, with the name that runs use.
        self._name_lists = name_lists or {}  # These hold the base classes of each class.

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        """Each name that has another spelling, with all of its spellings. The usual one comes first."""
        groups: dict[str, list[str]] = {}
        for spelling, usual in self.usual_names.items():
            groups[spelling] = groups.setdefault(usual, [usual])
            groups[usual].append(spelling)
        return groups

    def of(self, api: str) -> list[str]:
        """Return every spelling of an API, starting with the given one. A member has those of its class."""
        owner, _, member = api.rpartition(".")
        members = (f"{other}.{member}" for other in self._groups.get(owner, ()))
        return list(dict.fromkeys([api, *self._groups.get(api, ()), *members]))

    def find(self, api: str, listed: Container[str]) -> str | None:
        """Return the API's name among the listed ones. An inherited member may be listed on its base class."""
        if api in listed:
            return api
        return next((name for name in (*self.of(api), *self._on_base_classes(api)) if name in listed), None)

    def _on_base_classes(self, api: str) -> Iterator[str]:
        owner, _, member = api.rpartition(".")
        for base in self._name_lists.get(f"{self.usual_names.get(owner, owner)}.__mro__", ()):
            yield from self.of(f"{base}.{member}")
