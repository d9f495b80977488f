"""The evidence that the explorer's panel shows, in shards that all targets share.

Chips, versions and the forms of one API mostly have the same cells and messages. So an API's rows for all targets lie
in one shard, with its other forms, and the shard holds each distinct value once. Values that many shards use are in a
common file.
"""

import functools
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from matrix.model.cells import Cell, Limit
from matrix.model.dtypes import EVERY_DTYPE, LONG_NAMES
from matrix.repro import repro_paragraphs
from matrix.site.pools import ByTarget, Pool
from matrix.site.upstream import documentation
from matrix.site.vendor_words import is_quoted, remark_lines, side_lines
from matrix.site.views import TableView
from matrix.tables.runs import MeasuredTable
from matrix.wording.catalogue import LANGUAGES, say
from matrix.wording.limits import left_out_sentence

_SHARDS = 64
_MOST_COPIES = 3  # A value that more shards use goes to the common file.
_BITS = {dtype: 1 << position for position, dtype in enumerate(EVERY_DTYPE)}
_SCALAR_TYPES = {"bf16": "BFloat16", "fp16": "Half", "fp32": "Float", "fp64": "Double", "uint8": "Byte"}
_SCALAR_TYPES |= {"int8": "Char", "int16": "Short", "int32": "Int", "int64": "Long", "bool": "Bool"}
_SCALAR_TYPES |= {"complex64": "ComplexFloat", "complex128": "ComplexDouble"}
# Most messages of a row differ only in the name of the dtype. They are stored once, with a private-use character in
# place of each of these spellings, and the browser puts the name back.
DTYPE_SPELLINGS = {dtype: [dtype, long, _SCALAR_TYPES.get(dtype, dtype)] for dtype, long in LONG_NAMES.items()}
_BLANKS = "\ue000\ue001\ue002"


@functools.cache
def shard_of(api: str) -> int:
    """`torch.add`, `Tensor.add_` and `_foreach_add` get one shard."""
    form = api.rpartition(".")[2].lower().replace("_", "").removeprefix("foreach")
    return hashlib.blake2b(form.encode(), digest_size=1).digest()[0] % _SHARDS


class Evidence:
    def __init__(self) -> None:
        self._pool, self._rows = Pool(), ByTarget()
        self._used: dict[int, set[str]] = defaultdict(set)  # The keys that each shard needs.
        self._cells: dict[tuple[TableView, int, str], tuple[tuple[str, ...], list[str]]] = {}
        self._needed: list[str] = []  # The keys that the row in hand needs.

    def add(self, view: TableView, position: int, since: dict[str, str]) -> None:
        """Add the rows of the target that has this position in the index."""
        for api in sorted(view.groups):
            merged: Counter[tuple[str, ...]] = Counter()
            for cell, dtypes in view.groups[api]:
                merged[self._cell(view, api, cell, dtypes)] += sum(map(_BITS.__getitem__, dtypes))
            keys = [self._key([[bits, *own] for own, bits in merged.items()])]
            about = {
                "since": since.get(api),
                "operators": (operators := _operators(view, api)) and self._key(operators),
                "notes": api in view.notes and [view.notes.texts(api, language) for language in LANGUAGES],
                "published": view.publication and self._published(view, api),
            }
            if about := {name: value for name, value in about.items() if value}:
                keys.append(self._key(about))
            self._rows.add(api, position, " ".join(keys))
            self._used[shard_of(api)].update(self._needed)
            self._needed.clear()

    def documents(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the name and the content of each shard, and of the common file."""
        apis: dict[int, dict[str, str]] = defaultdict(dict)
        for api, line in self._rows.lines().items():
            self._used[shard_of(api)].add(docs := self._pool.key(documentation(api)))
            apis[shard_of(api)][api] = f"{docs},{line}"
        values, copies = self._pool.values, Counter(key for keys in self._used.values() for key in keys)
        common = {key for key, count in copies.items() if count > _MOST_COPIES}
        yield "common", {"values": {key: values[key] for key in common}}
        for number, keys in self._used.items():
            yield str(number), {"apis": apis[number], "values": {key: values[key] for key in keys - common}}

    def _key(self, value: object) -> str:
        self._needed.append(key := self._pool.key(value))
        return key

    def _published(self, view: TableView, api: str) -> list[str]:
        """Return the key of the vendor's remarks in each language, and the place of each if they differ."""
        said, places = zip(*(_vendor_says(view, api, language) for language in LANGUAGES), strict=True)
        return [self._key(said), *(places if len(set(places)) > 1 else places[:1])]

    def _cell(self, view: TableView, api: str, cell: Cell, dtypes: list[str]) -> tuple[str, ...]:
        """Return the keys of a cell's summary, its failures and its chain."""
        only = dtypes[0] if len(dtypes) == 1 else ""
        if remembered := self._cells.get((view, id(cell), only)):
            self._needed += remembered[1]
            return remembered[0]
        start = len(self._needed)
        # The panel has the vendor's remarks whole, so a claimed cell needs no wording of its own.
        said = [] if view.publication else [_remarks(view, cell, language) for language in LANGUAGES]
        named: list[tuple[str, Cell | Limit | None]] = [
            ("", cell),
            *((limit.condition.compact, limit) for limit in cell.limits),
            ("backward", cell.backward),
        ]
        failing = [(label, part) for label, part in named if part and (part.message or part.case or part.repro)]
        failures = [self._failure(view, api, dtypes, label, part) for label, part in failing]
        summary = [cell.depth, cell.cases, cell.failed, cell.largest, self._key(said)]
        keys = tuple(_trimmed([self._key(value) if value else "" for value in (summary, failures, cell.chain)]))
        if not any(part.repro for _, part in failing):  # A script names its API, so no other API can use it.
            self._cells[view, id(cell), only] = keys, self._needed[start:]
        return keys

    def _failure(self, view: TableView, api: str, dtypes: list[str], label: str, failure: Cell | Limit) -> list[Any]:
        script, only = [], dtypes[0] if len(dtypes) == 1 else ""
        if failure.repro and isinstance(view.table, MeasuredTable):
            title = " ".join(filter(None, (api, dtypes[0], failure.status, label)))
            script = repro_paragraphs(view.table.run.environment, title, dtypes[0], failure.message, failure.repro)
        keys = [self._key(_without_dtype(paragraph, only)) for paragraph in script]
        return _trimmed([_without_dtype(failure.message, only), failure.case, label, failure.difference, keys])


def _vendor_says(view: TableView, api: str, language: str) -> tuple[list[Any], str]:
    """Return whether the words are the vendor's own with their lines of HTML, and their place."""
    assert view.publication
    edition, whole = view.publication.edition_for(api, language), view.publication.targets[view.family]
    table = edition.get(view.family) or edition.get("")
    if table is None or (api not in table.entries and api in whole.entries):
        table = whole
    lines = [*remark_lines(table, api, language), " ".join(side_lines(table, api, language))]
    if api in table.rows and table.rows[api] != whole.rows[api]:
        lines.append(f"<b>{say(language, 'claim.editions_differ')}</b>")
    place = table.entries[api].place if api in table.entries else ""
    return [int(is_quoted(table, api, language)), *filter(None, lines)], place


def _operators(view: TableView, api: str) -> str:
    """Return the aten operators that a row records. A prediction's kernels are shown by each cell's chain."""
    cells = (part for cell, _ in view.groups[api] for part in (cell, cell.backward) if part)
    names = {name for cell in cells for name in (*cell.operators, *cell.host_operators) if name}
    return ", ".join(sorted(names)).replace("aten::", "")


def _remarks(view: TableView, cell: Cell, language: str) -> list[str]:
    left_out = [left_out_sentence(cell.left_out, language)] if cell.left_out else []
    return [*view.cell_remarks[language](cell), *left_out]


@functools.lru_cache(maxsize=1 << 14)
def _without_dtype(text: str, dtype: str) -> str:
    text = re.sub(f"[{_BLANKS}]", "\ufffd", text)
    for spelling, blank in zip(DTYPE_SPELLINGS.get(dtype, ()), _BLANKS, strict=False):
        text = text.replace(spelling, blank)
    return text


def _trimmed(values: list[Any]) -> list[Any]:
    """Leave out the empty values at the end."""
    while values and not values[-1]:
        values.pop()
    return values
