"""A simulated Ascend `npu` for tests: a real torch device that computes on the host, and misbehaves on request.

The product meets it as it would the vendor's package, on the workers' path. `plan.py` lists what can be asked for.
"""

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from torch_npu.plan import PLAN

if PLAN.missing_cann:
    raise ImportError("libhccl.so: cannot open shared object file: No such file or directory")

from torch_npu import hccl, kernels, npu, patches

__version__ = f"{torch.__version__.partition('+')[0]}+simulated"

_setup_privateuseone_for_python_backend("npu", backend_module=npu)
torch.autograd.set_multithreading_enabled(False)  # autograd's device thread aborts at exit
kernels.register()
hccl.register()
if PLAN.patches:
    patches.apply()
if PLAN.library_folder:
    __path__.append(PLAN.library_folder)
