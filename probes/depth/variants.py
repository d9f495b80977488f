"""Edge inputs, each derived from a valid case by changing one thing.

Nothing here knows what an API means. Several ways are offered, and the CPU decides which are valid.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from probes.cases import Case, Tensor
from probes.numerics import converted, is_inexact

_PERIOD = 1_000_003  # a prime, so that an index that wraps at a power of two reads another value


def operands(case: Case) -> list[Tensor]:
    """The call's own tensors, not a module's weights, an `out` or a gradient."""
    own = {name: value for name, value in case.kwargs.items() if name not in ("state", "init", "out", "upstream")}
    return [tensor for tensor in Case(case.args, own).tensors() if not tensor.on_host]


def rank(case: Case) -> int:
    return max((tensor.values.ndim for tensor in operands(case)), default=0)


def _changed(case: Case, new: dict[Tensor, np.ndarray]) -> Case:
    return case.map_tensors(lambda tensor: replace(tensor, values=new[tensor]) if tensor in new else tensor)


def _groups(case: Case) -> list[list[Tensor]]:
    """Operands that may have to change together: those shaped like the first, all, or the first alone."""
    everything = [tensor for tensor in operands(case) if tensor.values.ndim]
    alike = [tensor for tensor in everything if tensor.values.ndim == everything[0].values.ndim]
    return [list(group) for group in dict.fromkeys(map(tuple, (alike, everything, everything[:1]))) if group]


def at_rank(case: Case, wanted: int) -> Iterator[Case]:
    """Axes of size one are added, so no value moves and no index comes to repeat; or leading axes are dropped."""
    for group in _groups(case):
        change = wanted - max(tensor.values.ndim for tensor in group)
        if change >= 0:
            yield _changed(case, {t: t.values.reshape((1,) * change + t.values.shape) for t in group})
            yield _changed(case, {t: t.values.reshape(t.values.shape + (1,) * change) for t in group})
        else:
            kept = {t: t.values[(0,) * max(0, t.values.ndim - wanted)] for t in group}
            yield _changed(case, {t: np.asarray(values) for t, values in kept.items()})


def zero_dimensional(case: Case) -> Iterator[Case]:
    for scalar in at_rank(case, 0):
        yield scalar
        axes = {name: 0 for name in ("dim", "axis") if name in scalar.kwargs}
        # One integer is likely the axis, and the others counts, as the `k` of `topk`. Failing that, all are axes.
        integers = [at for at, value in enumerate(scalar.args) if type(value) is int]
        for zeros in [[at] for at in reversed(integers)] * (len(integers) > 1) + [integers]:
            args = (int(at not in zeros) if at in integers else value for at, value in enumerate(scalar.args))
            yield Case(tuple(args), scalar.kwargs | axes)


def with_length(case: Case, length: int, way: int) -> Case | None:
    """The first axis at another length, filled by drawing its slices again, which keeps each of them valid.

    Way 0 changes all operands of the first one's length, way 1 the first alone, and way 2 the last alone.
    """
    tensors = [tensor for tensor in operands(case) if tensor.values.ndim]
    if not tensors or not all(len(tensor.values) for tensor in tensors):
        return None
    tensors = tensors[::-1] if way == 2 else tensors
    first = tensors[0].values
    group = tensors[:1] if way else [tensor for tensor in tensors if len(tensor.values) == len(first)]
    if way and len(tensors) == 1:
        return None
    picks = np.random.default_rng(0).integers(len(first), size=min(length, _PERIOD))
    # A sorted operand may have to stay so.
    if ordered := first.ndim == 1 and first.dtype.kind != "c" and len(first) > 2 and (first[:-1] <= first[1:]).all():
        picks = np.arange(length) * len(first) // max(length, 1)

    def grown(tensor: Tensor) -> Tensor:
        values = np.resize(tensor.values.take(picks, axis=0), (length, *tensor.values.shape[1:]))
        return replace(tensor, values=values, grown_from=(tensor.values, "sorted" if ordered else "drawn"))

    return case.map_tensors(lambda tensor: grown(tensor) if tensor in group else tensor)


def with_count(case: Case, count: int, position: int) -> Case | None:
    """For a call with no tensor to grow: one of its integer arguments, which may be a size, is `count`."""
    seen = itertools.count()
    changed = case.map(lambda leaf: count if type(leaf) is int and next(seen) == position else leaf)
    return changed if next(seen) > position else None


def with_magnitude(case: Case, magnitude: int) -> Case:
    """The first operand's first value at `magnitude`, and its last at minus that if it has negative ones."""
    first = operands(case)[0]
    values = first.values.copy()
    large = converted(np.asarray(magnitude, np.float64 if is_inexact(first.dtype) else np.int64), first.dtype)
    if (values.real < 0).any():
        values.flat[-1] = -large
    values.flat[0] = large
    return _changed(case, {first: values})


def with_value(case: Case, value: float) -> Case:
    first = operands(case)[0]
    values = first.values.copy()
    values.flat[values.size // 2] = value
    return _changed(case, {first: values})


def with_layout(case: Case, layout: str) -> Case:
    own = operands(case)
    least = 2 if layout == "transposed" else 1
    return case.map_tensors(lambda t: replace(t, layout=layout) if t in own and t.values.ndim >= least else t)


def is_broadcast(case: Case) -> bool:
    shapes = {tensor.values.shape for tensor in operands(case)}
    try:
        return len(shapes) > 1 and np.broadcast_shapes(*shapes) is not None
    except ValueError:
        return False


def broadcast(case: Case) -> Iterator[Case]:
    """Operands of one shape, with some of them cut to size one along an axis."""
    alike = [tensor for tensor in operands(case) if tensor.values.shape == operands(case)[0].values.shape]
    axes = [axis for axis, size in enumerate(alike[0].values.shape) if size > 1] if len(alike) > 1 else []
    for axis in axes[:2]:
        yield _changed(case, {tensor: tensor.values.take([0], axis) for tensor in alike[1:]})
    if len(axes) > 1:  # no operand has the result's shape
        yield _changed(case, {t: t.values.take([0], axes[i % len(axes)]) for i, t in enumerate(alike)})


def unbroadcast(case: Case) -> Case:
    own = operands(case)
    return _changed(case, dict(zip(own, np.broadcast_arrays(*(tensor.values for tensor in own)), strict=True)))


def indices(case: Case, dtype: str) -> list[Tensor]:
    """Indices and masks. In a cell of their own dtype they cannot be told from data, and none is found."""
    return [tensor for tensor in operands(case) if tensor.dtype in _OTHER_INDEX and tensor.dtype != dtype]


_OTHER_INDEX = {"int64": "int32", "int32": "int64", "bool": "uint8", "uint8": "bool"}


def with_other_indices(case: Case, dtype: str) -> Case:
    found = indices(case, dtype)
    return case.map_tensors(lambda tensor: tensor.cast(_OTHER_INDEX[tensor.dtype]) if tensor in found else tensor)


def with_out(case: Case, results: list[Tensor]) -> Case:
    """Filled with a sentinel, so that an element left unwritten shows."""
    outs = [Tensor(converted(np.full(result.values.shape, 77), result.dtype), result.dtype) for result in results]
    return Case(case.args, case.kwargs | {"out": outs[0] if len(outs) == 1 else tuple(outs)})
