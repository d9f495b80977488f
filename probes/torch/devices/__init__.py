"""One module for each device's quirks. They import torch only when a device is opened."""

from probes.devices.device import CPU
from probes.torch.devices import cuda, mps, npu, xpu

DEVICES = {"npu": npu.DEVICE, "cuda": cuda.DEVICE, "xpu": xpu.DEVICE, "mps": mps.DEVICE, "cpu": CPU}
