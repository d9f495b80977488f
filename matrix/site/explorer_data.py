"""The explorer's files. A first view needs the index and one grid; evidence comes a namespace at a time."""

import functools
import hashlib
import re
from collections.abc import Iterator
from typing import Any

from matrix.formats.markdown import GENERATED
from matrix.model.cells import Cell, Limit
from matrix.model.dtypes import DTYPES, LONG_NAMES
from matrix.repro import repro_paragraphs
from matrix.site.codes import MARKS, backward_letters
from matrix.site.history import supported_since
from matrix.site.links import slug
from matrix.site.upstream import documentation
from matrix.site.views import TableView
from matrix.storage.files import json_by_lines
from matrix.tables.runs import MeasuredTable
from matrix.tables.table import Fact
from matrix.wording.catalogue import LANGUAGES, words
from matrix.wording.claims import own_sentences
from matrix.wording.limits import left_out_sentence
from matrix.wording.target import source_details

_WORDS = (
    "explorer.",
    "short.",
    "depth.",
    "cases.",
    "largest",
    "difference",
    "operators",
    "backward",
    "versions",
    "chain",
)


def explorer_files(views: list[TableView]) -> Iterator[tuple[str, str]]:
    """Yield each file's name and content. Pass only tables whose columns are dtypes."""
    since = supported_since([view.table for view in views])
    index = {
        "dtypes": list(LONG_NAMES),
        "usual": len(DTYPES),
        "marks": MARKS,
        "order": "".join(MARKS),
        "words": {language: words(language, _WORDS) for language in LANGUAGES},
        "targets": list(map(_summary, views)),
    }
    yield "index.json", _file(index)
    for view in views:
        yield (
            f"{view.slug}/grid.json",
            _file({"rows": dict(_grid(view)), "spellings": _spellings(view)}, "rows", "spellings"),
        )
        yield f"{view.slug}/operators.json", _file({"apis": _operators(view)}, "apis")
        for namespace, rows in view.pages.items():
            evidence = _Evidence(view, since.get(view.table, {}))
            apis = {api: evidence.of(api) for api in rows}
            yield (
                f"{view.slug}/of-{slug(namespace)}.json",
                _file({"apis": apis, "texts": evidence.texts}, "apis", "texts"),
            )


def _file(document: dict[str, Any], *by_line: str) -> str:
    return json_by_lines({"generated": GENERATED} | document, set(by_line))


def _summary(view: TableView) -> dict[str, Any]:
    return {
        "slug": view.slug,
        "claimed": view.table.fact is Fact.PUBLISHED,
        "unmeasured": view.table.fact is not Fact.MEASURED,
        "name": {language: view.name(language) for language in LANGUAGES},
        "about": {language: source_details(view.table, language) for language in LANGUAGES},
        "namespaces": [[namespace, slug(namespace)] for namespace in view.pages],
    }


def _grid(view: TableView) -> Iterator[tuple[str, list[Any]]]:
    backward = view.map_rows(backward_letters)
    for number, rows in enumerate(view.pages.values()):
        for api, row in rows.items():
            limits = {
                dtype: "; ".join(limit.condition.compact for limit in cell.limits)
                for dtype, cell in row.items()
                if cell.limits
            }
            yield api, [number, view.letters[api], backward[api], *([limits] if limits else [])]


def _spellings(view: TableView) -> dict[str, str]:
    """Return the other spellings of the table's APIs and of their classes, each with the name that runs use."""
    listed = {name for api in view.table.rows for name in (api, api.rpartition(".")[0])}
    known = view.table.spellings.usual_names
    return {spelling: usual for spelling, usual in known.items() if spelling in listed or usual in listed}


def _operators(view: TableView) -> dict[str, str]:
    """Return the aten operators that each API reaches, and the aclnn ones that its errors name."""
    named = {identity: names for identity, cell in view.cells.items() if (names := _named_in(cell))}
    found = {api: {name for cell, _ in own for name in named.get(id(cell), ())} for api, own in view.groups.items()}
    return {api: " ".join(sorted(names)).replace("aten::", "") for api, names in found.items() if names}


def _named_in(cell: Cell) -> list[str]:
    messages = (part.message for part in (cell, *cell.limits, cell.backward) if part and "aclnn" in part.message)
    return [*cell.reached, *(name for text in messages for name in re.findall(r"aclnn\w+", text))]


@functools.cache
def _key(text: str) -> str:
    """Make a key from the text itself, so that adding a text changes no other line."""
    return hashlib.blake2b(text.encode(), digest_size=5).hexdigest()


class _Evidence:
    def __init__(self, view: TableView, since: dict[str, str]) -> None:
        self._view, self._table, self._since = view, view.table, since
        self._cells: dict[int, list[Any]] = {}
        self.texts: dict[str, str] = {}

    def of(self, api: str) -> dict[str, Any]:
        known: dict[str, Any] = {
            "cells": [self._cell(api, cell, dtypes) for cell, dtypes in self._view.groups[api]],
            "docs": documentation(api, self._table.target.version),
            "since": self._since.get(api),
            "notes": api in self._view.notes and [self._view.notes.texts(api, one) for one in LANGUAGES],
        }
        if self._table.fact is Fact.PUBLISHED:
            known["published"] = [own_sentences(self._table, api, self._table.target.product, one) for one in LANGUAGES]
        return {name: value for name, value in known.items() if value}

    def _text(self, text: str) -> str:
        self.texts[key := _key(text)] = text
        return key

    def _cell(self, api: str, cell: Cell, dtypes: list[str]) -> list[Any]:
        # A cell with a repro is not remembered, because its script names the API.
        if (known := self._cells.get(id(cell))) is None:
            known = self._described(api, cell, dtypes)
            if not any(part and part.repro for part in (cell, *cell.limits, cell.backward)):
                self._cells[id(cell)] = known
        return [" ".join(dtypes), *known]

    def _described(self, api: str, cell: Cell, dtypes: list[str]) -> list[Any]:
        said = [self._text("\n".join(self._remarks(cell, language))) for language in LANGUAGES]
        named: list[tuple[str, Cell | Limit | None]] = [
            ("", cell),
            *((limit.condition.compact, limit) for limit in cell.limits),
            ("backward", cell.backward),
        ]
        failures = [
            self._failure(api, dtypes, label, part)
            for label, part in named
            if part and (part.message or part.case or part.repro)
        ]
        chain = [self._text(cell.chain)] if cell.chain else []
        return [cell.depth, cell.cases, cell.failed, cell.largest, said, failures, *chain]

    def _remarks(self, cell: Cell, language: str) -> list[str]:
        left_out = [left_out_sentence(cell.left_out, language)] if cell.left_out else []
        return [*self._view.cell_remarks[language](cell), *left_out]

    def _failure(self, api: str, dtypes: list[str], label: str, failure: Cell | Limit) -> dict[str, Any]:
        script = []
        if failure.repro and isinstance(self._table, MeasuredTable):
            title = " ".join(filter(None, (api, dtypes[0], failure.status, label)))
            script = repro_paragraphs(self._table.run.environment, title, dtypes[0], failure.message, failure.repro)
        known = {
            "label": label,
            "case": failure.case,
            "message": failure.message and self._text(failure.message),
            "difference": failure.difference,
            "script": [self._text(paragraph) for paragraph in script],
        }
        return {name: value for name, value in known.items() if value}
