"""What torch provides to the shared probe code."""

import functools
import re
from contextlib import AbstractContextManager
from dataclasses import replace

import torch

from matrix.model.errors import CardFault, UserError
from matrix.model.inventory import Entry
from matrix.model.protocol import ProbeKind, Survey
from matrix.model.run import Environment
from probes.calls.backend import Side, survey_of
from probes.calls.gradients import Autograd
from probes.cases.spec import ApiSpec
from probes.devices.device import Device, split_device
from probes.devices.error_text import describe
from probes.torch import catalogue, tracing
from probes.torch.autograd import TorchAutograd
from probes.torch.devices import find_torch_device
from probes.torch.inventory import VERSION, base_classes, take_inventory, undocumented
from probes.torch.scenarios import SCENARIOS
from probes.torch.side import TorchSide
from probes.torch.specs import TorchSpec

# A device may implement these through its fallback, but bringing values to the host is what they are for.
_TRANSFERS = {"aten::_local_scalar_dense", "aten::_to_copy", "aten::copy_", "aten::_copy_from"}
_spec = functools.lru_cache(maxsize=4)(TorchSpec)  # A worker measures the dtypes of one API in a row.


class TorchBackend:
    def __init__(self, device: str) -> None:
        if torch.__version__ < (2, 7):
            raise UserError(f"torch {VERSION} is too old: the probe needs 2.7 or newer.")
        self._kind, self._index = split_device(device)
        self._device = find_torch_device(device)
        self.quirks: Device = self._device
        self.traces_fallbacks = self._device.traces_fallbacks
        self._traced_fallbacks: set[str] = set()
        self._is_open = False
        self.autograd: Autograd = TorchAutograd()
        self.host: Side = TorchSide("cpu")
        self.device: Side = TorchSide("cpu" if self._kind == "cpu" else f"{self._kind}:{self._index}", self._device)

    def survey(self) -> Survey:
        inventory = take_inventory(also=catalogue.named_by_probes())
        name_lists = base_classes(inventory.apis) | undocumented(inventory.apis)
        survey = replace(survey_of(inventory, TorchSpec), name_lists=name_lists)
        # Looking these names up would import most of torch. A scenario says so itself if this version lacks one.
        inventory.apis |= {api: Entry() for api in SCENARIOS if api not in inventory.apis}
        survey.probes.update(dict.fromkeys(SCENARIOS, ProbeKind.BEHAVIOUR))
        named = (*SCENARIOS, *survey.on_ranks)
        modules = {match[0] for api in named if (match := re.match(r"torch\.[a-z]\w*(?=\.)", api))}
        inventory.namespaces = list(dict.fromkeys([*inventory.namespaces, *sorted(modules)]))
        return replace(survey, on_ranks=survey.on_ranks | {api for api in SCENARIOS if SCENARIOS[api].on_ranks})

    def open(self) -> Environment:
        try:
            facts = self.quirks.open(self._index)
        except RuntimeError as error:
            raise CardFault(f"the device {self._kind} could not be opened: {describe(error)}") from None
        self.cards, self._is_open = facts.cards, True
        if self.quirks.fallback_notices:
            torch.set_warn_always(True)  # This makes torch's own once-only warnings repeat.
        return facts.environment("torch", VERSION, self._kind, {"torch": str(torch.__version__)})

    def spec(self, api: str) -> ApiSpec:
        return _spec(api)

    def trace(self) -> AbstractContextManager[set[str]]:
        return tracing.trace(self._kind, self._traced_fallbacks if self.traces_fallbacks else set())

    def take_fallbacks(self) -> set[str]:
        found = self._traced_fallbacks | (self._device.counted_fallbacks() if self._is_open else set())
        self._traced_fallbacks.clear()
        return {operator for operator in found if operator.partition(".")[0] not in _TRANSFERS}
