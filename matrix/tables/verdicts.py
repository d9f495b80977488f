"""The one rule that turns cells into 是, 否 or 未验证."""

from matrix.model.cells import FAILS, Row, Status
from matrix.model.claims import Verdict
from matrix.tables.axes import DTYPE_AXIS, Axis, cell_for


def verdict(row: Row, axis: Axis = DTYPE_AXIS) -> Verdict:
    """Return 是 if some cell works, 否 if some cell fails and no column is unknown, and otherwise 未验证."""
    if any(cell.listed for cell in row.values()):
        return Verdict.YES
    required = (cell_for(row, column) for column in axis.required)
    is_known = all(cell and cell.status is not Status.UNTESTED for cell in required)
    return Verdict.NO if is_known and any(cell.status in FAILS for cell in row.values()) else Verdict.UNSTATED
