"""One generic kernel for every aten overload: view the arguments on the host, call the CPU, wrap the results."""

import torch

from torch_npu import faults, habits, npu, stream
from torch_npu.memory import CPU_KEY, DEVICE, is_ours, point_at, to_device, to_host
from torch_npu.plan import PLAN

_LIBRARY = torch.library.Library("aten", "IMPL")
_KEYS = ("CPU", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
# Left to decompose on the device, so that some kernels are reached only from inside others.
_DECOMPOSED = {
    *("logsumexp", "block_diag", "stack", "dist", "diag_embed", "rot90", "deg2rad", "rad2deg"),
    *("_to_copy", "detach", "detach_", "_unsafe_view", "_fw_primal", "_make_dual", "lift_fresh", "is_same_size"),
    *("is_pinned", "_pin_memory", "_has_compatible_shallow_copy_type", "_has_same_storage_numel"),
    "_new_zeros_with_same_feature_meta",
}
# These move or make memory; no fault is planted on them.
PLUMBING = {"copy_", "_copy_from", "empty", "empty_strided", "resize_", "set_", "_local_scalar_dense"}
_TAKE_HOST_TENSORS = {
    "copy_",
    "_copy_from",
    "index",
    "index_put",
    "index_put_",
    "_index_put_impl_",
    "_ctc_loss",
    "_pack_padded_sequence",
}
_has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key


def register():
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if namespace != "aten" or name.partition(".")[0] in _DECOMPOSED:
            continue
        if _has_kernel(qualified, "CompositeImplicitAutograd") and not _has_kernel(qualified, "CPU"):
            if name.partition(".")[0] in {fault.kernel for fault in PLAN.faults}:  # as a vendor overrides `matmul`
                _LIBRARY.m.impl(name, "AutogradPrivateUse1", Composite(name), False)
            continue
        if any(_has_kernel(qualified, key) for key in _KEYS):
            _LIBRARY.m.impl(name, "PrivateUse1", Kernel(name), False)
    _LIBRARY.m.impl("_copy_from", "PrivateUse1", lambda source, target, blocking=False: target.copy_(source), False)


def mapped(function, value):
    if isinstance(value, list | tuple):
        return [mapped(function, item) for item in value]
    return function(value)


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


class Kernel:
    def __init__(self, overload):
        self.overload = overload
        self.name, _, self._variant = overload.partition(".")
        self.op = None

    def __call__(self, *args, **kwargs):
        if self.op is None:
            self.op = getattr(getattr(torch.ops.aten, self.name), self._variant or "default")
            self.faults = [] if self.name in PLUMBING else faults.planted_on(self)
        # A real kernel's inside is hidden from the profiler, from autograd and from Python modes.
        with torch._C._AutoDispatchBelowADInplaceOrView(), torch._C.DisableTorchFunction():
            if self.op.is_view or (torch.Tag.inplace_view in self.op.tags and "resize" not in self.name):
                return self._view(args, kwargs)
            return self._compute(args, kwargs)

    def _view(self, args, kwargs):
        if self.name == "set_" and not (len(args) > 1 and isinstance(args[1], torch.UntypedStorage | torch.Tensor)):
            return point_at(args[0], torch.empty(0, dtype=args[0].dtype))
        return self.op.redispatch(CPU_KEY, *args, **kwargs)

    def _compute(self, args, kwargs):
        pairs = []

        def on_host(value):
            if is_ours(value):
                pairs.append((value, to_host(value)))
                return pairs[-1][1]
            if isinstance(value, torch.Tensor) and value.dim() and self.name not in _TAKE_HOST_TENSORS:
                raise RuntimeError("Expected all tensors to be on the same device, but found npu:0 and cpu!")
            return torch.device("cpu") if isinstance(value, torch.device) and value.type == DEVICE.type else value

        host_args = mapped(on_host, args)
        host_kwargs = {key: mapped(on_host, value) for key, value in kwargs.items()}
        if self.name.startswith("empty") and str(kwargs.get("dtype")).removeprefix("torch.") in PLAN.refused_dtypes:
            raise TypeError(f"Cannot convert a tensor to {kwargs['dtype']} on this device")
        working = stream.check()
        if not working and self.name == "copy_":
            return args[0]
        layouts = [_layout(host) for _, host in pairs]
        result = faults.run(self, host_args, host_kwargs) if self.faults else self.on_cpu(host_args, host_kwargs)
        is_filled = torch.are_deterministic_algorithms_enabled() and torch.utils.deterministic.fill_uninitialized_memory
        is_unwritten = self.name.startswith(("empty", "new_empty")) and not is_filled
        if (not working or stream.state.dead or is_unwritten) and "resize" not in self.name:
            for tensor in self.written(result, host_args):
                tensor.untyped_storage().fill_(0x5A)  # leftover memory
        for (tensor, host), layout in zip(pairs, layouts, strict=True):
            if _layout(host) != layout:
                point_at(tensor, host)

        def on_device(value):
            if not isinstance(value, torch.Tensor):
                return value
            given = next((tensor for tensor, host in pairs if host is value), None)
            return given if given is not None else value if self.name == "copy_" else to_device(value)

        if self.name == "_pack_padded_sequence":
            return to_device(result[0]), result[1]  # the batch sizes stay on the host
        wrapped = mapped(on_device, result)
        return tuple(wrapped) if isinstance(result, tuple) else wrapped

    def on_cpu(self, args, kwargs):
        if torch.Tag.nondeterministic_seeded not in self.op.tags:
            return habits.compute(self, args, kwargs)
        theirs = torch.default_generator.get_state()
        torch.default_generator.set_state(npu.generator.get_state())
        try:
            return self.op(*args, **kwargs)
        finally:
            npu.generator.set_state(torch.default_generator.get_state())
            torch.default_generator.set_state(theirs)

    def written(self, result, args):
        """The tensors that a call produced; an in-place foreach returns none of them."""
        return tensors_in(args[0] if result is None and self.name.endswith("_") else result)


class Composite(Kernel):
    """Meets its faults, and then decomposes on the device as usual."""

    def __call__(self, *args, **kwargs):
        self.op = getattr(getattr(torch.ops.aten, self.name), self._variant or "default")
        self.faults = faults.planted_on(self)
        return faults.run(self, args, kwargs)

    def on_cpu(self, args, kwargs):
        return self.op._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def _layout(host):
    return host.untyped_storage().data_ptr(), host.untyped_storage().nbytes(), host.shape, host.stride(), host.is_conj()
