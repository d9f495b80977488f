"""Writes CSV files and workbooks whose cells a spreadsheet shows as text and never runs as formulas."""

import csv
import datetime
import functools
import io
from collections.abc import Iterable, Sequence

from matrix.model.errors import UserError

Rows = Iterable[Sequence[object]]


def to_csv(columns: Sequence[str], rows: Rows) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(columns)
    writer.writerows(map(_escape_formula, row) for row in rows)
    return output.getvalue()


def to_xlsx(columns: Sequence[str], rows: Rows) -> bytes:
    import xlsxwriter  # It is slow to import, and most commands do not need it.

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as workbook:
        # A fixed creation date makes the same rows give the same bytes.
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})
        sheet = workbook.add_worksheet("matrix")
        sheet.set_column(0, len(columns), 14)
        sheet.set_column(0, 0, 44)
        sheet.freeze_panes(1, 1)
        sheet.write_row(0, 0, columns, workbook.add_format({"bold": True}))
        number = 0
        for number, row in enumerate(rows, 1):
            for position, value in enumerate(row):
                if value and sheet.write_string(number, position, str(value)):
                    raise UserError(f"row {number} is past a workbook's limit of rows or of text. Use --format csv.")
        sheet.autofilter(0, 0, number, len(columns) - 1)
    return output.getvalue()


@functools.lru_cache(maxsize=1 << 12, typed=True)
def _escape_formula(value: object) -> str:
    """Return the value as text, with an apostrophe in front if a spreadsheet would take it for a formula."""
    text = str(value).replace("\0", "")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
