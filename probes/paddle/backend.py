"""Paddle, as the shared probe code needs it."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import paddle

from matrix.model.errors import UserError
from matrix.model.protocol import Survey
from matrix.model.run import Environment
from probes.backend import Autograd, Side, survey_of
from probes.book import finished
from probes.depth.arguments import python_signatures
from probes.device import split_device
from probes.paddle import catalogue
from probes.paddle.autograd import PaddleAutograd
from probes.paddle.devices import device_named
from probes.paddle.inventory import VERSION, resolve, take_inventory
from probes.paddle.side import PaddleSide
from probes.recipe import Check, Recipe

# Paddle checks few indices against their bounds, so every API that takes them is here.
_FRAGILE = (
    r"scatter|gather|index|put_|take|item__|unpool|as_strided|sparse|resize|set_|lu_|ctc|embedding|cholesky|eig"
    r"|gammainc|searchsorted|bucketize|multiplex|nll_|cross_entropy|hsigmoid|margin|dice|one_hot|sequence_mask"
    r"|fractional|lowrank|attention|fill_diag|expand|broadcast_to|npair|log_softmax|ormqr|householder|coalesce|indices"
    r"|values|nnz|dense|crows|cols|view|unfold"
)
_HEAVY = (
    r"linalg|svd|qr|det$|inv|solve|matrix_|pca|lu$|lu_|lstsq|cond|attention|conv|dist$|isin|unique|gamma|tolist"
    r"|bincount|histogram|stft|grid_s|gcd|lcm"
)
_TRAITS = {
    "fragile": _FRAGILE,
    "heavy": f"{_FRAGILE}|{_HEAVY}",
    "stepwise": r"eig|attention",
    "rigid": r"ctc|rnnt|unpool|lowrank|as_strided|set_|resize|lu_|multiplex|hsigmoid|gather_tree|ormqr|householder"
    r"|solve",
}


class PaddleBackend:
    def __init__(self, device: str) -> None:
        if (0, 0) < (int(paddle.version.major), int(paddle.version.minor)) < (2, 6):  # 0.0 is a develop build
            raise UserError(f"Paddle {VERSION} is too old: the probe needs 2.6 or newer.")
        self._kind, self._index = split_device(device)
        self.quirks = device_named(device)
        self.autograd: Autograd = PaddleAutograd()
        self.host: Side = PaddleSide("cpu")
        self.device: Side = PaddleSide("cpu" if self._kind == "cpu" else f"{self._kind}:{self._index}")

    def survey(self) -> Survey:
        return survey_of(take_inventory(also=catalogue.named_by_probes()), catalogue.probe_for)

    def open(self) -> Environment:
        paddle.disable_signal_handler()  # it would turn a crash into a slow, unrepeatable stack dump
        facts = self.quirks.open(self._index)
        self.cards = facts.cards
        # Some of Paddle's functions break with a newer NumPy.
        build = {"paddle": VERSION, "commit": paddle.version.commit[:7], "numpy": np.__version__}
        return facts.environment("paddle", VERSION, self._kind, build)

    def probe(self, api: str) -> Recipe | Check:
        probe = catalogue.probe_for(api)
        assert probe is not None
        return finished(api, probe, resolve(api), _TRAITS)

    def signatures(self, api: str) -> list[dict[str, Any]]:
        return python_signatures(resolve(api))

    def trace(self) -> AbstractContextManager[set[str]]:
        return nullcontext(set())  # every fallback is logged, so nothing needs tracing
