"""Reads the parameters of a `GetWorkspaceSize` prototype, which pages and C++ write in the same way."""

import re
from typing import NamedTuple

from matrix.model.kernels import Kind

SUFFIX = "GetWorkspaceSize"
_PROTOTYPE = re.compile(rf"aclnnStatus\s+(acl\w+){SUFFIX}\s*\(([^()]*)\)")
_POINTERS = {
    "aclTensor": Kind.TENSOR,
    "aclTensorList": Kind.TENSOR_LIST,
    "aclScalar": Kind.SCALAR,
    "aclScalarList": Kind.SCALAR_LIST,
    "aclIntArray": Kind.INT_ARRAY,
    "aclFloatArray": Kind.FLOAT_ARRAY,
    "aclBoolArray": Kind.BOOL_ARRAY,
    "char": Kind.STRING,
}
_VALUES = {
    "bool": Kind.BOOL,
    "float": Kind.FLOAT,
    "double": Kind.DOUBLE,
    "aclDataType": Kind.DTYPE,
    "DataType": Kind.DTYPE,
}


class Declared(NamedTuple):
    name: str
    kind: Kind
    is_const: bool


def prototypes(text: str) -> dict[str, list[Declared]]:
    """Return the parameters of each call that the text declares."""
    found: dict[str, list[Declared]] = {}
    for name, listed in _PROTOTYPE.findall(text):
        if (parameters := declared_parameters(listed)) is not None:
            found.setdefault(name, parameters)
    return found


def declared_parameters(listed: str) -> list[Declared] | None:
    """Return the parameters before the workspace size and the executor, or None if the list is malformed."""
    listed = re.sub(r"//.*|/\*.*?\*/|\[\[\w+\]\]|\\", "", listed)
    # Some pages leave out the comma at the end of a line.
    listed = re.sub(r"(?m)^([ \t]*(?:const +)?(?!const\b)\w+[ \t*]+(?!const\b)\w+)[ \t]*$(?=\s+\w)", r"\1,", listed)
    declarations = [part for part in re.split("[,，]", listed) if part.strip()]
    if len(declarations) < 2 or "aclOpExecutor" not in declarations[-1]:
        return None
    parameters = []
    for declaration in declarations[:-2]:
        words = re.findall(r"\w+", re.sub(r"\w+::|\b(?:const|unsigned(?= \w+ ))\b|=.*", "", declaration))
        if len(words) != 2:
            return None
        type_name, name = words
        is_pointer = "*" in declaration or "&" in declaration or type_name in _POINTERS.keys() - {"char"}
        kind = _POINTERS.get(type_name, Kind.POINTER) if is_pointer else _VALUES.get(type_name, Kind.INTEGER)
        parameters.append(Declared(name, kind, declaration.split()[0] == "const"))
    return parameters
