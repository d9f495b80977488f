"""Describes Ascend NPUs under torch, which reaches them through torch_npu."""

import contextlib
import importlib
import mmap
import os
import re
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from matrix.model.emulation import EMULATED_CHIP, EMULATION_VARIABLE
from matrix.model.errors import UserError
from matrix.model.products import product_of
from matrix.model.run import SilentKernel
from probes.devices import ascend
from probes.devices.device import CardInfo, require_card


def _open(index: int) -> CardInfo:
    import torch

    torch_npu = _import_torch_npu()
    hint = "Check `npu-smi info`, and that the ids in ASCEND_RT_VISIBLE_DEVICES, if it is set, ascend."
    cards = require_card("npu", index, torch.npu.device_count() if torch.npu.is_available() else 0, hint)
    torch.npu.set_device(index)
    # In older releases these setters start CANN's operator compiler, so a broken one is reported here.
    torch.npu.matmul.allow_hf32 = False
    torch.npu.conv.allow_hf32 = False
    torch.npu.set_compile_mode(jit_compile=False)
    torch.npu.config.allow_internal_format = False
    # A run on the emulated device names no real chip, so nothing can take it for a measurement of one.
    soc = EMULATED_CHIP if EMULATION_VARIABLE in os.environ else torch.npu.get_device_name(index)
    return CardInfo(
        cards=cards,
        chip=soc,
        product=product_of(soc),
        versions={
            "torch_npu": str(torch_npu.__version__),
            "CANN": _cann_version(torch_npu, "CANN") or _installed_cann_version(),
            "driver": _cann_version(torch_npu, "DRIVER") or "unknown",
        },
        settings={
            "hf32": "off",
            "jit_compile": "off" if torch.npu.is_jit_compile_false() else "on",
            "inf_nan": "ieee" if torch_npu.npu.utils.is_support_inf_nan() else "saturate",
            "compatible_impl": "on" if os.environ.get("TORCH_NPU_USE_COMPATIBLE_IMPL") == "1" else "off",
        },
    )


def _import_torch_npu() -> Any:
    if EMULATION_VARIABLE in os.environ:
        from probes.emulator.start import start

        start()
    if find_spec("torch_npu") is None:
        raise UserError("no npu device is available: torch_npu is not installed beside this torch.")
    try:
        return importlib.import_module("torch_npu")
    except Exception as error:
        text = " ".join(f"{error} {error.__cause__ or ''}".split())
        if missing := re.search(r"lib(?:hccl|ascend\w*|acl\w*)\.so|ASCEND_(?:HOME|OPP)_PATH", text):
            raise UserError(
                f"torch_npu cannot find CANN ({missing[0]}). Install CANN, then run "
                "`source set_env.sh` from its folder in this shell."
            ) from None
        raise UserError(f"torch_npu cannot be imported: {text}") from None


def _cann_version(torch_npu: Any, module: str) -> str:
    with contextlib.suppress(AttributeError):  # Older builds lack this function.
        return str(torch_npu.npu.utils.get_cann_version(module))
    return ""


def _installed_cann_version() -> str:
    with contextlib.suppress(ImportError):
        version = importlib.import_module("torch_npu.utils.collect_env").get_cann_version()
        return "unknown" if version == "not known" else str(version)
    return "unknown"


class _ListedKernel(SilentKernel, frozen=True):
    host_call: str = ""


def _silent_kernels() -> dict[str, SilentKernel]:
    """Return the operators that the installed torch_npu is known to run on the CPU without a warning."""
    from matrix.storage.yaml_file import read_yaml

    listed = read_yaml(Path(__file__).with_name("npu_silent_kernels.yaml")).convert(dict[str, _ListedKernel])
    return {
        operator: SilentKernel(kernel.source, kernel.when)
        for operator, kernel in listed.items()
        if not kernel.host_call or _may_call(kernel.host_call)
    }


def _may_call(overload: str) -> bool:
    """Say whether torch_npu's library links to an aten overload. If the library cannot be read, assume that it does.

    The version would not tell, because one release has a different number for each version of torch.
    """
    symbol = f"_ZN2at4_ops{len(overload)}{overload}4call".encode()
    for folder in sys.modules["torch_npu"].__path__:
        with (
            contextlib.suppress(OSError, ValueError),
            Path(folder, "lib", "libtorch_npu.so").open("rb") as library,
            mmap.mmap(library.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            return content.rfind(symbol) >= 0  # The wheels keep their symbols' names near the end.
    return True


_ASCEND = ascend.device(_open)
DEVICE = replace(
    _ASCEND,
    variables={
        **_ASCEND.variables,
        "ASCEND_LAUNCH_BLOCKING": "1",
        # The first can disable every operator that is compiled on demand, and the second swaps in older kernels.
        "ACL_OP_INIT_MODE": None,
        "TORCH_NPU_LEGACY_IMPL_LIST": None,
        # Some builds raise on a fallback when this is set, so its result could not be checked. When it is unset, all
        # builds warn and compute the result.
        "TORCH_NPU_FALLBACK_CPU_DISABLE": None,
        # These variables would hide the fallback warning, drop error codes, or make `cuda` mean the NPU.
        "RANK": None,
        "TORCH_NPU_WARNING_DISABLE": None,
        "TORCH_NPU_DISABLED_WARNING": None,
        "TORCH_NPU_COMPACT_ERROR_OUTPUT": None,
        "TORCH_TRANSFER_TO_NPU": None,
    },
    forkable=True,  # Only torch_npu loads CANN, and each worker imports it after the fork.
    patched_package="torch",
    fatal=rf"{_ASCEND.fatal}|The Inner error is reported as above",
    fallback_notices=(
        r"The operator '([^']+)' is not currently supported on the NPU backend and will fall back",
        r"[^:]{0,200}(?:Now this kernel is running on CPU|will fall ?back to (?:run on the )?CPU)",
    ),
    warns_once=True,
    silent_kernels=_silent_kernels,
)
