"""A plugin of which the product knows nothing: the simulated NPU's kernels, as the device `acme`.

It is lazy about `lgamma` and `digamma`, and computes `erf` on the CPU with no warning. `SIMULATED_NPU` plants faults.
"""

import sys
import weakref
from pathlib import Path
from types import ModuleType, SimpleNamespace

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

# Importing torch_npu itself would name the device `npu`, so only its modules are borrowed.
_borrowed = sys.modules["torch_npu"] = ModuleType("torch_npu")
_borrowed.__path__ = [str(Path(__file__).parents[2] / "torch_npu")]

from torch_npu import kernels, memory, npu  # noqa: E402

_LIBRARY = torch.library.Library("aten", "IMPL")
_uncomputable = weakref.WeakValueDictionary()


def _synchronize():
    if _uncomputable:
        raise RuntimeError("the graph cannot be compiled")
    npu.synchronize()


def _fails_later(tensor):
    result = torch.empty_like(tensor)
    _uncomputable[id(result)] = result
    return result


def _fails_later_in_a_cycle(tensor):
    result = _fails_later(tensor)
    result.itself = result
    return result


def _through_the_fallback(tensor):
    """Does what torch's `cpu_fallback` does, which has no Python binding."""
    (on_host,) = torch.ops.aten._to_cpu([tensor])
    return memory.to_device(on_host.erf())


def autoload():
    # It has fewer functions than a large vendor's module: no `set_device` and no `manual_seed`.
    names = "is_available is_initialized device_count current_device manual_seed_all _is_in_bad_fork"
    module = SimpleNamespace(**{name: getattr(npu, name) for name in names.split()})
    module.synchronize, module.get_device_name = _synchronize, lambda index: "Acme 1"
    _setup_privateuseone_for_python_backend("acme", backend_module=module)
    torch.autograd.set_multithreading_enabled(False)
    kernels.register()
    for name, kernel in {
        "lgamma": _fails_later,
        "digamma": _fails_later_in_a_cycle,
        "erf": _through_the_fallback,
    }.items():
        _LIBRARY.m.impl(name, "PrivateUse1", kernel, False)
    torch.added_by_acme = lambda: None
