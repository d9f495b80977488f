"""Wraps each of torch_npu's operators, so that it does all that it really does and then gets the CPU's values.

The wrappers replace the kernels in torch's dispatcher. A dispatch mode would miss the operators that torch_npu calls
itself, and torch takes other paths while one is active.
"""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import torch

from matrix.model.cells import Status
from matrix.model.dtypes import known_dtype
from probes.cases.case import leaves
from probes.devices.error_text import describe
from probes.emulator.gradients import saving_privately, with_gradients_from_cpu
from probes.emulator.ledger import LEDGER, Frame, Listener
from probes.emulator.memory import is_on_device
from probes.emulator.numbers import wrapped
from probes.emulator.reference import Reference, Schema
from probes.emulator.rescue import computed_on_cpu, failure_status, is_failure

_BACKEND, _AUTOGRAD = "PrivateUse1", "AutogradPrivateUse1"
_COMPOSITE = ("CompositeImplicitAutograd", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
_COPIES = ("aten::copy_", "aten::_to_copy", "aten::_copy_from", "aten::_copy_from_and_resize")
_ABOUT_SHAPES = re.compile(r"\b(?:shapes?|sizes?|dimensions?|out of (?:range|bounds))\b")
_LIBRARY = torch.library.Library("aten", "IMPL")  # Its kernels stay registered only while it is alive.


def wrap_operators() -> None:
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    # An operator with neither a kernel of torch_npu's nor a composite one reaches torch_npu's fallback to the CPU.
    falling_back = set(registered("CPU")).difference(*map(registered, _COMPOSITE))
    own_kernels = set(registered(_BACKEND))
    names = {_BACKEND: falling_back | own_kernels, _AUTOGRAD: registered(_AUTOGRAD)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns when a kernel is replaced.
        for key, own in names.items():
            for name in sorted(own):
                if operator := _computing_operator(name):
                    kernel = _Kernel(name, Schema(operator), torch.library.get_kernel(operator, key), key == _AUTOGRAD)
                    kernel.falls_back = key == _BACKEND and name not in own_kernels
                    _LIBRARY.impl(operator, kernel, key, with_keyset=True, allow_override=True)


def _computing_operator(name: str) -> Any:
    """Return the operator, unless it computes no values, or is the vendor's own and so has no CPU kernel."""
    namespace, _, short_name = name.partition("::")
    packet, _, overload = short_name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
    if namespace != "aten" or operator is None or packet.startswith("empty"):
        return None
    return None if operator.is_view or torch.Tag.inplace_view in operator.tags else operator


@dataclass
class _Kernel:
    """Stands in the dispatcher in place of one of torch_npu's kernels, and calls it."""

    name: str
    schema: Schema
    kernel: Any
    makes_graph: bool
    falls_back: bool = False  # torch_npu has no kernel of its own for this operator.

    def __call__(self, keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        schema = self.schema
        given = dict(zip(schema.names, args, strict=False), **kwargs)
        for parameter in schema.tensors.intersection(given):
            given[parameter] = wrapped(given[parameter])
        may_track = self.makes_graph and not schema.changed and torch.is_grad_enabled()
        tracked = _taking_gradients(given) if may_track else []
        reference = Reference(schema, given, bool(tracked))
        with LEDGER.inside(Frame(self.name, reference.shapes)) as frame, saving_privately(bool(tracked)):
            try:
                returned = self.kernel.call_boxed(keys, **given)
            except Exception as error:
                if not (LEDGER.listener and is_failure(error)):
                    raise
                return self._rescued(error, given, frame, LEDGER.listener)
            has_values = bool((frame.lacks_values or frame.is_refused or tracked) and reference.results)
            if LEDGER.listener:
                self._report(given, returned, reference if has_values else None, frame, LEDGER.listener)
            if LEDGER.listener and frame.lacks_values and not has_values and len(LEDGER.frames) == 1:
                _refuse_misfitting_shapes(reference.refusal)
            if not (has_values and reference.results):
                return returned
            frame.lacks_values = False
            # What torch_npu made after a refusal may not hold the values, as `hann_window`'s integers do not.
            if frame.is_refused and not schema.changed and reference.exact_dtype() not in (None, _dtype_of(returned)):
                return computed_on_cpu(schema.operator, (), given, self.makes_graph)
            reference.write_to(returned)
        if isinstance(returned, bool | int | float):  # `equal` reads its kernel's result itself.
            return reference.results[0]
        return with_gradients_from_cpu(self.name, tracked, returned, reference) if tracked else returned

    def _rescued(self, error: Exception, given: dict[str, Any], frame: Frame, listener: Listener) -> Any:
        """Return the CPU's result. If the CPU fails too, the program is at fault, and gets the device's error."""
        try:
            result = computed_on_cpu(self.schema.operator, (), given, self.makes_graph)
        except Exception:
            raise error from None
        listener.observe(Status.UNTESTED if frame.lacks_values else failure_status(error), describe(error), self.name)
        frame.lacks_values = False
        return result

    def _report(
        self, given: dict[str, Any], returned: Any, reference: Reference | None, frame: Frame, listener: Listener
    ) -> None:
        """Tell the listener if the operator ran on the CPU, or gave a narrower float than it should."""
        first = returned[0] if isinstance(returned, tuple | list) and returned else returned
        is_tensor = isinstance(first, torch.Tensor)
        if self.name in _COPIES:
            for outer in LEDGER.frames[:-1] if is_tensor and first.is_cpu else ():
                outer.reads_back = True
        elif self.falls_back or (frame.reads_back and not frame.computes and is_on_device(first)):
            listener.observe(Status.FALLBACK, "", self.name)
        due = given.get("dtype") or (reference and reference.exact_dtype())
        if is_tensor and isinstance(due, torch.dtype) and _is_narrower_float(first.dtype, due):
            got, expected = (known_dtype(str(dtype)) for dtype in (first.dtype, due))
            listener.observe(Status.DOWNCAST, f"got {got}, expected {expected}", self.name)


def _refuse_misfitting_shapes(cpu_said: str) -> None:
    """CANN checks shapes and the stand-in does not, so the program's own mistake is raised in the CPU's words."""
    is_forward = torch._C._current_autograd_node() is None  # Backward's operands may be in a kernel's own format.
    if is_forward and _ABOUT_SHAPES.search(cpu_said.partition("\n")[0]):
        raise RuntimeError(cpu_said)


def _dtype_of(returned: Any) -> Any:
    return getattr(next(iter(leaves(returned)), None), "dtype", None)


def _is_narrower_float(dtype: Any, than: Any) -> bool:
    return bool(dtype.is_floating_point and than.is_floating_point and dtype.itemsize < than.itemsize)


def _taking_gradients(given: dict[str, Any]) -> list[Any]:
    return [leaf for leaf in leaves(given) if is_on_device(leaf) and leaf.requires_grad]
