"""The public name of a function or a module that a program calls, and the user's line that called it."""

import functools
import site
import sys
import sysconfig
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import torch

TORCH = str(Path(torch.__file__).parent) + "/"
OURS = tuple(str(Path(__file__).parents[3] / name) + "/" for name in ("probes", "matrix"))
_NAMESPACES = (torch.nn.functional, torch.nn.init, torch.linalg, torch.fft, torch.special, torch, torch.distributed)
_LIBRARIES = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    *site.getsitepackages(),
    "<frozen",
)
# Private calls that do a public API's work.
_HELPS = {
    "_set_grad_enabled": "torch.set_grad_enabled",
    **dict.fromkeys(("_parse_to", "_has_compatible_shallow_copy_type"), "torch.nn.Module.to"),
    "__rdiv__": "torch.Tensor.__rtruediv__",
}


@functools.cache
def _public_names() -> dict[int, list[str]]:
    names: dict[int, list[str]] = {}
    for owner in _NAMESPACES:
        for name, value in vars(owner).items():
            names.setdefault(id(value), []).append(f"{owner.__name__}.{name}")
    return names


def spellings(function: Any) -> list[str]:
    """Return the names under which a table might list the function, with the most usual first."""
    name = getattr(function, "__name__", "")
    if isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        operator = str(getattr(function, "overloadpacket", function))
        return [operator.replace("npu.", "torch_npu.", 1) if operator.startswith("npu.") else f"torch.ops.{function}"]
    if name in ("__get__", "__set__"):
        held = function.__self__
        return [f"torch.Tensor.{getattr(held, '__name__', None) or held.fget.__name__}"]
    if name in _HELPS:
        return [_HELPS[name]]
    if getattr(function, "__qualname__", "").startswith(("Tensor.", "TensorBase.")):
        return [f"torch.Tensor.{name}"]
    if method := next((own for own, value in vars(torch.Tensor).items() if value is function), None):
        return [f"torch.Tensor.{method}"]  # torch_npu has replaced it, as it does `__repr__`.
    # A library may have patched the namespace, as transformers does `nn.init`.
    patched = [f"{owner.__name__}.{name}" for owner in _NAMESPACES if vars(owner).get(name) is function]
    defined = [f"{function.__module__}.{name}"] if isinstance(function, FunctionType) else []
    public = _public_names().get(id(function), []) + patched + defined
    # A pooling hands its work to a twin that has no row of its own.
    public += [one.removesuffix("_with_indices") for one in public if one.endswith("_with_indices")]
    return public or [torch.overrides.resolve_name(function) or f"torch.{name}"]


def module_name(kind: type) -> str:
    is_parallel = kind.__module__.startswith("torch.nn.parallel") and not hasattr(torch.nn, kind.__name__)
    owner = "torch.nn.parallel" if is_parallel else "torch.nn"
    return f"{owner}.{kind.__name__}"


class Place(NamedTuple):
    file: str
    line: int
    within: str  # The library's line that made the call.


def place_of(caller: FrameType) -> Place:
    """Return the innermost line of the user's own code. Without one, the library's line stands in for it."""
    library: FrameType | None = None
    frame: FrameType | None = caller
    while frame and not is_users(file := frame.f_code.co_filename):
        if library is None and not is_framework(file):
            library = frame
        frame = frame.f_back
    within = f"{library.f_code.co_filename.rpartition('-packages/')[2]}:{library.f_lineno}" if library else ""
    frame = frame or library or caller
    return Place(_as_text(frame.f_code.co_filename), frame.f_lineno, within)


@functools.cache
def _as_text(file: str) -> str:
    """Escape the bytes of a name that are not UTF-8, which a journal could not hold."""
    return file.encode(errors="backslashreplace").decode()


@functools.cache
def is_framework(file: str) -> bool:
    return file.startswith((TORCH, *OURS)) or "/torch_npu/" in file


@functools.cache
def is_users(file: str) -> bool:
    return file == sys.argv[0] or not (file.startswith(_LIBRARIES) or is_framework(file) or "-packages/" in file)
