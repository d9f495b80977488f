"""Believable answers for a traced script that asks CUDA about its card, or makes its streams, events and tensors."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import torch

_NAME, _MEMORY, _USED = "CPU standing in for CUDA", 64 << 30, 1 << 30
Notice = Callable[[str], None]  # It is told the name of each CUDA API that is stood in for.


class _Idle(contextlib.nullcontext[Any], contextlib.ContextDecorator):
    """A stream, a graph or a context. The CPU has finished each call when it returns, so nothing waits."""

    cuda_stream = 0

    def _nothing(self, *_: Any, **__: Any) -> None:
        return None

    synchronize = wait = wait_stream = wait_event = replay = reset = pool = capture_begin = capture_end = _nothing

    def query(self) -> bool:
        return True

    def record_event(self, event: Any = None) -> Any:
        (event := event or _Event()).record()
        return event


class _Event(_Idle):
    recorded_at = 0.0

    def record(self, stream: Any = None) -> None:
        self.recorded_at = time.perf_counter()

    def elapsed_time(self, end: "_Event") -> float:
        return (end.recorded_at - self.recorded_at) * 1000


def _properties() -> SimpleNamespace:
    sizes = {"total_memory": _MEMORY, "multi_processor_count": 108, "L2_cache_size": 40 << 20, "warp_size": 32}
    return SimpleNamespace(name=_NAME, major=8, minor=0, max_threads_per_multi_processor=2048, **sizes)


# What the functions of `torch.cuda` return, whatever their arguments.
ANSWERS: dict[str, Callable[[], Any]] = {
    "get_device_name": lambda: _NAME,
    "get_device_properties": _properties,
    "get_device_capability": lambda: (8, 0),
    "current_device": lambda: 0,
    "mem_get_info": lambda: (_MEMORY - _USED, _MEMORY),
    "memory_stats": lambda: defaultdict(lambda: _USED),
    "memory_summary": lambda: _NAME,
    "memory_snapshot": list,
    "get_rng_state": torch.get_rng_state,
    "get_rng_state_all": lambda: [torch.get_rng_state()],
    **dict.fromkeys(("is_bf16_supported", "is_tf32_supported"), lambda: True),
    **dict.fromkeys(("stream", "current_stream", "default_stream"), _Idle),
    **{f"{peak}memory_{kind}": lambda: _USED for peak in ("", "max_") for kind in ("allocated", "reserved")},
}


def cpu_tensor_type(value: Any) -> Any:
    """Return the CPU's twin of a type such as `torch.cuda.FloatTensor` or of its name, and None for anything else."""
    if isinstance(value, str):
        return value.replace(".cuda.", ".") if value.startswith("torch.cuda.") else None
    return value.real if isinstance(value, _StandsFor) else None


class _StandsFor(type):
    """The type of a class that replaces one which is written in C++, and whose instances are the real class's."""

    real: Any

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.real)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.real, name)


def replacements(notice: Notice) -> Iterator[tuple[Any, str, Any]]:
    """Yield an owner, a name and its new value for each part of CUDA that torch's mode does not see."""

    def noticed(api: str, make: Callable[..., Any]) -> Any:
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            notice(api)
            return make(*args, **kwargs)

        return stand_in

    def class_for(name: str, real: Any, make: Callable[..., Any]) -> type:
        members = {"real": real, "__module__": "torch", "__new__": lambda _, *args, **kwargs: make(*args, **kwargs)}
        return _StandsFor(name, (), members)

    def generator(device: Any = "cpu") -> Any:
        if str(device).startswith("cuda"):
            notice("torch.Generator")
        return torch._C.Generator()

    def restore(storage: Any, location: str) -> Any:
        if location.startswith("cuda"):
            notice("torch.load")
        return storage if location.startswith(("cuda", "npu")) else None

    def set_default_type(kind: Any) -> None:
        if twin := cpu_tensor_type(kind):
            notice("torch.set_default_tensor_type")
            torch.set_default_device("cpu")  # From now on a factory that names no device uses the accelerator.
        set_type(twin or kind)

    set_type = torch.set_default_tensor_type
    yield torch, "set_default_tensor_type", set_default_type
    yield torch, "Generator", class_for("Generator", torch._C.Generator, generator)
    yield torch.Tensor, "record_stream", lambda tensor, stream: None
    loaders = torch.serialization._package_registry
    yield torch.serialization, "_package_registry", [(0, lambda _: None, restore), *loaders]
    for storage in (torch.UntypedStorage, torch.TypedStorage):
        yield storage, "cuda", noticed(f"torch.{storage.__name__}.cuda", lambda self, *_, **__: self)
    for name in ("Event", "Stream", "CUDAGraph", "graph", "device"):
        kind = _Event if name == "Event" else _Idle
        yield getattr(torch.cuda, name), "__new__", noticed(f"torch.cuda.{name}", lambda *_, kind=kind, **__: kind())
    for name in ("range", "range_push", "range_pop", "range_start", "range_end", "mark"):
        yield torch.cuda.nvtx, name, noticed(f"torch.cuda.nvtx.{name}", lambda *_, **__: _Idle())
    for name in [name for name in vars(torch.cuda) if name.endswith("Tensor") and name != "Tensor"]:
        if real := getattr(torch, name, None):
            yield torch.cuda, name, class_for(name, real, noticed(f"torch.cuda.{name}", real))
