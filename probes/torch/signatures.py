"""The parameters of torch's APIs."""

import functools
import inspect
import re
from typing import Any

import torch

from probes.cases.arguments import REQUIRED, Signature, python_signatures
from probes.torch.inventory import resolve, schemas_of


def operator_name(api: str) -> str:
    """Return the name that an API's aten operator has, if there is one."""
    owner, _, name = api.rpartition(".")
    is_prefixed = owner in ("torch.linalg", "torch.fft", "torch.special")
    return f"{owner.removeprefix('torch.')}_{name}" if is_prefixed else name


def tensor_schemas(api: str) -> list[Any]:
    """Return the schemas of an API's operator, without TorchScript's overloads for numbers and lists."""
    return [
        schema
        for schema in schemas_of(operator_name(api))
        if any("Tensor" in str(value.type) for value in (*schema.arguments, *schema.returns))
    ]


def signatures(api: str) -> list[Signature]:
    """Read them from Python where the API is written in it, and otherwise from its operator's schemas."""
    target = resolve(module := api.removesuffix(".forward"))
    if inspect.isclass(target) and issubclass(target, torch.nn.Module):  # A module's cases are calls of `forward`.
        return [dict(list(signature.items())[1:]) for signature in python_signatures(resolve(f"{module}.forward"))]
    if re.fullmatch(r"torch\.Tensor\.__\w+(?<!item)__", api):  # An operator is wrapped, or names its operand `value`.
        return [dict.fromkeys(("self", "other"), REQUIRED)]
    return python_signatures(resolve(api)) or [
        _of_schema(schema, api.startswith("torch.Tensor.")) for schema in tensor_schemas(api)
    ]


def _of_schema(schema: Any, is_method: bool) -> Signature:
    """A method takes `self` first, even where its function does not, as with `where`."""
    given = sorted(schema.arguments, key=lambda one: is_method and one.name != "self")
    return {one.name: one.default_value if one.has_default_value() else REQUIRED for one in given if not one.is_out}


@functools.cache
def constructor_signature(api: str) -> Signature:
    """Return the parameters of a class, less those that place it. An RNN passes its own on to its base class."""
    bases = getattr(resolve(api.removesuffix(".forward")), "__mro__", ())
    named = (signature for base in bases for signature in python_signatures(base) if len(signature.keys() - {"*"}))
    signature = next(named, {})
    placing = ("device", "dtype", "mode") if signature.get("mode") is REQUIRED else ("device", "dtype")
    return {name: default for name, default in signature.items() if name not in placing}
