"""One rank's part in a collective. Each rank can compute every rank's input, and so the right result, on the host."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.devices.runtime import synchronize

Pairs = list[tuple[Any, Any]]  # Each is a result on the device, and what it should hold.


class Exchange:
    def __init__(self, card: str, dtype_name: str, variant: str) -> None:
        self.card, self.dtype, self.variant = card, getattr(torch, dtype_name), variant
        self.rank, self.ranks = dist.get_rank(), range(dist.get_world_size())
        self.root = self.ranks[-1]  # A backend that ignores the root would most likely use rank 0.
        self.op = variant if variant.isupper() else "SUM"

    def rows(self, rank: int) -> int:
        return 3 + rank * (self.variant == "uneven")

    def values(self, sender: int, part: int = 0, rows: int = 3) -> Any:
        """Return what a rank sends. The numbers are small and whole, so that every dtype reduces them exactly."""
        generator = torch.Generator().manual_seed(16 * sender + part)
        drawn = torch.randint(0, 2 if self.dtype is torch.bool else 8, (2, rows, 11), generator=generator)
        return torch.complex(*drawn.double()) if self.dtype.is_complex else drawn[0]

    def reduced(self, part: int = 0, rows: int = 3) -> Any:
        combine = {
            "PRODUCT": torch.mul,
            "MIN": torch.minimum,
            "MAX": torch.maximum,
            "BAND": torch.bitwise_and,
            "BOR": torch.bitwise_or,
            "BXOR": torch.bitwise_xor,
        }.get(self.op, torch.add)
        total = functools.reduce(combine, [self.values(sender, part, rows) for sender in self.ranks])
        return total / len(self.ranks) if self.op == "AVG" else total

    def given(self, values: Any) -> Any:
        """Put an input on the card."""
        with preparing():
            if self.variant == "transposed":
                return values.t().contiguous().to(self.dtype).to(self.card).t()
            return values.to(self.dtype).to(self.card)

    def blank(self, rows: int = 3) -> Any:
        with preparing():
            return torch.zeros(rows, 11).to(self.dtype).to(self.card)

    def call(self, collective: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if self.op != "SUM":
            kwargs["op"] = getattr(dist.ReduceOp, self.op)
        if self.variant == "async":
            collective(*args, **kwargs, async_op=True).wait()
        else:
            collective(*args, **kwargs)


def exchange_and_compare(use: Callable[[Exchange], Pairs], dtype_name: str, variant: str, card: str) -> None:
    exchange = Exchange(card, dtype_name, variant)
    pairs = use(exchange)
    synchronize(card.partition(":")[0])
    for result, right in pairs:
        with preparing():
            actual, expected = (one.cpu().to(exchange.dtype).to(torch.complex128) for one in (result, right))
        differing = int((actual != expected).sum())
        problem = f"{differing} of {expected.numel()} values differ on rank {exchange.rank}"
        expect(not differing, f"the result that the host computes, but {problem}")
