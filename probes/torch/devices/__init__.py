"""The devices that torch can be probed on, one to a module. Each imports torch only when its device is opened."""

import sys
from importlib.metadata import EntryPoint, entry_points

from matrix.model.errors import UserError
from probes.devices.device import CPU, split_device
from probes.devices.error_text import describe
from probes.torch.devices import cuda, mps, npu, plugin, xla, xpu
from probes.torch.devices.torch_device import TorchDevice

DEVICES = {"npu": npu.DEVICE, "cuda": cuda.DEVICE, "xpu": xpu.DEVICE, "mps": mps.DEVICE, "xla": xla.DEVICE, "cpu": CPU}
QUIRKS_GROUP = "matrix.torch_devices"


def find_torch_device(name: str) -> TorchDevice:
    """Describe a device, by our own adapter or else as a plugin, and then as its vendor amends that."""
    kind, _ = split_device(name)
    quirks = entry_points(group=QUIRKS_GROUP)
    known = [*DEVICES, *sorted(quirks.names - DEVICES.keys())]
    if kind not in known and not plugin.may_be_provided(kind):
        raise plugin.unknown_device(kind, known)
    others = [other for other in known if other != kind]
    device = TorchDevice(**vars(DEVICES[kind])) if kind in DEVICES else plugin.plugin_device(kind, others)
    return _amended(device, quirks[kind]) if kind in quirks.names else device


def _amended(device: TorchDevice, entry: EntryPoint) -> TorchDevice:
    subject = f"the quirks of {entry.name} ({entry.value})"
    had_torch = "torch" in sys.modules
    try:
        amended = entry.load()(device)
    except Exception as error:
        raise UserError(f"{subject} cannot be loaded: {describe(error)}") from None
    # The vendor's package would patch torch before the APIs are listed, and before the workers' variables are set.
    if not had_torch and "torch" in sys.modules:
        raise UserError(f"{subject} import torch as they load. They may do so only inside their functions.")
    if not isinstance(amended, TorchDevice):
        raise UserError(f"{subject} must return the device that they are given, or a copy with some fields replaced.")
    return amended
