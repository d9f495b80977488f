"""What a framework's package provides to the shared probe code."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from matrix.model.inventory import Inventory
from matrix.model.protocol import ProbeKind, Survey
from matrix.model.run import Environment
from probes.device import Device
from probes.recipe import Check, Recipe


class Side(Protocol):
    """One place to compute: the CPU, or the device under test."""

    name: str

    def activate(self) -> None:
        """Make this the place where the framework creates tensors, if it has such a setting."""

    def place(self, argument: Any) -> Any:
        """The framework's form of a `Tensor`, `DType` or `DEVICE`; anything else as it is."""

    def read(self, result: Any) -> Any:
        """The reverse, for one leaf of a result."""

    def synchronize(self) -> None: ...

    def seed(self, seed: int) -> None: ...


class Autograd(Protocol):
    def is_differentiable(self, value: Any) -> bool:
        """Whether it is a float or complex tensor of the framework's."""

    def as_input(self, tensor: Any) -> Any:
        """A leaf with the same values, which takes a gradient."""

    def gradients(self, outputs: list[tuple[Any, Any]], inputs: list[Any]) -> Any:
        """Given each output with its upstream gradient. Raises if none of them depends on an input."""


class Backend(Protocol):
    autograd: Autograd
    quirks: Device
    host: Side
    device: Side
    cards: int  # known once it is open

    def survey(self) -> Survey:
        """List the APIs. Called before `open`, so no vendor has patched the framework yet."""

    def open(self) -> Environment: ...

    def probe(self, api: str) -> Recipe | Check: ...

    def signatures(self, api: str) -> list[dict[str, Any]]:
        """For each overload, its parameters' names and defaults."""

    def trace(self) -> AbstractContextManager[set[str]]:
        """On exit, the set holds every operator that was dispatched to the device, nested ones too."""


def survey_of(inventory: Inventory, probe_for: Callable[[str], Recipe | Check | None]) -> Survey:
    kinds = {Check: ProbeKind.BEHAVIOUR, Recipe: ProbeKind.PER_DTYPE}
    return Survey(inventory, {api: kinds[type(probe)] for api in inventory.apis if (probe := probe_for(api))})
