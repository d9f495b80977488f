"""Loads the stand-in for CANN and then the real torch_npu, in this process."""

import ctypes
import functools
import importlib
import os
import sys
from pathlib import Path

import msgspec

from matrix.model.emulation import CANN_LIBRARIES, EMULATION_VARIABLE, Emulation
from matrix.storage.kernels import read_kernel_facts
from probes.emulator.collectives.library import Hccl
from probes.emulator.collectives.refusals import wrap_collectives
from probes.emulator.collectives.transfers import Transfers
from probes.emulator.kernels import Kernels
from probes.emulator.operators import wrap_operators

# torch_npu chooses some kernels by these versions.
CANN_VERSION, _DRIVER_VERSION = "9.0.0", "25.5.0"
_Callback = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64))
kernel_facts = functools.cache(read_kernel_facts)  # Forked workers then inherit the facts, and read no file.


def emulation() -> Emulation:
    return msgspec.json.decode(os.environ[EMULATION_VARIABLE], type=Emulation)


@functools.cache
def start() -> object:
    """Start the emulated device, once. The result is the callback, which the cache keeps alive."""
    wanted = emulation()
    os.environ.update(ASCEND_HOME_PATH=wanted.cann, ASCEND_OPP_PATH=f"{wanted.cann}/opp", ASCEND_LAUNCH_BLOCKING="1")
    # Once loaded, these are found by their names, so the process needs no search path for them.
    runtime, *_ = (ctypes.CDLL(str(Path(wanted.cann, "lib64", name)), ctypes.RTLD_GLOBAL) for name in CANN_LIBRARIES)
    for name, text in {"soc": wanted.soc, "cann_version": CANN_VERSION, "driver_version": _DRIVER_VERSION}.items():
        (ctypes.c_char * 64).in_dll(runtime, f"stand_in_{name}").value = text.encode()
    if wanted.family == "ascend310p":
        (ctypes.c_int * 2).in_dll(runtime, "stand_in_attributes")[:] = [0, 0]
    error_text = (ctypes.c_char * 1024).in_dll(runtime, "stand_in_error")
    ctypes.c_int.in_dll(runtime, "stand_in_cards").value = _visible_cards(wanted.cards)
    kernels = Kernels(kernel_facts(), wanted.family, error_text)
    hccl = Hccl(Transfers(ctypes.c_int.in_dll(runtime, "stand_in_transfers")), error_text)
    callback = _Callback(lambda name, words: (hccl if name.startswith((b"Hccl", b"aclrt")) else kernels)(name, words))
    ctypes.c_void_p.in_dll(runtime, "stand_in_callback").value = ctypes.cast(callback, ctypes.c_void_p).value
    sys.path.insert(0, wanted.wheel)
    torch_npu = importlib.import_module("torch_npu")
    wrap_operators()
    wrap_collectives(hccl, torch_npu._C._distributed_c10d.ProcessGroupHCCL)
    return callback


def _visible_cards(cards: int) -> int:
    """CANN's variable hides the cards that it does not list, and can list none that the machine lacks."""
    listed = os.environ.get("ASCEND_RT_VISIBLE_DEVICES")
    return min(cards, len(listed.split(","))) if listed else cards
