"""Describes NVIDIA GPUs under torch, which never falls back to the CPU for them."""

from probes.devices import nvidia
from probes.devices.device import CardInfo, require_card


def _open(index: int) -> CardInfo:
    import torch

    hint = "Check the driver, CUDA_VISIBLE_DEVICES, and that this is a CUDA build of torch."
    cards = require_card("cuda", index, torch.cuda.device_count() if torch.cuda.is_available() else 0, hint)
    torch.cuda.set_device(index)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    versions = {"CUDA": torch.version.cuda, "ROCm": torch.version.hip, "cuDNN": torch.backends.cudnn.version()}
    return CardInfo(
        cards=cards,
        chip=torch.cuda.get_device_name(index),
        versions={name: str(version) for name, version in versions.items() if version},
        settings={"tf32": "off"},
    )


DEVICE = nvidia.device(_open)
