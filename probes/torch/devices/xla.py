"""Describes torch_xla's devices. They compute lazily, have no `torch.xla` module, and fall back with no warning."""

import importlib
from importlib.util import find_spec

from matrix.model.errors import UserError
from probes.devices.device import CardInfo, require_card
from probes.devices.error_text import describe
from probes.torch.devices.torch_device import TorchDevice


def _open(index: int) -> CardInfo:
    if find_spec("torch_xla") is None:
        raise UserError("no xla device is available: torch_xla is not installed beside this torch.")
    try:
        torch_xla = importlib.import_module("torch_xla")
    except Exception as error:
        raise UserError(f"torch_xla cannot be imported. It must match torch's version. {describe(error)}") from None
    cards = require_card("xla", index, torch_xla.device_count(), "Check PJRT_DEVICE.")
    card = torch_xla.device(index)  # This also makes it the default, which is the one that `sync` waits for.
    # A TPU would otherwise multiply fp32 matrices in bf16.
    importlib.import_module("torch_xla.backends").set_mat_mul_precision("highest")
    chip = torch_xla.core.xla_model.xla_device_kind(card)
    return CardInfo(
        cards=cards,
        chip=chip,
        product=f"XLA {chip}",
        versions={"torch_xla": str(torch_xla.__version__)},
        settings={"pjrt_device": torch_xla.runtime.device_type(), "xla_matmul_precision": "highest"},
    )


def synchronize(kind: str) -> None:
    import torch_xla

    torch_xla.sync(wait=True)


def seed_device(kind: str, seed: int) -> None:
    import torch_xla

    torch_xla.manual_seed(seed)


def _counted_fallbacks() -> set[str]:
    from torch_xla.debug import metrics

    operators = set(metrics.executed_fallback_ops())
    metrics.clear_counters()
    return operators


DEVICE = TorchDevice(
    open=_open,
    # These variables would narrow dtypes, or change how and when a graph is run.
    variables=dict.fromkeys(
        ("XLA_USE_BF16", "XLA_DOWNCAST_BF16", "XLA_USE_32BIT_LONG", "XLA_USE_SPMD", "XLA_USE_EAGER_DEBUG_MODE")
    ),
    forkable=True,  # Only torch_xla loads the runtime, and each worker imports it after the fork.
    out_of_memory=r"RESOURCE_EXHAUSTED",
    patched_package="torch",
    synchronize=synchronize,
    seed=seed_device,
    counted_fallbacks=_counted_fallbacks,
)
