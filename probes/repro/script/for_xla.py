"""What a script for torch_xla has in place of the functions that need a `torch.<device>` module."""

from probes.torch.devices.xla import seed_device, synchronize

__all__ = ["seed_device", "synchronize"]
