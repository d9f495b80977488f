"""Reads and writes an operator's YAML file."""

import difflib
import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from matrix.model.dtypes import LONG_NAMES, known_dtype
from matrix.model.errors import UserError
from matrix.model.operator import Operator
from matrix.storage.files import write_atomically
from matrix.storage.yaml_file import read_yaml, yaml_files

# These are the ways to write that a product is supported or not, in a YAML file or in a README.
MARKS = {"√": True, "✓": True, "✔": True, "是": True, "yes": True, "true": True}
MARKS |= {"×": False, "✗": False, "✘": False, "x": False, "否": False, "no": False, "false": False}
_OTHER_TYPES = (
    r"(?:q?u?int(?:1|2|4|8|16|32)|(?:hi)?(?:float|fp)(?:4|6|8|32)|(?:list|acl).*|.*(?:list|array)|(?:int|float|bool)s)$"
)


def is_misspelt_dtype(name: str) -> bool:
    """Return whether a name looks like a typo of a common dtype. Other unknown names may be real CANN types."""
    if not re.fullmatch(r"[A-Za-z]+\d*", name) or known_dtype(name) or re.match(_OTHER_TYPES, name, re.IGNORECASE):
        return False
    return bool(difflib.get_close_matches(name.lower(), [*LONG_NAMES, *LONG_NAMES.values(), "double"], cutoff=0.7))


def read_operator(path: Path) -> Operator:
    file = read_yaml(path, case_sensitive_fields={"products", "columns"})
    products = file.document.get("products") if isinstance(file.document, dict) else None
    for product, mark in products.items() if isinstance(products, dict) else ():
        if str(mark).lower() not in MARKS:
            raise UserError(f"{file.place(f'$.products.{product}')}: products: write true or false, not {mark!r}.")
        file.document["products"][product] = MARKS[mark.lower()]
    operator = file.convert(Operator)
    for position, parameter in enumerate(operator.parameters):
        for name in filter(is_misspelt_dtype, parameter.dtypes):
            place = file.place(f"$.parameters[{position}].dtypes")
            raise UserError(f"{place}: dtypes: {name!r} is no dtype. If it is meant as written, put it in backticks.")
    return operator


def read_operators(path: Path) -> dict[Path, Operator]:
    """Return the operator in one file, or the operators in all YAML files under a folder, by path."""
    return {file: read_operator(file) for file in ([path] if path.is_file() else yaml_files(path))}


class _Dumper(yaml.CSafeDumper):
    """Writes multi-line text as a block and a list of strings on one line, as a person would."""

    def represent_data(self, data: Any) -> Any:
        if isinstance(data, str) and "\n" in data:
            return self.represent_scalar("tag:yaml.org,2002:str", data, "|")
        if isinstance(data, list) and all(isinstance(item, str) for item in data):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
        return super().represent_data(data)


def operator_yaml(operator: Operator) -> str:
    document = msgspec.to_builtins(operator)
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)


def write_operator(path: Path, operator: Operator) -> None:
    write_atomically(path, operator_yaml(operator))
