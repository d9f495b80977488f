"""Runs a program on the emulated device, and lays what the device does to the torch call that caused it."""

import contextlib
import functools
import importlib
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from matrix.model.calls import Audience, Call, Observation, is_custom, only_reads
from matrix.model.cells import Status
from probes.devices.error_text import describe
from probes.emulator.collectives.naming import running_collective
from probes.emulator.kinds import wrong_kind
from probes.emulator.ledger import LEDGER
from probes.emulator.memory import is_on_device, safely_on_cpu
from probes.emulator.rescue import (
    computed_on_cpu,
    failure_status,
    is_failure,
    is_refusal,
    is_stranded,
    names_the_device,
)
from probes.emulator.start import start
from probes.torch.checking.endings import ending
from probes.torch.checking.naming import OURS, is_framework, is_users, module_name
from probes.torch.checking.on_the_cpu import names_cuda
from probes.torch.checking.operands import TorchOperands, tensors_in
from probes.torch.checking.recorder import Recorder, module_operands, new_graph_nodes

# The functions of these launch no kernel themselves, so they are judged as modules are.
_AROUND_CALLS = ("torch.npu", "torch.cuda.comm", "torch.nn.parallel", "torch.nn.utils.rnn")
_STRANDED = Observation(Status.UNTESTED, "an operand is a sparse or nested tensor that the device refused to make")
_RECORDED_AS = "recorded_as"  # An error that a finding already tells of has its status in this attribute.
_ENDINGS = {Status.UNSUPPORTED: "check.ended_by_device", Status.UNTESTED: "check.ended_by_emulator"}


@contextlib.contextmanager
def recording(audience: Audience, script: str, on_device: bool) -> Iterator[None]:
    """Start the device in this process, and record from then on. A refused call gets the CPU's result."""
    start()
    # A script that imports torch_npu has been ported, and imports `transfer_to_npu` itself if it relies on that.
    is_ported = bool(script) and re.search(rb"(?m)^\s*(?:import|from) .*\btorch_npu\b", Path(script).read_bytes())
    if not is_ported:
        with warnings.catch_warnings(record=True):  # The report says in one line what its banner would.
            importlib.import_module("torch_npu.contrib.transfer_to_npu")
    if on_device:
        torch.set_default_device("npu")
    LEDGER.listener = recorder = _DeviceRecorder(audience, is_transferred=not is_ported)
    sys.excepthook = functools.partial(recorder.script_failed, sys.excepthook)
    with (
        register_module_forward_pre_hook(recorder.enter_module),
        register_module_forward_hook(recorder.leave_module, always_call=True),
        recorder.everywhere(),
    ):
        yield


class _Span(NamedTuple):
    """A module or a plain function that is running."""

    owner: object
    computed_before: int
    observed: list[Observation]  # What the device did with the calls that it made itself.


class _Thread(threading.local):
    def __init__(self) -> None:
        self.open: list[tuple[str, list[Observation]]] = []  # The calls that are being made, with what was seen.
        self.spans: list[_Span] = []
        self.differentiated: Call | None = None  # The call whose backward this thread ran last.

    def making(self) -> tuple[str, list[Observation]] | None:
        """Return the innermost open call, unless that has only started the backward that is running."""
        if not self.open or (_is_in_backward() and self.open[-1][0].endswith((".backward", ".grad"))):
            return None
        return self.open[-1]

    def differentiating(self) -> Call | None:
        return self.differentiated if _is_in_backward() else None


def _is_in_backward() -> bool:
    return torch._C._current_autograd_node() is not None


class _DeviceRecorder(Recorder):
    """It also implements `probes.emulator.ledger.Listener`."""

    wrapped_modules = (*Recorder.wrapped_modules, *_AROUND_CALLS)

    def __init__(self, audience: Audience, is_transferred: bool) -> None:
        super().__init__(audience)
        self._thread, self._may_use_cuda = _Thread(), is_transferred
        self._unanswered: dict[CodeType, str] = {}

    def call(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        # Inside backward this mode is active while torch_npu and the emulator do their own work.
        if LEDGER.frames or caller.f_code.co_filename.startswith(OURS[0] + "emulator"):
            return function(*args, **kwargs)
        operands, observed = self.operands_of(api, args, kwargs, readable=_readable), list[Observation]()
        first_node = torch.autograd._get_sequence_nr()
        self._thread.open.append((api, observed))
        try:
            operands.result = self._result(function, args, kwargs, operands, observed)
        except Exception as error:
            if observed and is_failure(error):
                self._record(operands, caller, observed, first_node)
            raise
        finally:
            self._thread.open.pop()
        if observed or _uses_the_device(operands):
            self._record(operands, caller, observed, first_node)
        return operands.result

    def _result(self, function: Any, args: Any, kwargs: Any, operands: TorchOperands, seen: list[Observation]) -> Any:
        if any(map(is_stranded, operands.tensors)):
            if operands.api == "torch.Tensor.cpu":
                return operands.first.clone()
            seen.append(_STRANDED)
            return computed_on_cpu(function, args, kwargs, differentiable=True)
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            if not is_failure(error):
                raise
            return self._rescued(error, function, args, kwargs, operands, seen)
        first = next(iter(tensors_in(result)), None)
        is_repeatable = not (operands.is_in_place or only_reads(operands.api) or is_custom(operands.api))
        if is_on_device(first) and is_repeatable and not operands.api.endswith((".to", ".type", ".__get__")):
            with self.unfailing(operands.api):
                if difference := wrong_kind(function, args, kwargs, first):
                    seen.append(Observation(Status.WRONG, difference))
        return result

    def _rescued(
        self, error: Exception, function: Any, args: Any, kwargs: Any, operands: TorchOperands, seen: list[Observation]
    ) -> Any:
        """Return the CPU's result of a call that the device failed. If the CPU fails too, raise the device's error."""
        api, failed = operands.api, Observation(failure_status(error), describe(error))
        is_on_the_device = any(tensor.is_npu for tensor in operands.tensors) or any(
            map(names_the_device, (*args, *kwargs.values()))
        )
        # A second backward or collective would repeat the first one's effects.
        if is_on_the_device and not (api.endswith((".backward", ".grad")) or ".distributed." in api):
            with contextlib.suppress(Exception):
                result = computed_on_cpu(function, args, kwargs, differentiable=True)
                seen.append(failed)
                return result
        # A script that imports torch_npu, and not its `transfer_to_npu`, has no CUDA.
        lacks_cuda = names_cuda(api, args, kwargs) and not (self._may_use_cuda and is_on_the_device)
        has_no_twin = is_on_the_device and api.startswith("torch_npu.")
        if lacks_cuda or has_no_twin or is_refusal(error) or failed.status is Status.UNTESTED:
            if not (".distributed." in api and seen):  # A collective's wrapper tells of its refusal itself.
                seen.append(failed)
            setattr(error, _RECORDED_AS, failed.status)
        raise error

    def _record(self, operands: TorchOperands, caller: FrameType, observed: list[Observation], first_node: int) -> None:
        for span in self._thread.spans[-1:]:
            span.observed.extend(observed)
        with self.unfailing(operands.api):
            # torch and torch_npu widen some numbers for their own use, as printing and `GradScaler` do.
            if only_reads(operands.api) or (
                is_framework(caller.f_code.co_filename) and operands.api.endswith(".double")
            ):
                observed = [one for one in observed if one.status is not Status.DOWNCAST]
            dtype = operands.converts_to() or None
            call = self.record(operands, caller, dtype, tuple(dict.fromkeys(observed)), emulated=True)
            for node in new_graph_nodes(operands, first_node):
                node.register_prehook(functools.partial(self._starts_backward, call))
            if self._may_use_cuda and call.count == 1 and _mentions_cuda(call.file):
                self.audience.gap("check.transferred", "")

    def _starts_backward(self, call: Call, gradients: Any) -> None:
        self._thread.differentiated = call
        self.note_backward(call)

    def call_plain(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        if api.rpartition(".")[0] in _AROUND_CALLS:
            self._thread.spans.append(_Span(function, LEDGER.computed, []))
            try:
                return self._answer(api, function(*args, **kwargs), caller)
            finally:
                with torch._C.DisableTorchFunction(), self.unfailing(api):
                    operands, span = TorchOperands(api, args, kwargs, readable=_readable), self._thread.spans.pop()
                    if not operands.tensors or _uses_the_device(operands):
                        self._record_span(operands, caller, span)
        carries_objects = api.startswith("torch.distributed.") and "_object" in api  # It makes its own tensors.
        if carries_objects or any(tensor.is_npu for tensor in tensors_in([args, list(kwargs.values())])):
            with torch.overrides._pop_mode_temporarily():
                return self.call(api, function, args, kwargs, caller)
        if is_users(caller.f_code.co_filename) and not tensors_in(args):
            with torch._C.DisableTorchFunction(), self.unfailing(api):
                self.record(TorchOperands(api, args, kwargs), caller)
        return self._answer(api, function(*args, **kwargs), caller)

    def _answer(self, api: str, answer: Any, caller: FrameType) -> Any:
        """torch_npu answers some questions about a card with None, which may end the code that asked."""
        if answer is None and ".get_" in api:
            self._unanswered[caller.f_code] = api
        return answer

    def _listed_name(self, kind: type) -> str:
        """Return the name under which a table has one of torch's modules, or an empty string."""
        is_listed = kind.__module__.startswith("torch.nn.") and self.audience.has(module_name(kind))
        return module_name(kind) if is_listed else ""

    def enter_module(self, module: Any, args: Any) -> None:
        if self._listed_name(type(module)):
            self._thread.spans.append(_Span(module, LEDGER.computed, []))
        elif self._thread.spans:  # The calls of the user's own module are not those of a container around it.
            self._thread.spans.append(_Span(id(module), LEDGER.computed, []))

    def leave_module(self, module: Any, args: Any, result: Any) -> None:
        spans = self._thread.spans
        if spans and spans[-1].owner in (module, id(module)) and (span := spans.pop()).owner is module:
            with torch._C.DisableTorchFunction(), self.unfailing(api := self._listed_name(type(module))):
                if _uses_the_device(operands := module_operands(api, module, args, result, readable=_readable)):
                    self._record_span(operands, sys._getframe(1), span)

    def _record_span(self, operands: TorchOperands, caller: FrameType, span: _Span) -> None:
        """Record a module or a plain function. Its row decides unless the emulator has shown it to work."""
        statuses = {one.status for one in span.observed}
        doubts = () if Status.UNSUPPORTED in statuses else (o for o in span.observed if o.status is Status.UNTESTED)
        # A layer is no more than its calls, even if those only make views. A function must have computed something.
        is_shown = isinstance(span.owner, torch.nn.Module) or bool(statuses) or LEDGER.computed > span.computed_before
        # The kernels under `DataParallel` are its module's, and say nothing about its own work across cards.
        has_run = is_shown and "parallel" not in operands.api.lower()
        self.record(operands, caller, None, tuple(dict.fromkeys(doubts)), wraps=True, emulated=has_run)

    def observe(self, status: Status, message: str, chain: str) -> None:
        making = self._thread.making()
        if (collective := running_collective()) and not (making and making[0].startswith("torch.distributed.")):
            operands = TorchOperands(collective.api, collective.tensors, {}, readable=_readable)
            self.record(operands, sys._getframe(1), observed=(Observation(status, message, chain),), emulated=True)
        elif making:
            making[1].append(Observation(status, message, chain))
        elif call := self._thread.differentiating():
            if (observed := Observation(status, message, chain, backward=True)) not in call.observed:
                call.observed += (observed,)
                self.audience.found(call)
        else:  # C++ made the call, so only the operator has a name.
            api = f"torch.ops.{chain.partition(' ')[0].replace('::', '.')}" if "::" in chain else "torch"
            observed = Observation(status, message, chain)
            self.record(TorchOperands(api, (), {}), sys._getframe(1), observed=(observed,), emulated=True)

    def lacks_values(self, reason: str) -> None:
        making, call = self._thread.making(), self._thread.differentiating()
        self.audience.gap("check.no_values", making[0] if making else call.api if call else reason)

    def script_failed(self, report: Any, kind: type[BaseException], error: BaseException, trace: Any) -> None:
        """Tell of the exception that ended the script, and make it a finding if the device may be the cause."""
        if isinstance(error, Exception) and trace:
            with self.unfailing(kind.__name__):
                place, api, status = ending(error, trace, self._unanswered)
                if hasattr(error, _RECORDED_AS):
                    status = getattr(error, _RECORDED_AS)
                elif status:
                    observed = (Observation(status, describe(error)),)
                    self.audience.found(Call(api, "", *place, traced=True, emulated=True, observed=observed))
                detail = f"{place.file.removeprefix(f'{Path.cwd()}/')}:{place.line}: {describe(error)}"
                self.audience.gap(_ENDINGS[status] if status else "check.ended_by", detail)
        report(kind, error, trace)


def _uses_the_device(operands: TorchOperands) -> bool:
    return any(tensor.is_npu for tensor in (*operands.tensors, *operands.weights, *tensors_in(operands.result)))


def _readable(tensor: Any) -> Any:
    return safely_on_cpu(tensor) if is_on_device(tensor) else tensor


@functools.cache
def _mentions_cuda(file: str) -> bool:
    with contextlib.suppress(OSError):
        return is_users(file) and bool(re.search(rb"cuda|nccl", Path(file).read_bytes()))
    return False
