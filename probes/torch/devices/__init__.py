"""The devices that torch can be probed on, one to a module. Each imports torch only when its device is opened."""

from probes.devices.device import CPU
from probes.torch.devices import cuda, mps, npu, xpu

DEVICES = {"npu": npu.DEVICE, "cuda": cuda.DEVICE, "xpu": xpu.DEVICE, "mps": mps.DEVICE, "cpu": CPU}
