"""The collectives and point-to-point calls, and the cases that each gets in a dtype."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.distributed as dist

from matrix.model.conditions import AnyCondition, Argument, Layout
from matrix.model.dtypes import LONG_NAMES
from probes.calls.helping import aided
from probes.cases.numerics import is_inexact
from probes.cases.recipe import RankCase
from probes.torch.ranks.exchange import Exchange, Pairs, exchange_and_compare


def all_reduce(x: Exchange) -> Pairs:
    x.call(dist.all_reduce, tensor := x.given(x.values(x.rank)))
    return [(tensor, x.reduced())]


def reduce(x: Exchange) -> Pairs:
    x.call(dist.reduce, tensor := x.given(x.values(x.rank)), x.root)
    return [(tensor, x.reduced())] if x.rank == x.root else []


def broadcast(x: Exchange) -> Pairs:
    x.call(dist.broadcast, tensor := x.given(x.values(x.rank)), x.root)
    return [(tensor, x.values(x.root))]


def all_gather(x: Exchange) -> Pairs:
    outputs = [x.blank(x.rows(sender)) for sender in x.ranks]
    x.call(dist.all_gather, outputs, x.given(x.values(x.rank, rows=x.rows(x.rank))))
    return [(outputs[sender], x.values(sender, rows=x.rows(sender))) for sender in x.ranks]


def all_gather_into_tensor(x: Exchange) -> Pairs:
    expected = torch.cat([x.values(sender) for sender in x.ranks])
    x.call(dist.all_gather_into_tensor, output := x.blank(len(expected)), x.given(x.values(x.rank)))
    return [(output, expected)]


def gather(x: Exchange) -> Pairs:
    outputs = [x.blank() for _ in x.ranks if x.rank == x.root]
    x.call(dist.gather, x.given(x.values(x.rank)), outputs or None, x.root)
    return [(output, x.values(sender)) for sender, output in enumerate(outputs)]


def scatter(x: Exchange) -> Pairs:
    inputs = [x.given(x.values(x.root, part)) for part in x.ranks if x.rank == x.root]
    x.call(dist.scatter, output := x.blank(), inputs or None, x.root)
    return [(output, x.values(x.root, x.rank))]


def _parts(x: Exchange) -> list[Any]:
    """Return what this rank has for each rank."""
    return [x.values(x.rank, part, x.rows(part)) for part in x.ranks]


def reduce_scatter(x: Exchange) -> Pairs:
    x.call(dist.reduce_scatter, output := x.blank(x.rows(x.rank)), list(map(x.given, _parts(x))))
    return [(output, x.reduced(x.rank, x.rows(x.rank)))]


def reduce_scatter_tensor(x: Exchange) -> Pairs:
    x.call(dist.reduce_scatter_tensor, output := x.blank(), x.given(torch.cat(_parts(x))))
    return [(output, x.reduced(x.rank))]


def all_to_all(x: Exchange) -> Pairs:
    outputs = [x.blank(x.rows(x.rank)) for _ in x.ranks]
    x.call(dist.all_to_all, outputs, list(map(x.given, _parts(x))))
    return [(outputs[sender], x.values(sender, x.rank, x.rows(x.rank))) for sender in x.ranks]


def all_to_all_single(x: Exchange) -> Pairs:
    expected = torch.cat([x.values(sender, x.rank, x.rows(x.rank)) for sender in x.ranks])
    splits = ([x.rows(x.rank)] * len(x.ranks), list(map(x.rows, x.ranks))) if x.variant == "uneven" else ()
    x.call(dist.all_to_all_single, output := x.blank(len(expected)), x.given(torch.cat(_parts(x))), *splits)
    return [(output, expected)]


def _pass_on(x: Exchange, sending: Callable[..., Any], receiving: Callable[..., Any]) -> Pairs:
    """Send a tensor from the root to rank 0. Both have the same layout, as in `empty_like`."""
    tensor = x.given(x.values(x.rank))
    if x.rank == x.root:
        sending(tensor, 0)
    elif x.rank == 0:
        receiving(tensor, x.root)
        return [(tensor, x.values(x.root))]
    return []


def send(x: Exchange) -> Pairs:
    return _pass_on(x, dist.send, partial(aided, dist.recv))


def recv(x: Exchange) -> Pairs:
    return _pass_on(x, partial(aided, dist.send), dist.recv)


def _awaited(start: Callable[..., Any], *args: Any) -> None:
    start(*args).wait()


def isend(x: Exchange) -> Pairs:
    return _pass_on(x, partial(_awaited, dist.isend), partial(aided, dist.recv))


def irecv(x: Exchange) -> Pairs:
    return _pass_on(x, partial(aided, dist.send), partial(_awaited, dist.irecv))


def batch_isend_irecv(x: Exchange) -> Pairs:
    before, after = x.ranks[x.rank - 1], (x.rank + 1) % len(x.ranks)
    sent, received = x.given(x.values(x.rank)), x.given(x.values(x.rank))
    for work in dist.batch_isend_irecv([dist.P2POp(dist.isend, sent, after), dist.P2POp(dist.irecv, received, before)]):
        work.wait()
    return [(received, x.values(before))]


_REDUCING = (all_reduce, reduce, reduce_scatter, reduce_scatter_tensor)
_MOVING = (broadcast, all_gather, all_gather_into_tensor, gather, scatter, all_to_all, all_to_all_single)
_POINT_TO_POINT = (send, recv, isend, irecv, batch_isend_irecv)
EXCHANGES = {use.__name__: use for use in (*_REDUCING, *_MOVING, *_POINT_TO_POINT)} | {"P2POp": batch_isend_irecv}
_UNEVEN = {
    all_gather: Argument("tensor_list", "uneven"),
    reduce_scatter: Argument("input_list", "uneven"),
    all_to_all: Argument("input_tensor_list", "uneven"),
    all_to_all_single: Argument("input_split_sizes"),
}


def _reduce_operations(dtype: str) -> tuple[str, ...]:
    """Return the operations besides the sum that have a meaning in the dtype."""
    if dtype.startswith("complex"):
        return ("AVG",)
    return "PRODUCT", "MIN", "MAX", *(("AVG",) if is_inexact(dtype) else ("BAND", "BOR", "BXOR"))


def cases(name: str, dtype: str) -> list[RankCase]:
    use = EXCHANGES[name]

    def case(variant: str, words: str, beyond: AnyCondition | None = None) -> RankCase:
        function = partial(exchange_and_compare, use, LONG_NAMES[dtype], variant)
        is_edge = bool(variant) and variant not in _reduce_operations(dtype)
        return RankCase(function, ", ".join(filter(None, (f"{dtype}[3, 11] on each rank", words))), beyond, is_edge)

    found = [case("", ""), case("transposed", "transposed", Layout())]
    for op in _reduce_operations(dtype) if use in _REDUCING else ():
        found.append(case(op, f"op=ReduceOp.{op}", Argument("op", f"ReduceOp.{op}")))
    if use in _UNEVEN:
        found.append(case("uneven", "with one more row for each later rank", _UNEVEN[use]))
    if use not in _POINT_TO_POINT:
        found.append(case("async", "async_op=True", Argument("async_op", "True")))
    return found
