"""A case's operands, in the form in which conditions ask about them."""

from functools import cached_property

import numpy as np

from matrix.model.operands import Shape, ways_of_indexing
from probes.cases.arguments import Arguments, stated_name
from probes.cases.case import Case, Tensor, leaves
from probes.cases.roles import Role, roles_of

# These keywords hold a module's weights and constructor arguments, an `out`, and an upstream gradient.
_NOT_OPERANDS = ("state", "init", "out", "upstream")


def own_tensors(case: Case) -> list[Tensor]:
    """Return the tensors that the call computes on, in order."""
    named = [value for name, value in case.kwargs.items() if name not in _NOT_OPERANDS]
    return _on_device((case.args, named))


def _on_device(arguments: object) -> list[Tensor]:
    return [leaf for leaf in leaves(arguments) if type(leaf) is Tensor and not leaf.on_host]


class CaseOperands:
    """Implements `matrix.model.conditions.Operands` for a case in one dtype."""

    def __init__(self, case: Case, arguments: Arguments, dtype: str, result_size: int = 0) -> None:
        self.case = case
        self._arguments, self._dtype, self._result_size = arguments, dtype, result_size
        self._given = arguments.by_name(case)
        self._named = [
            (name, tensor)
            for name, value in self._given.items()
            if name not in _NOT_OPERANDS
            for tensor in _on_device(value)
        ]

    @cached_property
    def _roles(self) -> list[Role]:
        return roles_of([(name, tensor.dtype) for name, tensor in self._named], self._dtype)

    def _having(self, *roles: Role) -> list[Tensor]:
        return [tensor for (_, tensor), role in zip(self._named, self._roles, strict=True) if role in roles]

    @cached_property
    def data(self) -> list[Tensor]:
        """The data that has the cell's own dtype. A module that is given none has it in its weights."""
        given = [tensor for tensor in self._having(Role.DATA) if tensor.dtype == self._dtype]
        return given or [tensor for tensor in _on_device(self.case.kwargs.get("state")) if tensor.dtype == self._dtype]

    @cached_property
    def indices(self) -> list[Tensor]:
        """The indices and masks."""
        return self._having(Role.INDEX, Role.MASK)

    @cached_property
    def masks(self) -> list[Tensor]:
        return self._having(Role.MASK)

    @cached_property
    def weights(self) -> list[Tensor]:
        return [*self._having(Role.WEIGHT), *_on_device(self.case.kwargs.get("state"))]

    @cached_property
    def named(self) -> list[tuple[str, Tensor]]:
        """Each operand, with the name by which a condition knows it."""
        return [(stated_name(name), tensor) for name, tensor in self._named]

    @property
    def argument_names(self) -> list[str]:
        return [name for name in self._arguments.variable(self.case) if name.isidentifier()]

    def shapes(self) -> list[Shape]:
        return [tensor.values.shape for _, tensor in self._named]

    def named_shapes(self) -> list[tuple[str, Shape]]:
        return [(name, tensor.values.shape) for name, tensor in self.named]

    def size(self) -> int:
        return max([self._result_size, *(tensor.values.size for tensor in self.case.tensors())])

    def magnitude(self) -> float:
        return max((_magnitude(tensor) for tensor in self.data if tensor.values.size), default=0)

    def holds(self, value: str) -> bool:
        test = np.isnan if value == "NaN" else np.isinf
        return any(test(tensor.values).any() for tensor in self.data if tensor.values.dtype.kind in "fc")

    def is_contiguous(self) -> bool:
        return all(_is_contiguous(tensor) for _, tensor in self._named)

    def is_channels_last(self) -> bool:
        images = (tensor for _, tensor in self._named if tensor.values.ndim > 3)
        return any(tensor.layout == "channels_last" and not _is_contiguous(tensor) for tensor in images)

    def dtypes(self) -> set[str]:
        return {tensor.dtype for _, tensor in self._named}

    def ways_of_indexing(self) -> set[str]:
        return ways_of_indexing(self.case.argument(1), lambda part: part.dtype if isinstance(part, Tensor) else "")

    def converts_to(self) -> str:
        return ""  # The device's rules about casts have a probe of their own.

    def index_dtypes(self) -> set[str]:
        return {tensor.dtype for tensor in self.indices}

    def argument(self, name: str) -> object:
        return self._arguments.value_of(self._given, name)


def _magnitude(tensor: Tensor) -> float:
    values = tensor.values
    if values.dtype.kind not in "fc":
        return max(int(values.max()), -int(values.min()))  # A float could not hold a large int64 exactly.
    sizes = np.abs(values)
    return float(sizes.max(initial=0, where=np.isfinite(sizes)))


def _is_contiguous(tensor: Tensor) -> bool:
    """Another layout leaves a tensor contiguous unless it has enough axes that are longer than one."""
    if not (tensor.layout and tensor.values.size):
        return True
    if tensor.layout == "channels_last":
        return 1 in (tensor.values.shape[1], max(tensor.values.shape[2:]))
    long_axes = sum(size > 1 for size in tensor.values.shape)
    return long_axes < (2 if tensor.layout == "transposed" else 1)
