"""What one recorded torch call was given, as limits ask about it."""

import functools
from collections.abc import Mapping
from typing import Any

import torch

from matrix.model.cells import LimitKind
from matrix.model.dtypes import known_dtype
from probes.cases import Case
from probes.depth.arguments import REQUIRED, Arguments
from probes.torch.autograd import signatures

_UNALIGNED_FROM, _ALIGNMENT = 2048, 32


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
    def __init__(
        self, api: str, args: Any, kwargs: dict[str, Any], settings: Mapping[str, Any] | None = None, result: Any = None
    ) -> None:
        self.api, self.result = api, result
        self._args, self._kwargs, self._settings = args, kwargs, settings
        self.tensors = tensors_in(
            [args, [value for name, value in kwargs.items() if name != "out"]] if kwargs else args
        )
        self.rank: int = max([tensor.dim() for tensor in self.tensors], default=0)

    def dtypes(self) -> set[str]:
        return {_name(tensor.dtype) for tensor in self.tensors}

    def snapshot(self) -> None:
        self.tensors[0] = self.tensors[0].detach().clone(memory_format=torch.preserve_format)

    def dtype(self) -> str:
        """Of the data. The result tells it from an index or a mask, and tells what mixed operands are promoted to."""
        results = tensors_in(self.result)
        made = results[0].dtype if results else None
        if not self.tensors or (made and (self.api.endswith("_like") or ".new_" in self.api)):
            return _name(made) if made else ""
        first = self.tensors[0].dtype
        converts = self.api.endswith((".to", ".type_as")) or (
            first.is_floating_point and made and not made.is_floating_point
        )
        return _name(made if not converts and any(tensor.dtype is made for tensor in self.tensors) else first)

    def size(self) -> int:
        return int(max((tensor.numel() for tensor in (*self.tensors, *tensors_in(self.result))), default=0))

    def magnitude(self) -> float:
        data = [tensor.detach() for tensor in self.tensors[:1] if tensor.numel() and not tensor.is_meta]
        return max(
            (
                float(t.to(torch.complex128 if t.is_complex() else torch.float64).abs().nan_to_num(0, 0).max())
                for t in data
            ),
            default=0,
        )

    def argument(self, name: str) -> object:
        if self._settings is not None:  # a module's or an optimizer's, where 0 is how an option is left out
            return self._settings.get(name) if self._settings.get(name) is False else self._settings.get(name) or None
        arguments = _arguments(self.api)
        given = arguments.named(Case(tuple(self._args), self._kwargs)) | self._kwargs
        defaults = (
            signature[name]
            for signature in arguments.signatures
            if isinstance(signature.get(name, REQUIRED), bool | str)
        )
        return given[name] if name in given else next(defaults, None)

    def holds(self, kind: LimitKind, value: str) -> bool:
        if kind is LimitKind.OUT:
            return self._kwargs.get("out") is not None
        if not self.tensors:
            return False
        first = self.tensors[0]
        if kind is LimitKind.NOT_FINITE:
            return not first.is_meta and bool((first.isnan() if value == "NaN" else first.isinf()).any())
        return bool(
            {
                LimitKind.ZERO_DIM: first.dim() == 0,
                LimitKind.EMPTY: first.numel() == 0,
                LimitKind.LAYOUT: any(t.layout is torch.strided and not t.is_contiguous() for t in self.tensors),
                LimitKind.BROADCAST: len({tuple(tensor.shape) for tensor in self.tensors if tensor.dim()}) > 1,
                LimitKind.UNALIGNED: first.numel() > _UNALIGNED_FROM and first.numel() % _ALIGNMENT,
                LimitKind.INDEX_DTYPE: value != self.dtype() and value in self.dtypes(),
            }.get(kind)
        )
