"""Reads CANN's `op_host/config/<chip>/*_binary.json` files, which list the dtypes that have a prebuilt kernel."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from matrix.model.dtypes import known_dtype
from matrix.storage.files import read_json


class _Tensor(Struct):
    name: str = ""
    dtype: str = ""
    dtype_match_mode: str = ""


class _Kernel(Struct):
    # A list stands for a parameter that takes several tensors, and null for an omitted optional parameter.
    inputs: list[_Tensor | list[_Tensor | None] | None] = []
    outputs: list[_Tensor | list[_Tensor | None] | None] = []


class _Config(Struct):
    op_type: str
    op_list: list[_Kernel]


@dataclass
class Slot:
    """One input or output of an operator, with its dtypes across all prebuilt kernels."""

    name: str
    dtypes: set[str]
    by_size: bool = False  # If set, the kernel accepts every dtype of the same width.


@dataclass(frozen=True)
class KernelConfig:
    path: Path
    operator: str
    chip: str
    slots: dict[str, list[Slot]]  # The keys are "input" and "output".


def read_config(path: Path) -> KernelConfig:
    config = read_json(path, _Config, "kernel config", newest=1)
    slots: dict[str, dict[int, Slot]] = {"input": {}, "output": {}}
    for kernel in config.op_list:
        for kind, given in (("input", kernel.inputs), ("output", kernel.outputs)):
            for position, entry in enumerate(given):
                slot = slots[kind].setdefault(position, Slot("", set()))
                for tensor in filter(None, entry if isinstance(entry, list) else [entry]):
                    slot.name = tensor.name
                    slot.dtypes.update(filter(None, [known_dtype(tensor.dtype)]))
                    slot.by_size |= tensor.dtype_match_mode == "DtypeByte"
    return KernelConfig(path, config.op_type, path.parent.name, {kind: list(s.values()) for kind, s in slots.items()})
