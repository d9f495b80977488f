"""The reasons for which an API is not given some edge input, and what each reason leaves out.

An API has no restriction unless its framework's own knowledge implies one, or an exception names the API exactly.
An exception replaces what would be implied for that name.
"""

from collections.abc import Collection
from dataclasses import dataclass

from matrix.model.conditions import LimitKind


@dataclass(frozen=True)
class Restriction:
    reason: str
    leaves_out: Collection[LimitKind] = ()  # These edge inputs are not run.
    uncompared: Collection[LimitKind] = ()  # These are run, but only a refusal, a crash or a hang is a finding.
    work: int = 1  # An element costs about this many times what it costs an elementwise kernel.
    stepwise: bool = False  # Each row of a sequence takes a step of its own, or attends to every other row.
    # The operands fit each other in a way that nothing checks. They are not flattened, and once integer operands
    # have been grown or repeated, the values of the result mean nothing.
    operands_depend: bool = False
    by_batch_only: bool = False  # Its operands gain axes and rows only in front, and all together.


VALUES = (LimitKind.RANGE, LimitKind.NOT_FINITE)
SHAPES = (LimitKind.BROADCAST, LimitKind.ZERO_DIM, LimitKind.EMPTY, LimitKind.LENGTH)
HEAVY, SLOW = 2, 64  # These are amounts of work. An API that is slow stays at the size that every cell is given.


def unchecked(reason: str, *left_out: LimitKind, work: int = 1) -> Restriction:
    """Return the restriction of an API that takes operands of unfitting shapes with no error."""
    return Restriction(reason, (*SHAPES, *left_out), work=work, operands_depend=True)


WRITES_AT_INDICES = Restriction(
    "Its indices must not repeat, and nothing checks that.", uncompared=(LimitKind.BROADCAST,), operands_depend=True
)
UNCHECKED_SHAPES = unchecked("Its kernel does not check its operands' shapes, and may read past them.", LimitKind.RANK)
RAW_MEMORY = unchecked("It takes sizes and strides that nothing checks against the operand's memory.")
SORTED_OPERAND = Restriction(
    "An operand must be sorted, and nothing checks that.", uncompared=(LimitKind.NOT_FINITE,), operands_depend=True
)
UNPOOLING = Restriction(
    "Its indices point into one plane of its result.", (LimitKind.BROADCAST,), operands_depend=True, by_batch_only=True
)
ALIGNMENT = Restriction(
    "It takes logarithms of probabilities, with lengths that describe them.",
    (LimitKind.BROADCAST,),
    (*VALUES, LimitKind.LENGTH),
    HEAVY,
    operands_depend=True,
)
FACTORS = Restriction(
    "It takes the parts of a factorisation. Parts of another shape are invalid, and may corrupt memory.",
    (LimitKind.BROADCAST, LimitKind.ZERO_DIM),
    VALUES,
    HEAVY,
    operands_depend=True,
    by_batch_only=True,
)
SEQUENCE = Restriction(
    "It runs step by step along a sequence or attends to all of it, and large values leave only rounding to compare.",
    uncompared=VALUES,
    work=HEAVY,
    stepwise=True,
)
SOLVER = Restriction(
    "An extreme value or a repeated row makes its matrix ill-conditioned.",
    uncompared=(*VALUES, LimitKind.LENGTH),
    work=HEAVY,
)
ITERATIVE_SOLVER = Restriction(
    "It iterates until each matrix converges, and LAPACK may crash on a NaN.",
    (LimitKind.NOT_FINITE,),
    (LimitKind.RANGE,),
    SLOW // 4,
    by_batch_only=True,
)
FULL_RANK = Restriction("It needs a matrix of full rank, which repeated rows do not give.", by_batch_only=True)
PAIRWISE = Restriction("Its work can grow with the product of its operands' sizes.", work=SLOW)
SLOW_PER_ELEMENT = Restriction("Each element takes a long loop, or a Python object, of its own.", work=SLOW)
GROUPS_EQUAL_VALUES = Restriction(
    "It may compare whole rows one by one, and where it puts a NaN is not defined.",
    uncompared=(LimitKind.NOT_FINITE,),
    work=HEAVY,
)
VALUES_SET_WORK = Restriction("Its values decide how much work it does.", VALUES, work=HEAVY)
VALUES_BECOME_INDICES = Restriction(
    "It turns values into indices, which is undefined for extreme ones.", uncompared=VALUES
)

# An API that has all the parameters of an entry has its restriction, in either framework.
_BY_PARAMETERS: list[tuple[set[str], Restriction]] = [
    ({"query", "key", "value"}, SEQUENCE),
    ({"hx"}, SEQUENCE),
    ({"sorted_sequence"}, SORTED_OPERAND),
    ({"boundaries"}, SORTED_OPERAND),
    ({"input_lengths"}, ALIGNMENT),
    ({"indices", "output_size"}, UNPOOLING),
    ({"pivots"}, FACTORS),
    ({"LU_pivots"}, FACTORS),
]


def implied_by_parameters(names: Collection[str], *more: tuple[set[str], Restriction]) -> list[Restriction]:
    """Return the restrictions that one overload's parameters imply. A framework may give `more` rules of its own."""
    return [restriction for needed, restriction in (*_BY_PARAMETERS, *more) if needed.issubset(names)]
