"""Recording the torch calls that somebody's program makes."""

import contextlib
import functools
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.overrides import TorchFunctionMode

from matrix.model.calls import Call, ConditionsOf
from probes.torch.operands import TorchOperands, tensors_in

_NAMESPACES = (torch.nn.functional, torch.nn.init, torch.linalg, torch.fft, torch.special, torch)
_TORCH = str(Path(torch.__file__).parent)
_OURS = tuple(str(Path(__file__).parents[2] / name) + "/" for name in ("probes", "matrix"))
_LIBRARIES = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    *site.getsitepackages(),
    "<frozen",
)
# Private calls that do a public API's work.
_HELPS = {
    "_set_grad_enabled": "torch.set_grad_enabled",
    **dict.fromkeys(("_parse_to", "_has_compatible_shallow_copy_type"), "torch.nn.Module.to"),
}
_OPTIMIZERS = str(Path(_TORCH, "optim"))


@contextlib.contextmanager
def recording(
    is_known: Callable[[str], bool], conditions: ConditionsOf, found: Callable[[Call], None]
) -> Iterator[None]:
    """Pass each distinct call to `found` once. Its count, and whether backward ran, are updated afterwards."""
    recorder = _Recorder(is_known, conditions, found)
    with register_module_forward_hook(recorder.module), register_optimizer_step_pre_hook(recorder.step), recorder:
        yield


@functools.cache
def _public_names() -> dict[int, list[str]]:
    names: dict[int, list[str]] = {}
    for owner in _NAMESPACES:
        for name, value in vars(owner).items():
            names.setdefault(id(value), []).append(f"{owner.__name__}.{name}")
    return names


def _spellings(function: Any) -> list[str]:
    name = getattr(function, "__name__", "")
    if name in ("__get__", "__set__"):
        held = function.__self__
        return [f"torch.Tensor.{getattr(held, '__name__', None) or held.fget.__name__}"]
    if getattr(function, "__qualname__", "").startswith(("Tensor.", "TensorBase.")):
        return [f"torch.Tensor.{name}"]
    if name in _HELPS:
        return [_HELPS[name]]
    # A library may have patched the namespace, as transformers does `nn.init`.
    patched = [f"{owner.__name__}.{name}" for owner in _NAMESPACES if vars(owner).get(name) is function]
    defined = [f"{function.__module__}.{name}"] if isinstance(function, FunctionType) else []
    public = _public_names().get(id(function), []) + patched + defined
    operator = isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
    return public or [
        f"torch.ops.{function}" if operator else torch.overrides.resolve_name(function) or f"torch.{name}"
    ]


@functools.cache
def _is_users(file: str) -> bool:
    return file == sys.argv[0] or not (file.startswith((*_LIBRARIES, *_OURS, _TORCH)) or "-packages/" in file)


class _Recorder(TorchFunctionMode):  # type: ignore[misc]
    def __init__(
        self, is_known: Callable[[str], bool], conditions: ConditionsOf, found: Callable[[Call], None]
    ) -> None:
        super().__init__()
        self._is_known, self._conditions, self._found = is_known, conditions, found
        self._calls: dict[tuple[object, ...], Call] = {}
        self._names: dict[Any, str] = {}

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        caller = sys._getframe(1)
        # On a device an optimizer takes another path than here, and its step has a row of its own.
        if caller.f_code.co_filename.startswith(_OPTIMIZERS):
            return function(*args, **(kwargs or {}))
        if (api := self._names.get(function)) is None:
            spellings = _spellings(function)
            api = self._names[function] = next(filter(self._is_known, spellings), spellings[0])
        if api.startswith("torch.ops.profiler."):  # It only labels a span of time, on the host.
            return function(*args, **(kwargs or {}))
        operands = TorchOperands(api, args, kwargs or {})
        if api.endswith("_") and any(self._conditions(api, dtype) for dtype in operands.dtypes()):
            operands.snapshot()  # The call is about to overwrite the values that a limit is about.
        operands.result = function(*args, **(kwargs or {}))
        if not (call := self._record(operands, caller)).backward:
            for tensor in tensors_in(operands.result):
                if tensor.grad_fn is not None:
                    tensor.grad_fn.register_prehook(functools.partial(_mark_backward, call))
        return operands.result

    def module(self, module: Any, args: Any, result: Any) -> None:
        if type(module).__module__.startswith("torch.nn."):
            with torch._C.DisableTorchFunction():
                # A flag such as `bias` is not kept, but shows in whether there is such a weight.
                settings = {name: held is not None for name, held in module._parameters.items()} | vars(module)
                operands = TorchOperands(f"torch.nn.{type(module).__name__}", args, {}, settings, result)
                operands.weights = tensors_in(list(module._parameters.values()))[:1]
                self._record(operands, sys._getframe(1), wraps=True)

    def step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        kind = next(base for base in type(optimizer).__mro__ if base.__module__.startswith("torch.optim"))
        with torch._C.DisableTorchFunction():
            for group in optimizer.param_groups if kind is not torch.optim.Optimizer else ():
                # Unless told otherwise, it takes the `foreach` path on an accelerator.
                chosen = group.get("foreach") is not None or group.get("fused") or group.get("differentiable")
                options = group if chosen else group | {"foreach": True}
                for parameter in {(p.dtype, p.dim()): p for p in group["params"] if p.grad is not None}.values():
                    self._record(
                        TorchOperands(f"torch.optim.{kind.__name__}", (parameter,), {}, options), sys._getframe(1)
                    )

    def _record(self, operands: TorchOperands, caller: FrameType, wraps: bool = False) -> Call:
        library: FrameType | None = None
        frame: FrameType | None = caller
        while frame and not _is_users(frame.f_code.co_filename):
            if library is None and not frame.f_code.co_filename.startswith(_TORCH):
                library = frame
            frame = frame.f_back
        frame, dtype = frame or library or caller, operands.dtype()
        beyond = tuple(one for one in self._conditions(operands.api, dtype) if one.is_beyond(operands))
        within = (library.f_code.co_filename, library.f_lineno) if library else None
        source = frame.f_code.co_filename
        key = (operands.api, dtype, operands.rank, beyond, source, frame.f_lineno, within)
        if (call := self._calls.get(key)) is None:
            place = f"{within[0].rpartition('-packages/')[2]}:{within[1]}" if within else ""
            # A file's name need not be UTF-8, and a call is passed on as JSON.
            file, place = (name.encode(errors="backslashreplace").decode() for name in (source, place))
            call = Call(operands.api, dtype, file, frame.f_lineno, place, 0, operands.rank)
            call.beyond, call.traced, call.wraps = beyond, True, wraps
            self._calls[key] = call
            self._found(call)
        call.count += 1
        return call


def _mark_backward(call: Call, gradients: Any) -> None:
    call.backward = True
