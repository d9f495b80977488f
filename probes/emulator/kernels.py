"""The Python side of the stand-in's one callback: judging each kernel call, and the few bodies that are needed."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from matrix.model.kernels import KernelFacts
from probes.emulator.collectives.naming import running_collective
from probes.emulator.handles import Handles
from probes.emulator.judging import CAST, CONVERTING, arguments_of, cast_refusal, refusal
from probes.emulator.ledger import LEDGER

_INVALID_PARAMETER = 161002  # CANN refuses a dtype or a rank with this code.
_INTERNAL_ERROR = 561000
_FIRST_STEP = "GetWorkspaceSize"
_MOST_WORDS = 48  # `runtime.c` passes on this many arguments.
_OPERATOR_NEW = ctypes.CDLL("libstdc++.so.6")._Znam  # torch_npu frees a returned shape with `delete[]`.
_OPERATOR_NEW.restype = ctypes.c_void_p

# torch_npu calls these kernels between the steps of an operator, and may read the result itself.
_BODIES: dict[str, Callable[..., Any]] = {
    "aclnnInplaceCopy": lambda target, source: target.copy_(source.clone()),
    "aclnnCast": lambda source, target: target.copy_(source),
    "aclnnInplaceZero": lambda target: target.zero_(),
    "aclnnMax": lambda source, target: target.copy_(source.max()),
    "aclnnMin": lambda source, target: target.copy_(source.min()),
}
# The result of these has a shape that depends on values. Indexing with a mask calls them.
_SHAPING_BODIES: dict[str, Callable[[Any], Any]] = {
    "aclnnNonzero": lambda source: source.nonzero(),
    "aclnnNonzeroV2": lambda source: source.nonzero().T,
}


class _Calls(threading.local):
    def __init__(self) -> None:
        self.handles = Handles()
        self.outputs: list[int] = []  # These are the handles of the last call's outputs.
        self.shapes: list[tuple[int, ...]] = []  # These are their true shapes, if the kernel has a body.


class Kernels:
    def __init__(self, facts: KernelFacts, family: str, error_text: Any) -> None:
        self._facts, self._family, self._error_text = facts, family, error_text
        self._calls = _Calls()

    def __call__(self, name: bytes, words: Any) -> int:
        function = name.decode()
        try:
            if function.startswith("aclCreate"):
                return self._calls.handles.create(function, words)
            if function.endswith(_FIRST_STEP):
                return self._launch(function.removesuffix(_FIRST_STEP), words[:_MOST_WORDS])
            if function == "aclGetViewShape":
                return self._report_shape(*words[:3])
            return self._launch_older_operator(ctypes.string_at(words[0]).decode())
        except Exception as error:  # An exception cannot pass through the C code.
            LEDGER.doubt(f"the stand-in failed in {function}: {type(error).__name__}")
            self._error_text.value = f"The stand-in for CANN failed: {error}".encode()[:500]
            return _INTERNAL_ERROR

    def _launch(self, kernel: str, words: list[int]) -> int:
        handles = self._calls.handles.take()
        LEDGER.launched(kernel)
        arguments = []
        if call := self._facts.calls.get(kernel):
            arguments = arguments_of(call, words, handles)
            reason = refusal(kernel, call, self._family, arguments)
            if kernel in CONVERTING and not reason:
                reason = cast_refusal(kernel, self._facts.calls[CAST], self._family, arguments)
            if reason:
                LEDGER.refused(kernel, reason)
                if not LEDGER.listener:
                    self._error_text.value = f"Predicted, not measured: {reason}".encode()[:1000]
                    return _INVALID_PARAMETER
        else:
            LEDGER.cannot_judge(kernel, f"CANN's sources have no page for {kernel}")
        outputs = [argument for argument in arguments if argument.parameter.output]
        self._calls.outputs = [argument.handle for argument in outputs]
        self._calls.shapes = []
        tensors = (operand.tensor() for argument in arguments for operand in argument.operands)
        if body := _BODIES.get(kernel):
            body(*tensors)
            return 0
        if kernel == "aclnnConstantPadNd" and running_collective():
            source, *_, padded = tensors  # A collective pads the end of a tensor with zeros.
            padded.zero_()[tuple(map(slice, source.shape))] = source
            return 0
        if shaping_body := _SHAPING_BODIES.get(kernel):
            source, room = tensors
            result = shaping_body(source)
            room.view(-1)[: result.numel()] = result.flatten()
            self._calls.shapes = [tuple(result.shape)]
            return 0
        # Leftover memory could be read as a size, and would differ between runs. An operand that is changed in place,
        # such as `selfRef` or `runningMeanRef`, keeps its values.
        for argument in outputs:
            if not argument.parameter.name.endswith("Ref") and "Inplace" not in kernel:
                for operand in argument.operands:
                    operand.tensor().zero_()
        LEDGER.leave_without_values(kernel)
        return 0

    def _launch_older_operator(self, operator: str) -> int:
        LEDGER.launched(kernel := f"aclop {operator}")
        LEDGER.cannot_judge(kernel, f"{kernel} is of CANN's older kind of operator, for which there are no facts")
        LEDGER.leave_without_values(kernel)
        return 0

    def _report_shape(self, handle: int, sizes: int, rank: int) -> int:
        """Answer for an output whose shape depends on values. The operator's result on the CPU usually tells."""
        shapes = self._calls.shapes or LEDGER.frames[-1].result_shapes()
        shape = shapes[self._calls.outputs.index(handle) if len(shapes) > 1 else 0]
        memory = _OPERATOR_NEW(ctypes.c_size_t(8 * len(shape)))
        (ctypes.c_int64 * len(shape)).from_address(memory)[:] = list(shape)
        ctypes.c_void_p.from_address(sizes).value = memory
        ctypes.c_uint64.from_address(rank).value = len(shape)
        return 0
