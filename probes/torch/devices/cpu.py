"""The CPU as a device: a standing test for false alarms."""

import platform

from probes.device import Device, Facts, require_card


def _open(index: int) -> Facts:
    require_card("cpu", index, 1, "")
    return Facts(chip=platform.machine(), product="CPU")


DEVICE = Device(open=_open, variables={"CUDA_VISIBLE_DEVICES": ""}, forkable=True)
