"""The operators that calls reach on the device. Only the profiler sees nested ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch._C._profiler import _EventType, _ExperimentalConfig, _TensorMetadata
from torch.autograd.profiler import profile

from probes.cases.case import leaves

# torch's own CPU fallback, which plugins register for what they lack, fetches an operator's inputs with this.
_FALLBACK_COPY = "aten::_to_cpu"


@contextmanager
def trace(device_kind: str, on_host: set[str]) -> Iterator[set[str]]:
    """Trace a block. After it, `on_host` also holds the operators that went through torch's CPU fallback."""
    reached: set[str] = set()
    # Overloads matter: `max.dim` may fall back while `max` does not.
    settings = _ExperimentalConfig(capture_overload_names=True)
    with profile(use_kineto=True, record_shapes=True, experimental_config=settings) as profiler:
        yield reached
    _collect(profiler.kineto_results.experimental_event_tree(), device_kind, reached, on_host)


def _collect(events: list[Any], device_kind: str, reached: set[str], on_host: set[str]) -> bool:
    """Add the operators that ran on the device, and say whether there was any."""
    found = False
    for event in events:
        is_operator = event.tag == _EventType.TorchOp
        inputs = leaves(event.extra_fields.inputs) if is_operator else ()
        places = {tensor.device.type for tensor in inputs if isinstance(tensor, _TensorMetadata)}
        # A factory has no tensor to go by, but what it calls in turn has.
        inner = _collect(event.children, device_kind, reached, on_host)
        if is_operator and "::" in event.name and (device_kind in places or (inner and not places)):
            name = f"{event.name}.{event.overload_name}" if event.overload_name else event.name
            reached.add(name)
            if any(child.name == _FALLBACK_COPY for child in event.children):
                on_host.add(name)
        found |= inner or device_kind in places
    return found
