"""How a rank opens its card and joins the others, and how ranks agree on a path."""

import os
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist

from probes.cases.recipe import expect
from probes.devices.device import split_device
from probes.torch.devices import find_torch_device
from probes.torch.devices.runtime import synchronize


def open_and_join(card: str, rank: int, count: int, meeting_place: str) -> None:
    """Open the card with the settings that a worker gives it, and join."""
    find_torch_device(card).open(split_device(card)[1])
    join(card, rank, count, meeting_place)


def join(card: str, rank: int, count: int, meeting_place: str) -> None:
    """Join with the backend that torch names for the device: HCCL, NCCL, or gloo on the loopback interface."""
    kind = card.partition(":")[0]
    if kind != "cpu":
        getattr(torch, kind).set_device(torch.device(card).index)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    backend = dist.get_default_backend_for_device(kind)
    dist.init_process_group(backend, store=dist.FileStore(meeting_place, count), rank=rank, world_size=count)
    # A backend connects on its first call. If that fails, no API is to blame, unless another call does connect.
    try:
        dist.barrier()
    except RuntimeError:
        dist.broadcast(torch.ones(1).to(card), 0)
    synchronize(kind)


def check_card(card: str) -> None:
    """Raise if the card no longer works. The values are new each time, because a dead queue leaves old memory."""
    sent = torch.rand(4, generator=torch.Generator().manual_seed(time.monotonic_ns()))
    expect(torch.equal(sent.to(card).cpu(), sent), "a tensor comes back from a rank's card unchanged")


def shared_name() -> str:
    """Return a path that is the same on every rank, where nothing is yet."""
    names = [str(Path(tempfile.gettempdir(), f"shared-{time.monotonic_ns()}"))]
    dist.broadcast_object_list(names, 0)
    return names[0]
