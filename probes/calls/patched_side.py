"""A side in a process where a vendor has patched the framework."""

from typing import Any

from probes.calls.backend import Side
from probes.devices.patches import Patches


class PatchedSide:
    """Behaves as the given side, and turns the vendor's patches on or off whenever it is activated."""

    def __init__(self, side: Side, patches: Patches, uses_patches: bool) -> None:
        self._side, self._patches, self._uses_patches = side, patches, uses_patches

    def activate(self) -> None:
        self._patches.in_use = self._uses_patches
        self._side.activate()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._side, name)
