"""torch's backend for the emulated NPU. The fork server imports this, so that a new worker starts at once."""

import sys
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import torch

from matrix.model.protocol import Survey
from probes.emulator.ledger import LEDGER
from probes.emulator.memory import is_on_device, on_cpu, write
from probes.emulator.start import start
from probes.torch.backend import TorchBackend
from probes.torch.side import TorchSide, from_torch

_SURVEY = TorchBackend("cpu").survey()  # The APIs are listed before torch_npu patches torch.
start()


class EmulatedBackend(TorchBackend):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.device = _EmulatedSide(self.device.name)

    def survey(self) -> Survey:
        # A scan tells by these whether a name of the vendor's exists.
        modules = {"torch_npu": sys.modules["torch_npu"], "torch.npu": torch.npu}
        names = {name: sorted(one for one in dir(module) if one[0] != "_") for name, module in modules.items()}
        return replace(_SURVEY, name_lists=_SURVEY.name_lists | names)

    def trace(self) -> AbstractContextManager[set[str]]:
        return LEDGER.trace()


class _EmulatedSide(TorchSide):
    """Values go straight to and from memory, so that no copy counts as the API's work."""

    def moved(self, tensor: Any) -> Any:
        placed = torch.empty(tensor.shape, dtype=tensor.dtype, device=self.name)
        write(placed, tensor)
        return placed

    def read(self, result: Any) -> Any:
        if is_on_device(result) and not (result.is_quantized or result._is_zerotensor()):
            with torch.no_grad():
                return from_torch(on_cpu(result).clone())
        return super().read(result)
