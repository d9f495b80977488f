"""What the emulated device was asked to do, and what it could not tell."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from matrix.model.cells import Status

_MOVING_KERNELS = ("aclnnInplaceCopy", "aclnnCast", "aclnnInplaceZero")


class Listener(Protocol):
    """Hears of each event as it happens, in place of the record. With a listener, a refused call goes on."""

    def observe(self, status: Status, message: str, chain: str) -> None: ...

    def lacks_values(self, reason: str) -> None: ...


@dataclass
class Frame:
    """An operator that torch_npu is running."""

    operator: str
    result_shapes: Callable[[], list[tuple[int, ...]]] = list  # It computes the shapes of the results on the CPU.
    lacks_values: bool = False  # A kernel was launched, and nothing has written its results.
    computes: bool = False  # It launched a kernel that does more than move data.
    is_refused: bool = False  # It went on past a kernel at which a chip would have stopped it.
    reads_back: bool = False  # It copied a tensor to the host.


@dataclass
class Record:
    links: dict[tuple[str, str], None] = field(default_factory=dict)  # Each operator with a kernel, in order.
    refusals: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # These say which calls the facts could not judge.
    bounds_rank: bool = False  # Some kernel that was called takes fewer dimensions than the probe tries.
    doubts: list[str] = field(default_factory=list)  # These say why a later error may be the stand-in's fault.


class _Frames(threading.local):
    def __init__(self) -> None:
        self.open: list[Frame] = []


class Ledger:
    def __init__(self) -> None:
        self.record = Record()  # Backward runs in another thread, which writes to the same record.
        self.reached: set[str] = set()
        self.listener: Listener | None = None
        self.computed = 0  # The kernels launched so far that do more than move data.
        self._frames = _Frames()

    def begin(self) -> Record:
        self.record = Record()
        return self.record

    @contextmanager
    def trace(self) -> Iterator[set[str]]:
        """Collect the operators that a block reaches. It is several times faster than torch's profiler."""
        self.reached = reached = set[str]()
        try:
            yield reached
        finally:
            self.reached = set()

    @property
    def frames(self) -> list[Frame]:
        return self._frames.open

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[Frame]:
        self.frames.append(frame)
        self.reached.add(frame.operator)
        try:
            yield frame
        except Exception:
            if frame.lacks_values and not self.listener:
                self.doubt(f"{frame.operator} failed after a kernel whose results the stand-in had not computed")
            raise
        finally:
            self.frames.pop()
        if frame.lacks_values:
            self.leave_without_values(frame.operator)

    def launched(self, kernel: str) -> None:
        self.record.links[self._operator, kernel] = None
        self.computed += kernel not in _MOVING_KERNELS
        for frame in self.frames if kernel not in _MOVING_KERNELS else ():
            frame.computes = True

    @property
    def _operator(self) -> str:
        return self.frames[-1].operator if self.frames else ""

    def refused(self, kernel: str, reason: str) -> None:
        for frame in self.frames if self.listener else ():
            frame.is_refused = True
        self._note(self.record.refusals, Status.UNSUPPORTED, kernel, reason)

    def cannot_judge(self, kernel: str, reason: str) -> None:
        self._note(self.record.unknown, Status.UNTESTED, kernel, reason)

    def _note(self, recorded: list[str], status: Status, kernel: str, reason: str) -> None:
        if self.listener:
            self.listener.observe(status, reason, " → ".join(filter(None, (self._operator, kernel))))
        else:
            recorded.append(reason)

    def leave_without_values(self, producer: str) -> None:
        """Note that some results are not written. The operator around this call may still take its own from the CPU."""
        if self.frames:
            self.frames[-1].lacks_values = True
        else:
            self.doubt(f"the stand-in has no values for {producer}")

    def doubt(self, reason: str) -> None:
        if self.listener:
            self.listener.lacks_values(reason)
        elif reason not in self.record.doubts:
            self.record.doubts.append(reason)


LEDGER = Ledger()
