"""Traces a program on the CPU, taking each call for one that the device would get."""

import contextlib
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch.nn.modules.module import register_module_buffer_registration_hook, register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils import _device as default_device
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from matrix.model.calls import Audience, Call
from probes.torch.checking.naming import OURS, TORCH, is_users, module_name
from probes.torch.checking.on_the_cpu import called_on_cpu, devices_as_cpu, for_the_cpu, names_cuda
from probes.torch.checking.operands import TorchOperands, tensors_in
from probes.torch.checking.python_calls import watching
from probes.torch.checking.recorder import Recorder, module_operands, new_graph_nodes

_OPTIMIZERS = f"{TORCH}optim"
_MOVES = ("torch.Tensor.to", "torch.Tensor.cuda", "torch.Tensor.npu", "torch.Tensor.type_as")
_PLACES_TENSORS = re.compile(rb"""\.(?:cuda|npu)\(|(?:\.to\(|device\w* *[=(] *)f?["'](?:cuda|npu)""")


@contextlib.contextmanager
def recording(audience: Audience, is_whole_script: bool = False) -> Iterator[None]:
    """Record the block's calls. In a whole script, whatever is meant for CUDA or an NPU is done on the CPU."""
    tracer = _Tracer(audience, is_whole_script)
    with (
        devices_as_cpu(audience, tracer.stood_in) if is_whole_script else contextlib.nullcontext(),
        register_module_forward_hook(tracer.module),
        register_optimizer_step_pre_hook(tracer.step),
        register_module_buffer_registration_hook(tracer.buffer),
        tracer.everywhere(),
        watching(audience.troubled(), tracer.python_call),
    ):
        yield


class _Reached(TorchDispatchMode):  # type: ignore[misc]
    """Collects the aten operators that a call reaches."""

    def __init__(self) -> None:
        super().__init__()
        self.operators: set[str] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise torch imports its compiler, which takes seconds.

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.operators.add(operator.name())
        return operator(*args, **kwargs or {})


class _Tracer(Recorder):
    def __init__(self, audience: Audience, replaces_devices: bool) -> None:
        super().__init__(audience)
        self._replaces_devices = replaces_devices
        self._on_host = WeakIdKeyDictionary()  # The program put these on the CPU itself, or made them from such.
        self._has_used_cuda = False

    def call(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        # On a device an optimizer takes another path than here, and its step has a row of its own.
        # The recorder itself sets autograd's threading, around each backward.
        if caller.f_code.co_filename.startswith(_OPTIMIZERS) or api == "torch._set_multithreading_enabled":
            return function(*args, **kwargs)
        is_cuda = names_cuda(api, args, kwargs)
        if self._replaces_devices:
            function, args, kwargs = for_the_cpu(api, function, args, kwargs)
        operands, first_node = self.operands_of(api, args, kwargs), torch.autograd._get_sequence_nr()
        reached = _Reached() if self.audience.may_fall_back(api) and not operands.layout else None
        with reached or contextlib.nullcontext():
            result = operands.result = function(*args, **kwargs)
        self._has_used_cuda |= is_cuda and self._replaces_devices
        if not is_cuda and (self._stays_on_host(operands) or self._is_made_on_host(operands, caller)):
            return self._marked(result, on_host=True)
        with self.unfailing(api):
            operators = tuple(sorted(reached.operators)) if reached else None
            is_cuda = is_cuda and _is_the_users_choice(caller)
            call = self.record(operands, caller, names_cuda=is_cuda, operators=operators, layout=operands.layout)
            if target := operands.converts_to():
                self.record(operands, caller, target, layout=operands.layout)
            for node in () if call.backward else new_graph_nodes(operands, first_node):
                node.register_prehook(functools.partial(self._ran_backward, call))
        if api == "torch.Tensor.cpu":  # On the CPU it returns its very operand, which the program may go on using.
            return self._marked(result.view_as(result) if not operands.layout else result.clone(), True)
        return self._marked(result, on_host=False) if api in _MOVES else result

    def is_on_host(self, tensor: Any) -> bool:
        return tensor in self._on_host

    def _stays_on_host(self, operands: TorchOperands) -> bool:
        if not (self._on_host and operands.tensors):
            return False
        return all(tensor in self._on_host for tensor in operands.tensors) and not operands.names_a_device

    def _is_made_on_host(self, operands: TorchOperands, caller: FrameType) -> bool:
        """In a script that puts its tensors on the device itself, a factory that names no device uses the host."""
        if operands.tensors or operands.names_a_device or not (self._replaces_devices and tensors_in(operands.result)):
            return False
        # A library chooses the CPU by itself here, so the script's text tells what it would have been asked for.
        places = self._has_used_cuda or (_places_tensors(sys.argv[0]) and not _is_the_users_choice(caller))
        return places and default_device.CURRENT_DEVICE is None

    def buffer(self, module: Any, name: str, tensor: Any) -> None:
        """A buffer goes wherever its module does, and a module is taken to be on the device."""
        self._marked(tensor, on_host=False)

    def stood_in(self, api: str) -> None:
        """Record a part of CUDA that the script used and that a stand-in replaced."""
        caller = sys._getframe(1)
        while caller.f_back and caller.f_code.co_filename.startswith(OURS):
            caller = caller.f_back
        if _is_the_users_choice(caller):
            self._has_used_cuda = True
            self.record(TorchOperands(api, (), {}), caller, names_cuda=True)

    def python_call(self, api: str, args: Any, kwargs: dict[str, Any], caller: FrameType) -> None:
        if self.is_active and not torch.utils.data.get_worker_info():
            with torch._C.DisableTorchFunction(), self.unfailing(api):
                if not self._stays_on_host(operands := TorchOperands(api, args, kwargs)):
                    self.record(operands, caller, names_cuda=names_cuda(api, args, kwargs), layout=operands.layout)

    def _marked(self, result: Any, on_host: bool) -> Any:
        for tensor in tensors_in(result) if on_host or self._on_host else ():
            self._on_host.update({tensor: True}) if on_host else self._on_host.pop(tensor, None)
        return result

    def _ran_backward(self, call: Call, gradients: Any) -> None:
        self.note_backward(call)

    def call_plain(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        with torch._C.DisableTorchFunction():
            # Libraries ask about CUDA only to choose a path, so just the user's own use of it is recorded.
            is_cuda = names_cuda(api, args, kwargs)
            if not is_cuda or _is_the_users_choice(caller):
                with self.unfailing(api):
                    self.record(TorchOperands(api, args, kwargs), caller, names_cuda=is_cuda)
            if self._replaces_devices and (not api.startswith("torch.cuda.") or _is_the_users_choice(caller)):
                return called_on_cpu(api, function, args, kwargs)
            return function(*args, **kwargs)

    def module(self, module: Any, args: Any, result: Any) -> None:
        home = type(module).__module__
        computes = home.startswith("torch.nn.") and not home.endswith(".container")
        if computes and self in torch.overrides._get_current_function_mode_stack():
            with torch._C.DisableTorchFunction(), self.unfailing(api := module_name(type(module))):
                operands = module_operands(api, module, args, result)
                self.record(operands, sys._getframe(1), wraps=True, layout=operands.layout)

    def step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        kind = next(base for base in type(optimizer).__mro__ if base.__module__.startswith("torch.optim"))
        with torch._C.DisableTorchFunction(), self.unfailing(api := f"torch.optim.{kind.__name__}"):
            for group in optimizer.param_groups if kind is not torch.optim.Optimizer else ():
                # Unless told otherwise, it takes the `foreach` path on an accelerator.
                chosen = group.get("foreach") is not None or group.get("fused") or group.get("differentiable")
                options = group if chosen else group | {"foreach": True}
                if self.saver:
                    self.saver.step(api, options)
                for parameter in {(p.dtype, p.dim()): p for p in group["params"] if p.grad is not None}.values():
                    self.record(TorchOperands(api, (parameter,), {}, options), sys._getframe(1))


@functools.cache
def _places_tensors(script: str) -> bool:
    with contextlib.suppress(OSError):
        return bool(_PLACES_TENSORS.search(Path(script).read_bytes()))
    return False


def _hands_on(frame: FrameType) -> bool:
    """Say whether the frame is torch's, or a library's own `cuda` or `to`, as transformers' models have."""
    file = frame.f_code.co_filename
    return file.startswith(TORCH) or (frame.f_code.co_name in ("cuda", "to") and not is_users(file))


def _is_the_users_choice(caller: FrameType) -> bool:
    """Say whether the user's code made the call, by itself or through torch, as `model.cuda()` does."""
    frame: FrameType | None = caller
    while frame and _hands_on(frame):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)
