"""Writes down a program's distinct calls for `check --save`, as the recorder sees them."""

import functools
import inspect
import math
import os
import re
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from matrix.model.calls import Audience, only_reads
from matrix.model.dtypes import SPELLINGS
from matrix.model.saved_calls import FOLDER_VARIABLE, Constant, DTypeName, Operand, SavedCall
from probes.cases.case import leaves, map_leaves
from probes.torch.checking.naming import Place, place_of
from probes.torch.checking.operands import TorchOperands, tensors_in
from probes.torch.inventory import resolve
from probes.torch.saved.allowed import is_allowed
from probes.torch.saved.describing import Unsavable, described, form_of, with_summary
from probes.torch.side import DTYPE_NAMES
from probes.torch.signatures import operator_name, tensor_schemas

_MOST_FORMS = 64  # Past these, one line's calls of an API are saved only if they are larger by `_GROWTH`.
_GROWTH = 1.25
# These bring the program's own data in or out, or only look at a tensor in another way. None computes.
_NOT_COMPUTING = re.compile(
    r"torch\.(?:Tensor\.)?(?:(?:as_|new_)?tensor|asarray|from_\w+|frombuffer|cpu|cuda|npu|pin_memory|detach_?|backward"
    r"|m?[TH]|real|imag|set_|record_stream|share_memory_|__(?:deepcopy|reduce_ex|setstate)__)"
    r"|torch\.(?:autograd|nn\.Module)\..*"
)
_CASTS = ("torch.Tensor.to", "torch.Tensor.type", "torch.Tensor.type_as")
# These do not read their first operand, which may be uninitialised memory that differs from run to run.
_IGNORE_THE_FIRST = re.compile(r"torch\.(?:nn\.init\..*|.*_like|Tensor\.(?:new_.*|(?:normal|uniform|fill|zero|copy)_))")
_LEFT_OUT = ("generator", "requires_grad", "pin_memory", "non_blocking", "names")
_DEVICE = Constant("device")


@dataclass
class _Line:
    """The forms in which one line has called one API."""

    forms: dict[str, "_Entry"] = field(default_factory=dict)
    largest: int = 0


@dataclass
class _Entry:
    place: Place
    call: SavedCall | None = None  # It is None for a call that is not worth saving.


@dataclass
class _Draft:
    line: _Line
    key: str
    size: int
    entry: _Entry
    first_node: int
    arguments: tuple[tuple[Any, ...], dict[str, Any]] | None = None  # Only a new form has them.


def saver_if_asked(audience: Audience, is_on_host: Callable[[Any], bool]) -> "Saver | None":
    folder = os.environ.get(FOLDER_VARIABLE)
    return Saver(Path(folder), audience, is_on_host) if folder else None


class Saver:
    def __init__(self, folder: Path, audience: Audience, is_on_host: Callable[[Any], bool]) -> None:
        self._folder, self._audience, self._is_on_host = folder, audience, is_on_host
        self._lines: dict[tuple[object, ...], _Line] = {}
        self._drafts = weakref.WeakKeyDictionary[TorchOperands, _Draft | None]()

    def before(self, operands: TorchOperands, args: Any, kwargs: dict[str, Any], readable: Any) -> None:
        """Describe a call that is about to be made, since it may change its operands."""
        api, tensors = operands.api, operands.tensors
        if only_reads(api) or _NOT_COMPUTING.fullmatch(api) or any(tensor.is_meta for tensor in tensors):
            return
        if tensors and all(map(self._is_on_host, tensors)):
            return
        self._drafts[operands] = None
        if is_allowed(api) or api in _CASTS:
            try:
                self._draft(operands, *_plain(api, args, kwargs), readable or torch.Tensor.detach)
            except Unsavable:
                return

    def _draft(self, operands: TorchOperands, args: Any, kwargs: dict[str, Any], readable: Any) -> None:
        given, place = (args, tuple(kwargs.values())), place_of(sys._getframe())
        tensors = tensors_in(given)
        forms = {id(one): form_of(one, self._is_on_host(one) or hasattr(one, "_was_a_list")) for one in tensors}
        key = repr((map_leaves(_steady, described(given, lambda one: forms[id(one)])), *kwargs, _autocast_dtypes()))
        line = self._lines.setdefault((operands.api, place, *(form.dtype for form in forms.values())), _Line())
        size = sum(tensor.numel() for tensor in tensors) or math.prod(n for n in leaves(given) if type(n) is int)
        draft = _Draft(line, key, size, line.forms.get(key) or _Entry(place), torch.autograd._get_sequence_nr())
        if key not in line.forms and len(line.forms) >= _MOST_FORMS and size <= line.largest * _GROWTH:
            self._audience.gap("calls.thinned", operands.api)
            del self._drafts[operands]
            return
        if key not in line.forms:
            numbers = {number for number in leaves(given) if type(number) is int}

            def summarised(tensor: Any) -> Operand:
                if tensor is tensors[0] and _IGNORE_THE_FIRST.fullmatch(operands.api):
                    return forms[id(tensor)]
                others = (one for one in tensors if one is not tensor and not tensor.is_floating_point())
                sizes = numbers.union(*((*other.shape, other.numel()) for other in others))
                return with_summary(forms[id(tensor)], readable(tensor).detach(), operands.api, sizes)

            named = {name: described(value, summarised) for name, value in kwargs.items()}
            draft.arguments = described(args, summarised), named
        self._drafts[operands] = draft

    def after(self, operands: TorchOperands, graph_nodes: Callable[[TorchOperands, int], list[Any]]) -> None:
        """Save a call that was made on the device, if it is a new one, and watch for its backward."""
        if operands not in self._drafts:
            return
        if not (draft := self._drafts.pop(operands)):
            if tensors_in(operands.result) or (operands.tensors and operands.api.endswith("_")):
                self._audience.gap("calls.not_saved", operands.api)
            return
        entry = draft.entry
        if draft.arguments:
            draft.line.forms[draft.key], draft.line.largest = entry, max(draft.line.largest, draft.size)
            entry.call = _completed(operands, *draft.arguments)
            self._write(entry)
        for node in graph_nodes(operands, draft.first_node) if entry.call and not entry.call.backward else ():
            node.register_prehook(functools.partial(self._ran_backward, entry))

    def step(self, api: str, group: dict[str, Any]) -> None:
        """Save an optimizer's step as a whole, because a device takes another path through it than the CPU."""
        if not is_allowed(api):
            self._audience.gap("calls.not_saved", api)
            return
        place, accepted = place_of(sys._getframe()), inspect.signature(resolve(api)).parameters.keys() & group.keys()
        # At this rate a step is large beside the rounding of a half type. The CPU cannot capture a graph.
        options = {name: group[name] for name in accepted - {"params", "lr", "capturable"}} | {"lr": 0.1}
        line = self._lines.setdefault((api, place), _Line())
        for parameter in (one for one in group["params"] if one.grad is not None):
            form = replace(form_of(parameter, False), low=-2, high=2, requires_grad=False)
            if repr(form) not in line.forms:
                named = {name: described(value, lambda one: form_of(one, False)) for name, value in options.items()}
                line.forms[repr(form)] = _Entry(place, SavedCall(api, form.dtype, ((form,), ((form,),) * 2), named))
                self._write(line.forms[repr(form)])

    def _ran_backward(self, entry: _Entry, gradients: Any) -> None:
        if entry.call and not entry.call.backward:
            entry.call = replace(entry.call, backward=True)
            self._write(entry)

    def _write(self, entry: _Entry) -> None:
        """Write at once, because the script may die. A process that outlives the script has nobody to tell."""
        if not (entry.call and self._folder.exists()):
            return
        try:  # What the reader would refuse, such as a string that is no mode, is never written.
            msgspec.json.decode(msgspec.json.encode(entry.call), type=SavedCall)
        except (ValueError, OverflowError):
            self._audience.gap("calls.not_saved", entry.call.api)
            return
        place = (os.fsencode(part).decode(errors="replace") if isinstance(part, str) else part for part in entry.place)
        with (self._folder / str(os.getpid())).open("ab") as file:
            file.write(msgspec.json.encode((entry.call, *place)) + b"\n")


def _plain(api: str, args: Any, kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments without what only places the result, and with the first operand by position."""
    if api in _CASTS:  # The result will tell the dtype, but the target keeps one line's casts apart.
        targets = (getattr(one, "dtype", one) for one in (*args[1:], kwargs.get("dtype")))
        formats = {name: value for name, value in kwargs.items() if name == "memory_format"}
        return (args[0], *(one for one in targets if isinstance(one, torch.dtype))), formats
    kwargs = {name: value for name, value in kwargs.items() if name not in _LEFT_OUT and value is not torch.strided}
    kwargs |= {"device": None} if "device" in kwargs else {}
    if not args and (first := next((name for name in ("input", "tensor") if name in kwargs), None)):
        args = (kwargs.pop(first),)
    if api.endswith(("__getitem__", "__setitem__")):
        index = tuple(map(_as_index, args[1])) if isinstance(args[1], tuple) else _as_index(args[1])
        args = (args[0], index, *args[2:])
    return tuple(args), kwargs


def _as_index(part: Any) -> Any:
    """A list of indices is data, such as the ids of tokens, so it is described as a tensor on the host."""
    if not isinstance(part, list | tuple | range | np.ndarray):
        return part
    if any(one is None or one is Ellipsis or isinstance(one, slice) or getattr(one, "ndim", 0) for one in part):
        if isinstance(part, np.ndarray):
            return _as_index(part.tolist())
        return tuple(map(_as_index, part))  # torch reads such a list as a tuple.
    index = torch.tensor(part, device="cpu") if len(part) else torch.zeros(0, dtype=torch.int64, device="cpu")
    index._was_a_list = True
    return index


def _steady(value: Any) -> Any:
    """A number with many digits was computed, as a step size is. Its changes make no new form of the call."""
    return float if type(value) is float and float(f"{value:.3g}") != value else value


def _autocast_dtypes() -> dict[str, Any]:
    kinds = ("cpu", torch._C._get_privateuse1_backend_name())
    return {kind: torch.get_autocast_dtype(kind) for kind in kinds if torch.is_autocast_enabled(kind)}


def _completed(operands: TorchOperands, args: tuple[Any, ...], kwargs: dict[str, Any]) -> SavedCall | None:
    """Add what only the result shows: the dtype of a cast, of a factory, and of a call under autocast."""
    api, results = operands.api, tensors_in(operands.result)
    made = DTYPE_NAMES.get(results[0].dtype, "") if results else ""
    dtype = operands.dtype()
    if api in _CASTS:
        is_a_move = not made or (made == args[0].dtype and not kwargs)
        return None if is_a_move else SavedCall(_CASTS[0], dtype, (args[0], DTypeName(made)), kwargs)
    if not operands.tensors:
        return SavedCall(api, made, args, kwargs | {"device": _DEVICE, "dtype": DTypeName(made)}) if made else None
    kwargs |= {"device": _DEVICE} if "device" in kwargs else {}
    names_dtype = any(isinstance(leaf, DTypeName) for leaf in leaves((args, kwargs)))
    if made in ("fp16", "bf16", "fp32") and _autocast_dtypes() and not names_dtype and _is_autocast(api):

        def cast(leaf: Any) -> Any:
            is_cast = isinstance(leaf, Operand) and leaf.dtype in ("fp16", "bf16", "fp32")
            return replace(leaf, dtype=made) if is_cast else leaf

        dtype, args, kwargs = made, map_leaves(cast, args), map_leaves(cast, kwargs)
    return SavedCall(api, dtype, args, kwargs)


@functools.cache
def _is_autocast(api: str) -> bool:
    """Say whether autocast casts the API's operands. A function with no operator of its own is taken to be cast."""
    name = re.sub(r"^__r?(matmul|pow)__$", r"\1", operator_name(api))
    if name in SPELLINGS or name.endswith("_"):
        return False
    schemas = tensor_schemas(f"torch.{name}")
    overloads = [".".join(filter(None, (schema.name, schema.overload_name))) for schema in schemas]
    key = "AutocastCPU" if "cpu" in _autocast_dtypes() else "AutocastPrivateUse1"
    dispatched = (one for one in overloads if torch._C._dispatch_has_kernel(one))
    return not schemas or any(torch._C._dispatch_has_kernel_for_dispatch_key(one, key) for one in dispatched)
