"""A use of an API in somebody's code, and how a recorder reports one."""

import re
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from matrix.model.cells import Status
from matrix.model.conditions import AnyCondition

# These read what a tensor is, or fetch its values to the host. No kernel's list of dtypes bears on them.
_ONLY_READS = re.compile(
    r"torch\.(?:Tensor\.)?(?:is_(?!nonzero)\w+|size|shape|numel|nelement|n?dim(?:ension|_order)?|stride|dtype|device"
    r"|get_device|layout|names|element_size|itemsize|nbytes|data_ptr|storage_offset|(?:untyped_)?storage|data"
    r"|requires_grad_?|grad(?:_fn)?|retains?_grad|register_\w*hook|item|tolist|numpy|result_type|[fi]info|Size"
    r"|__(?:len|hash|repr|format|bool|int|float|index|array|dir|iter)__|_(?:version|base|grad|is_\w+))"
    r"|torch_npu\.get_(?:npu_format|storage_size)"
)
_OWN_OPERATORS = ("aten", "prim", "prims", "profiler", "c10d", "_c10d_functional", "quantized", "fsdp", "load_library")


def is_custom(api: str) -> bool:
    """Say whether the API is an operator of the vendor's or of another package."""
    if api.startswith("torch.ops."):
        return api.split(".")[2] not in _OWN_OPERATORS
    return api.startswith("torch_npu.") and not (api.startswith("torch_npu.npu.") or only_reads(api))


def only_reads(api: str) -> bool:
    return bool(_ONLY_READS.fullmatch(api))


class Observation(Struct, frozen=True):
    """Something that the emulated device did with a call, other than to accept it."""

    status: Status
    message: str
    chain: str = ""  # The aten operator and its kernel, as in `aten::abs → aclnnAbs`.
    backward: bool = False


class Call(Struct):
    api: str
    dtype: str  # Empty if the call has none, or if it is not known.
    file: str
    line: int
    within: str = ""  # The library's line that made the call, or a notebook's cell.
    count: int = 1
    rank: int | None = None
    backward: bool = False  # Backward ran through this call.
    beyond: tuple[AnyCondition, ...] = ()
    traced: bool = False
    possible: bool = False  # It is a method of something that may not be a tensor.
    wraps: bool = False  # It is a module, whose own calls are recorded too.
    work: int = 0  # The elements that all these calls computed. A scan counts one for each call that computes.
    names_cuda: bool = False
    custom: bool = False  # It is an operator of the vendor's or of another package, and not the framework's.
    emulated: bool = False  # It ran on the emulated device, so no observation means that the device took it.
    observed: tuple[Observation, ...] = ()
    operators: tuple[str, ...] | None = None  # The aten operators that it reached, if a trace watched for them.
    layout: str = ""  # `nested` or `sparse`, if some operand is.
    cleared: tuple[AnyCondition, ...] = ()  # The text of a scanned call shows that it is within these.


class Audience(Protocol):
    """What a recorder asks, and whom it tells."""

    def has(self, api: str) -> bool:
        """Say whether some table has a row for the API."""

    def conditions(self, api: str, dtype: str) -> Sequence[AnyCondition]:
        """Return the conditions to test a call against."""

    def may_fall_back(self, api: str) -> bool:
        """Say whether some table names operators of the API that run on the host."""

    def troubled(self) -> Sequence[str]:
        """Return the APIs that some table says fail, have a limit or fall back."""

    def found(self, call: Call) -> None:
        """Take a new call, or one that has changed in more than its count and work."""

    def gap(self, key: str, detail: str) -> None:
        """Take something that could not be checked. The key is that of its sentence in the catalogue."""
