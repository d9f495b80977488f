"""The reasons for which an API is not given some edge input, and what each reason leaves out.

An API has no restriction unless its framework's own knowledge implies one, or an exception names the API exactly.
An exception replaces what would be implied for that name.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum

from matrix.model.conditions import LimitKind


class Cost(IntEnum):
    """How an API's work grows with its input, which decides how large an input it is given."""

    LINEAR = 0
    SUPERLINEAR = 1  # The work outgrows the output.
    STEPWISE = 2  # Each row of the input takes a step of its own, or attends to every other row.


@dataclass(frozen=True)
class Restriction:
    reason: str
    leaves_out: Collection[LimitKind] = ()
    cost: Cost = Cost.LINEAR
    # The operands fit each other in a way that nothing checks. They are not flattened, and once integer operands
    # have been grown or repeated, the values of the result mean nothing.
    operands_depend: bool = False
    grows_by_batch_only: bool = False


VALUES = (LimitKind.RANGE, LimitKind.NOT_FINITE)
SHAPES = (LimitKind.BROADCAST, LimitKind.ZERO_DIM, LimitKind.EMPTY)


def _dependent(reason: str, *left_out: LimitKind, cost: Cost = Cost.LINEAR) -> Restriction:
    return Restriction(reason, (*SHAPES, *left_out), cost, operands_depend=True)


WRITES_AT_INDICES = _dependent("Its indices must not repeat, and nothing checks that.")
UNCHECKED_INDICES = _dependent("Its kernel does not check indices against their bounds.", LimitKind.RANK)
INDICES_AS_DATA = _dependent("Its first operand holds indices that nothing checks.", LimitKind.RANK, *VALUES)
UNCHECKED_SHAPES = _dependent("Its kernel does not check its operands' shapes, and may read past them.", LimitKind.RANK)
SPARSE_PARTS = _dependent(
    "Its operands are the indices and values of a sparse tensor, and nothing checks them.",
    LimitKind.RANK,
    *VALUES,
    cost=Cost.SUPERLINEAR,
)
RAW_MEMORY = _dependent("It takes sizes and strides that nothing checks against the operand's memory.", *VALUES)
SORTED_OPERAND = _dependent("An operand must be sorted, and nothing checks that.", *VALUES)
DESCRIBED_OPERANDS = _dependent(
    "Other arguments describe what its operands hold, and nothing checks that they agree.", LimitKind.SIZE, *VALUES
)
CONSTRAINED_PARAMETERS = _dependent("Its parameters have ranges of their own, which are not checked.", *VALUES)
SYMMETRIC = _dependent("Its matrix must be symmetric or positive definite, and nothing checks that.", *VALUES)
FACTORS = _dependent(
    "It takes the parts of a factorisation. Parts of another shape are invalid, and may corrupt memory.",
    LimitKind.RANK,
    *VALUES,
    cost=Cost.SUPERLINEAR,
)
SEQUENCE = _dependent(
    "It runs step by step along a sequence or attends to all of it, and large inputs leave only rounding to compare.",
    *VALUES,
    cost=Cost.STEPWISE,
)
SOLVER = Restriction("A solver's work outgrows its output, and it may never finish on a NaN.", VALUES, Cost.SUPERLINEAR)
ITERATIVE_SOLVER = Restriction("It iterates until each matrix converges.", VALUES, Cost.STEPWISE)
FULL_RANK = Restriction("It needs a matrix of full rank, which repeated rows do not give.", grows_by_batch_only=True)
CONVOLUTION = Restriction(
    "Its work outgrows its output, and fast algorithms spread one extreme value over a whole tile.",
    VALUES,
    Cost.SUPERLINEAR,
)
PAIRWISE = Restriction("Its work can grow with the product of its operands' sizes.", cost=Cost.SUPERLINEAR)
SLOW_PER_ELEMENT = Restriction("Each element takes a long loop, or a Python object, of its own.", cost=Cost.SUPERLINEAR)
GROUPS_EQUAL_VALUES = Restriction(
    "It may compare whole rows one by one, and where it puts a NaN is not defined.",
    (LimitKind.NOT_FINITE,),
    Cost.SUPERLINEAR,
)
VALUES_SET_WORK = Restriction("Its values decide how much work it does.", VALUES, Cost.SUPERLINEAR)
VALUES_BECOME_INDICES = Restriction("It turns values into indices, which is undefined for extreme ones.", VALUES)

# An API that has all the parameters of an entry has its restriction, in either framework.
_BY_PARAMETERS: list[tuple[set[str], Restriction]] = [
    ({"weight", "groups", "dilation"}, CONVOLUTION),
    ({"query", "key", "value"}, SEQUENCE),
    ({"hx"}, SEQUENCE),
    ({"sorted_sequence"}, SORTED_OPERAND),
    ({"boundaries"}, SORTED_OPERAND),
    ({"input_lengths"}, DESCRIBED_OPERANDS),
    ({"indices", "output_size"}, DESCRIBED_OPERANDS),
    ({"pivots"}, FACTORS),
    ({"LU_pivots"}, FACTORS),
]


def implied_by_parameters(names: Collection[str], *more: tuple[set[str], Restriction]) -> list[Restriction]:
    """Return the restrictions that one overload's parameters imply. A framework may give `more` rules of its own."""
    return [restriction for needed, restriction in (*_BY_PARAMETERS, *more) if needed.issubset(names)]
