"""Reads hand-written YAML files into typed records, and reports the file and line of every mistake.

Scalars are read as text and converted by the record's types, so `version: 2.10` stays "2.10".
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from matrix.model.errors import UserError
from matrix.storage.files import MEGABYTE, line_at, read_text

MAX_BYTES = 4 * MEGABYTE
MAX_DEPTH = 32
MAX_NODES = 500_000  # This includes the nodes that aliases expand to.

_TYPING_MISTAKES = {
    r" *\t": "is indented with a tab. Indent with spaces",
    r"[- ]*[A-Za-z_]+：": "has a full-width colon after its key. Type `: `",
    r"[- ]*(?:\w+:)?[\u00a0\u3000]": "has a no-break or full-width space where a plain one belongs",
}

Record = TypeVar("Record")


@dataclass
class YamlFile:
    path: Path
    text: str
    # At any depth under these fields, keys keep their case and values such as `1` and `true` get their types.
    literal_fields: Collection[str] = ()
    case_sensitive_fields: Collection[str] = ()  # The keys directly under these fields keep their case.
    lowercased_fields: Collection[str] = ()  # The values of these fields are converted to lower case.
    document: Any = None
    _lines: dict[str, int] = field(default_factory=dict)
    _nodes: int = 0

    def place(self, location: str) -> str:
        """Return `file:line` for a location such as `$[2].api`, or for its closest ancestor in the file."""
        return f"{self.path}:{self._line_of(location)}"

    def _line_of(self, location: str) -> int:
        while location not in self._lines and len(location) > 1:
            location = location[:-1]
        return self._lines.get(location, 1)

    def typing_hint(self, line: int) -> str:
        """Return a sentence about a common typing mistake near the line, or an empty string.

        The YAML parser seldom names these mistakes, and its error may point a line or two past them.
        """
        for number, text in list(enumerate(self.text.split("\n"), 1))[max(0, line - 3) : line + 1]:
            for pattern, mistake in _TYPING_MISTAKES.items():
                if re.match(pattern, text):
                    return f" Line {number} {mistake}."
        return ""

    def convert(self, record: type[Record], item: int | None = None) -> Record:
        """Return the document as a `record`. With `item`, convert only that item of a document that is a list."""
        try:
            return msgspec.convert(self.document if item is None else self.document[item], record, strict=False)
        except msgspec.ValidationError as error:
            complaint, _, location = str(error).replace("`key` in `", "`").partition(" - at `")
            location = ("$" if item is None else f"$[{item}]") + location.rstrip("`").removeprefix("$")
            if unknown := re.search(r"unknown field `(.*)`", complaint):
                location += f".{unknown[1]}"
            elif name := re.search(r"\.(\w+)[^.]*$", location):
                complaint = f"{name[1]}: {complaint}"
            raise UserError(
                f"{self.place(location)}: {complaint}.{self.typing_hint(self._line_of(location))}"
            ) from None

    def to_builtins(self, node: yaml.Node, location: str, depth: int = 0, typed: bool = False) -> Any:
        """Return a YAML node as lists, dicts and scalars, and record the line of each location in it."""
        self._lines.setdefault(location, node.start_mark.line + 1)
        self._nodes += 1
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            raise UserError(f"{self.place(location)}: aliases expand past the limit of size or nesting.")
        if isinstance(node, yaml.SequenceNode):
            return [self.to_builtins(item, f"{location}[{i}]", depth + 1, typed) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            if typed:
                return node.value if node.style else _literal(node.value)
            return (
                node.value.lower()
                if location.rpartition(".")[2].partition("[")[0] in self.lowercased_fields
                else node.value
            )
        mapping = {}
        for key, value in node.value:
            where = f"{self.path}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"{where}: a key must be plain text. Quote text that holds braces.")
            name = (
                key.value if typed or location.rpartition(".")[2] in self.case_sensitive_fields else key.value.lower()
            )
            if name in mapping:
                raise UserError(f"{where}: `{name}` is given twice.")
            self._lines[f"{location}.{name}"] = key.start_mark.line + 1
            mapping[name] = self.to_builtins(
                value, f"{location}.{name}", depth + 1, typed or name in self.literal_fields
            )
        return mapping


def _literal(text: str) -> Any:
    """Return an unquoted scalar as a number, a boolean or None if it spells one, and otherwise as text."""
    try:
        return json.loads(text.lower())  # Unlike YAML 1.1, JSON reads 1e-5 as a number and does not read `no` as false.
    except ValueError:
        return None if text in ("~", "None") else text


def read_yaml(
    path: Path,
    literal_fields: Collection[str] = (),
    case_sensitive_fields: Collection[str] = (),
    lowercased_fields: Collection[str] = (),
) -> YamlFile:
    text = read_text(path, MAX_BYTES)
    file = YamlFile(path, text, literal_fields, case_sensitive_fields, lowercased_fields)
    try:
        _refuse_deep_nesting(text, path)
        root = yaml.compose(text, Loader=yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        raise UserError(f"{path}:{line}: not valid YAML ({error.problem}{began}).{file.typing_hint(line)}") from None
    except yaml.reader.ReaderError as error:
        line = line_at(text.encode(), error.position)
        raise UserError(f"{path}:{line}: not valid YAML ({error.reason}).") from None
    if root is not None:
        file.document = file.to_builtins(root, "$")
    return file


def _refuse_deep_nesting(text: str, path: Path) -> None:
    # This must run before `yaml.compose`, which recurses on the C stack and could overflow it.
    depth = 0
    for event in yaml.parse(text, Loader=yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH and event.start_mark:
            raise UserError(f"{path}:{event.start_mark.line + 1}: nested deeper than {MAX_DEPTH} levels.")


def yaml_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".yaml", ".yml"))
