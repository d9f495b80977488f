"""Edge inputs, each derived from a valid case by changing one thing.

Nothing here knows what an API means. Several ways are offered, and the CPU decides which are valid.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from probes.cases.case import Case, Tensor
from probes.cases.growing import drawn_rows, sorted_rows
from probes.cases.numerics import converted, is_inexact
from probes.cases.operands import CaseOperands, own_tensors

OTHER_INDEX_DTYPE = {"int64": "int32", "int32": "int64", "bool": "uint8", "uint8": "bool"}


def rank(case: Case) -> int:
    return max((tensor.values.ndim for tensor in own_tensors(case)), default=0)


def _replaced(case: Case, new: dict[Tensor, Tensor]) -> Case:
    return case.map_tensors(lambda tensor: new.get(tensor, tensor))


def _changed(case: Case, new_values: dict[Tensor, np.ndarray]) -> Case:
    return _replaced(case, {tensor: replace(tensor, values=values) for tensor, values in new_values.items()})


def _groups(case: Case) -> list[list[Tensor]]:
    """Return the groups of operands that may have to change together: those like the first, all, and the first."""
    everything = [tensor for tensor in own_tensors(case) if tensor.values.ndim]
    alike = [tensor for tensor in everything if tensor.values.ndim == everything[0].values.ndim]
    return [list(group) for group in dict.fromkeys(map(tuple, (alike, everything, everything[:1]))) if group]


def at_rank(case: Case, wanted: int) -> Iterator[Case]:
    """Add axes of size one, so that no value moves and no index repeats. For a lower rank, drop leading axes."""
    for group in _groups(case):
        change = wanted - max(tensor.values.ndim for tensor in group)
        if change >= 0:
            yield _changed(case, {t: t.values.reshape((1,) * change + t.values.shape) for t in group})
            yield _changed(case, {t: t.values.reshape(t.values.shape + (1,) * change) for t in group})
        else:
            kept = {t: t.values[(0,) * max(0, t.values.ndim - wanted)] for t in group}
            yield _changed(case, {t: np.asarray(values) for t, values in kept.items()})


def with_batch_axes(case: Case, wanted: int) -> Iterator[Case]:
    """Put the same axes of size one in front of every operand."""
    added = (1,) * (wanted - rank(case))
    yield _changed(case, {tensor: tensor.values.reshape(added + tensor.values.shape) for tensor in own_tensors(case)})


def _zero_dimensional(operands: CaseOperands, group: list[Tensor]) -> Case:
    """Keep the first value of each operand in the group. An index becomes 0, which fits any operand."""
    indices = [tensor for tensor in operands.indices if tensor not in operands.masks]
    kept = {t: np.asarray(t.values.flat[0] * (t not in indices), t.values.dtype) for t in group if t.values.size}
    return _changed(operands.case, kept)


def each_zero_dimensional(operands: CaseOperands) -> Iterator[Case]:
    return (_zero_dimensional(operands, [tensor]) for tensor in own_tensors(operands.case)[:4] if tensor.values.ndim)


def zero_dimensional(operands: CaseOperands) -> Iterator[Case]:
    for scalar in (_zero_dimensional(operands, group) for group in _groups(operands.case)):
        yield scalar
        axes = {name: 0 for name in ("dim", "axis") if name in scalar.kwargs}
        # One integer is probably the axis, and the others are counts, like the `k` of `topk`. Or else all are axes.
        integers = [at for at, value in enumerate(scalar.args) if type(value) is int]
        for zeros in [[at] for at in reversed(integers)] * (len(integers) > 1) + [integers]:
            args = (int(at not in zeros) if at in integers else value for at, value in enumerate(scalar.args))
            yield Case(tuple(args), scalar.kwargs | axes)


def with_length(case: Case, length: int, which: str) -> Case | None:
    """Give operands another length along their first axis.

    `which` is `alike` for all operands that are as long as the first, `all`, or `first` or `last` for that one.
    """
    tensors = [tensor for tensor in own_tensors(case) if tensor.values.ndim]
    if not tensors or not all(tensor.values.size for tensor in tensors) or (which != "alike" and len(tensors) == 1):
        return None
    leading = tensors[-1 if which == "last" else 0]
    values = leading.values
    group = [tensor for tensor in tensors if len(tensor.values) == len(values)] if which == "alike" else [leading]
    group = tensors if which == "all" else group
    # A sorted operand may have to stay sorted.
    is_sorted = values.ndim == 1 and values.dtype.kind != "c" and len(values) > 2 and (values[:-1] <= values[1:]).all()
    grow = sorted_rows if is_sorted else drawn_rows

    def grown(tensor: Tensor) -> Tensor:
        shape = (length, *tensor.values.shape[1:])
        return replace(tensor, values=grow(tensor.values, shape), grown_from=(tensor.values, grow.__name__))

    return case.map_tensors(lambda tensor: grown(tensor) if tensor in group else tensor)


def with_count(case: Case, count: int, position: int) -> Case | None:
    """Set one integer argument, which may be a size, to `count`. This grows a call that has no tensor to grow."""
    seen = itertools.count()
    changed = case.map(lambda leaf: count if type(leaf) is int and next(seen) == position else leaf)
    return changed if next(seen) > position else None


def as_value(magnitude: int, dtype: str) -> np.ndarray:
    """Return the magnitude as the dtype holds it, which for a float may be rounded."""
    return converted(np.asarray(magnitude, np.float64 if is_inexact(dtype) else np.int64), dtype)


def with_magnitude(case: Case, operand: Tensor, magnitude: int, signs: str, everywhere: bool = False) -> Case:
    """A plus in `signs` sets the operand's last value to `magnitude`, and a minus sets its first to the negative.

    So a sorted operand stays sorted, and a matrix changes only on its diagonal. With `everywhere`, each sign fills its
    half of the operand.
    """
    values, large = operand.values.copy(), as_value(magnitude, operand.dtype)
    count = -(-values.size // len(signs)) if everywhere else 1
    if "-" in signs:
        values.flat[:count] = -large
    if "+" in signs:
        values.flat[values.size - count :] = large
    return _changed(case, {operand: values})


def with_value(case: Case, operand: Tensor, value: float, everywhere: bool = False) -> Case:
    values = operand.values.copy()
    values.flat[slice(None) if everywhere else values.size // 2] = value
    return _changed(case, {operand: values})


def laid_out(case: Case, layout: str) -> Case:
    """Give the layout to each operand that has the axes for it. A module's filters are moved with its images."""
    ranks = {"strided": range(1, 10), "transposed": range(2, 10), "channels_last": (3, 4, 5)}[layout]
    tensors = case.tensors() if layout == "channels_last" else own_tensors(case)
    return _replaced(case, {t: replace(t, layout=layout) for t in tensors if t.values.ndim in ranks and not t.on_host})


def as_images(case: Case) -> Iterator[Case]:
    """Yield the case if it has images, and otherwise with axes of size one that make it have some."""
    if rank(case) >= 4:
        yield case
        return
    for group in _groups(case):
        added = {tensor: tensor.values[(None,) * (tensor.values.ndim == 2) + (..., None)] for tensor in group}
        yield _changed(case, added)


def broadcast(case: Case) -> Iterator[Case]:
    """Take the operands that have one shape, and cut one, two and then all of them to size one along an axis."""
    own = own_tensors(case)
    alike = [tensor for tensor in own if tensor.values.shape == own[0].values.shape][:4]
    axes = [axis for axis, size in enumerate(alike[0].values.shape) if size > 1] if len(own) > 1 else []
    for axis in axes[:1]:
        yield from (_changed(case, {tensor: tensor.values.take([0], axis)}) for tensor in alike)
    for axis in axes[:2] if len(alike) > 1 else ():
        yield _changed(case, {tensor: tensor.values.take([0], axis) for tensor in alike[1:]})
    if len(axes) > 1 and len(alike) > 1:  # Here no operand has the result's shape.
        yield _changed(case, {t: t.values.take([0], axes[i % len(axes)]) for i, t in enumerate(alike)})


def mask_forms(case: Case, mask: Tensor) -> Iterator[Case]:
    """Cut a mask to size one along each choice of its leading axes, and then drop those axes."""
    leading = range(min(mask.values.ndim - 1, 3))
    for cut in itertools.product((slice(None), slice(1)), repeat=len(leading)):
        if slice(1) in cut:
            yield _changed(case, {mask: mask.values[cut]})
    yield from (_changed(case, {mask: mask.values[(0,) * (axis + 1)]}) for axis in leading)


def unbroadcast(case: Case) -> Case:
    own = own_tensors(case)
    return _changed(case, dict(zip(own, np.broadcast_arrays(*(tensor.values for tensor in own)), strict=True)))


def with_dtype(case: Case, tensors: list[Tensor], dtype: str) -> Case:
    return _replaced(case, {tensor: tensor.cast(dtype) for tensor in tensors})


def with_out(case: Case, results: list[Tensor]) -> Case:
    """Add an `out` that is filled with a sentinel, so that an element left unwritten shows."""
    outs = [Tensor(converted(np.full(result.values.shape, 77), result.dtype), result.dtype) for result in results]
    return Case(case.args, case.kwargs | {"out": outs[0] if len(outs) == 1 else tuple(outs)})
