"""The public names of torch."""

import functools
import inspect
import re
from collections.abc import Iterable, Iterator

import torch

from matrix.model.inventory import Entry, Inventory
from probes.book import resolve_in

VERSION = torch.__version__.partition("+")[0]
resolve = functools.partial(resolve_in, torch)


def take_inventory(also: Iterable[str]) -> Inventory:
    """Every public function and class, and those of `also` that exist. Constants are not APIs."""
    names = {*_top_level(), *(api for api in also if resolve(api) is not None)}
    return Inventory("torch", VERSION, ["torch"], {api: _entry(api) for api in names})


def _top_level() -> Iterator[str]:
    for name, value in vars(torch).items():
        documented_private = name.startswith("_foreach_") and value.__doc__
        ours = (getattr(value, "__module__", None) or "torch").startswith("torch")
        if callable(value) and ours and not inspect.ismodule(value) and (documented_private or name[0] != "_"):
            yield f"torch.{name}"


def _entry(api: str) -> Entry:
    value = resolve(api)
    alias = re.search(r"Alias (?:for|of) :func:`~?([\w.]+)", str(value.__doc__)[:400])
    return Entry(alias_of=f"torch.{alias[1].removeprefix('torch.')}" if alias else "", takes_tensor=_takes_tensor(api))


def _takes_tensor(api: str) -> bool | None:
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{api.removeprefix('torch.')}")
    if schemas:
        return any("Tensor" in str(a.type) and not a.is_out for schema in schemas for a in schema.arguments)
    return True if api in _tensor_functions() else None


@functools.cache
def _tensor_functions() -> set[str]:
    """Python functions that dispatch on their tensor arguments."""
    return {f"torch.{function.__name__}" for function in torch.overrides.get_overridable_functions()[torch.functional]}
