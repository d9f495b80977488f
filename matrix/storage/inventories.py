"""Reads and writes inventories, both the user's own and those that ship with the tool."""

from pathlib import Path

from msgspec.structs import asdict

from matrix.model.inventory import Inventory
from matrix.model.versions import same_version, version_order
from matrix.storage.files import json_by_lines, read_json, write_atomically

FORMAT_VERSION = 2  # Version 1 lacks only optional fields.
_SHIPPED = Path(__file__).parent.parent / "inventories"


def write_inventory(folder: Path, inventory: Inventory) -> None:
    path = folder / f"{inventory.framework}-{inventory.version}.json"
    write_atomically(path, json_by_lines({"format_version": FORMAT_VERSION} | asdict(inventory), {"apis", "members"}))


def nearest_inventory(folder: Path | None, framework: str, version: str) -> Inventory | None:
    """Return the inventory of that version, else of the latest earlier version, else the oldest one.

    An inventory in `folder` takes priority over a shipped one of the same version.
    """
    folders = filter(None, (_SHIPPED, folder))
    paths = {
        path.stem.partition("-")[2]: path
        for parent_folder in folders
        for path in parent_folder.glob(f"{framework}-*.json")
    }
    known = sorted(paths, key=version_order)
    earlier = [one for one in known if same_version(one, version) or version_order(one) < version_order(version)]
    chosen = earlier[-1] if earlier else known[0] if known else None
    return read_json(paths[chosen], Inventory, "inventory", FORMAT_VERSION) if chosen else None
