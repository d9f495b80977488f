"""The public name of a collective, for one that C++ or torch's own code makes, as DDP's reducer does."""

from dataclasses import dataclass, field
from typing import Any

from probes.emulator.ledger import LEDGER, Frame

# Another operator's name differs from its function's only by underscores at its ends.
_FUNCTIONS = {
    "allreduce": "all_reduce",
    "allreduce_coalesced": "all_reduce",
    "allgather": "all_gather",
    "allgather_coalesced": "all_gather",
    "allgather_base": "all_gather_into_tensor",
    "allgather_into_tensor_coalesced": "all_gather_into_tensor",
    "reduce_scatter_base": "reduce_scatter_tensor",
    "reduce_scatter_tensor_coalesced": "reduce_scatter_tensor",
    "alltoall": "all_to_all",
    "alltoall_base": "all_to_all_single",
    "recv_any_source": "recv",
}


@dataclass
class Collective(Frame):
    tensors: list[Any] = field(default_factory=list)

    @property
    def api(self) -> str:
        name = self.operator.removeprefix("c10d::").strip("_")
        return f"torch.distributed.{_FUNCTIONS.get(name, name)}"


def running_collective() -> Collective | None:
    return next((frame for frame in LEDGER.frames if isinstance(frame, Collective)), None)
