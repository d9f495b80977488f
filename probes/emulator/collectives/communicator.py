"""Moves bytes between the ranks of one HCCL communicator, over gloo on the loopback interface."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from probes.emulator.memory import CPU

_COLLECTIVE_TAG, _TRANSFER_TAG = 0, 1
_CALL_BYTES = 64


class Communicator:
    def __init__(self, meeting_place: Path, rank: int, size: int) -> None:
        """Wait for the other ranks, as HCCL does. They meet in a folder, which is then deleted."""
        self.rank, self.size = rank, size
        options = dist.ProcessGroupGloo._Options()
        options._devices = [dist.ProcessGroupGloo.create_device(hostname="127.0.0.1")]
        self._gloo = dist.ProcessGroupGloo(dist.FileStore(str(meeting_place / "store")), rank, size, options)
        self._gloo.barrier().wait()
        if rank == 0:
            shutil.rmtree(meeting_place, ignore_errors=True)

    def start_sending(self, data: Any, peer: int) -> Any:
        return self._gloo.send([data.clone()], peer, _TRANSFER_TAG)

    def start_receiving(self, room: Any, peer: int) -> Any:
        return self._gloo.recv([room], peer, _TRANSFER_TAG)

    def exchange(self, call: str, parts: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        """Send each rank its part, and return the part that each rank sent, which must have the size given.

        The ranks first compare their calls, because gloo aborts the process if it gets more than it expects.
        """
        stated = [_encoded(f"{call} of {len(part)} bytes") for part in parts]
        for peer, theirs in enumerate(self._swap(stated, [_CALL_BYTES] * self.size)):
            if not torch.equal(theirs, ours := _encoded(f"{call} of {sizes[peer]} bytes")):
                made, expected = (bytes(text.tolist()).decode().strip() for text in (theirs, ours))
                raise RuntimeError(f"rank {self.rank} of the group expects {expected}, but rank {peer} calls {made}")
        return self._swap(parts, sizes)

    def _swap(self, parts: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        received = [torch.empty(size, dtype=torch.uint8, device=CPU) for size in sizes]
        received[self.rank].copy_(parts[self.rank])
        peers = [peer for peer in range(self.size) if peer != self.rank]
        works = [self._gloo.recv([received[peer]], peer, _COLLECTIVE_TAG) for peer in peers if sizes[peer]]
        works += [self._gloo.send([parts[peer]], peer, _COLLECTIVE_TAG) for peer in peers if len(parts[peer])]
        for work in works:
            work.wait()
        return received


def _encoded(text: str) -> Any:
    return torch.tensor(list(text.encode().ljust(_CALL_BYTES)[:_CALL_BYTES]), dtype=torch.uint8, device=CPU)
