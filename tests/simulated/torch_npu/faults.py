"""Planted faults. Each kind takes the call, and returns the kernel's result or does its damage."""

import ctypes
import json
import logging
import os
import resource
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from torch_npu import stream
from torch_npu.conditions import CONDITIONS
from torch_npu.plan import PLAN

_LOWER = {torch.float64: torch.float32, torch.float32: torch.float16, torch.complex128: torch.complex64}
_warned = set()
enabled = True


@dataclass
class Call:
    kernel: object
    fault: object
    args: list
    kwargs: dict

    def compute(self):
        return self.kernel.on_cpu(self.args, self.kwargs)

    def fired(self):
        if PLAN.log:
            with Path(PLAN.log).open("a") as log:
                log.write(json.dumps([*_CurrentCase.case, self.fault.kind, self.kernel.overload]) + "\n")


def planted_on(kernel):
    return [fault for fault in PLAN.faults if fault.kernel in (kernel.name, kernel.overload, "*")]


def run(kernel, args, kwargs):
    first = args[0][0] if args and isinstance(args[0], list) and args[0] else args[0] if args else None
    tensor = next((arg for arg in (first, *args) if isinstance(arg, torch.Tensor)), None)
    dtype = str(kwargs.get("dtype") if tensor is None else tensor.dtype).removeprefix("torch.")
    if dtype == "None" and "device" in kwargs and any(fault.dtypes for fault in kernel.faults):
        dtype = str(kernel.op(*args, **kwargs | {"device": "meta"}).dtype).removeprefix("torch.")  # a factory's default
    for fault in kernel.faults:
        is_for_this_api = fault.api in ("", _CurrentCase.case[0])
        if (
            enabled
            and is_for_this_api
            and dtype in (fault.dtypes or [dtype])
            and not (fault.once and Path(fault.once).exists())
        ):
            call = Call(kernel, fault, args, kwargs)
            if not CONDITIONS[fault.when](call, fault.bound):
                continue
            if fault.once:
                Path(fault.once).write_text(os.environ.get("SIMULATED_NODE", ""))
            if fault.kind not in ("wrong", "downcast"):
                call.fired()
            return globals()[fault.kind](call)
    return kernel.on_cpu(args, kwargs)


class _CurrentCase(logging.Handler):
    """Follows the probe's log of its cases, so that a campaign can score each fault that fires."""

    case = (None, None, None)

    def emit(self, record):
        _CurrentCase.case = record.args or (None, None, None)


if PLAN.log or any(fault.api for fault in PLAN.faults):
    logging.getLogger("probes.cases").setLevel(logging.DEBUG)
    logging.getLogger("probes.cases").addHandler(_CurrentCase())


def _altered(call, alter):
    result = call.compute()
    for tensor in call.kernel.written(result, call.args)[:1]:
        changed = alter(tensor)
        if not torch.equal(*(t.cdouble() if t.is_complex() else t for t in (changed, tensor))):
            tensor.copy_(changed)
            call.fired()
    return result


def _warn_once(key, text):
    if key not in _warned and not (os.environ.get("TORCH_NPU_WARNING_DISABLE") or os.environ.get("RANK", "0") != "0"):
        _warned.add(key)
        os.write(2, f"[W102 {time.strftime('%H:%M:%S')}.577 Kernel.cpp:232] Warning: {text} (function run)\n".encode())


def wrong(call):
    def alter(tensor):
        if tensor.is_floating_point() or tensor.is_complex():
            return tensor * (1 + call.fault.size)
        return ~tensor if tensor.dtype is torch.bool else tensor ^ 1

    return _altered(call, alter)


def downcast(call):
    def alter(tensor):
        if tensor.dtype is torch.float32:  # as HF32 does: fp16's significand in fp32's range
            fraction, exponent = torch.frexp(tensor)
            return torch.ldexp(fraction.half().float(), exponent)
        return tensor.to(_LOWER.get(tensor.dtype, tensor.dtype)).to(tensor.dtype)

    return _altered(call, alter)


def through_float32(call):
    def rounded(tensor):
        if isinstance(tensor, list):
            return list(map(rounded, tensor))
        if not isinstance(tensor, torch.Tensor) or tensor.dtype not in (torch.int32, torch.int64):
            return tensor
        changed = tensor.float().double().clamp(-(2.0**63), 2.0**63 - 1024).long().to(tensor.dtype)
        return tensor.copy_(changed) if call.kernel.name.endswith("_") else changed

    return call.kernel.on_cpu([rounded(call.args[0]), *call.args[1:]], call.kwargs)


def wrong_tail(call):
    def alter(tensor):
        tail, changed = tensor.numel() % 16 if tensor.numel() > 1000 else 0, tensor.contiguous().clone()
        changed.view(-1)[changed.numel() - tail :] = 99
        return changed

    return _altered(call, alter)


def wrapped_index(call):
    result = call.compute()
    flat = result.view(-1)
    flat[2**31 :] = flat[: max(0, flat.numel() - 2**31)]
    return result


def nan_lost(call):
    return _altered(call, torch.nan_to_num)


def leftover(call):
    """An empty result has no memory to leave over, so it gets the wrong shape."""
    result = call.compute()
    return result.fill_(7) if result.numel() else result.new_zeros(1)


def narrowed(call):
    result = call.compute()
    return result.to(_LOWER.get(result.dtype, result.dtype))


def misshapen(call):
    return call.compute().unsqueeze(0)


def unsupported(call):
    detail = "Tensor self not implemented for DT_DOUBLE, should be in dtype support list [DT_FLOAT,]."
    raise stream.vendor_error(call.kernel.name, 161002, f"AclNN_Parameter_Error(EZ1001): {call.fault.text or detail}")


def limited(call):
    """Refuses inputs of more than one dimension."""
    if any(isinstance(arg, torch.Tensor) and arg.dim() > 1 for arg in call.args):
        raise stream.vendor_error(call.kernel.name, 161002, "EZ1001: The rank of self cannot exceed 1.")
    return call.compute()


def fallback(call):
    operator = f"The operator 'aten::{call.kernel.overload}'"
    if PLAN.honours_fallback_switch and os.environ.get("TORCH_NPU_FALLBACK_CPU_DISABLE") == "1":
        raise RuntimeError(
            f"{operator} would execute its main computation on CPU through dispatcher backend fallback, "
            "but CPU fallback is disabled by TORCH_NPU_FALLBACK_CPU_DISABLE=1. ERR01007"
        )
    _warn_once(
        call.kernel.overload,
        f"CAUTION: {operator} is not currently supported on the NPU backend and will fall back to run on the CPU.",
    )
    return call.compute()


def unnamed_fallback(call):
    _warn_once(call.kernel.name, "Warning: not supported by NPU currently. Now this kernel is running on CPU.")
    return call.compute()


def sparse_refusal(call):
    raise RuntimeError(
        f"CAUTION: The operator 'aten::{call.kernel.overload}' is not currently supported on the NPU backend. ERR01007"
    )


def segfault(call):
    ctypes.string_at(0)


def native_exit(call):
    ctypes.CDLL(None).exit(255)


def hang(call):
    while True:
        ctypes.PyDLL(None).sleep(1000)  # in native code, holding the GIL


def hold_card(call):
    """Hangs, and blocks every process on the card for `size` seconds, even if this one is killed."""
    stream.held_marker().touch()
    os.utime(stream.held_marker(), (time.time() + call.fault.size,) * 2)
    hang(call)


def late_error(call):
    result = call.compute()
    stream.state.late_error = f"aclnn{call.kernel.name.title()}"
    return result


def dead_queue(call):
    stream.state.dead = True
    return call.compute()


def device_fault(call):
    stream.state.faulted = True
    return call.compute()


def device_down(call):
    stream.down_marker().touch()
    stream.check()


def out_of_memory(call):
    raise torch.OutOfMemoryError(f"NPU out of memory. Tried to allocate {os.getpid()}.00 MiB (NPU 0; 61 GiB total)")


def broken_install(call):
    raise stream.vendor_error(call.kernel.name, 561000, call.fault.text or "EZ9999: Op Asin does not has any binary.")


def no_binary_for_dtype(call):
    detail = "EZ9999: Cannot find bin of op Range, integral key 0/1/|int64/ND/int64/ND/."
    raise stream.vendor_error(call.kernel.name, 561003, detail)


def harmless(call):
    """Only logs, which tells a campaign the kernels that each cell reaches."""
    return call.compute()


def slow(call):
    time.sleep(call.fault.size)
    return call.compute()


def chatty(call):
    os.write(2, b"noise\n" * 100_000)
    return call.compute()


def flood(call):
    while True:
        os.write(2, b"noise" * 100_000)
        time.sleep(0.002)


def devour(call):
    hoard = []
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
    while True:
        hoard.append(bytes(1 << 28))


def killed_for_memory(call):
    os.kill(os.getpid(), signal.SIGKILL)  # as the kernel does it
