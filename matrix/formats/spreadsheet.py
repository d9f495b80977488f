"""CSV that a spreadsheet shows as text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, columns)
    writer.writeheader()
    writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)
    return output.getvalue()


def _inert(value: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    value = str(value).replace("\0", "")
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
