"""The `hccl` process-group backend: gloo on the host's view of each tensor. Faults name c10d's operators."""

import functools
import warnings

import torch
import torch.distributed as dist

from torch_npu import faults, stream
from torch_npu.kernels import mapped, tensors_in
from torch_npu.memory import is_ours, to_host

_LIBRARY = torch.library.Library("c10d", "IMPL")


def register():
    dist.Backend.register_backend("hccl", _new_backend, devices=["npu", "cpu"])


def _new_backend(store, rank, count, timeout):
    _replace_operators()
    return dist.ProcessGroupGloo(store, rank, count, timeout)


@functools.cache
def _replace_operators():
    # The real backend has no CPU side, so the collectives of objects go through the device.
    dist.distributed_c10d._get_object_coll_device = lambda group=None: "npu"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in torch._C._dispatch_get_registrations_for_dispatch_key("PrivateUse1"):
            if name.startswith("c10d::"):
                _LIBRARY.impl(name, Collective(name.removeprefix("c10d::")), "PrivateUse1")


class Collective:
    def __init__(self, name):
        self.name = self.overload = name
        self.op = getattr(torch.ops.c10d, name).default
        self.faults = faults.planted_on(self)

    def __call__(self, *args, **kwargs):
        stream.check()
        result = faults.run(self, mapped(lambda arg: to_host(arg) if is_ours(arg) else arg, args), kwargs)
        return (args[0], result[1]) if isinstance(result, tuple) else result

    def on_cpu(self, args, kwargs):
        result = self.op(*args, **kwargs)
        if self.name not in ("send", "recv_"):  # These may be the first of a batch.
            dist.Work.unbox(result[1] if isinstance(result, tuple) else result).wait()
        return result

    def written(self, result, args):
        return tensors_in(args[0])
