"""The explorer's files. A first view needs the index and one grid; evidence comes a namespace at a time."""

import functools
import hashlib
import re
from collections.abc import Iterator
from typing import Any

from matrix.formats.markdown import GENERATED
from matrix.model.cells import Cell, Limit
from matrix.model.dtypes import DTYPES, LONG_NAMES
from matrix.model.notes import Notes
from matrix.repro import repro_script
from matrix.site.codes import MARKS, backward_letters
from matrix.site.history import supported_since
from matrix.site.links import slug
from matrix.site.targets import Target
from matrix.site.upstream import documentation
from matrix.storage.files import json_by_lines
from matrix.wording.catalogue import LANGUAGES, words
from matrix.wording.claims import own_sentences, provenance
from matrix.wording.target import versions

_WORDS = ("explorer.", "short.", "depth.", "cases.", "largest", "difference", "operators", "backward", "versions")


def explorer_files(targets: list[Target], notes: Notes) -> Iterator[tuple[str, str]]:
    targets = [target for target in targets if not target.sheet.environment.classes]
    since = supported_since(targets)
    index = {
        "dtypes": list(LONG_NAMES),
        "usual": len(DTYPES),
        "marks": MARKS,
        "order": "".join(MARKS),
        "words": {language: words(language, _WORDS) for language in LANGUAGES},
        "targets": list(map(_summary, targets)),
    }
    yield "index.json", _file(index)
    for target in targets:
        yield f"{target.slug}/grid.json", _file({"rows": dict(_grid(target))}, "rows")
        yield f"{target.slug}/operators.json", _file({"apis": _operators(target)}, "apis")
        for namespace, rows in target.pages.items():
            evidence = _Evidence(target, notes, since.get(target, {}))
            apis = {api: evidence.of(api) for api in rows}
            yield (
                f"{target.slug}/of-{slug(namespace)}.json",
                _file({"apis": apis, "texts": evidence.texts}, "apis", "texts"),
            )


def _file(document: dict[str, Any], *by_line: str) -> str:
    return json_by_lines({"generated": GENERATED} | document, set(by_line))


def _summary(target: Target) -> dict[str, Any]:
    sheet = target.sheet

    def about(language: str) -> list[str]:
        if sheet.claims:
            return [provenance(sheet.claims, language)]
        settings = (f"{name}={value}" for name, value in sheet.environment.settings.items())
        return [" · ".join([versions(sheet.environment, language), *settings]), *target.device_remarks[language]]

    return {
        "slug": target.slug,
        "claimed": bool(sheet.claims),
        "name": {language: target.name(language) for language in LANGUAGES},
        "about": {language: about(language) for language in LANGUAGES},
        "namespaces": [[namespace, slug(namespace)] for namespace in target.pages],
    }


def _grid(target: Target) -> Iterator[tuple[str, list[Any]]]:
    backward = target.each_reading(backward_letters)
    for number, rows in enumerate(target.pages.values()):
        for api, row in rows.items():
            limits = {
                dtype: "; ".join(limit.condition.compact for limit in cell.limits)
                for dtype, cell in row.items()
                if cell.limits
            }
            yield api, [number, target.letters[api], backward[api], *([limits] if limits else [])]


def _operators(target: Target) -> dict[str, str]:
    """The aten operators that each API reaches, and the aclnn ones that its errors name."""
    named = {identity: names for identity, cell in target.cells.items() if (names := _named_in(cell))}
    found = {api: {name for cell, _ in own for name in named.get(id(cell), ())} for api, own in target.groups.items()}
    return {api: " ".join(sorted(names)).replace("aten::", "") for api, names in found.items() if names}


def _named_in(cell: Cell) -> list[str]:
    messages = (part.message for part in (cell, *cell.limits, cell.backward) if part and "aclnn" in part.message)
    return [*cell.reached, *(name for text in messages for name in re.findall(r"aclnn\w+", text))]


@functools.cache
def _key(text: str) -> str:
    """By content, so that a new text changes no other line."""
    return hashlib.blake2b(text.encode(), digest_size=5).hexdigest()


class _Evidence:
    def __init__(self, target: Target, notes: Notes, since: dict[str, str]) -> None:
        self._target, self._sheet, self._notes, self._since = target, target.sheet, notes, since
        self._cells: dict[int, list[Any]] = {}
        self.texts: dict[str, str] = {}

    def of(self, api: str) -> dict[str, Any]:
        known: dict[str, Any] = {
            "cells": [self._cell(api, cell, dtypes) for cell, dtypes in self._target.groups[api]],
            "docs": documentation(api, self._sheet.environment.version),
            "since": self._since.get(api),
            "notes": api in self._notes.by_api
            and [self._notes.texts(api, self._sheet.environment, one) for one in LANGUAGES],
        }
        if self._sheet.claims:
            known["published"] = [own_sentences(self._sheet.claim(api), language) for language in LANGUAGES]
        return {name: value for name, value in known.items() if value}

    def _text(self, text: str) -> str:
        self.texts[key := _key(text)] = text
        return key

    def _cell(self, api: str, cell: Cell, dtypes: list[str]) -> list[Any]:
        if (known := self._cells.get(id(cell))) is None:
            known = self._described(api, cell, dtypes)
            if not any(part and part.repro for part in (cell, *cell.limits, cell.backward)):  # a script names its API
                self._cells[id(cell)] = known
        return [" ".join(dtypes), *known]

    def _described(self, api: str, cell: Cell, dtypes: list[str]) -> list[Any]:
        said = [self._text("\n".join(self._target.cell_remarks[language](cell))) for language in LANGUAGES]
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
        return [cell.depth, cell.cases, cell.failed, cell.largest, said, failures]

    def _failure(self, api: str, dtypes: list[str], label: str, failure: Cell | Limit) -> dict[str, Any]:
        script = ""
        if failure.repro:
            title = " ".join(filter(None, (api, dtypes[0], failure.status, label)))
            script = repro_script(self._sheet.environment, title, dtypes[0], failure.message, failure.repro)
        known = {
            "label": label,
            "case": failure.case,
            "message": failure.message and self._text(failure.message),
            "difference": failure.difference,
            # Most of a script's paragraphs are the same in all.
            "script": script
            and [self._text(part) for part in re.split(r"\n\n\n(?=def call|def dtype|results =)", script)],
        }
        return {name: value for name, value in known.items() if value}
