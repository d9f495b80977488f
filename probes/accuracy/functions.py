"""Finds the functions that a plan names."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from matrix.model.errors import suggestion


def find_function(name: str, folder: Path) -> Callable[..., Any]:
    """Return the function for a name such as `torch.abs`, `package.module:function` or `file.py:function`."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    owner_name, _, attribute = name.rpartition(":" if ":" in name else ".")
    owner = _module_in(folder / owner_name) if owner_name.endswith(".py") else pkgutil.resolve_name(owner_name)
    function: Callable[..., Any] | None = getattr(owner, attribute, None)
    if not callable(function):
        raise LookupError(f"{owner_name} has no function {attribute!r}.{suggestion(attribute, dir(owner))}")
    return function


def find_custom_op(library: Path, op: str) -> Callable[..., Any]:
    operators = importlib.import_module("torch").ops
    operators.load_library(str(library))
    namespace, name = op.split("::")
    function: Callable[..., Any] | None = getattr(getattr(operators, namespace), name, None)
    if function is None:
        raise LookupError(f"{library.name} registers no {op}.")
    return function


@functools.cache
def _module_in(path: Path) -> ModuleType:
    sys.path.append(str(path.parent))  # Let the file import the files beside it.
    spec = spec_from_file_location(f"plan_{len(sys.modules)}_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
