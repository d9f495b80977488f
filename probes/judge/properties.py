"""Judges for results that a sound device may give differently: ties, signs, uninitialised memory and random draws."""

from dataclasses import replace
from functools import partial

import numpy as np

from probes.cases.case import Case, Tensor
from probes.cases.numerics import Array
from probes.cases.recipe import Judge
from probes.judge.tolerance import wide

UNINITIALISED = Judge(lambda case, result: [])
TIED_GRADIENT = Judge(only_ties=True)  # Ties do not show in the result, but decide where its gradient goes.
RANDOM = Judge(statistical=True)


def _flag(holds: object) -> Tensor:
    return Tensor(np.asarray(holds, dtype=bool), "bool")


def _like(tensor: Tensor, values: Array) -> Tensor:
    return replace(tensor, values=np.asarray(values))


def _agreement(like: Tensor, returned: Array, picked: Array) -> Tensor:
    """Return the ratio of the returned values to those that the indices pick. It must be one, within rounding."""
    if returned.dtype.kind != "f":
        return _flag(returned == picked)
    same = (returned == picked) | (np.isnan(returned) & np.isnan(picked))
    return _like(like, np.where(same, 1, wide(returned) / picked))


def _operand_and_axis(case: Case, position: int | None, default: int | None) -> tuple[Array, int]:
    values, axis = np.atleast_1d(case.args[0].values), case.argument(position, "dim", "axis", default=default)
    axis = default if axis is None else axis
    return (values.reshape(-1), 0) if axis is None else (values, axis)


def _picked(values: Array, indices: Array, axis: int) -> Array:
    if (indices < 0).any():
        raise IndexError
    shape = list(values.shape)
    shape[axis] = -1
    return np.take_along_axis(values, indices.reshape(shape), axis)


def selection(axis_at: int | None, default_axis: int | None) -> Judge:
    """Judge a result that ends in indices into the first operand. Among ties, any index will do."""

    def canonical(case: Case, result: list[Tensor]) -> list[Tensor]:
        values, axis = _operand_and_axis(case, axis_at, default_axis)
        return [*result[:-1], _like(case.args[0], _picked(values, result[-1].values, axis))]

    return Judge(canonical, only_ties=True)


def extreme(axis_at: int, default_axis: int | None = None) -> Judge:
    """Judge `max` and the like, which return indices only in some forms."""
    indexed = selection(axis_at, default_axis).canonical
    assert indexed is not None
    return Judge(lambda case, result: indexed(case, result) if len(result) == 2 else result, only_ties=True)


def ordering(axis_at: int, sorted_at: int | None = None) -> Judge:
    """Judge `sort` and `topk`. Ties may come in any order, but no element may come twice."""

    def canonical(case: Case, result: list[Tensor]) -> list[Tensor]:
        if case.kwargs.get("stable"):
            return result
        values, axis = _operand_and_axis(case, axis_at, -1)
        indices = np.atleast_1d(result[-1].values)
        found = [np.atleast_1d(tensor.values) for tensor in result[:-1]] + [_picked(values, indices, axis)]
        paired = _agreement(case.args[0], found[0], found[-1])
        if not case.argument(sorted_at, "sorted", default=True):
            found = [np.sort(part, axis) for part in found]
        distinct = np.diff(np.sort(indices, axis), axis=axis).all()
        return [*(_like(case.args[0], part) for part in found), _flag(distinct), paired]

    return Judge(canonical, only_ties=True)


def _mode(case: Case, result: list[Tensor]) -> list[Tensor]:
    """Any of the most frequent values will do."""
    values, axis = _operand_and_axis(case, 1, -1)
    picked = _picked(values, result[1].values, axis)
    frequency = Tensor(np.asarray((values == picked).sum(axis)), "int64")
    return [frequency, _agreement(result[0], result[0].values.reshape(-1), picked.reshape(-1))]


def _unique(case: Case, result: list[Tensor]) -> list[Tensor]:
    if case.kwargs.get("sorted", True) or not result[0].values.size:
        return result
    axis = case.kwargs.get("dim") or 0
    rows = np.moveaxis(result[0].values, axis, 0)
    order = np.lexsort(rows.reshape(len(rows), -1).T)
    canonical = [_like(result[0], rows[order])]
    if case.kwargs.get("return_inverse"):
        canonical.append(_like(result[1], order.argsort()[result[1].values]))
    if case.kwargs.get("return_counts"):
        canonical.append(_like(result[-1], result[-1].values[order]))
    return canonical


def _adjoint(matrices: Array) -> Array:
    return np.swapaxes(matrices, -1, -2).conj()


def _gram(basis: Tensor, columns: Array) -> Tensor:
    # One is added, so that the zeros of the identity are judged at the scale of its ones.
    return _like(basis, _adjoint(columns) @ columns + 1)


def _qr(case: Case, result: list[Tensor]) -> list[Tensor]:
    """The signs of the columns are free, so the factors are multiplied back."""
    q, r = wide(result[0].values), wide(result[-1].values)
    if len(result) == 1 or not q.size:
        return [_like(result[-1], np.abs(r))]
    return [_like(result[1], q @ r), _like(result[1], np.abs(r)), _gram(result[0], q)]


def _lu(case: Case, result: list[Tensor]) -> list[Tensor]:
    """Libraries choose complex pivots by different norms, so the factors are multiplied back."""
    if result[1].values.dtype.kind != "i":  # The results are P, L and U.
        order, lower, upper = (wide(tensor.values) for tensor in result)
        return [_like(result[1], order @ lower @ upper if order.size else lower @ upper)]
    packed, pivots = wide(result[0].values), result[1].values
    rows, rank = packed.shape[-2], min(packed.shape[-2:])
    product = (np.tril(packed[..., :rank], -1) + np.eye(rows, rank)) @ np.triu(packed[..., :rank, :])
    for row in reversed(range(rank)):
        other = pivots[..., row, None, None] - 1
        swapped = np.take_along_axis(product, other, -2)
        np.put_along_axis(product, other, product[..., row : row + 1, :].copy(), -2)
        product[..., row : row + 1, :] = swapped
    return [_like(result[0], product)]


def _orthonormal(case: Case, result: list[Tensor]) -> list[Tensor]:
    """Trailing axes count as one, and the shorter side is the orthonormal one."""
    values = np.atleast_1d(wide(result[0].values))
    matrix = values.reshape(len(values), -1)
    return [_gram(result[0], matrix if len(matrix) >= matrix.shape[1] else _adjoint(matrix))]


def svd(adjoint_returned: bool) -> Judge:
    """The signs of the singular vectors are free, so the factors are multiplied back."""

    def canonical(case: Case, result: list[Tensor]) -> list[Tensor]:
        u, s, v = (wide(tensor.values) for tensor in result)
        v = _adjoint(v) if adjoint_returned else v
        rank = s.shape[-1]
        product = (u[..., :rank] * s[..., None, :]) @ _adjoint(v[..., :rank])
        return [result[1], _like(result[0], product), _gram(result[0], u), _gram(result[2], v)]

    return Judge(canonical)


def _eigen(case: Case, result: list[Tensor]) -> list[Tensor]:
    """Compare eigenvalues by their characteristic polynomial, so in any order. Eigenvectors may have any scale."""
    values = wide(result[0].values)
    canonical = [_like(result[0], np.apply_along_axis(lambda roots: np.poly(roots).astype(values.dtype), -1, values))]
    for vectors in result[1:]:
        basis = wide(vectors.values)
        canonical.append(_like(vectors, (basis * values[..., None, :]) @ np.linalg.pinv(basis)))
    return canonical


def draws_within(low: float, high: float) -> Judge:
    def canonical(case: Case, result: list[Tensor]) -> list[Tensor]:
        values = result[0].values
        return [*result, _flag(all(low <= part.min() and part.max() <= high for part in (values.real, values.imag)))]

    return Judge(canonical, statistical=True)


def _scaled_down(largest: float, case: Case, result: list[Tensor]) -> list[Tensor]:
    def scaled(values: Array) -> Array:
        return np.where(np.abs(values) >= largest / 2, values / largest, values)

    return [_like(one, scaled(one.values)) if one.values.dtype.kind == "f" else one for one in result]


def masked_scores(largest: float) -> Judge:
    """Judge a result in which masked places hold the dtype's extreme, whose size would excuse any error elsewhere."""
    return Judge(partial(_scaled_down, largest))


def _permutation(case: Case, result: list[Tensor]) -> list[Tensor]:
    ordered = np.sort(result[0].values)
    return [_like(result[0], ordered), _flag((result[0].values != ordered).mean() > 0.5)]


def _categories(case: Case, result: list[Tensor]) -> list[Tensor]:
    picks = np.sort(result[0].values, axis=-1)
    return [*result, _flag(case.kwargs.get("replacement") or np.diff(picks, axis=-1).all())]


MODE = Judge(_mode)
UNIQUE = Judge(_unique)
EIGEN = Judge(_eigen)
ORTHONORMAL = Judge(_orthonormal)
QR = Judge(_qr)
LU = Judge(_lu, only_ties=True)
PERMUTATION = Judge(_permutation)
CATEGORIES = Judge(_categories, statistical=True)
