"""Each judge accepts another valid result and rejects an invalid one. A run on the CPU never shows either."""

import numpy as np
import pytest

from probes.calls.execution import Result
from probes.cases.case import call, exactly
from probes.cases.numerics import at_precision
from probes.cases.shared import SAMPLE_SIZE
from probes.judge import properties
from probes.judge.comparison import Comparison


def tensors(arrays):
    dtypes = {"f": "fp32", "i": "int64", "c": "complex64"}
    return [exactly(array, dtypes[np.asarray(array).dtype.kind]) for array in arrays]


def status(judge, case, expected, actual):
    comparison = Comparison(case, "fp32", judge, lambda other: None)
    with np.errstate(all="ignore"):
        found = comparison.mismatch(Result("", tensors(expected)), Result("", tensors(actual)))
    return str(found.status) if found else "supported"


TIED = exactly([3, 1, 3, 2, 1], "fp32")
MATRIX = np.array([[4.0, 1, 2], [1, 3, 0], [2, 0, 6]])
SQUARE = call(exactly(MATRIX, "fp32"))
SIGNS = np.array([-1.0, 1, -1])
Q, R = np.linalg.qr(MATRIX)
U, S, VH = np.linalg.svd(MATRIX)
ROOTS, VECTORS = np.linalg.eigh(MATRIX)
PIVOTED = call(exactly([[2, 1], [-2, 3]], "fp32"))  # Either row is a valid pivot.

# Each has the judge, the case, the CPU's result, other valid results and invalid ones.
DETERMINED_UP_TO_A_CHOICE = {
    "argmax": (properties.selection(1, None), call(TIED), [0], [[2]], [[3], [5], [-5]]),
    "kthvalue": (properties.selection(2, -1), call(TIED, 1), [1.0, 1], [[1.0, 4]], [[1.0, 3], [2.0, 1]]),
    "max": (properties.extreme(1), call(TIED, 0), [3.0, 0], [[3.0, 2]], [[3.0, 1], [2.0, 3]]),
    "max_alone": (properties.extreme(1), call(TIED), [3.0], [[3.0000002]], [[2.0]]),
    "argsort": (
        *(properties.ordering(1), call(TIED), [[1, 4, 3, 0, 2]]),
        *([[[4, 1, 3, 2, 0]]], [[[1, 1, 3, 0, 2]], [[1, 3, 4, 0, 2]]]),
    ),
    "stable_sort": (properties.ordering(1), call(TIED, stable=True), [[1, 4, 3, 0, 2]], [], [[[4, 1, 3, 2, 0]]]),
    "unsorted_topk": (
        *(properties.ordering(2, sorted_at=4), call(TIED, 3, sorted=False), [[3.0, 3, 2], [0, 2, 3]]),
        *([[[2.0, 3, 3], [3, 2, 0]]], [[[2.0, 3, 3], [0, 2, 3]], [[3.0, 3, 1], [0, 2, 1]]]),
    ),
    "sorted_topk": (
        *(properties.ordering(2, sorted_at=4), call(TIED, 3), [[3.0, 3, 2], [0, 2, 3]]),
        *([[[3.0, 3, 2], [2, 0, 3]]], [[[2.0, 3, 3], [3, 2, 0]]]),
    ),
    "mode": (properties.MODE, call(TIED), [1.0, 4], [[3.0, 0], [1.0, 1]], [[2.0, 3], [3.0, 1]]),
    "unsorted_unique": (
        *(properties.UNIQUE, call(TIED, sorted=False, return_inverse=True, return_counts=True)),
        [[1.0, 2, 3], [2, 0, 2, 1, 0], [2, 1, 2]],
        [[[3.0, 1, 2], [0, 1, 0, 2, 1], [2, 2, 1]]],
        [[[3.0, 1, 2], [2, 0, 2, 1, 0], [2, 2, 1]], [[3.0, 1, 2], [0, 1, 0, 2, 1], [2, 1, 2]]],
    ),
    "qr": (properties.QR, SQUARE, [Q, R], [[Q * SIGNS, SIGNS[:, None] * R]], [[Q * SIGNS, R], [2 * Q, R / 2]]),
    "svd": (
        *(properties.svd(adjoint_returned=True), SQUARE, [U, S, VH]),
        *([[U * SIGNS, S, SIGNS[:, None] * VH]], [[U * SIGNS, S, VH], [2 * U, S, VH / 2], [U, S[::-1], VH]]),
    ),
    "eig": (
        *(properties.EIGEN, SQUARE, [ROOTS, VECTORS]),
        *([[ROOTS[::-1], -2 * VECTORS[:, ::-1]]], [[ROOTS[::-1], VECTORS], [1.1 * ROOTS, VECTORS]]),
    ),
    "lu_factor": (
        *(properties.LU, PIVOTED, [[[2.0, 1], [-1, 4]], [1, 2]]),
        *([[[[-2.0, 3], [-1, 4]], [2, 2]]], [[[[-2.0, 3], [-1, 4]], [1, 2]]]),
    ),
    "orthogonal_": (properties.ORTHONORMAL, SQUARE, [Q], [[U]], [[2 * U], [MATRIX]]),
    "randperm": (properties.PERMUTATION, call(4), [[1, 2, 3, 0]], [[[3, 0, 1, 2]]], [[[0, 1, 2, 3]], [[1, 1, 3, 0]]]),
    "empty": (properties.UNINITIALISED, call(2), [[1.0, 2]], [[[np.nan, 7]]], [[[1.0, 2, 3]], [[1, 2]]]),
}


@pytest.mark.parametrize("name", DETERMINED_UP_TO_A_CHOICE)
def test_any_valid_choice_passes_and_nothing_else(name):
    judge, case, expected, valid, invalid = DETERMINED_UP_TO_A_CHOICE[name]
    assert [status(judge, case, expected, actual) for actual in valid] == ["supported"] * len(valid)
    assert [status(judge, case, expected, actual) for actual in invalid] == ["wrong"] * len(invalid)


def normal(seed):
    return np.random.default_rng(seed).standard_normal(SAMPLE_SIZE)


def test_draws_from_one_distribution_pass_on_every_seed():
    assert {status(properties.RANDOM, call(), [normal(0)], [normal(seed)]) for seed in range(1, 30)} == {"supported"}


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda draws: draws + 0.15, "wrong"),
        (lambda draws: draws * 1.1, "wrong"),
        (np.sign, "wrong"),  # It has the right mean and variance.
        (lambda draws: np.append(draws[1:], np.nan), "wrong"),
        (lambda draws: np.append(draws[1:], np.inf), "wrong"),
        (lambda draws: at_precision(draws, "fp16"), "downcast"),
    ],
)
def test_draws_from_another_distribution_do_not(spoil, expected):
    assert status(properties.RANDOM, call(), [normal(0)], [spoil(normal(1))]) == expected


def test_one_draw_outside_the_range_is_wrong():
    first, second = (np.random.default_rng(seed).random(SAMPLE_SIZE) for seed in (0, 1))
    assert status(properties.draws_within(0, 1), call(), [first], [second]) == "supported"
    assert status(properties.draws_within(0, 1), call(), [first], [np.append(second[1:], 1.01)]) == "wrong"


def test_a_category_that_is_drawn_twice_without_replacement_is_wrong():
    first, second = (np.random.default_rng(seed).random((4096, 4)).argsort()[:, :2] for seed in (0, 1))
    assert status(properties.CATEGORIES, call(), [first], [second]) == "supported"
    second[0] = 1
    assert status(properties.CATEGORIES, call(), [first], [second]) == "wrong"
