"""Whether the device still computes, and which dtypes it can hold at all."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from matrix.model.cells import Status
from probes.calls.backend import Side
from probes.calls.execution import execute
from probes.calls.steps import cause, preparing
from probes.cases.case import Draw, Tensor, call, exactly
from probes.cases.numerics import bits, is_inexact
from probes.cases.recipe import Recipe
from probes.devices.error_text import describe

# There are several, because the device under test may be faulty in any one of them.
CANARIES: tuple[Callable[[Any, Any], Any], ...] = (operator.add, operator.mul, operator.sub)


class Health:
    def __init__(self, device: Side, canary: int) -> None:
        self._device = device
        self._canary = Recipe(CANARIES[canary])
        self._checks = itertools.count()
        self._transfers: dict[str, tuple[Status, str] | None] = {}

    def trouble(self) -> str:
        """Return what is wrong with the device, or an empty string."""
        # The values are new each time, because a dead queue may return the last right answer's memory.
        left, right = np.arange(4.0) + next(self._checks) % 251, np.array([2.0, 3.0, 5.0, 7.0])
        try:
            result = execute(self._device, self._canary, call(exactly(left, "fp32"), exactly(right, "fp32")))
        except Exception as error:
            return describe(cause(error))
        if np.array_equal(result.tensors[0].values, self._canary.function(left, right)):
            return ""
        return "a tiny computation gives a wrong answer"

    def transfer_trouble(self, dtype: str) -> tuple[Status, str] | None:
        """Return why a tensor of this dtype does not survive a trip to the device and back, or None if it does."""
        if dtype not in self._transfers:
            self._transfers[dtype] = self._round_trip(Draw(dtype, 0)(16, low=1))
        return self._transfers[dtype]

    def _round_trip(self, sent: Tensor) -> tuple[Status, str] | None:
        try:
            with preparing():
                self._device.activate()
                placed = self._device.place(sent)
                self._device.synchronize()
                back: Tensor = self._device.read(placed)
        except Exception as error:
            return Status.UNSUPPORTED, describe(cause(error))
        if back.dtype != sent.dtype:
            narrower = bits(back.dtype) < bits(sent.dtype)
            return Status.DOWNCAST if narrower else Status.UNSUPPORTED, f"arrives as {back.dtype}"
        if np.array_equal(back.values, sent.values):
            return None
        if is_inexact(sent.dtype) and np.allclose(back.values, sent.values, rtol=1e-3):
            return Status.DOWNCAST, "comes back rounded"
        if np.iscomplexobj(sent.values) and not back.values.imag.any():
            return Status.UNSUPPORTED, "comes back without its imaginary part"
        return Status.UNSUPPORTED, "comes back changed"
