"""Describes Apple GPUs under torch."""

import platform
import subprocess

from probes.devices.device import CardInfo, Device, require_card


def _open(index: int) -> CardInfo:
    import torch

    require_card("mps", index, int(torch.backends.mps.is_available()), "It needs macOS and an Apple GPU.")
    chip = subprocess.check_output(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True)
    return CardInfo(chip=chip.strip(), versions={"macOS": platform.mac_ver()[0]})


DEVICE = Device(
    open=_open,
    # The fallback stays off, as it is by default, so a missing operator raises. A few operators fall back anyway.
    variables={"PYTORCH_ENABLE_MPS_FALLBACK": None, "PYTORCH_MPS_FAST_MATH": None},
    out_of_memory=r"MPS backend out of memory",
    fallback_notices=(r"The operator '([^']+)' is not currently supported on the MPS backend and will fall back",),
)
