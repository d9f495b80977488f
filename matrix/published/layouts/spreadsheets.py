"""Turns a CSV file or a workbook into numbered rows of text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from matrix.model.errors import UserError
from matrix.published.layouts.grid import header_width, read_grid
from matrix.published.layouts.page import Page
from matrix.storage.files import MEGABYTE

_MAX_UNPACKED_BYTES = 256 * MEGABYTE
_MAX_CELLS = 20_000_000


def read_csv(text: str, name: str) -> Page:
    text = text.removeprefix("\ufeff")
    starts = text[:10_000].splitlines()
    separator = max(",;\t", key=lambda mark: max((header_width(line.split(mark)) for line in starts), default=0))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    rows, number, damage = [], 1, []
    try:
        for row in reader:
            rows.append((number, row))
            number = reader.line_num + 1
    except csv.Error as error:
        damage.append((number, f"not valid CSV ({error}); the rest was not read"))
    page = read_grid(rows, name)
    page.unread += damage
    return page


def read_workbook(content: bytes, path: Path) -> Iterator[tuple[str, Page]]:
    """Yield each sheet's title and page."""
    from python_calamine import CalamineError, CalamineWorkbook  # Most imports read no workbook.

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > _MAX_UNPACKED_BYTES:
            raise UserError(f"{path}: larger than the limit of {_MAX_UNPACKED_BYTES // MEGABYTE} MB when unpacked.")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for title in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(title)
            if (sheet.total_height + 1) * (sheet.total_width + 1) > _MAX_CELLS:
                raise UserError(f"{path}: the sheet {title!r} spans more than {_MAX_CELLS:,} cells.")
            rows = [list(map(_as_shown, row)) for row in sheet.to_python(skip_empty_area=False)]
            # A cell that is merged downwards, as an API's name over its dtypes, holds for each of those rows.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            yield title, read_grid(enumerate(rows, 1), f"{path}[{title}]")
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(f"{path}: not a workbook that can be read ({error}).") from None


def _as_shown(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
