"""torch, as the shared probe code needs it."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import torch

from matrix.model.errors import CardFault, UserError
from matrix.model.protocol import Survey
from matrix.model.run import Environment
from probes.backend import Autograd, Side, survey_of
from probes.book import finished
from probes.device import find_device, split_device
from probes.recipe import Check, Recipe
from probes.scrub import describe
from probes.torch import catalogue, tracing
from probes.torch.autograd import TorchAutograd, signatures
from probes.torch.devices import DEVICES
from probes.torch.inventory import VERSION, base_classes, resolve, take_inventory
from probes.torch.side import TorchSide

_FRAGILE = (
    r"scatter|index_(copy|put|add|reduce)|put_?$|__setitem__|[uU]npool|as_strided|sparse|resize|set_|lu_|ldl_|_unsafe"
    r"|ctc|CTC|[eE]mbedding|fractional|Fractional|segment|distributions|optim|rnn\.|cholesky|eigh|eigvalsh"
    r"|searchsorted|bucketize|Transformer|[aA]ttention|RNN|LSTM|GRU|lowrank|multilabel|MultiLabel|native_batch_norm"
)
_HEAVY = (
    r"linalg|\.nn\.[A-Z]|svd|qr|det$|inverse|solve|matrix_|pca|lu$|lu_|orgqr|attention|conv|dist$|isin|unique|gamma"
    r"|zeta|polynomial|tolist|bincount|one_hot|histogram|stft|grid_s|space$|\.r?sample$|\.entropy$|VonMises"
    r"|native_batch_norm"
)
_TRAITS = {
    "fragile": _FRAGILE,
    "heavy": _HEAVY,
    "stepwise": r"linalg\.(eig|ldl_)|Transformer|[aA]ttention|RNN|LSTM|GRU|rnn\.|multilabel|MultiLabel",
    "factorises": r"\.(lu|lu_factor|lu_factor_ex|lstsq)$",
    "rigid": r"sparse_\w+_tensor|ctc|CTC|segment|[uU]npool|lowrank",
}


class TorchBackend:
    def __init__(self, device: str) -> None:
        if torch.__version__ < (2, 7):
            raise UserError(f"torch {VERSION} is too old: the probe needs 2.7 or newer.")
        self._kind, self._index = split_device(device)
        self.quirks = find_device(device, DEVICES)
        self.autograd: Autograd = TorchAutograd()
        self.host: Side = TorchSide("cpu")
        self.device: Side = TorchSide("cpu" if self._kind == "cpu" else f"{self._kind}:{self._index}")

    def survey(self) -> Survey:
        inventory = take_inventory(also=catalogue.named_by_probes())
        return replace(survey_of(inventory, catalogue.probe_for), name_lists=base_classes(inventory.apis))

    def open(self) -> Environment:
        try:
            facts = self.quirks.open(self._index)
        except RuntimeError as error:
            raise CardFault(f"the device {self._kind} could not be opened: {describe(error)}") from None
        self.cards = facts.cards
        if self.quirks.fallback_notices:
            torch.set_warn_always(True)  # makes torch's own once-only warnings repeat
        return facts.environment("torch", VERSION, self._kind, {"torch": str(torch.__version__)})

    def probe(self, api: str) -> Recipe | Check:
        probe = catalogue.probe_for(api)
        assert probe is not None
        return finished(api, probe, resolve(api), _TRAITS)

    def signatures(self, api: str) -> list[dict[str, Any]]:
        return signatures(api)

    def trace(self) -> AbstractContextManager[set[str]]:
        return tracing.trace(self._kind)
