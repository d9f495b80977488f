"""The description of a kind of device: how to open it, its settings, and what its errors and warnings mean."""

import platform
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from matrix.model.errors import UserError
from matrix.model.protocol import KnownExit
from matrix.model.run import Environment, SilentKernel

NEVER = "(?!)"  # This pattern matches nothing.
# Use one thread, so that the order of a sum does not depend on the number of cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@dataclass(frozen=True)
class CardInfo:
    """What opening a card reveals about the chip, its software and its settings."""

    chip: str
    product: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    cards: int = 1  # This is the number of visible cards.

    def environment(self, framework: str, version: str, device: str, build: dict[str, str]) -> Environment:
        product = self.product or self.chip
        return Environment(framework, version, device, self.chip, product, build | self.versions, self.settings)


@dataclass(frozen=True)
class Device:
    open: Callable[[int], CardInfo]  # This takes a card's index, and raises `UserError` if there is no such card.
    variables: dict[str, str | None] = field(default_factory=dict)
    # It is True if importing the framework does not load this device's driver, so that workers can be forked.
    forkable: bool = False
    # These four patterns are matched against the text of an error.
    fatal: str = NEVER
    timed_out: str = NEVER
    out_of_memory: str = NEVER
    broken_install: str = NEVER
    # These patterns match a warning about a fallback to the CPU. A capture group, if any, holds the operator.
    fallback_notices: tuple[str, ...] = ()
    # It is True if each warning appears only once in a process, so that later cells must be traced instead.
    warns_once: bool = False
    silent_kernels: Callable[[], dict[str, SilentKernel]] = dict
    # Opening the device may replace functions of this package, such as "torch". The reference uses the originals.
    patched_package: str = ""
    # This returns and clears the text of a failure that the framework did not raise, or returns an empty string.
    take_ignored_error: Callable[[], str] = str
    known_exits: tuple[KnownExit, ...] = ()
    # Given why the device cannot be opened or used at all, this returns what to do about it, or an empty string.
    advice: Callable[[str], str] = lambda trouble: ""
    helper_bytes: int = 0  # This is the host memory of the processes that the driver starts beside each worker.
    hang_seconds: float = 0  # A hung kernel can hold its card for this long, even after its process is killed.


def split_device(name: str) -> tuple[str, int]:
    """Return the kind and the card index of a name such as `npu:1`."""
    parts = re.fullmatch(r"(\w+)(?::(\d{1,4}))?", name)
    if not parts:
        raise UserError(f"cannot read the device {name!r}. Write it as `npu`, `npu:1`, `npu:0,1` or `npu:all`.")
    return parts[1], int(parts[2] or 0)


def require_card(kind: str, index: int, count: int, hint: str) -> int:
    """Return `count`, or raise `UserError` if there is no card with this index."""
    if not count:
        raise UserError(f"no {kind} device is available. {hint}")
    if index >= count:
        raise UserError(f"there is no {kind}:{index}; {count} visible, numbered from 0.")
    return count


def _open_cpu(index: int) -> CardInfo:
    require_card("cpu", index, 1, "")
    return CardInfo(chip=platform.machine(), product="CPU")


# The CPU is probed like any other device, so every CPU run also tests the probe for false alarms.
CPU = Device(open=_open_cpu, variables={"CUDA_VISIBLE_DEVICES": ""}, forkable=True)
