"""A framework version's public names, for commands that import no framework."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from matrix.model.files import json_by_lines, read_json, write_atomically
from matrix.model.versions import same_version, version_order

FORMAT_VERSION = 2  # version 1 lacks only optional fields
_SHIPPED = Path(__file__).parent.parent / "inventories"


class Entry(Struct, frozen=True, omit_defaults=True):
    alias_of: str = ""
    takes_tensor: bool | None = None  # None where the framework does not say
    makes_tensor: bool = False  # said only of those that take none


class Inventory(Struct):
    framework: str
    version: str
    namespaces: list[str]
    apis: dict[str, Entry]
    # Of modules and classes, joined by spaces. One with a dot is a base class, whose members count too.
    members: dict[str, str] = {}

    def lacks(self, api: str) -> bool:
        """Whether it surely does not exist. Of an owner that was not listed, nothing is known."""
        owner, _, name = api.rpartition(".")
        if owner not in self.members:
            return "." in owner and self.lacks(owner)
        return api not in self.apis and not name.startswith("_") and not self._has(owner, name)

    def _has(self, owner: str, name: str) -> bool:
        members = self.members[owner].split()
        return name in members or any(self._has(base, name) for base in members if "." in base)


def write_inventory(folder: Path, inventory: Inventory) -> None:
    path = folder / f"{inventory.framework}-{inventory.version}.json"
    write_atomically(path, json_by_lines({"format_version": FORMAT_VERSION} | asdict(inventory), {"apis", "members"}))


def nearest_inventory(folder: Path, framework: str, version: str) -> Inventory | None:
    """That version's, else the last before it, else the oldest. The user's own come before those that we ship."""
    paths = {
        path.stem.partition("-")[2]: path for home in (_SHIPPED, folder) for path in home.glob(f"{framework}-*.json")
    }
    known = sorted(paths, key=version_order)
    earlier = [one for one in known if same_version(one, version) or version_order(one) < version_order(version)]
    chosen = earlier[-1] if earlier else known[0] if known else None
    return read_json(paths[chosen], Inventory, "inventory", FORMAT_VERSION) if chosen else None
