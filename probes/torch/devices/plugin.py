"""Describes a device that is known only as a torch plugin, by the conventions that torch sets for all of them."""

import importlib
from collections.abc import Collection
from functools import partial
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any

from matrix.model.errors import UserError, suggestion
from matrix.model.run import UNKNOWN_CHIP
from probes.devices.device import CardInfo, require_card
from probes.devices.error_text import describe
from probes.torch.devices.torch_device import TorchDevice

_AUTOLOAD = "torch.backends"


def plugin_device(kind: str, known: Collection[str]) -> TorchDevice:
    """Describe the device of a plugin. `known` names the other devices, in case no plugin turns out to provide it."""
    return TorchDevice(
        open=partial(_open, kind, known),
        out_of_memory=r"OutOfMemoryError|[Oo]ut of memory",
        # Plugins commonly copy this sentence from torch's MPS backend.
        fallback_notices=(r"The operator '([^']+)' is not currently supported on the \w+ backend and will fall back",),
        warns_once=True,
        traces_fallbacks=True,
        patched_package="torch",
    )


def may_be_provided(kind: str) -> bool:
    """Say whether some plugin could provide the device. Only loading a plugin shows which device it has."""
    return bool(entry_points(group=_AUTOLOAD) or find_spec(f"torch_{kind}"))


def unknown_device(kind: str, known: Collection[str]) -> UserError:
    return UserError(
        f"unknown device {kind!r}: no installed torch plugin provides it. "
        f"Install its plugin, or choose from {', '.join(known)}.{suggestion(kind, known)}"
    )


def _open(kind: str, known: Collection[str], index: int) -> CardInfo:
    import torch

    versions = _load_plugins(kind)
    module = _device_module(kind)
    if module is None:
        provided = filter(_device_module, [torch._C._get_privateuse1_backend_name()])
        raise unknown_device(kind, dict.fromkeys([*known, *provided]))
    count = getattr(module, "device_count", lambda: 1)() if getattr(module, "is_available", lambda: True)() else 0
    cards = require_card(kind, index, count, "Its plugin is installed, and finds no card. Check the driver.")
    if hasattr(module, "set_device"):
        module.set_device(index)
    chip = module.get_device_name(index) if hasattr(module, "get_device_name") else UNKNOWN_CHIP
    return CardInfo(cards=cards, chip=str(chip), versions=versions)


def _load_plugins(kind: str) -> dict[str, str]:
    """Load what `import torch` would have loaded, and return each package's version."""
    import torch

    entries = entry_points(group=_AUTOLOAD)
    versions = {entry.module.partition(".")[0]: entry.dist.version for entry in entries if entry.dist}
    try:
        torch._import_device_backends()
        # A plugin from before torch had autoload is imported by its customary name.
        if _device_module(kind) is None and find_spec(package := f"torch_{kind}"):
            versions[package] = str(getattr(importlib.import_module(package), "__version__", "unknown"))
    except Exception as error:
        names = ", ".join(sorted(versions)) or f"torch_{kind}"
        reason = describe(error.__cause__ or error)  # torch wraps the plugin's own error.
        raise UserError(f"the torch plugins ({names}) cannot be loaded: {reason}") from None
    return dict(sorted(versions.items()))


def _device_module(kind: str) -> Any:
    """Return `torch.<kind>`, or None if there is none or it is no device's module."""
    import torch

    try:
        torch.device(kind)
    except RuntimeError:
        return None
    return getattr(torch, kind, None)
