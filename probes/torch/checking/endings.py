"""Says whose doing the exception is that ended a script on the emulated device."""

import re
import traceback
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

import torch

from matrix.model.cells import Status
from probes.emulator.rescue import ABOUT_CANN, is_refusal
from probes.torch.checking.naming import OURS, Place, is_framework, is_users, module_name, place_of

_VENDOR_MODULES = ("torch_npu", "torch_npu.npu", "torch.npu", "torch.cuda")
# An Ascend machine has the CPU build of torch too, so it gives the same errors.
_NEEDS_CUDA = re.compile(
    r"CUDA build|not compiled with CUDA|dummy base class|has no attribute '_cuda_|device cuda.* device: npu"
)


class Ending(NamedTuple):
    place: Place
    api: str
    status: Status | None  # There is none if nothing points to the device.


def ending(error: BaseException, trace: TracebackType, unanswered: dict[CodeType, str]) -> Ending:
    """`unanswered` has the code to which a question about the device returned None, with the function that it asked."""
    steps = list(traceback.walk_tb(trace))
    files = [frame.f_code.co_filename for frame, _ in steps]
    frame, line = next((step for step in reversed(steps) if is_users(step[0].f_code.co_filename)), steps[-1])
    place, raiser = Place(frame.f_code.co_filename, line, place_of(steps[-1][0]).within), steps[-1][0]
    if name := _lacking_name(error):
        return Ending(place, name, Status.UNSUPPORTED)
    if "NoneType" in str(error) and raiser.f_code in unanswered:
        return Ending(place, unanswered[raiser.f_code], Status.UNSUPPORTED)
    entered = (one for (one, _), file in zip(steps, files, strict=True) if is_framework(file))
    api = next((_name(one) for one in entered if not one.f_code.co_filename.startswith(OURS)), "torch")
    if is_refusal(error) or _NEEDS_CUDA.search(str(error)):
        return Ending(place, api, Status.UNSUPPORTED)
    # The emulator's wrappers are on the way of every operator's error, so only torch_npu's own frames count.
    is_doubtful = ABOUT_CANN.search(str(error)) or "/torch_npu/npu/" in files[-1]
    return Ending(place, api, Status.UNTESTED if is_doubtful else None)


def _lacking_name(error: BaseException) -> str:
    """Return the name that the script looked for in one of torch_npu's modules or objects, if that is the error."""
    if not (isinstance(error, AttributeError) and error.name):
        return ""
    kind, module = type(error.obj), getattr(error.obj, "__name__", "")
    if module in _VENDOR_MODULES:
        return f"{module}.{error.name}"
    if kind.__module__.startswith("torch_npu."):
        package = ".".join(kind.__module__.split(".")[1:2])
        return f"torch.{package}.{kind.__name__}.{error.name}"
    return ""


def _name(frame: FrameType) -> str:
    owner = frame.f_locals.get("self")
    if isinstance(owner, torch.nn.Module):
        return module_name(type(owner))
    name = frame.f_code.co_name if owner is None else type(owner).__name__
    return f"{frame.f_globals.get('__name__', 'torch')}.{name}".replace("torch_npu.npu.", "torch.npu.")
