"""What a device's module declares: its switches, and what its errors and warnings mean."""

import platform
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from matrix.model.errors import UserError, suggestion
from matrix.model.run import Environment, SilentKernel

NEVER = "(?!)"
# The order of a sum must not depend on the machine's cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Facts:
    chip: str
    product: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    cards: int = 1  # that are visible

    def environment(self, framework: str, version: str, device: str, build: dict[str, str]) -> Environment:
        product = self.product or self.chip
        return Environment(framework, version, device, self.chip, product, build | self.versions, self.settings)


@dataclass(frozen=True)
class Device:
    open: Callable[[int], Facts]  # card index -> facts; raises UserError if there is no such card
    variables: dict[str, str | None] = field(default_factory=dict)
    # Whether importing the framework leaves this device's driver alone.
    forkable: bool = False
    # Patterns for the text of an error.
    fatal: str = NEVER
    timed_out: str = NEVER
    out_of_memory: str = NEVER
    broken_install: str = NEVER
    # Patterns for a warning that work went to the host; a group, if any, holds the operator.
    fallback_notices: tuple[str, ...] = ()
    # Whether such a warning comes only once a process, so that later cells must be traced.
    warns_once: bool = False
    silent_kernels: Callable[[], dict[str, SilentKernel]] = dict


def split_device(name: str) -> tuple[str, int]:
    parts = re.fullmatch(r"(\w+)(?::(\d{1,4}))?", name)
    if not parts:
        raise UserError(f"cannot read the device {name!r}. Write it as `npu`, `npu:1`, `npu:0,1` or `npu:all`.")
    return parts[1], int(parts[2] or 0)


def find_device(name: str, devices: Mapping[str, Device]) -> Device:
    kind, _ = split_device(name)
    if kind not in devices:
        raise UserError(f"unknown device {kind!r}. Choose from {', '.join(devices)}.{suggestion(kind, devices)}")
    return devices[kind]


def require_card(kind: str, index: int, count: int, hint: str) -> int:
    if not count:
        raise UserError(f"no {kind} device is available. {hint}")
    if index >= count:
        raise UserError(f"there is no {kind}:{index}; {count} visible, numbered from 0.")
    return count


def _open_cpu(index: int) -> Facts:
    require_card("cpu", index, 1, "")
    return Facts(chip=platform.machine(), product="CPU")


# The CPU takes the same path as any device, which makes it a standing test for false alarms.
CPU = Device(open=_open_cpu, variables={"CUDA_VISIBLE_DEVICES": ""}, forkable=True)
