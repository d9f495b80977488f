"""`torch.npu`: the part of the vendor's module that a prober uses."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import torch

from torch_npu import stream
from torch_npu.plan import PLAN

matmul = SimpleNamespace(allow_hf32=False)
conv = SimpleNamespace(allow_hf32=True)
config = SimpleNamespace()
utils = SimpleNamespace(
    get_cann_version=lambda module="CANN": {"CANN": PLAN.cann, "DRIVER": "25.5.0"}.get(module, ""),
    is_support_inf_nan=lambda: not stream.SATURATES,
)
generator = torch.Generator().manual_seed(1)
synchronize = stream.synchronize
_VENDOR_PREFIXES = ("ACL_", "ASCEND_", "TE_", "TORCH_NPU_")
_mode = SimpleNamespace(jit_compile=True)


def manual_seed(seed):
    generator.manual_seed((seed * 31 + 17) % 2**63)  # a stream of its own, as on hardware


manual_seed_all = manual_seed


def get_rng_state(device=None):
    return generator.get_state()


def set_rng_state(state, device=None):
    generator.set_state(state)


def is_available():
    return PLAN.cards > 0


is_initialized = is_available


def device_count():
    return PLAN.cards


def current_device():
    return 0


def set_device(index):
    stream.state.card = index  # its tensors say npu:0 all the same
    if PLAN.starts:
        with Path(PLAN.starts).open("a") as starts:
            print(os.getpid(), file=starts)
    if PLAN.variables:
        Path(PLAN.variables).write_text(
            json.dumps(
                [
                    str(Path.cwd()),
                    {name: value for name, value in os.environ.items() if name.startswith(_VENDOR_PREFIXES)},
                ]
            )
        )
    stream.check(waits=False)


def get_device_name(index=None):
    return PLAN.soc


def set_compile_mode(jit_compile):
    if PLAN.compiler_error:
        raise RuntimeError(
            "SetPrecisionMode:LazyInitAclops.cpp:155 NPU function error: at_npu::native::AclSetCompileopt("
            f"aclCompileOpt::ACL_PRECISION_MODE, precision_mode), error code is 500001\n{PLAN.compiler_error}"
        )
    _mode.jit_compile = jit_compile


def is_jit_compile_false():
    return not _mode.jit_compile


def get_amp_supported_dtype():
    return [torch.float16, torch.bfloat16]


def _is_in_bad_fork():
    return False
