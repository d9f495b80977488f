"""Describes Intel GPUs under torch."""

from probes.devices.device import CardInfo, Device, require_card


def _open(index: int) -> CardInfo:
    import torch

    cards = require_card(
        "xpu", index, torch.xpu.device_count(), "Check the driver, and that this is an XPU build of torch."
    )
    torch.xpu.set_device(index)
    card = torch.xpu.get_device_properties(index)
    return CardInfo(cards=cards, chip=card.name, versions={"driver": card.driver_version})


DEVICE = Device(
    open=_open,
    # With the debug variable set, every built-in fallback prints a warning that names its operator.
    variables={"PYTORCH_ENABLE_XPU_FALLBACK": "0", "PYTORCH_DEBUG_XPU_FALLBACK": "1", "PYTORCH_XPU_FALLBACK_OP": None},
    fatal=r"DEVICE_LOST",
    out_of_memory=r"XPU out of memory|OUT_OF_DEVICE_MEMORY",
    fallback_notices=(
        r"The operator '([\w:.]+)'? on the XPU backend is falling back",
        r"Aten Op fallback from XPU to CPU",
    ),
)
