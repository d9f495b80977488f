"""What tracing on the CPU and running on the emulated device share: seeing every call, and keeping each once."""

import contextlib
import functools
import os
import pkgutil
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from matrix.model.calls import Audience, Call, Observation, is_custom, only_reads
from probes.devices.error_text import describe
from probes.torch.checking.naming import is_framework, place_of, spellings
from probes.torch.checking.operands import TorchOperands, tensors_in
from probes.torch.checking.saving import saver_if_asked

_COMPARED_BY_IDENTITY = ("isend", "irecv")  # `P2POp` would refuse a wrapper of these.


class Recorder(TorchFunctionMode):  # type: ignore[misc]
    # torch does not show its mode the calls of these modules' plain functions, so each is wrapped.
    wrapped_modules: tuple[str, ...] = ("torch.distributed", "torch.cuda")

    def __init__(self, audience: Audience) -> None:
        super().__init__()
        self.audience, self.is_active = audience, False
        self._calls: dict[tuple[object, ...], Call] = {}
        self._names: dict[Any, str] = {}
        self.saver = saver_if_asked(audience, self.is_on_host)
        os.register_at_fork(after_in_child=self._calls.clear)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # A data loader's processes stay on the CPU, so their calls do not count.
        if not self.is_active or torch.utils.data.get_worker_info():
            return function(*args, **kwargs)
        if (api := self._names.get(function)) is None:
            names = spellings(function)
            api = self._names[function] = next(filter(self.audience.has, names), names[0])
        if api.startswith("torch.ops.profiler."):  # It only labels a span of time, on the host.
            return function(*args, **kwargs)
        caller = sys._getframe(1)
        while caller.f_code.co_name == "__torch_function__" and caller.f_back:  # Another mode handed the call on.
            caller = caller.f_back
        return self.call(api, function, args, kwargs, caller)

    def call(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        """Make one of the program's calls, and record it."""
        raise NotImplementedError

    def call_plain(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        """Make a call of a wrapped function, and record it unless `call` will."""
        raise NotImplementedError

    def is_on_host(self, tensor: Any) -> bool:
        """Say whether the program keeps the tensor on the CPU, and not on the device."""
        return bool(tensor.is_cpu)

    def operands_of(self, api: str, args: Any, kwargs: dict[str, Any], **options: Any) -> TorchOperands:
        operands = TorchOperands(api, args, kwargs, **options)
        if self.saver:
            with self.unfailing(api):
                self.saver.before(operands, args, kwargs, options.get("readable"))
        if (
            operands.is_in_place
            and operands.tensors
            and any(self.audience.conditions(api, dtype) for dtype in operands.dtypes())
        ):
            with self.unfailing(api):
                operands.snapshot()  # The call is about to overwrite the values that a limit is about.
        return operands

    def record(
        self,
        operands: TorchOperands,
        caller: FrameType,
        dtype: str | None = None,
        observed: tuple[Observation, ...] = (),
        **marks: Any,
    ) -> Call:
        """Count a call, and tell the audience if it is a new one. The marks are fields of `Call`."""
        api, place = operands.api, place_of(caller)
        if self.saver:
            self.saver.after(operands, new_graph_nodes)
        dtype = operands.dtype() if dtype is None else dtype
        beyond = tuple(one for one in self.audience.conditions(api, dtype) if one.is_beyond(operands))
        key = (api, dtype, operands.rank, beyond, place, observed, *marks.values())
        work = 0 if only_reads(api) else operands.work()
        if call := self._calls.get(key):
            call.count, call.work = call.count + 1, call.work + work
            return call
        call = Call(api, dtype, *place, 1, operands.rank, False, beyond, True, work=work, observed=observed)
        for name, value in (marks | {"custom": is_custom(api)}).items():
            setattr(call, name, value)
        self._calls[key] = call
        self.audience.found(call)
        return call

    def note_backward(self, call: Call) -> None:
        if not call.backward:
            call.backward = True
            self.audience.found(call)

    @contextlib.contextmanager
    def unfailing(self, api: str) -> Iterator[None]:
        """Keep a fault in recording from ending the user's program. The report says what was missed."""
        try:
            yield
        except Exception as error:
            self.audience.gap("check.not_recorded", f"{api}: {describe(error)}")

    @contextlib.contextmanager
    def everywhere(self) -> Iterator[None]:
        """Record in this thread, in the threads that it starts, and inside backward."""
        with contextlib.ExitStack() as undoing:
            engine, asking = torch.autograd._engine_run_backward, torch.overrides.has_torch_function
            replacements = [
                (torch.autograd, "_engine_run_backward", functools.partial(self._inside_backward, engine)),
                (torch.overrides, "has_torch_function", functools.partial(_ignoring_modes, asking)),
                (threading, "_profile_hook", self._enter_thread),
                *self._wrappers(),
            ]
            for owner, name, replacement in replacements:
                undoing.enter_context(patch.object(owner, name, replacement))
            undoing.callback(setattr, self, "is_active", False)
            self.is_active = True
            with self:
                yield

    def _inside_backward(self, engine: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """torch leaves a mode while it handles `backward`, so the user's own backward functions would go unseen."""
        is_entered = self in torch.overrides._get_current_function_mode_stack()
        # A device's own backward thread may still hold our hooks when Python exits, and that aborts the process.
        with contextlib.nullcontext() if is_entered else self, torch.autograd.set_multithreading_enabled(False):
            return engine(*args, **kwargs)

    def _enter_thread(self, *_: object) -> None:
        """A mode holds for one thread. As the profile function of new threads, this runs first in each."""
        sys.setprofile(None)
        self.__enter__()

    def _wrappers(self) -> Iterator[tuple[Any, str, Any]]:
        for path in self.wrapped_modules:
            module = pkgutil.resolve_name(path)
            for name, function in list(vars(module).items()):
                is_public = name[0] != "_" and name not in _COMPARED_BY_IDENTITY
                if type(function) is FunctionType and is_public and function.__module__.startswith("torch"):
                    yield module, name, self._wrapper(f"{path}.{name}", function)
        yield torch, "compile", self._wrapper("torch.compile", torch.compile)

    def _wrapper(self, api: str, function: Any) -> Any:
        self._names[function] = api

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            if is_framework(caller.f_code.co_filename) or not self.is_active or torch.utils.data.get_worker_info():
                return function(*args, **kwargs)
            return self.call_plain(api, function, args, kwargs, caller)

        vars(wrapper)["__prepare_scriptable__"] = lambda: function  # TorchScript cannot compile the wrapper.
        return wrapper


def module_operands(api: str, module: Any, args: Any, result: Any, **options: Any) -> TorchOperands:
    # A flag such as `bias` is not kept, but shows in whether there is such a weight.
    settings = {name: held is not None for name, held in module._parameters.items()} | vars(module)
    operands = TorchOperands(api, args, {}, settings, result, **options)
    operands.weights = tensors_in(list(module._parameters.values()))[:1]
    return operands


def new_graph_nodes(operands: TorchOperands, first_number: int) -> list[Any]:
    """Return the nodes that a call added to the autograd graph, which are numbered from `first_number`."""
    # Each thread counts for itself, and the graph may hold another thread's nodes, so both bounds are needed.
    numbers = range(first_number, torch.autograd._get_sequence_nr())
    if not numbers or not torch.is_grad_enabled():
        return []
    changed = operands.result if operands.result is not None else operands.first
    pending, nodes = [tensor.grad_fn for tensor in tensors_in(changed)], {}
    while pending:
        node = pending.pop()
        is_leaf = node is None or not node.next_functions
        if not (is_leaf or id(node) in nodes) and node._sequence_nr() in numbers:
            nodes[id(node)] = node
            pending += [earlier for earlier, _ in node.next_functions]
    return list(nodes.values())


def _ignoring_modes(has_torch_function: Callable[[Any], bool], arguments: Any) -> bool:
    """torch's transformer layers leave their fast path if a mode is active, which the program on a device does not."""
    if not sys._getframe(1).f_code.co_filename.endswith(("modules/transformer.py", "modules/activation.py")):
        return has_torch_function(arguments)
    plain = (torch.Tensor, torch.nn.Parameter)
    return any(isinstance(one, torch.Tensor) and type(one) not in plain for one in arguments)
