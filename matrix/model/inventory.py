"""The public names of one framework version, for commands that do not import the framework."""

from msgspec import Struct


class Entry(Struct, frozen=True, omit_defaults=True):
    alias_of: str = ""
    takes_tensor: bool | None = None  # It is None if the framework does not say.
    makes_tensor: bool = False  # It is set only for an API that takes no tensor.
    # These are other names of the same object, such as `torch.distributions.normal.Normal`.
    spellings: tuple[str, ...] = ()


class Inventory(Struct):
    framework: str
    version: str
    namespaces: list[str]
    apis: dict[str, Entry]
    # This maps each module or class to its members' names, joined by spaces. A name with a dot is a base class, whose
    # members count too.
    members: dict[str, str] = {}

    @property
    def spellings(self) -> dict[str, str]:
        """Return a map from each alternative spelling of an API to the name that tables use for it."""
        return {spelling: api for api, entry in self.apis.items() for spelling in entry.spellings}

    def lacks(self, api: str) -> bool:
        """Return True only if the API is known not to exist. Members of an unlisted module or class are unknown."""
        owner, _, name = api.rpartition(".")
        if owner not in self.members:
            return "." in owner and self.lacks(owner)
        return api not in self.apis and not name.startswith("_") and not self._has(owner, name)

    def _has(self, owner: str, name: str) -> bool:
        members = self.members[owner].split()
        return name in members or any(self._has(base, name) for base in members if "." in base)
