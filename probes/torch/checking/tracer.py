"""Traces a program on the CPU, taking each call for one that the device would get."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.weak import WeakIdKeyDictionary

from matrix.model.calls import Audience, Call
from probes.torch.checking.naming import TORCH, is_users, module_name
from probes.torch.checking.on_the_cpu import called_on_cpu, devices_as_cpu, for_the_cpu, names_cuda
from probes.torch.checking.operands import TorchOperands, tensors_in
from probes.torch.checking.recorder import Recorder, new_graph_nodes

_OPTIMIZERS = f"{TORCH}optim"
_MOVES = ("torch.Tensor.to", "torch.Tensor.cuda", "torch.Tensor.npu", "torch.Tensor.type_as")


@contextlib.contextmanager
def recording(audience: Audience, is_whole_script: bool = False) -> Iterator[None]:
    """Record the block's calls. In a whole script, whatever is meant for CUDA or an NPU is done on the CPU."""
    tracer = _Tracer(audience, is_whole_script)
    with (
        devices_as_cpu(audience) if is_whole_script else contextlib.nullcontext(),
        register_module_forward_hook(tracer.module),
        register_optimizer_step_pre_hook(tracer.step),
        tracer.everywhere(),
    ):
        yield


class _Tracer(Recorder):
    def __init__(self, audience: Audience, replaces_devices: bool) -> None:
        super().__init__(audience)
        self._replaces_devices = replaces_devices
        self._on_host = WeakIdKeyDictionary()  # The program put these on the CPU itself, or made them from such.

    def call(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        # On a device an optimizer takes another path than here, and its step has a row of its own.
        if caller.f_code.co_filename.startswith(_OPTIMIZERS):
            return function(*args, **kwargs)
        is_cuda = names_cuda(api, args, kwargs)
        if self._replaces_devices:
            function, args, kwargs = for_the_cpu(api, function, args, kwargs)
        operands, first_node = self.operands_of(api, args, kwargs), torch.autograd._get_sequence_nr()
        result = operands.result = function(*args, **kwargs)
        if self._stays_on_host(operands):
            return self._marked(result, on_host=True)
        with self.unfailing(api):
            call = self.record(operands, caller, names_cuda=is_cuda and _is_the_users_choice(caller))
            if target := operands.converts_to():
                self.record(operands, caller, target)
            for node in () if call.backward else new_graph_nodes(operands, first_node):
                node.register_prehook(functools.partial(self._ran_backward, call))
        if api == "torch.Tensor.cpu":  # On the CPU it returns its very operand, which the program may go on using.
            return self._marked(result.view_as(result) if result.layout is torch.strided else result.clone(), True)
        return self._marked(result, on_host=False) if api in _MOVES else result

    def _stays_on_host(self, operands: TorchOperands) -> bool:
        if not (self._on_host and operands.tensors) or (operands.api in _MOVES and not operands.converts_to()):
            return False
        return all(tensor in self._on_host for tensor in operands.tensors) and not operands.names_a_device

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
                # A flag such as `bias` is not kept, but shows in whether there is such a weight.
                settings = {name: held is not None for name, held in module._parameters.items()} | vars(module)
                operands = TorchOperands(api, args, {}, settings, result)
                operands.weights = tensors_in(list(module._parameters.values()))[:1]
                self.record(operands, sys._getframe(1), wraps=True)

    def step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        kind = next(base for base in type(optimizer).__mro__ if base.__module__.startswith("torch.optim"))
        with torch._C.DisableTorchFunction(), self.unfailing(api := f"torch.optim.{kind.__name__}"):
            for group in optimizer.param_groups if kind is not torch.optim.Optimizer else ():
                # Unless told otherwise, it takes the `foreach` path on an accelerator.
                chosen = group.get("foreach") is not None or group.get("fused") or group.get("differentiable")
                options = group if chosen else group | {"foreach": True}
                for parameter in {(p.dtype, p.dim()): p for p in group["params"] if p.grad is not None}.values():
                    self.record(TorchOperands(api, (parameter,), {}, options), sys._getframe(1))


def _is_the_users_choice(caller: FrameType) -> bool:
    """Say whether the user's code made the call, by itself or through torch, as `model.cuda()` does."""
    frame: FrameType | None = caller
    while frame and frame.f_code.co_filename.startswith(TORCH):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)
