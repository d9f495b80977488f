"""Parses a repository's C++, and finds the function or constant that a name means in one of its files."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from matrix.storage.files import MEGABYTE, read_bytes

RETURN = "RETURN_FROM_MACRO"
_PARSER = Parser(Language(tree_sitter_cpp.language()))
_COMMENT_OR_TEXT = re.compile(r"""//[^\n]*|/\*.*?\*/|(?<!#include )"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_LINKAGE = re.compile(r'#\s*if.*__cplusplus.*\s+(?:extern\s*""\s*\{|\};?)\s*#\s*endif|\bACLNN_API\b')
_RETURN_ARGUMENT = re.compile(r",\s*return\b([^;]*?);?\s*\)\s*;")
_SCOPES = {"namespace_definition", "declaration_list", "linkage_specification", "template_declaration", "ERROR"}


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def child(node: Node, name: str) -> Node:
    """Return a field that the grammar requires. Code with syntax errors is never run, so the field exists."""
    found = node.child_by_field_name(name)
    assert found is not None, f"{node.type} has no {name}"
    return found


def declared_name(declarator: Node | None) -> str:
    """Return the name inside a declarator such as `*const name[2] = value`."""
    while declarator and declarator.type not in ("identifier", "qualified_identifier", "field_identifier"):
        declarator = declarator.child_by_field_name("declarator") or next(iter(declarator.named_children), None)
    return text_of(declarator)


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += current.named_children


def nearest(paths: Iterable[Path], to: Path) -> Path | None:
    """Return the path that shares the most folders with `to`."""
    return max(sorted(paths), key=lambda path: len(os.path.commonpath([path, to])), default=None)


@dataclass(frozen=True, eq=False)
class Function:
    """A function's definition, or a lambda."""

    node: Node
    source: "Source"

    @cached_property
    def parameter_list(self) -> Node | None:
        declarator = self.node.child_by_field_name("declarator")
        while declarator and not declarator.type.endswith("function_declarator"):
            declarator = declarator.child_by_field_name("declarator") or next(iter(declarator.named_children), None)
        return declarator.child_by_field_name("parameters") if declarator else None

    @cached_property
    def parameters(self) -> list[Node]:
        listed = self.parameter_list.named_children if self.parameter_list else []
        return [parameter for parameter in listed if text_of(parameter) != "void"]

    @cached_property
    def names(self) -> list[str]:
        return [declared_name(parameter.child_by_field_name("declarator")) for parameter in self.parameters]

    @cached_property
    def writable(self) -> list[int]:
        """Return the positions of the references through which the function can change its caller's variables."""
        return [
            position
            for position, parameter in enumerate(map(text_of, self.parameters))
            if re.search(r"\*\s*&", parameter) or ("&" in parameter and not re.search(r"\bconst\b", parameter))
        ]

    def takes(self, count: int) -> bool:
        required = sum(parameter.type == "parameter_declaration" for parameter in self.parameters)
        return required <= count <= len(self.parameters)


@dataclass(frozen=True)
class Constant:
    value: Node
    type_name: str
    source: "Source"


@dataclass(eq=False)
class Source:
    """The definitions at the top level of one file, whatever their namespace."""

    path: Path
    repository: "Repository"
    includes: list[str] = field(default_factory=list)
    functions: dict[str, list[Function]] = field(default_factory=dict)
    constants: dict[str, list[Constant]] = field(default_factory=dict)
    structs: dict[str, list[list[str]]] = field(default_factory=dict)

    def read(self, code: str) -> "Source":
        code = _COMMENT_OR_TEXT.sub(lambda match: {"/": " ", '"': '""', "'": "'c'"}[match[0][0]], code)
        # A statement is not a valid argument, so `CHECK(x, return y)` is rewritten as a call before it is parsed.
        code = _RETURN_ARGUMENT.sub(rf", {RETURN}(\1));", _LINKAGE.sub("", code))
        code = code.replace("->operator[](", "->at(")  # The grammar does not know an operator that is called by name.
        self._collect(_PARSER.parse(code.encode()).root_node)
        return self

    def _collect(self, scope: Node) -> None:
        for node in scope.named_children:
            if node.type == "function_definition":
                name = declared_name(node.child_by_field_name("declarator"))
                self.functions.setdefault(name, []).append(Function(node, self))
            elif node.type == "declaration" and not node.has_error:
                self._collect_constants(node)
            elif node.type == "struct_specifier":
                self._collect_struct(node)
            elif node.type == "preproc_include":
                self.includes.append(text_of(node.child_by_field_name("path")).strip('"<>').rpartition("/")[2])
            elif node.type == "preproc_def":
                if (number := text_of(node.child_by_field_name("value")).strip("() \t")).isdecimal():
                    self.read(f"const int {text_of(node.child_by_field_name('name'))} = {number};")
            elif node.type in _SCOPES or node.type.startswith(("preproc_if", "preproc_el")):
                self._collect(node)

    def _collect_struct(self, struct: Node) -> None:
        """Record a struct's fields, unless a method or a base class could give its initialiser another meaning."""
        body = struct.child_by_field_name("body")
        if body and not re.search(r"\(|\bstatic\b", text_of(body)) and len(struct.named_children) == 2:
            declarators = [one for part in body.named_children for one in part.children_by_field_name("declarator")]
            name = text_of(struct.child_by_field_name("name"))
            self.structs.setdefault(name, []).append([declared_name(one) for one in declarators])

    def _collect_constants(self, declaration: Node) -> None:
        type_name = text_of(declaration.child_by_field_name("type"))
        if "initializer_list" in type_name or any(text_of(part).startswith("const") for part in declaration.children):
            for declarator in declaration.children_by_field_name("declarator"):
                if value := declarator.child_by_field_name("value"):
                    self.constants.setdefault(declared_name(declarator), []).append(Constant(value, type_name, self))

    @cached_property
    def _visible(self) -> list["Source"]:
        """Return this file, the headers that it includes, the files that implement those, and the common helpers."""
        headers = [self]
        for source in headers:
            for name in source.includes:
                if (found := self.repository.named(name, source.path)) and found not in headers:
                    headers.append(found)
        bodies = [self.repository.named(f"{header.path.stem}.cpp", header.path) for header in headers[1:]]
        return [*headers, *filter(None, bodies), self.repository.common_helpers]

    def function(self, name: str, argument_count: int) -> Function | None:
        """Return the function that a call means, or None if it is missing or only types could tell which it is."""
        for source in self._visible:
            if fitting := [one for one in source.functions.get(name, ()) if one.takes(argument_count)]:
                return fitting[0] if len(fitting) == 1 else None
        return None

    def fields(self, type_name: str) -> list[str] | None:
        for source in self._visible:
            if found := source.structs.get(type_name.rpartition("::")[2]):
                return found[0] if len(found) == 1 else None
        return None

    def constant(self, name: str) -> Constant | None:
        for source in self._visible:
            if found := source.constants.get(name):
                return found[0] if len({text_of(constant.value) for constant in found}) == 1 else None
        return None


# These helpers are in headers that a partial copy of a repository lacks. A definition in the repository comes first.
# The repositories disagree about which list Ascend 950 takes from the first, so that is left unknown.
_COMMON_HELPERS = """
const int MAX_SUPPORT_DIMS_NUMS = 8;
List GetDtypeSupportListV1(List newer, List older) {
    return GetCurNpuArch() == DAV_2201 ? newer : GetCurNpuArch() == DAV_2002 ? older : Unknown();
}
List GetDtypeSupportListV2(List newer, List older) {
    return GetCurNpuArch() == DAV_3510 ? newer : GetDtypeSupportListV1(newer, older);
}
bool CheckDtypeValid1In1Out(Tensor input, Tensor output, List inputs, List outputs) {
    return CheckType(input->GetDataType(), inputs) && CheckType(output->GetDataType(), outputs);
}
bool CheckSameShape1In1Out(Tensor input, Tensor output) {
    return input->GetViewShape() == output->GetViewShape() && input->GetViewShape().GetDimNum() <= 8;
}
"""


class Repository:
    """A repository's C++ files, each parsed when it is first needed."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = {}
        for path in paths:
            self._by_name.setdefault(path.name, []).append(path)
        self._parsed: dict[Path, Source] = {}
        self.common_helpers = Source(Path(), self).read(_COMMON_HELPERS)

    def source(self, path: Path) -> Source:
        if path not in self._parsed:
            # Comments are dropped, so one in another encoding does no harm.
            code = read_bytes(path, 8 * MEGABYTE).decode("utf-8-sig", "replace").replace("\r\n", "\n")
            self._parsed[path] = Source(path, self).read(code)
        return self._parsed[path]

    def named(self, name: str, near: Path) -> Source | None:
        path = nearest(self._by_name.get(name, ()), near)
        return self.source(path) if path else None
