"""What measured and published method tables have in common."""

from matrix.model.cells import Row
from matrix.tables.axes import EVERY_COLUMN
from matrix.tables.table import Table


class MethodTable(Table):
    """A row is a member, and a column is a class. Each class gets its own verdict."""

    def parts(self, api: str) -> dict[str, Row]:
        return {class_name: {EVERY_COLUMN: cell} for class_name, cell in self.rows[api].items()}
