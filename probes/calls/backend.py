"""What a framework's package provides to the shared probe code."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from msgspec.structs import replace

from matrix.model.inventory import Inventory
from matrix.model.protocol import ProbeKind, Survey
from matrix.model.run import Environment
from probes.calls.gradients import Autograd
from probes.cases.recipe import OnRanks, Recipe
from probes.cases.spec import ApiSpec
from probes.devices.device import Device


class Side(Protocol):
    """One place to compute: the CPU, or the device under test."""

    name: str

    def activate(self) -> None:
        """Make this the place where the framework creates tensors, if it has such a setting."""

    def place(self, argument: Any) -> Any:
        """Turn a `Tensor`, `DType` or `DEVICE` into the framework's own. Anything else comes back as it is."""

    def cast(self, tensor: Any, dtype: Any) -> Any:
        """Convert one of the framework's tensors where it is."""

    def read(self, result: Any) -> Any:
        """Turn one leaf of a result into a `Tensor` or `DType`, if it is one of the framework's."""

    def synchronize(self) -> None: ...

    def seed(self, seed: int) -> None: ...


class Backend(Protocol):
    autograd: Autograd
    quirks: Device
    host: Side
    device: Side
    cards: int  # This is known once the device is open.

    def survey(self) -> Survey:
        """List the APIs. This is called before `open`, when no vendor has patched the framework yet."""

    def open(self) -> Environment: ...

    def spec(self, api: str) -> ApiSpec: ...

    def trace(self) -> AbstractContextManager[set[str]]:
        """Trace a block. After it, the set holds every operator that was dispatched to the device, nested ones too."""


def survey_of(inventory: Inventory, spec_of: Callable[[str], ApiSpec]) -> Survey:
    """Add to an inventory what the specs know: each API's kind of probe, and its other spellings."""
    probes, on_ranks, taken = {}, set(), set(inventory.apis)
    # A spelling leads to one row. If several rows are the same object, it leads to the one with the shortest name.
    for spec in map(spec_of, sorted(inventory.apis, key=lambda api: (len(api), api))):
        if spec.probe:
            per_dtype = spec.probe.per_dtype if isinstance(spec.probe, OnRanks) else isinstance(spec.probe, Recipe)
            probes[spec.name] = ProbeKind.PER_DTYPE if per_dtype else ProbeKind.BEHAVIOUR
        if isinstance(spec.probe, OnRanks):
            on_ranks.add(spec.name)
        if spellings := tuple(name for name in spec.spellings if name not in taken):
            inventory.apis[spec.name] = replace(inventory.apis[spec.name], spellings=spellings)
            taken.update(spellings)
    return Survey(inventory, probes, on_ranks=frozenset(on_ranks))
