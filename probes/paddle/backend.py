"""What Paddle provides to the shared probe code."""

import functools
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import paddle

from matrix.model.errors import UserError
from matrix.model.protocol import Survey
from matrix.model.run import Environment
from probes.calls.backend import Side, survey_of
from probes.calls.gradients import Autograd
from probes.cases.spec import ApiSpec
from probes.devices.device import split_device
from probes.paddle import catalogue
from probes.paddle.autograd import PaddleAutograd
from probes.paddle.devices import device_named
from probes.paddle.inventory import VERSION, take_inventory
from probes.paddle.side import PaddleSide
from probes.paddle.specs import PaddleSpec

_spec = functools.lru_cache(maxsize=4)(PaddleSpec)  # A worker measures the dtypes of one API in a row.


class PaddleBackend:
    def __init__(self, device: str) -> None:
        if (
            (0, 0) < (int(paddle.version.major), int(paddle.version.minor)) < (2, 6)
        ):  # A develop build has the version 0.0.
            raise UserError(f"Paddle {VERSION} is too old: the probe needs 2.6 or newer.")
        self._kind, self._index = split_device(device)
        self.quirks = device_named(device)
        self.autograd: Autograd = PaddleAutograd()
        self.host: Side = PaddleSide("cpu")
        name = "cpu" if self._kind == "cpu" else f"{self._kind}:{self._index}"
        self.device: Side = PaddleSide(name, self.quirks.take_ignored_error)

    def survey(self) -> Survey:
        return survey_of(take_inventory(also=catalogue.named_by_probes()), PaddleSpec)

    def open(self) -> Environment:
        paddle.disable_signal_handler()  # It would turn a crash into a slow stack dump that differs between runs.
        facts = self.quirks.open(self._index)
        self.cards = facts.cards
        # Some of Paddle's functions break with a newer NumPy.
        build = {"paddle": VERSION, "commit": paddle.version.commit[:7], "numpy": np.__version__}
        return facts.environment("paddle", VERSION, self._kind, build)

    def spec(self, api: str) -> ApiSpec:
        return _spec(api)

    def trace(self) -> AbstractContextManager[set[str]]:
        return nullcontext(set())  # Paddle logs every fallback, so nothing needs tracing.
