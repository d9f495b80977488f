"""A framework version's public names, for commands that import no framework."""

from msgspec import Struct


class Entry(Struct, frozen=True, omit_defaults=True):
    alias_of: str = ""
    takes_tensor: bool | None = None  # None where the framework does not say
    makes_tensor: bool = False  # This is said only of an API that takes none.
    spellings: tuple[str, ...] = ()  # Other names of the same object, such as `torch.distributions.normal.Normal`.


class Inventory(Struct):
    framework: str
    version: str
    namespaces: list[str]
    apis: dict[str, Entry]
    # Of modules and classes, joined by spaces. One with a dot is a base class, whose members count too.
    members: dict[str, str] = {}

    @property
    def spellings(self) -> dict[str, str]:
        """Each other spelling of an API, with the name that its row has."""
        return {spelling: api for api, entry in self.apis.items() for spelling in entry.spellings}

    def lacks(self, api: str) -> bool:
        """Whether it surely does not exist. Of an owner that was not listed, nothing is known."""
        owner, _, name = api.rpartition(".")
        if owner not in self.members:
            return "." in owner and self.lacks(owner)
        return api not in self.apis and not name.startswith("_") and not self._has(owner, name)

    def _has(self, owner: str, name: str) -> bool:
        members = self.members[owner].split()
        return name in members or any(self._has(base, name) for base in members if "." in base)
