"""An axis: what the columns of a table stand for."""

from typing import NamedTuple

from matrix.model.cells import Cell, Row
from matrix.model.dtypes import DTYPES, EVERY_DTYPE, NO_DTYPE

EVERY_COLUMN = NO_DTYPE  # The key of a cell that applies to every column that has no cell of its own.


class Axis(NamedTuple):
    name: str
    columns: tuple[str, ...]  # All the columns that a row may have, in order.
    required: tuple[str, ...]  # A row is fully known only if it has a result in each of these.


DTYPE_AXIS = Axis("dtype", EVERY_DTYPE, DTYPES)


def class_axis(classes: tuple[str, ...]) -> Axis:
    """Return the axis of a method table, which has a column for each class."""
    return Axis("class", classes, classes)


def cell_for(row: Row, column: str) -> Cell | None:
    return row.get(column) or row.get(EVERY_COLUMN)
