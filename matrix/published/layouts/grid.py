"""Reads a list of APIs from a spreadsheet's rows.

A row has one verdict, for the dtypes that it names or for all. A wide row has a column for each dtype or product.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from msgspec.structs import replace as with_fields

from matrix.model.cells import FAILS, WORKS, Status
from matrix.model.claims import UNNAMED, ClaimedLimit, Verdict
from matrix.model.conditions import LimitKind, from_compact
from matrix.model.dtypes import DTYPES, known_dtype
from matrix.model.errors import UserError
from matrix.model.products import is_ascend
from matrix.published.layouts.page import Names, Page, PageEntry, npu_name
from matrix.published.layouts.table import column_of, language_of
from matrix.published.layouts.verdicts import read_verdicts, verdict_of
from matrix.published.phrases import OWN
from matrix.published.sentences import in_context, read_line
from matrix.wording.catalogue import listing, say
from matrix.wording.claims import claimed_limit_sentence, fallback_sentence

_MORE_COLUMNS = {
    "dtypes": r"(?:supported )?(?:dtypes?|data ?types?)|(?:支持的?)?数据类型|支持的?(?:类型|dtypes?)",
    "refuses": r"(?:unsupported|not supported) (?:dtypes?|(?:data ?)?types?)|不支持的?(?:(?:数据)?类型|dtypes?)",
    "product": r"products?|hardware|chip|产品(?:型号)?|硬件|芯片",
    "verdict": r"(?:npu ?)?(?:status|状态)",
    "limits": r"limits",
    "ignored": r"backward|source|depth",  # These columns of our own export hold words that look like verdicts.
}
_ABOUT_SUPPORT = re.compile(r"是否支持|支持情况|支持|\bsupport(?:ed|s)?\b", re.IGNORECASE)
_ABOUT_A_RESULT = re.compile(r"状态|结果|结论|可用|适配|status|result|work|pass|avail", re.IGNORECASE)
_OTHER_VERDICT_WORDS = {"ok", "ng", "pass", "fail", "passed", "failed", "可用", "不可用", "通过", "不通过", "失败"}
_STATUSES = {str(status): status for status in Status}

Cells = dict[str, str]
NumberedRow = tuple[int, list[str]]


def _column(title: str) -> str:
    words = title.strip('" ').lower()
    return next((name for name, form in _MORE_COLUMNS.items() if re.fullmatch(form, words)), "") or column_of(words)


def header_width(titles: list[str]) -> int:
    """Return how many titles of a header are known, or 0 if the row is not a header."""
    columns = [_column(title) or _wide_column(title.strip('"')) for title in titles[:200]]
    return sum(map(bool, columns)) if "api" in columns else 0


def _wide_column(title: str) -> Cells:
    """Return the dtype or product that a column of verdicts is about, as the cells of a narrow row."""
    about = _ABOUT_SUPPORT.sub("", title).strip(" ()（）?？:：")
    return {"dtypes": about} if known_dtype(about) else {"product": about} if is_ascend(about) else {}


def read_grid(rows: Iterable[NumberedRow], name: str) -> Page:
    page, names, remaining = Page(), Names(), iter(rows)
    if not (header := next((row for row in remaining if "api" in map(_column, row[1])), None)):
        return page
    titles, columns = header[1], list(map(_column, header[1]))
    page.language = language_of("".join(titles))
    wide = {at: about for at, title in enumerate(titles) if not columns[at] and (about := _wide_column(title))}
    body = [(number, row) for number, row in remaining if any(cell.strip("` ") for cell in row) and row != titles]
    _refuse_unknown_verdicts(header, columns, wide, body, name)
    if "limits" not in columns:  # Our own export has more columns, which repeat its facts.
        page.unknown_columns = [title for at, title in enumerate(titles) if title and not (columns[at] or at in wide)]
    groups: dict[str, list[tuple[int, Cells]]] = defaultdict(list)
    for number, row in body:
        cells = _by_column(columns, row)
        if any(cell.strip() for cell in row[len(columns) :]):
            page.unread.append((number, "more cells than the header has. Quote a cell that holds the separator"))
        elif api := names.full(cells.get("api", "")):
            # A list with a dtype or product column has several rows for one API. In any other list, a second
            # row is a duplicate and stays a separate entry.
            key = api if {"dtypes", "product"} & set(columns) else f"{api} {number}"
            groups[key] += [(number, narrow) for narrow in _narrow_rows(cells, row, wide, "verdict" in columns)]
        else:
            page.unread.append((number, f"{cells.get('api', '')[:80]!r} is not the name of an API"))
    for key, own in groups.items():
        _add_entry(page, key.partition(" ")[0], own)
    return page


def _refuse_unknown_verdicts(
    header: NumberedRow, columns: list[str], wide: dict[int, Cells], body: list[NumberedRow], name: str
) -> None:
    """Refuse a column that would be passed over although it holds verdicts, since its 否 would then be read as 是."""
    has_verdicts = bool(wide) or "verdict" in columns
    for at, title in enumerate(header[1]):
        words = {row[at].strip().lower() for _, row in body if at < len(row)} - {"", "-"}
        if columns[at] or at in wide or not words:
            continue
        holds_verdicts = any(verdict_of(word) or word in _STATUSES or word in _OTHER_VERDICT_WORDS for word in words)
        is_about_support = bool(_ABOUT_SUPPORT.search(title))
        looks_decisive = holds_verdicts or is_about_support or _ABOUT_A_RESULT.search(title) or words <= {"0", "1"}
        if (holds_verdicts and is_about_support) if has_verdicts else looks_decisive:
            raise UserError(
                f"{name}:{header[0]}: the column {title[:40]!r} seems to hold verdicts, and its title is not "
                "understood. Call it 是否支持 or status, name it after a dtype or a product, or remove it."
            )
    if len({key for about in wide.values() for key in about}) > 1:
        raise UserError(f"{name}:{header[0]}: there are columns for both dtypes and products. Keep one kind.")


def _narrow_rows(cells: Cells, row: list[str], wide: dict[int, Cells], has_verdict: bool) -> list[Cells]:
    """Return rows that each have one verdict."""
    if wide and not (has_verdict and verdict_of(cells.get("verdict", "")) is Verdict.NO):
        return [cells | about | {"verdict": row[at].strip() if at < len(row) else ""} for at, about in wide.items()]
    said = cells.get("verdict", "" if has_verdict else "yes")
    verdicts = read_verdicts(said) or {}
    if verdicts.keys() <= {UNNAMED}:
        return [cells | {"verdict": said}]
    return [cells | {"verdict": one} | ({"product": name} if name else {}) for name, one in verdicts.items()]


def _by_column(columns: list[str], row: list[str]) -> Cells:
    """Return a row's cells by meaning. Two columns with the same meaning, such as 说明 and 备注, are joined."""
    cells: Cells = {}
    for column, cell in zip(columns, row, strict=False):
        cells[column] = f"{cells.get(column, '')}\n{cell.strip().removeprefix(chr(39))}".strip()
    return cells


def _add_entry(page: Page, api: str, rows: list[tuple[int, Cells]]) -> None:
    by_product: dict[str, _ProductRows] = defaultdict(_ProductRows)
    for number, cells in rows:
        try:
            by_product[cells.get("product", UNNAMED)].add(cells)
        except ValueError as error:
            page.unread.append((number, f"{api}: {error}"))
    gathered = {product: own for product, own in by_product.items() if own.verdicts}
    if gathered:
        said = {name: in_context(list(map(read_line, own.sentences()))) for name, own in gathered.items()}
        if len(set(map(tuple, said.values()))) == 1:
            lines = next(iter(said.values()))
        else:
            lines = [replace(line, products=(product,)) for product, own in said.items() for line in own]
        verdicts = {product: own.verdict for product, own in gathered.items()}
        is_verbatim = all(list(map(str, lines)) == own.remarks for own in gathered.values())
        named = npu_name(rows[0][1].get("npu_name", ""))
        page.entries.append(PageEntry(api, rows[0][0], verdicts, lines=lines, npu_name=named, is_verbatim=is_verbatim))


def _dtypes_in(cell: str) -> list[str]:
    spellings = re.findall(r"[^\s,，、;；/|]+", cell.strip("-"))
    if unknown := [spelling for spelling in spellings if not known_dtype(spelling)]:
        raise ValueError(f"unknown dtype {unknown[0][:40]!r}")
    return list(filter(None, map(known_dtype, spellings)))


class _ProductRows:
    """Collects the rows of one API on one product, and turns them into the sentences that a table would have."""

    def __init__(self) -> None:
        self.verdicts: set[Verdict] = set()
        self._dtypes: dict[str, list[str]] = defaultdict(list)
        self._limits: dict[ClaimedLimit, list[str]] = defaultdict(list)
        self._open = set(DTYPES)  # No row says that these fail.
        self.remarks: list[str] = []

    @property
    def verdict(self) -> Verdict:
        """Refused dtypes make a 否 only if no other dtype is left open."""
        if Verdict.YES in self.verdicts:
            return Verdict.YES
        return Verdict.NO if Verdict.NO in self.verdicts and not self._open else Verdict.UNSTATED

    def add(self, cells: Cells) -> None:
        said = cells["verdict"]
        status = _STATUSES.get(said.lower())
        limits = [
            ClaimedLimit.of(from_compact(part.strip())) for part in cells.get("limits", "").split(";") if part.strip()
        ]
        verdict = verdict_of(said) if status is None else Verdict.NO if status in FAILS else Verdict.UNSTATED
        verdict = Verdict.YES if status in WORKS or (status and limits) else verdict
        if verdict is None:
            raise ValueError(f"{said[:40]!r} is neither 是 nor 否, nor a status")
        dtypes = _dtypes_in(cells.get("dtypes", ""))
        self._dtypes[Verdict.NO] += _dtypes_in(cells.get("refuses", ""))
        self.verdicts.add(verdict)
        self._dtypes[verdict] += dtypes
        if verdict is Verdict.NO or status is Status.NOT_APPLICABLE:
            self._open -= set(dtypes or DTYPES)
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
        self.remarks += remarks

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
        return list(dict.fromkeys(stated + self.remarks))
