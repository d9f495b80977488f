"""People's YAML files as typed records, with the file and line of every mistake.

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
MAX_NODES = 500_000  # counting what aliases expand to

_SLIPS = {
    r" *\t": "is indented with a tab. Indent with spaces",
    r"[- ]*[A-Za-z_]+：": "has a full-width colon after its key. Type `: `",
    r"[- ]*(?:\w+:)?[\u00a0\u3000]": "has a no-break or full-width space where a plain one belongs",
}

Record = TypeVar("Record")


@dataclass
class YamlFile:
    path: Path
    text: str
    as_typed: Collection[str] = ()  # fields under which keys keep their case, and `1` or `true` is no text
    as_spelt: Collection[str] = ()  # fields whose own keys keep their case
    any_case: Collection[str] = ()  # fields whose values come from a vocabulary
    document: Any = None
    _lines: dict[str, int] = field(default_factory=dict)
    _nodes: int = 0

    def place(self, location: str) -> str:
        """`file:line` for a location such as `$[2].api`, or for the nearest thing that holds it."""
        return f"{self.path}:{self._line_of(location)}"

    def _line_of(self, location: str) -> int:
        while location not in self._lines and len(location) > 1:
            location = location[:-1]
        return self._lines.get(location, 1)

    def slip_near(self, line: int) -> str:
        """A sentence to add to an error. YAML's own seldom names these, and may point a line or two further."""
        for number, text in list(enumerate(self.text.split("\n"), 1))[max(0, line - 3) : line + 1]:
            for pattern, slip in _SLIPS.items():
                if re.match(pattern, text):
                    return f" Line {number} {slip}."
        return ""

    def convert(self, record: type[Record], item: int | None = None) -> Record:
        """The whole document as `record`, or one item of a document that is a list."""
        try:
            return msgspec.convert(self.document if item is None else self.document[item], record, strict=False)
        except msgspec.ValidationError as error:
            complaint, _, location = str(error).replace("`key` in `", "`").partition(" - at `")
            location = ("$" if item is None else f"$[{item}]") + location.rstrip("`").removeprefix("$")
            if unknown := re.search(r"unknown field `(.*)`", complaint):
                location += f".{unknown[1]}"
            elif name := re.search(r"\.(\w+)[^.]*$", location):
                complaint = f"{name[1]}: {complaint}"
            raise UserError(f"{self.place(location)}: {complaint}.{self.slip_near(self._line_of(location))}") from None

    def plain(self, node: yaml.Node, location: str, depth: int = 0, typed: bool = False) -> Any:
        self._lines.setdefault(location, node.start_mark.line + 1)
        self._nodes += 1
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            raise UserError(f"{self.place(location)}: aliases expand past the limit of size or nesting.")
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, f"{location}[{i}]", depth + 1, typed) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            if typed:
                return node.value if node.style else _literal(node.value)
            return node.value.lower() if location.rpartition(".")[2].partition("[")[0] in self.any_case else node.value
        mapping = {}
        for key, value in node.value:
            where = f"{self.path}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"{where}: a key must be plain text. Quote text that holds braces.")
            name = key.value if typed or location.rpartition(".")[2] in self.as_spelt else key.value.lower()
            if name in mapping:
                raise UserError(f"{where}: `{name}` is given twice.")
            self._lines[f"{location}.{name}"] = key.start_mark.line + 1
            mapping[name] = self.plain(value, f"{location}.{name}", depth + 1, typed or name in self.as_typed)
        return mapping


def _literal(text: str) -> Any:
    try:
        return json.loads(text.lower())  # which reads 1e-5 as a number, and leaves `no` alone
    except ValueError:
        return None if text in ("~", "None") else text


def read_yaml(
    path: Path, as_typed: Collection[str] = (), as_spelt: Collection[str] = (), any_case: Collection[str] = ()
) -> YamlFile:
    text = read_text(path, MAX_BYTES)
    file = YamlFile(path, text, as_typed, as_spelt, any_case)
    try:
        _refuse_deep_nesting(text, path)
        root = yaml.compose(text, Loader=yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        raise UserError(f"{path}:{line}: not valid YAML ({error.problem}{began}).{file.slip_near(line)}") from None
    except yaml.reader.ReaderError as error:
        line = line_at(text.encode(), error.position)
        raise UserError(f"{path}:{line}: not valid YAML ({error.reason}).") from None
    if root is not None:
        file.document = file.plain(root, "$")
    return file


def _refuse_deep_nesting(text: str, path: Path) -> None:
    # Before composing, because libyaml's composer recurses on the C stack.
    depth = 0
    for event in yaml.parse(text, Loader=yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH and event.start_mark:
            raise UserError(f"{path}:{event.start_mark.line + 1}: nested deeper than {MAX_DEPTH} levels.")


def yaml_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".yaml", ".yml"))
