"""Reports a collective that torch_npu refuses, and makes it again in a form that torch_npu takes.

The new call still goes through torch_npu, so it matches the call of a rank that was not refused.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.utils._pytree import tree_leaves, tree_map

from probes.devices.error_text import describe
from probes.emulator.collectives.library import Hccl, Reduction
from probes.emulator.collectives.naming import Collective
from probes.emulator.ledger import LEDGER
from probes.emulator.memory import is_on_device, on_cpu
from probes.emulator.rescue import failure_status

_BACKEND = "PrivateUse1"
_LIBRARY = torch.library.Library("c10d", "IMPL")  # Its kernels stay registered only while it is alive.
# torch_npu's Python code calls these methods of its process group, and so goes round the dispatcher.
_DIRECT_METHODS = ("allgather", "gather", "batch_isend_irecv")
_Op = dist.ReduceOp.RedOpType
_COMBINING = {
    **dict.fromkeys((_Op.SUM, _Op.AVG), torch.add),
    _Op.PRODUCT: torch.mul,
    _Op.MAX: torch.maximum,
    _Op.MIN: torch.minimum,
    _Op.BAND: torch.bitwise_and,
    _Op.BOR: torch.bitwise_or,
    _Op.BXOR: torch.bitwise_xor,
}


def wrap_collectives(hccl: Hccl, process_group: type) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns when a kernel is replaced.
        for name in torch._C._dispatch_get_registrations_for_dispatch_key(_BACKEND):
            if name.startswith("c10d::"):
                kernel = torch.library.get_kernel(name, _BACKEND).call_boxed
                _LIBRARY.impl(name, _wrapper(hccl, name, kernel), _BACKEND, with_keyset=True, allow_override=True)
    for name in filter(functools.partial(hasattr, process_group), _DIRECT_METHODS):
        setattr(process_group, name, _wrapper(hccl, f"c10d::{name}", getattr(process_group, name)))
    _wait_when_polled(hccl)


def _wait_when_polled(hccl: Hccl) -> None:
    """The stand-in's events are always complete, so a program that polls for a transfer is made to wait for it."""
    is_completed = dist.Work.is_completed

    def once_transferred(work: Any) -> bool:
        if hccl.transfers.pending:
            work.wait()
        return bool(is_completed(work))

    dist.Work.is_completed = once_transferred


def _wrapper(hccl: Hccl, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, torch.Tensor)]
        with torch._C.DisableTorchFunction(), LEDGER.inside(Collective(name, tensors=tensors)):
            try:
                return _call(hccl, name, functools.partial(function, **kwargs), args)
            finally:
                failure, hccl.thread.failure = hccl.thread.failure, None
                if failure:
                    raise failure

    return wrapper


def _call(hccl: Hccl, name: str, function: Callable[..., Any], args: Any) -> Any:
    """Try the call as it is, then on contiguous copies, then on bytes. If all fail, the program is at fault."""
    if not (listener := LEDGER.listener):
        return function(*args)
    errors: list[Exception] = []
    calls_before = hccl.thread.calls
    for attempt in (_as_given, _on_copies, _on_bytes):
        try:
            result = attempt(hccl, function, args)
        except Exception as error:
            errors.append(error)
            # A call that has reached the other ranks cannot be made again.
            if hccl.thread.calls != calls_before:
                raise
            continue
        for message, status in {describe(error): failure_status(error) for error in errors}.items():
            listener.observe(status, message, name)
        return result
    raise errors[0]


def _as_given(hccl: Hccl, function: Callable[..., Any], args: Any) -> Any:
    return function(*args)


def _on_copies(hccl: Hccl, function: Callable[..., Any], args: Any, as_bytes: bool = False) -> Any:
    originals: dict[int, tuple[Any, Any]] = {}

    def copied(leaf: Any) -> Any:
        if not is_on_device(leaf):
            return leaf
        if leaf.is_contiguous():
            copy = leaf.detach()
        else:
            on_cpu(copy := torch.empty(leaf.shape, dtype=leaf.dtype, device=leaf.device)).copy_(on_cpu(leaf))
        given = copy.unsqueeze(-1).view(torch.int8) if as_bytes else copy
        originals[id(given)] = leaf, copy
        return given

    def copy_back() -> None:
        for original, copy in originals.values():
            if copy.data_ptr() != original.data_ptr():
                on_cpu(original).copy_(on_cpu(copy))

    started = len(hccl.transfers.pending)
    result = function(*tree_map(copied, args))
    if len(hccl.transfers.pending) > started:
        hccl.transfers.pending[-1].then = copy_back
    else:
        copy_back()
    return tree_map(lambda leaf: originals[id(leaf)][0] if id(leaf) in originals else leaf, result)


def _on_bytes(hccl: Hccl, function: Callable[..., Any], args: Any) -> Any:
    """torch_npu sees a sum of int8, and the stand-in reduces the bytes as the program asked."""
    (dtype,) = {leaf.dtype for leaf in tree_leaves(args) if is_on_device(leaf)}
    plain = list(args)
    for position, argument in enumerate(args):
        if isinstance(argument, torch.ScriptObject) and argument._type().name() == "ReduceOp":
            hccl.thread.reduction = _reduction(_Op(argument.op()), dtype)
            plain[position] = torch.classes.c10d.ReduceOp()  # It is a sum.
    try:
        return _on_copies(hccl, function, plain, as_bytes=True)
    finally:
        hccl.thread.reduction = None


def _reduction(op: Any, dtype: Any) -> Reduction:
    combine = _COMBINING[op]

    def reduce(parts: list[Any]) -> Any:
        values = [part.view(dtype) for part in parts]
        if dtype.itemsize == 1 and dtype.is_floating_point:  # The CPU has no arithmetic in 8-bit floats.
            values = [value.float() for value in values]
        total = functools.reduce(combine, values)
        return (total / len(values) if op == _Op.AVG else total).to(dtype)

    return reduce
