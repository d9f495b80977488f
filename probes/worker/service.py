"""What every worker's service does: open the device, and notice when it stops working."""

import functools
import pkgutil
import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from typing import cast

import numpy as np
from msgspec.structs import replace

from matrix.model.cells import Cell, Depth, Reason, Status
from matrix.model.errors import CardFault
from matrix.model.protocol import DeviceInfo, Stage, Step, Survey
from probes.calls.backend import Backend, Side
from probes.calls.patched_side import PatchedSide
from probes.calls.steps import STEPS
from probes.devices.patches import Patches
from probes.trial.trial import Attempt
from probes.trial.verdict import grave_error, left_unusable
from probes.worker.fallback import FallbackWatch, Sighting
from probes.worker.health import CANARIES, Health


class DeviceService:
    def __init__(self, backend: str, device: str, log: Path, report: Callable[[Step], None]) -> None:
        warnings.simplefilter("ignore")
        np.seterr(all="ignore")
        self.backend: Backend = pkgutil.resolve_name(backend)(device)
        self.watch = FallbackWatch(self.backend, log)
        self._report = report

    def survey(self) -> Survey:
        return self.backend.survey()

    @functools.cached_property
    def apis(self) -> Collection[str]:
        """The APIs that have a probe."""
        return self.backend.survey().probes

    def open(self) -> DeviceInfo:
        backend, quirks = self.backend, self.backend.quirks
        patches = Patches(quirks.patched_package)
        try:
            self.environment = backend.open()
        except CardFault as fault:
            raise CardFault(self._with_advice(str(fault))) from None
        if patches.make_switchable():
            backend.host = cast(Side, PatchedSide(backend.host, patches, uses_patches=False))
            backend.device = cast(Side, PatchedSide(backend.device, patches, uses_patches=True))
        self.silent_kernels = quirks.silent_kernels()
        return DeviceInfo(
            self.environment,
            self.silent_kernels,
            len(CANARIES),
            backend.cards,
            known_exits=quirks.known_exits,
            helper_bytes=quirks.helper_bytes,
            hang_seconds=quirks.hang_seconds,
        )

    def select_canary(self, canary: int) -> str:
        self.health = Health(self.backend.device, canary)
        with STEPS.unannounced():
            return self._with_advice(self._trouble())

    def begin(self, confirming: bool) -> None:
        """Start a cell. When confirming, report each step before it runs, since the last worker may have died on it."""
        STEPS.listener = self._report if confirming else None
        STEPS.key = ""
        STEPS.announce(Stage.REFERENCE)

    def device_trouble(self, attempts: list[Attempt], dtype: str, depth: Depth) -> Cell | None:
        """Return the cell to report instead, if some error was grave or the device no longer works."""
        if grave := grave_error(attempts, dtype, depth, self.backend.quirks):
            return grave
        with STEPS.unannounced():  # If the canary kills the worker, the last call is to blame.
            trouble = self._trouble() if attempts else ""
        return left_unusable(attempts, dtype, depth, trouble) if trouble else None

    def with_fallback(self, cell: Cell, sighting: Sighting) -> Cell:
        if cell.status in (Status.UNSUPPORTED, Status.UNTESTED):
            return cell
        names = {operator.partition(".")[0] for operator in sighting.reached}
        right = cell.status is Status.SUPPORTED or cell.reason is Reason.DEVICE  # A fallback may leave it on the host.
        return replace(
            cell,
            status=Status.FALLBACK if sighting.on_host and right else cell.status,
            host_operators=tuple(sorted(sighting.on_host)),
            silent_host_operators=tuple(sorted(names & self.silent_kernels.keys())),
        )

    def _with_advice(self, trouble: str) -> str:
        advice = self.backend.quirks.advice(trouble)
        return f"{trouble.rstrip('.')}. {advice}" if advice else trouble

    def _trouble(self) -> str:
        with self.watch.observe(traced=False):
            return self.health.trouble()
