"""The bodies of HCCL's C functions. Their parameters are those of `hccl.h`, which torch_npu's wheel includes."""

import ctypes
import functools
import inspect
import itertools
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from probes.emulator.collectives.communicator import Communicator
from probes.emulator.collectives.naming import running_collective
from probes.emulator.collectives.transfers import Transfers
from probes.emulator.ledger import LEDGER
from probes.emulator.memory import over_memory

Reduction = Callable[[list[Any]], Any]
_INTERNAL_ERROR = 4
_UNCHECKED = "torch_npu takes this call, but the checks inside HCCL are not emulated"
_REDUCTIONS = (torch.add, torch.mul, torch.maximum, torch.minimum)
# These are in the order of `HcclDataType`. The later types are 8-bit floats, which are only moved.
_DTYPES = (
    *(torch.int8, torch.int16, torch.int32, torch.float16, torch.float32, torch.int64),
    *(torch.uint64, torch.uint8, torch.uint16, torch.uint32, torch.float64, torch.bfloat16),
)


class _BatchItem(ctypes.Structure):
    _fields_ = (
        ("receives", ctypes.c_int),
        ("address", ctypes.c_uint64),
        ("count", ctypes.c_uint64),
        ("kind", ctypes.c_int),
        ("peer", ctypes.c_uint32),
    )


class _Thread(threading.local):
    reduction: Reduction | None = None  # It replaces the next calls' own, when a refused call is made on bytes.
    failure: BaseException | None = None  # The running collective raises this once torch_npu has returned.
    calls = 0  # It counts the calls that move data.


class Hccl:
    """A method with one of CANN's names is that function's body."""

    def __init__(self, transfers: Transfers, error_text: Any) -> None:
        self.transfers, self.thread, self._error_text = transfers, _Thread(), error_text
        self._communicators: list[Communicator] = []  # A handle is a position in this list, counted from 1.

    def __call__(self, name: bytes, words: Any) -> int:
        function = name.decode()
        body = getattr(self, function)
        parameters = inspect.signature(body).parameters
        given = {one: words[at] & _mask(one) for at, one in enumerate(parameters)}
        if self.thread.failure:
            return 0
        try:
            if "group" in given:
                self.thread.calls += 1
                LEDGER.launched(function)
                LEDGER.cannot_judge(function, _UNCHECKED)
                given["group"] = self._communicators[given["group"] - 1]
            with torch._C.DisableTorchFunction():
                body(**given)
        except BaseException as error:  # An exception cannot pass through the C code.
            if running_collective():  # torch_npu would abort the process while it words an error of HCCL's.
                self.thread.failure = error
                return 0
            self._error_text.value = f"The emulated {function} failed: {error}".encode()[:1000]
            return _INTERNAL_ERROR
        return 0

    def HcclGetRootInfo(self, info: int) -> None:
        """torch_npu hands this to the other ranks. Here it names the folder in which they meet."""
        folder = tempfile.mkdtemp(prefix="matrix-ranks-").encode() + b"\0"
        ctypes.memmove(info, folder, len(folder))

    def HcclCommInitRootInfo(self, ranks: int, info: int, rank: int, handle: int) -> None:
        self._communicators.append(Communicator(Path(ctypes.string_at(info).decode()), rank, ranks))
        ctypes.c_uint64.from_address(handle).value = len(self._communicators)

    def HcclCommInitRootInfoConfig(self, ranks: int, info: int, rank: int, config: int, handle: int) -> None:
        self.HcclCommInitRootInfo(ranks, info, rank, handle)

    def HcclAllReduce(self, source: int, target: int, count: int, kind: int, op: int, group: Any) -> None:
        parts = [_bytes(source, count, kind)] * group.size
        self._reduce("AllReduce", group, parts, _bytes(target, count, kind), kind, op)

    def HcclReduce(self, source: int, target: int, count: int, kind: int, op: int, root: int, group: Any) -> None:
        parts = [_bytes(source, count * (peer == root), kind) for peer in range(group.size)]
        self._reduce("Reduce", group, parts, _bytes(target, count * (group.rank == root), kind), kind, op)

    def HcclReduceScatter(self, source: int, target: int, count: int, kind: int, op: int, group: Any) -> None:
        parts = _parts(source, [count] * group.size, kind)
        self._reduce("ReduceScatter", group, parts, _bytes(target, count, kind), kind, op)

    def HcclReduceScatterV(
        self, source: int, counts: int, starts: int, target: int, count: int, kind: int, op: int, group: Any
    ) -> None:
        parts = _listed_parts(source, counts, starts, kind, group)
        self._reduce("ReduceScatter", group, parts, _bytes(target, count, kind), kind, op)

    def HcclBroadcast(self, address: int, count: int, kind: int, root: int, group: Any) -> None:
        parts = [_bytes(address, count * (group.rank == root), kind)] * group.size
        _move("Broadcast", group, parts, _from_root(address, count, kind, root, group))

    def HcclScatter(self, source: int, target: int, count: int, kind: int, root: int, group: Any) -> None:
        parts = _parts(source, [count * (group.rank == root)] * group.size, kind)
        _move("Scatter", group, parts, _from_root(target, count, kind, root, group))

    def HcclAllGather(self, source: int, target: int, count: int, kind: int, group: Any) -> None:
        parts = [_bytes(source, count, kind)] * group.size
        _move("AllGather", group, parts, _parts(target, [count] * group.size, kind))

    def HcclAllGatherV(
        self, source: int, count: int, target: int, counts: int, starts: int, kind: int, group: Any
    ) -> None:
        parts = [_bytes(source, count, kind)] * group.size
        _move("AllGather", group, parts, _listed_parts(target, counts, starts, kind, group))

    def HcclAlltoAll(
        self, source: int, count: int, kind: int, target: int, target_count: int, target_kind: int, group: Any
    ) -> None:
        parts = _parts(source, [count] * group.size, kind)
        _move("AlltoAll", group, parts, _parts(target, [target_count] * group.size, target_kind))

    def HcclAlltoAllV(
        self,
        source: int,
        counts: int,
        starts: int,
        kind: int,
        target: int,
        target_counts: int,
        target_starts: int,
        target_kind: int,
        group: Any,
    ) -> None:
        rooms = _listed_parts(target, target_counts, target_starts, target_kind, group)
        _move("AlltoAll", group, _listed_parts(source, counts, starts, kind, group), rooms)

    def HcclAlltoAllVC(self, source: int, matrix: int, kind: int, target: int, target_kind: int, group: Any) -> None:
        counts = over_memory(matrix, torch.int64, (group.size, group.size), (group.size, 1))
        sent, received = counts[group.rank].tolist(), counts[:, group.rank].tolist()
        _move("AlltoAll", group, _parts(source, sent, kind), _parts(target, received, target_kind))

    def HcclSend(self, source: int, count: int, kind: int, peer: int, group: Any, stream: int) -> None:
        self.transfers.start(group.start_sending(_bytes(source, count, kind), peer), stream)

    def HcclRecv(self, target: int, count: int, kind: int, peer: int, group: Any, stream: int) -> None:
        self.transfers.start(group.start_receiving(_bytes(target, count, kind), peer), stream)

    def HcclBatchSendRecv(self, items: int, length: int, group: Any, stream: int) -> None:
        for item in (_BatchItem * length).from_address(items):
            start = self.HcclRecv if item.receives else self.HcclSend
            start(item.address, item.count, item.kind, item.peer, group, stream)

    def aclrtRecordEvent(self, event: int, stream: int) -> None:
        self.transfers.record_event(event, stream)

    def aclrtStreamWaitEvent(self, stream: int, event: int) -> None:
        self.transfers.wait_for_event(event)

    def aclrtSynchronizeDevice(self) -> None:
        self.transfers.wait_for_all()

    aclrtSynchronizeDeviceWithTimeout = aclrtSynchronizeDevice

    def _reduce(self, call: str, group: Any, parts: list[Any], room: Any, kind: int, op: int) -> None:
        """Every rank reduces in the same order, so all get the same bits."""
        received = group.exchange(f"{call} in {_dtype(kind)}", parts, [len(room)] * group.size)
        if len(room):
            own = functools.partial(functools.reduce, _REDUCTIONS[op])
            reduced = (self.thread.reduction or own)([part.view(_dtype(kind)) for part in received])
            room.copy_(reduced.view(torch.uint8))


def _mask(parameter: str) -> int:
    """Return the bits that a parameter uses. The rest of its register may hold anything."""
    is_narrow = parameter in ("kind", "target_kind", "op", "root", "peer", "rank", "ranks", "length")
    return (1 << (32 if is_narrow else 64)) - 1


def _move(call: str, group: Communicator, parts: list[Any], rooms: list[Any]) -> None:
    for room, received in zip(rooms, group.exchange(call, parts, [len(room) for room in rooms]), strict=True):
        room.copy_(received)


def _dtype(kind: int) -> Any:
    return _DTYPES[kind] if kind < len(_DTYPES) else torch.uint8


def _bytes(address: int, count: int, kind: int) -> Any:
    return over_memory(address, torch.uint8, [count * _dtype(kind).itemsize], [1])


def _parts(address: int, counts: Sequence[int], kind: int, starts: Sequence[int] = ()) -> list[Any]:
    """Return a buffer's part for each rank. Without `starts`, each part follows the one before it."""
    spans = zip(starts or itertools.accumulate(counts, initial=0), counts, strict=False)
    return [_bytes(address + start * _dtype(kind).itemsize, count, kind) for start, count in spans]


def _listed_parts(address: int, counts: int, starts: int, kind: int, group: Communicator) -> list[Any]:
    array = ctypes.c_uint64 * group.size
    return _parts(address, list(array.from_address(counts)), kind, list(array.from_address(starts)))


def _from_root(address: int, count: int, kind: int, root: int, group: Communicator) -> list[Any]:
    return [_bytes(address, count * (peer == root), kind) for peer in range(group.size)]
