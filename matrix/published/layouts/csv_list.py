"""Reads a list of APIs saved from a spreadsheet, either in the vendor's columns or with a column of dtypes."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import replace

from msgspec.structs import replace as with_fields

from matrix.model.cells import FAILS, WORKS, Status
from matrix.model.claims import UNNAMED, ClaimedLimit, Verdict
from matrix.model.conditions import LimitKind, from_compact
from matrix.model.dtypes import known_dtype
from matrix.published.layouts.page import Names, Page, PageEntry, verdict_of
from matrix.published.layouts.table import column_of, language_of
from matrix.published.sentences import OWN, read_line
from matrix.wording.catalogue import listing, say
from matrix.wording.claims import claimed_limit_sentence, fallback_sentence

_MORE_COLUMNS = {"dtype": "dtypes", "dtypes": "dtypes", "数据类型": "dtypes", "product": "product", "产品": "product"}
_MORE_COLUMNS |= {"status": "verdict", "状态": "verdict", "limits": "limits"}
_STATUSES = {str(status): status for status in Status}

Cells = dict[str, str]


def _column(title: str) -> str:
    return _MORE_COLUMNS.get(title.strip().lower()) or column_of(title)


def read_csv_list(text: str) -> Page:
    page, names = Page(), Names()
    text = text.removeprefix("\ufeff")
    separator = max(",;\t", key=lambda mark: _header_width(text, mark))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    columns: list[str] = []
    groups: dict[str, list[tuple[int, Cells]]] = defaultdict(list)
    number = 1
    try:
        for row in reader:
            if not columns and "api" in map(_column, row):
                columns, page.language = list(map(_column, row)), language_of("".join(row))
            elif columns and any(cell.strip("` ") for cell in row) and list(map(_column, row)) != columns:
                cells = _by_column(columns, row)
                if any(cell.strip() for cell in row[len(columns) :]):
                    page.unread.append(
                        (number, f"more cells than the header has. Quote a cell that holds {separator!r}")
                    )
                elif api := names.full(cells.get("api", "")):
                    # A list with a dtype or product column has several rows for one API. In any other list, a second
                    # row is a duplicate and stays a separate entry.
                    has_several_rows = {"dtypes", "product"} & set(columns)
                    groups[api if has_several_rows else f"{api} {number}"].append((number, cells))
                else:
                    page.unread.append((number, f"{cells.get('api', '')[:80]!r} is not the name of an API"))
            number = reader.line_num + 1
    except csv.Error as error:
        page.unread.append((number, f"not valid CSV ({error}); the rest was not read"))
    for key, rows in groups.items():
        _add_entry(page, key.partition(" ")[0], rows)
    return page


def _by_column(columns: list[str], row: list[str]) -> Cells:
    """Return a row's cells by meaning. Two columns with the same meaning, such as 说明 and 备注, are joined."""
    cells: Cells = {}
    for column, cell in zip(columns, row, strict=False):
        cells[column] = f"{cells.get(column, '')}\n{cell.strip().removeprefix(chr(39))}".strip()
    return cells


def _header_width(text: str, separator: str) -> int:
    """Return how many known column titles the header has when it is split at `separator`."""
    rows = ([_column(cell.strip('" ')) for cell in line.split(separator)] for line in text[:10_000].splitlines())
    return max((sum(map(bool, row)) for row in rows if "api" in row), default=0)


def _add_entry(page: Page, api: str, rows: list[tuple[int, Cells]]) -> None:
    by_product: dict[str, _ProductRows] = defaultdict(_ProductRows)
    for number, cells in rows:
        try:
            by_product[cells.get("product", UNNAMED)].add(cells)
        except ValueError as error:
            page.unread.append((number, f"{api}: {error}"))
    gathered = {product: own for product, own in by_product.items() if own.verdicts}
    if gathered:
        lines = [
            replace(read_line(sentence), products=(product,) if len(gathered) > 1 else ())
            for product, own in gathered.items()
            for sentence in own.sentences()
        ]
        verdicts = {product: min(own.verdicts, key=list(Verdict).index) for product, own in gathered.items()}
        page.entries.append(PageEntry(api, rows[0][0], verdicts, lines=lines, npu_name=rows[0][1].get("npu_name", "")))


class _ProductRows:
    """Collects the rows of one API on one product, and turns them into the sentences that a table would have."""

    def __init__(self) -> None:
        self.verdicts: set[Verdict] = set()
        self._dtypes: dict[str, list[str]] = defaultdict(list)
        self._limits: dict[ClaimedLimit, list[str]] = defaultdict(list)
        self._remarks: list[str] = []

    def add(self, cells: Cells) -> None:
        said = cells.get("verdict", "yes")
        status = _STATUSES.get(said.lower())
        limits = [
            ClaimedLimit.of(from_compact(part.strip())) for part in cells.get("limits", "").split(";") if part.strip()
        ]
        verdict = verdict_of(said) if status is None else Verdict.NO if status in FAILS else Verdict.UNSTATED
        verdict = Verdict.YES if status in WORKS or (status and limits) else verdict
        if verdict is None:
            raise ValueError(f"{said[:40]!r} is neither 是 nor 否, nor a status")
        spellings = re.findall(r"[^\s,，、;；/|]+", cells.get("dtypes", "").strip("-"))
        if unknown := [spelling for spelling in spellings if not known_dtype(spelling)]:
            raise ValueError(f"unknown dtype {unknown[0][:40]!r}")
        dtypes = list(filter(None, map(known_dtype, spellings)))
        self.verdicts.add(verdict)
        self._dtypes[verdict] += dtypes
        if status is Status.FALLBACK:
            self._dtypes[status] += dtypes
        for limit in limits or [ClaimedLimit(LimitKind.UNEXPLAINED)] * (status is Status.LIMITED):
            self._limits[limit] += dtypes
        remarks = [remark for remark in re.split(r"<br\s*/?>|\r?\n", cells.get("remarks", "")) if remark.strip("- ")]
        if "limits" in cells:  # This is our own export. Its notes repeat the other columns, so keep only the free text.
            parts = (
                part for remark in remarks for part in remark.split("; ") if part.strip() and verdict is Verdict.YES
            )
            remarks = [part for part in parts if all(clause.kind == OWN for clause in read_line(part).clauses)]
        self._remarks += remarks

    def sentences(self) -> list[str]:
        working, refused = self._dtypes[Verdict.YES], self._dtypes[Verdict.NO]

        def dtypes_to_name(dtypes: list[str]) -> tuple[str, ...]:
            """Return the dtypes that a sentence must name, which is none if it applies to all working dtypes."""
            return () if set(dtypes) == set(working) else tuple(dtypes)

        stated = [say("en", "supports", dtypes=listing("en", working))] if working else []
        stated += [say("en", "refuses", dtypes=listing("en", refused))] if refused else []
        if Status.FALLBACK in self._dtypes:
            stated.append(fallback_sentence(dtypes_to_name(self._dtypes[Status.FALLBACK]), "en"))
        stated += [
            claimed_limit_sentence(with_fields(limit, dtypes=dtypes_to_name(ds)), "en")
            for limit, ds in self._limits.items()
        ]
        return list(dict.fromkeys(stated + self._remarks))
