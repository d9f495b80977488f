"""Wraps each of torch_npu's operators, so that it does all that it really does and then gets the CPU's values.

The wrappers replace the kernels in torch's dispatcher. A dispatch mode would miss the operators that torch_npu calls
itself, and torch takes other paths while one is active.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from probes.cases.case import leaves
from probes.emulator.gradients import with_gradients_from_cpu
from probes.emulator.ledger import LEDGER, Frame
from probes.emulator.memory import is_on_device
from probes.emulator.numbers import wrapped
from probes.emulator.reference import Reference, Schema

_BACKEND, _AUTOGRAD = "PrivateUse1", "AutogradPrivateUse1"
_COMPOSITE = ("CompositeImplicitAutograd", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
_LIBRARY = torch.library.Library("aten", "IMPL")  # Its kernels stay registered only while it is alive.


def wrap_operators() -> None:
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    # An operator with neither a kernel of torch_npu's nor a composite one reaches torch_npu's fallback to the CPU.
    falling_back = set(registered("CPU")).difference(*map(registered, _COMPOSITE))
    names = {_BACKEND: falling_back.union(registered(_BACKEND)), _AUTOGRAD: registered(_AUTOGRAD)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns when a kernel is replaced.
        for key, own in names.items():
            for name in sorted(own):
                if operator := _computing_operator(name):
                    kernel = _wrapped(name, Schema(operator), torch.library.get_kernel(operator, key), key == _AUTOGRAD)
                    _LIBRARY.impl(operator, kernel, key, with_keyset=True, allow_override=True)


def _computing_operator(name: str) -> Any:
    """Return the operator, unless it computes no values, or is the vendor's own and so has no CPU kernel."""
    namespace, _, short_name = name.partition("::")
    packet, _, overload = short_name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
    if namespace != "aten" or operator is None or packet.startswith("empty"):
        return None
    return None if operator.is_view or torch.Tag.inplace_view in operator.tags else operator


def _wrapped(name: str, schema: Schema, kernel: Any, makes_graph: bool) -> Callable[..., Any]:
    may_track = makes_graph and not schema.changed

    def call(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(schema.names, args, strict=False), **kwargs)
        for parameter in schema.tensors.intersection(given):
            given[parameter] = wrapped(given[parameter])
        tracked = _taking_gradients(given) if may_track and torch.is_grad_enabled() else []
        reference = Reference(schema, given, bool(tracked))
        with LEDGER.inside(Frame(name, reference.shapes)) as frame:
            returned = kernel.call_boxed(keys, **given)
            if not ((frame.lacks_values or tracked) and reference.results):
                return returned
            reference.write_to(returned)
            frame.lacks_values = False
        if isinstance(returned, bool | int | float):  # `equal` reads its kernel's result itself.
            return reference.results[0]
        return with_gradients_from_cpu(name, tracked, returned, reference) if tracked else returned

    return call


def _taking_gradients(given: dict[str, Any]) -> list[Any]:
    return [leaf for leaf in leaves(given) if is_on_device(leaf) and leaf.requires_grad]
