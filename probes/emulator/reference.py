"""Computing on the CPU what an operator should give on the emulated device."""

import contextlib
import hashlib
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import torch

from probes.cases.case import leaves, map_leaves
from probes.emulator.memory import CPU, is_generator, is_on_device, on_cpu, write

_INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32)
# The CPU lacks some kernels that a chip has. Their values come from the first of these types that the CPU takes.
_WIDER = (
    {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64},
    dict.fromkeys(_INTEGERS, torch.int64),
    dict.fromkeys((*_INTEGERS, torch.int64), torch.float64),
)


class Schema:
    """What the emulator needs to know about an operator, worked out once."""

    def __init__(self, operator: Any) -> None:
        parameters = operator._schema.arguments
        self.operator = operator
        self.names = [parameter.name for parameter in parameters]
        self.tensors = {parameter.name for parameter in parameters if "Tensor" in str(parameter.type)}
        self.changed = [one.name for one in parameters if one.alias_info and one.alias_info.is_write]
        self.is_random = torch.Tag.nondeterministic_seeded in operator.tags


class Reference:
    """The CPU's version of one call. Make it before the device's call, which may change the operands."""

    def __init__(self, schema: Schema, given: dict[str, Any], tracked: bool) -> None:
        """With `tracked`, the CPU's operands take gradients wherever the device's do."""
        self._schema, self._given = schema, given
        self.refusal = ""  # What the CPU first said, if it refused the call.
        copied = given if tracked else _at_risk(given, schema.changed)
        self._operands = {name: map_leaves(partial(_copied, tracked), given[name]) for name in copied}
        self._seed = _seed_from_device(given.get("generator")) if schema.is_random else None

    @property
    def inputs(self) -> list[Any]:
        """The CPU's operands that take a gradient."""
        return [one for one in leaves(self._operands) if getattr(one, "requires_grad", False)]

    @cached_property
    def results(self) -> tuple[Any] | None:
        """What the operator returns, as a tuple of one, or None if the CPU cannot compute it."""
        copies = self._operands
        exact = {name: copies[name] if name in copies else map_leaves(_moved, one) for name, one in self._given.items()}
        for wider in ({}, *_WIDER):
            operands = map_leaves(partial(_widened, wider), exact) if wider else exact
            try:
                with self._drawing() if self._seed else contextlib.nullcontext():
                    returned = self._schema.operator(**operands)
            except Exception as error:
                self.refusal = self.refusal or str(error)
                continue
            self._is_widened = bool(wider)
            self._changed = [operands.get(name) for name in self._schema.changed]
            return (returned,)
        return None

    def exact_dtype(self) -> Any:
        """Return the dtype of the first result, or None if the CPU had to compute in other dtypes."""
        first = next(iter(leaves(self.results)), None)
        return first.dtype if isinstance(first, torch.Tensor) and not self._is_widened else None

    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(one.shape) for one in leaves(self.results) if isinstance(one, torch.Tensor)]

    def write_to(self, returned: Any) -> None:
        """Write the CPU's values into what the device changed and returned."""
        changed = leaves([self._given.get(name) for name in self._schema.changed])
        pairs = zip(changed + leaves(returned), leaves([self._changed, self.results]), strict=False)
        for tensor, value in {id(tensor): (tensor, value) for tensor, value in pairs}.values():
            if is_on_device(tensor) and isinstance(value, torch.Tensor):
                write(tensor, value)

    @contextlib.contextmanager
    def _drawing(self) -> Iterator[None]:
        """Draw from the device's seed, and leave the CPU's generator as it was."""
        before = torch.default_generator.get_state()
        torch.default_generator.manual_seed(self._seed)
        try:
            yield
        finally:
            torch.default_generator.set_state(before)


def _at_risk(given: dict[str, Any], changed: list[str]) -> list[str]:
    """Return the parameters whose memory the call may change, as that of the input in `cumsum(x, out=x)`."""
    if not changed:
        return []
    memory = {
        name: {t.untyped_storage().data_ptr() for t in leaves(one) if is_on_device(t)} for name, one in given.items()
    }
    written = set().union(*(memory.get(name, ()) for name in changed))
    return [name for name, own in memory.items() if own & written]


def _moved(leaf: Any) -> Any:
    if is_on_device(leaf):
        return on_cpu(leaf)
    if type(leaf) is torch.device:
        return CPU
    return None if is_generator(leaf) else leaf


def _copied(tracked: bool, leaf: Any) -> Any:
    if not is_on_device(leaf):
        return _moved(leaf)
    return on_cpu(leaf).clone().requires_grad_() if tracked and leaf.requires_grad else on_cpu(leaf).clone()


def _widened(wider: dict[Any, Any], leaf: Any) -> Any:
    return leaf.to(wider[leaf.dtype]) if isinstance(leaf, torch.Tensor) and leaf.dtype in wider else leaf


def _seed_from_device(generator: Any) -> int:
    state = (generator or torch.npu.default_generators[0]).get_state()
    return 1 + int.from_bytes(hashlib.sha256(state.numpy().tobytes()).digest()[:7], "big")
