"""The operands of one call that a traced program made, in the form in which conditions ask about them."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch

from matrix.model.dtypes import SPELLINGS, known_dtype
from matrix.model.operands import Shape, ways_of_indexing
from probes.cases.arguments import Arguments, stated_name
from probes.cases.case import Case
from probes.cases.roles import Role, roles_of
from probes.torch.signatures import constructor_signature, signatures

_CASTS = ("Tensor.to", "Tensor.type", "Tensor.type_as")


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, torch.Tensor):
        return [value]
    return [tensor for item in value for tensor in tensors_in(item)] if isinstance(value, list | tuple) else []


@functools.cache
def _name(dtype: Any) -> str:
    return known_dtype(str(dtype)) or str(dtype).removeprefix("torch.")


def _base(tensor: Any) -> Any:
    return tensor if tensor._base is None else tensor._base


def _is_dense(tensor: Any) -> bool:
    return tensor.layout is torch.strided and not tensor.is_nested


def _shape(tensor: Any) -> Shape:
    """Return the shape. A nested tensor has none, and gets one that would hold each of its parts."""
    if not tensor.is_nested:
        return tuple(tensor.shape)
    parts = [part.shape for part in tensor.detach().unbind()]
    return len(parts), *map(max, zip(*parts, strict=True))


def _is_autocast(tensor: Any) -> bool:
    return not tensor.is_meta and bool(torch.is_autocast_enabled(tensor.device.type))


@functools.cache
def _arguments(api: str) -> Arguments:
    return Arguments(signatures(api))


class TorchOperands:
    """Implements `matrix.model.conditions.Operands`. `settings` are a module's or an optimizer's own options."""

    def __init__(
        self,
        api: str,
        args: Any,
        kwargs: dict[str, Any],
        settings: Mapping[str, Any] | None = None,
        result: Any = None,
        readable: Callable[[Any], Any] = torch.Tensor.detach,
    ) -> None:
        """`readable` gives a tensor whose values can be computed on without the program's device noticing."""
        self._readable = readable
        self.api, self.result = api, result
        self.weights: list[Any] = []  # A module's weights tell its dtype, but they are not operands of the call.
        self._was_contiguous = True  # A snapshot does not keep every layout.
        self._args, self._kwargs, self._settings = args, kwargs, settings
        self.tensors = tensors_in(
            [args, [value for name, value in kwargs.items() if name != "out"]] if kwargs else args
        )

    @property
    def rank(self) -> int:
        return max([tensor.dim() for tensor in self.tensors], default=0)

    @property
    def is_in_place(self) -> bool:
        name = self.api.rpartition(".")[2]
        return name.startswith(("__i", "__set")) if name.endswith("__") else name.endswith("_")

    @property
    def first(self) -> Any:
        return self._args[0] if self._args else None

    @property
    def names_a_device(self) -> bool:
        is_named = self._kwargs.get("device") is not None or any(isinstance(one, str) for one in self._args[1:2])
        return is_named or any(isinstance(one, torch.device) for one in self._args)

    @property
    def layout(self) -> str:
        """`nested` or `sparse` if some operand is, and otherwise empty."""
        odd = (tensor for tensor in self.tensors if not _is_dense(tensor))
        return next(("nested" if tensor.is_nested else "sparse" for tensor in odd), "")

    def work(self) -> int:
        """Return how many elements the call reads or writes, at most. A view computes nothing."""
        results = tensors_in(self.result)
        if results and self.tensors and not self.is_in_place:
            base = _base(self.tensors[0])
            return 0 if all(_base(result) is base for result in results) else self.size()
        return self.size()

    def converts_to(self) -> str:
        """Return the dtype that the call casts its operand to, or an empty string."""
        is_cast = self.api.endswith(_CASTS) and self.tensors and isinstance(self.result, torch.Tensor)
        return _name(self.result.dtype) if is_cast and self.result.dtype is not self.tensors[0].dtype else ""

    def dtypes(self) -> set[str]:
        return {_name(tensor.dtype) for tensor in self.tensors}

    def snapshot(self) -> None:
        """Keep the first operand as it is now, before an in-place call changes it."""
        self._was_contiguous = self.is_contiguous()
        self.tensors[0] = self._readable(self.tensors[0]).detach().clone()

    def dtype(self) -> str:
        """Return the data's dtype. The result tells data from an index, and what mixed operands are promoted to."""
        tensors, results = self.tensors + self.weights, tensors_in(self.result)
        made = results[0].dtype if results else None
        if not tensors or (made and (self.api.endswith("_like") or ".new_" in self.api)):
            return _name(made) if made else ""
        first = tensors[0].dtype
        converts = self.api.endswith(_CASTS) or (first.is_floating_point and made and not made.is_floating_point)
        if not converts and made and first.is_floating_point and _is_autocast(tensors[0]):
            return _name(first if self.api.rpartition(".")[2] in SPELLINGS else made)  # Autocast chose the dtype.
        return _name(made if not converts and any(tensor.dtype is made for tensor in tensors) else first)

    def shapes(self) -> list[Shape]:
        return list(map(_shape, self.tensors))

    def named_shapes(self) -> list[tuple[str, Shape]]:
        return list(zip(map(stated_name, self._names), self.shapes(), strict=False))

    def size(self) -> int:
        tensors = (*self.tensors, *self.weights, *tensors_in(self.result))
        return int(max((tensor.numel() for tensor in tensors), default=0))

    def magnitude(self) -> float:
        wide = (tensor.to(torch.complex128 if tensor.is_complex() else torch.float64) for tensor in self._data())
        return max((float(tensor.abs().nan_to_num(0, 0).max()) for tensor in wide), default=0)

    def holds(self, value: str) -> bool:
        return any((tensor.isnan() if value == "NaN" else tensor.isinf()).any() for tensor in self._data())

    def is_contiguous(self) -> bool:
        strided = (tensor for tensor in self.tensors if _is_dense(tensor))
        return self._was_contiguous and all(tensor.is_contiguous() for tensor in strided)

    def is_channels_last(self) -> bool:
        images = (tensor for tensor in self.tensors if tensor.dim() in (4, 5) and _is_dense(tensor))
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
        named = zip(self._names, self.tensors, strict=False)
        roles = roles_of([(name, _name(tensor.dtype)) for name, tensor in named], self.dtype())
        return [tensor for tensor, role in zip(self.tensors, roles, strict=False) if role in wanted]

    def _data(self) -> list[Any]:
        """Return the data whose values can be read."""
        data = self._having(Role.DATA) or self.weights
        holding = (one for one in data if one.numel() and not one.is_meta and _is_dense(one))
        return [self._readable(one).detach() for one in holding]
