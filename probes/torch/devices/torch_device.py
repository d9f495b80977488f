"""What the probe must know about a device under torch, beyond what holds under any framework."""

from collections.abc import Callable
from dataclasses import dataclass

from probes.devices.device import Device
from probes.torch.devices import runtime


@dataclass(frozen=True)
class TorchDevice(Device):
    # Both of these take the kind of device first.
    synchronize: Callable[[str], None] = runtime.synchronize
    seed: Callable[[str, int], None] = runtime.seed_device
    # It is True if the device may fall back with no warning, so that every cell is traced to look for that.
    traces_fallbacks: bool = False
    # If the device counts its fallbacks, this returns the operators that fell back since it was last called.
    counted_fallbacks: Callable[[], set[str]] = set
