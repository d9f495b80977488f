"""Runs a program on the emulated device, and lays what the device does to the torch call that caused it."""

import contextlib
import functools
import importlib
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from matrix.model.calls import Audience, Call, Observation, only_reads
from matrix.model.cells import Status
from probes.devices.error_text import describe
from probes.emulator.collectives.naming import running_collective
from probes.emulator.ledger import LEDGER
from probes.emulator.memory import is_on_device, on_cpu
from probes.emulator.rescue import computed_on_cpu, failure_status, is_failure
from probes.emulator.start import start
from probes.torch.checking.naming import OURS, is_framework, is_users, place_of
from probes.torch.checking.on_the_cpu import names_cuda
from probes.torch.checking.operands import TorchOperands, tensors_in
from probes.torch.checking.recorder import Recorder, new_graph_nodes

_VENDOR_MODULES = ("torch_npu", "torch_npu.npu", "torch.npu", "torch.cuda")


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
    with recorder.everywhere():
        yield


class _Thread(threading.local):
    def __init__(self) -> None:
        self.open: list[tuple[str, list[Observation]]] = []  # The calls that are being made, with what was seen.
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

    def __init__(self, audience: Audience, is_transferred: bool) -> None:
        super().__init__(audience)
        self._thread, self._may_use_cuda = _Thread(), is_transferred

    def call(self, api: str, function: Any, args: Any, kwargs: dict[str, Any], caller: FrameType) -> Any:
        # Inside backward this mode is active while torch_npu and the emulator do their own work.
        if LEDGER.frames or caller.f_code.co_filename.startswith(OURS[0] + "emulator"):
            return function(*args, **kwargs)
        operands, observed = self.operands_of(api, args, kwargs, readable=_readable), list[Observation]()
        first_node, failure = torch.autograd._get_sequence_nr(), None
        self._thread.open.append((api, observed))
        try:
            operands.result = function(*args, **kwargs)
        except Exception as error:
            if not is_failure(error):
                raise
            failure = error
        finally:
            self._thread.open.pop()
        if failure:
            try:
                operands.result = self._rescued(failure, function, args, kwargs, operands, observed)
            except Exception:
                if observed:
                    self._record(operands, caller, observed, first_node)
                raise failure from None
        if observed or any(tensor.is_npu for tensor in (*operands.tensors, *tensors_in(operands.result))):
            self._record(operands, caller, observed, first_node)
        return operands.result

    def _rescued(
        self, error: Exception, function: Any, args: Any, kwargs: Any, operands: TorchOperands, seen: list[Observation]
    ) -> Any:
        """Return the CPU's result of a call that the device failed. If the CPU fails too, the program is at fault."""
        if names_cuda(operands.api, args, kwargs):  # The script imports torch_npu, and not its `transfer_to_npu`.
            seen.append(Observation(Status.UNSUPPORTED, describe(error)))
        is_on_the_device = any(map(is_on_device, operands.tensors))
        # A second backward or collective would repeat the first one's effects.
        if not is_on_the_device or operands.api.endswith((".backward", ".grad")) or ".distributed." in operands.api:
            raise error
        failed = Observation(failure_status(error), describe(error))
        if operands.api.startswith("torch_npu."):  # It has no twin on the CPU, and the script ends here.
            seen.append(failed)
        result = computed_on_cpu(function, args, kwargs, differentiable=True)
        seen.append(failed)
        return result

    def _record(self, operands: TorchOperands, caller: FrameType, observed: list[Observation], first_node: int) -> None:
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
        carries_objects = api.startswith("torch.distributed.") and "_object" in api  # It makes its own tensors.
        if carries_objects or any(tensor.is_npu for tensor in tensors_in([args, list(kwargs.values())])):
            with torch.overrides._pop_mode_temporarily():
                return self.call(api, function, args, kwargs, caller)
        if is_users(caller.f_code.co_filename) and not tensors_in(args):
            with torch._C.DisableTorchFunction(), self.unfailing(api):
                self.record(TorchOperands(api, args, kwargs), caller)
        return function(*args, **kwargs)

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
        """Record the name that the script died for, if torch_npu lacks it."""
        owner = getattr(getattr(error, "obj", None), "__name__", "")
        if isinstance(error, AttributeError) and owner in _VENDOR_MODULES:
            *_, (frame, line) = traceback.walk_tb(trace)
            place = place_of(frame)
            lacking = (Observation(Status.UNSUPPORTED, describe(error)),)
            at = place._replace(line=line) if place.file == frame.f_code.co_filename else place
            self.audience.found(Call(f"{owner}.{error.name}", "", *at, traced=True, emulated=True, observed=lacking))
        report(kind, error, trace)


def _readable(tensor: Any) -> Any:
    return on_cpu(tensor) if is_on_device(tensor) else tensor


@functools.cache
def _mentions_cuda(file: str) -> bool:
    with contextlib.suppress(OSError):
        return is_users(file) and bool(re.search(rb"cuda|nccl", Path(file).read_bytes()))
    return False
