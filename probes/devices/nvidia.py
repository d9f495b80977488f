"""Describes NVIDIA GPUs under any framework. After a device-side error, every later call in the process fails."""

from collections.abc import Callable

from probes.devices.device import CardInfo, Device


def device(open_card: Callable[[int], CardInfo]) -> Device:
    return Device(
        open=open_card,
        variables={"CUDA_LAUNCH_BLOCKING": "1", "NVIDIA_TF32_OVERRIDE": "0", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": None},
        fatal=r"device-side assert triggered|illegal (?:memory access|instruction)|misaligned address|launch failure",
        timed_out=r"launch timed out",
        out_of_memory=r"[Oo]ut of memory|ALLOC_FAILED",
        broken_install=r"no kernel image is available|failed to open libnvrtc",
    )
