"""The `predict` job: the probe's own run of cells, on the emulated device."""

import dataclasses

import msgspec

from matrix.emulator.cache import set_up
from matrix.frameworks import launch_for
from matrix.model.emulation import EMULATION_VARIABLE, Emulation, soc_named
from matrix.model.protocol import Launch


def emulation_variable(chip: str, cards: int = 1) -> dict[str, str]:
    """Set the emulator up if need be, and return the variable that makes `npu` the emulated device."""
    soc = soc_named(chip)
    wheel, cann = set_up()
    return {EMULATION_VARIABLE: msgspec.json.encode(Emulation(soc, str(wheel), str(cann), cards)).decode()}


def predicting_launch(chip: str) -> Launch:
    variable = emulation_variable(chip)
    launch = launch_for("torch", "npu")
    backend, service = "probes.torch.emulated:EmulatedBackend", "probes.emulator.predictor:Predictor"
    preload = tuple(name.partition(":")[0] for name in (service, backend))
    return dataclasses.replace(
        launch, backend=backend, service=service, variables=launch.variables | variable, preload=preload
    )
