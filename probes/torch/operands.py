"""The operands of one call that a traced program made, in the form in which conditions ask about them."""

import functools
from collections.abc import Mapping
from typing import Any

import torch

from matrix.model.dtypes import known_dtype
from matrix.model.operands import Shape, ways_of_indexing
from probes.cases.arguments import Arguments, stated_name
from probes.cases.case import Case
from probes.cases.roles import Role, roles_of
from probes.torch.signatures import constructor_signature, signatures


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, torch.Tensor):
        return [value]
    return [tensor for item in value for tensor in tensors_in(item)] if isinstance(value, list | tuple) else []


@functools.cache
def _name(dtype: Any) -> str:
    return known_dtype(str(dtype)) or str(dtype).removeprefix("torch.")


@functools.cache
def _arguments(api: str) -> Arguments:
    return Arguments(signatures(api))


class TorchOperands:
    """Implements `matrix.model.conditions.Operands`. `settings` are a module's or an optimizer's own options."""

    def __init__(
        self, api: str, args: Any, kwargs: dict[str, Any], settings: Mapping[str, Any] | None = None, result: Any = None
    ) -> None:
        self.api, self.result = api, result
        self.weights: list[Any] = []  # A module's weights tell its dtype, but they are not operands of the call.
        self._was_contiguous = True  # A snapshot does not keep every layout.
        self._args, self._kwargs, self._settings = args, kwargs, settings
        self._tensors = tensors_in(
            [args, [value for name, value in kwargs.items() if name != "out"]] if kwargs else args
        )

    @property
    def rank(self) -> int:
        return max([tensor.dim() for tensor in self._tensors], default=0)

    def dtypes(self) -> set[str]:
        return {_name(tensor.dtype) for tensor in self._tensors}

    def snapshot(self) -> None:
        """Keep the first operand as it is now, before an in-place call changes it."""
        self._was_contiguous = self.is_contiguous()
        self._tensors[0] = self._tensors[0].detach().clone()

    def dtype(self) -> str:
        """Return the data's dtype. The result tells data from an index, and what mixed operands are promoted to."""
        tensors, results = self._tensors + self.weights, tensors_in(self.result)
        made = results[0].dtype if results else None
        if not tensors or (made and (self.api.endswith("_like") or ".new_" in self.api)):
            return _name(made) if made else ""
        first = tensors[0].dtype
        converts = self.api.endswith((".to", ".type_as")) or (
            first.is_floating_point and made and not made.is_floating_point
        )
        return _name(made if not converts and any(tensor.dtype is made for tensor in tensors) else first)

    def shapes(self) -> list[Shape]:
        return [tuple(tensor.shape) for tensor in self._tensors]

    def named_shapes(self) -> list[tuple[str, Shape]]:
        return list(zip(map(stated_name, self._names), self.shapes(), strict=False))

    def size(self) -> int:
        tensors = (*self._tensors, *self.weights, *tensors_in(self.result))
        return int(max((tensor.numel() for tensor in tensors), default=0))

    def magnitude(self) -> float:
        wide = (tensor.to(torch.complex128 if tensor.is_complex() else torch.float64) for tensor in self._data())
        return max((float(tensor.abs().nan_to_num(0, 0).max()) for tensor in wide), default=0)

    def holds(self, value: str) -> bool:
        return any((tensor.isnan() if value == "NaN" else tensor.isinf()).any() for tensor in self._data())

    def is_contiguous(self) -> bool:
        strided = (tensor for tensor in self._tensors if tensor.layout is torch.strided)
        return self._was_contiguous and all(tensor.is_contiguous() for tensor in strided)

    def is_channels_last(self) -> bool:
        images = (tensor for tensor in self._tensors if tensor.dim() in (4, 5) and tensor.layout is torch.strided)
        return any(tensor.movedim(1, -1).is_contiguous() and not tensor.is_contiguous() for tensor in images)

    def index_dtypes(self) -> set[str]:
        return {_name(tensor.dtype) for tensor in self._having(Role.INDEX, Role.MASK)}

    def ways_of_indexing(self) -> set[str]:
        index = self._args[1] if len(self._args) > 1 else None
        return ways_of_indexing(index, lambda part: _name(part.dtype) if isinstance(part, torch.Tensor) else "")

    def argument(self, name: str) -> object:
        if self._settings is None or name in self._given:
            return _arguments(self.api).value_of(self._given, name)
        value = self._settings.get(name)
        if isinstance(value, bool | str | torch.Tensor):
            return value
        # A setting counts as left out if it is 0 or its default. A module may have repeated that for each axis.
        parts = value if isinstance(value, tuple) else (value,)
        return None if all(part in (0, constructor_signature(self.api).get(name)) for part in parts) else value

    @functools.cached_property
    def _names(self) -> list[str]:
        return [name for name, value in self._given.items() if name != "out" for _ in tensors_in(value)]

    @functools.cached_property
    def _given(self) -> dict[str, Any]:
        return _arguments(self.api).by_name(Case(tuple(self._args), self._kwargs))

    def _having(self, *wanted: Role) -> list[Any]:
        named = zip(self._names, self._tensors, strict=False)
        roles = roles_of([(name, _name(tensor.dtype)) for name, tensor in named], self.dtype())
        return [tensor for tensor, role in zip(self._tensors, roles, strict=False) if role in wanted]

    def _data(self) -> list[Any]:
        """Return the data whose values can be read."""
        data = self._having(Role.DATA) or self.weights
        return [one.detach() for one in data if one.numel() and not one.is_meta and one.layout is torch.strided]
