"""The public names of torch."""

import functools
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import torch
import torch.cuda.comm  # `import torch` leaves these two out.
import torch.nn.utils.prune

from matrix.model.inventory import Entry, Inventory
from matrix.model.run import UNDOCUMENTED
from probes.cases.registry import resolve_in

# With no `+suffix`, `partition` would return torch's own subclass of `str`, which cannot be written as JSON.
VERSION = str(torch.__version__).partition("+")[0]
resolve = functools.partial(resolve_in, torch)


NAMESPACES = [
    "torch",
    *(f"torch.{name}" for name in ("Tensor", "nn", "nn.functional", "nn.init", "linalg", "fft", "special")),
    *("torch.optim", "torch.distributions"),
]


def take_inventory(also: Iterable[str]) -> Inventory:
    """List every public function, class and Tensor member, and those of `also` that exist, but no constant."""
    names = {api for namespace in NAMESPACES for api in _members(namespace)}
    names |= {api for api in also if resolve(api) is not None and _defines(api)}
    return Inventory("torch", VERSION, NAMESPACES, {api: _entry(api) for api in names}, _all_members())


def _members(namespace: str) -> Iterator[str]:
    owner = resolve(namespace)
    for name in dir(owner) if inspect.isclass(owner) else list(vars(owner)):
        value = getattr(owner, name)
        home = getattr(value, "__module__", None) or "torch"
        # A namespace also holds what it imports for its own use.
        ours = home.startswith("torch") and (owner is torch or not home.startswith(_HELPERS))
        ours &= owner is torch or inspect.isclass(value) == (namespace in _OF_CLASSES) or inspect.isfunction(value)
        public = name[0] != "_" or name.startswith("_foreach_")
        if public and (inspect.isclass(owner) or (callable(value) and ours)):
            yield f"{namespace}.{name}"


_HELPERS = ("torch.overrides", "torch._jit_internal", "torch.types")
_OF_CLASSES = ("torch.nn", "torch.optim", "torch.distributions")


def _defines(api: str) -> bool:
    """An inherited member has its row on the class that defines it. Tensor's base classes have no rows."""
    owner, _, name = api.rpartition(".")
    found = resolve(owner)
    if not inspect.isclass(found):
        return True
    if owner == "torch.Tensor":
        return name in dir(found)
    definer = next((base for base in found.__mro__ if name in vars(base)), None)
    return definer is found or (definer is not None and definer.__name__ not in _public_classes())


@functools.cache
def _public_classes() -> set[str]:
    return {
        name for owner in (torch.nn, torch.optim, torch.optim.lr_scheduler) for name in dir(owner) if name[0] != "_"
    }


def base_classes(apis: Collection[str]) -> dict[str, list[str]]:
    """Return the rows of each class's bases, the nearest first. Its inherited members have their rows there."""
    classes = {value: api for api in sorted(apis, key=len, reverse=True) if inspect.isclass(value := resolve(api))}
    bases = {api: [classes[base] for base in value.__mro__[1:] if base in classes] for value, api in classes.items()}
    return {f"{api}.__mro__": names for api, names in bases.items() if names}


def undocumented(apis: Iterable[str]) -> dict[str, list[str]]:
    """Return the list of the names that have no docstring, or one that only gives their signatures or members."""
    return {UNDOCUMENTED: sorted(api for api in apis if not _is_described(api))}


def _is_described(api: str) -> bool:
    if not isinstance(written := resolve(api).__doc__, str):
        return False
    # pybind11 writes a function's signatures and an enumeration's members.
    generated = rf"\s*(?:(?:\d+\. )?{re.escape(api.rpartition('.')[2])}\(.*|Overloaded function\.)?"
    return not (written.startswith("Members:") or all(re.fullmatch(generated, line) for line in written.splitlines()))


def _entry(api: str) -> Entry:
    value = resolve(api)
    alias = re.search(r"Alias (?:for|of) :(func|meth|attr):`~?([\w.]+)", str(value.__doc__)[:400])
    # A method's docstring names its siblings without their class.
    spelt = (alias[2], f"{api.rpartition('.')[0]}.{alias[2]}", f"torch.{alias[2]}") if alias else ()
    alias_of = next((name for name in spelt if name.startswith("torch.") and name != api and resolve(name)), "")
    takes = _takes_tensor(api)
    return Entry(alias_of, takes, takes is False and _makes_tensor(api))


def _takes_tensor(api: str) -> bool | None:
    if api.startswith("torch.Tensor."):
        return True
    if schemas := schemas_of(api):
        return any("Tensor" in str(a.type) and not a.is_out for schema in schemas for a in schema.arguments)
    if api in _tensor_functions():
        return True
    value = resolve(api)
    if api.count(".") > 1 or re.search("Tensor|Storage", api):
        return None
    if inspect.isclass(value):
        return None if hasattr(value, "__enter__") else False  # A context, such as `autocast`, acts on tensors.
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return False if str(value.__doc__).lstrip().startswith(f"{api.rpartition('.')[2]}()") else None
    plain = all(
        re.fullmatch(r"(?:\W|class|typing|builtins|Optional|Union|None|bool|int|float|str)+", str(p.annotation))
        for p in parameters
    )
    return False if plain else None


def schemas_of(name: str) -> list[Any]:
    """Return the schemas of an aten operator, given its name or that of its torch function."""
    return list(torch._C._jit_get_schemas_for_operator(f"aten::{name.removeprefix('torch.')}"))


def _makes_tensor(api: str) -> bool:
    returned = [value.type for schema in schemas_of(api) for value in schema.returns]
    return "Tensor" in str([*map(str, returned), getattr(resolve(api), "__annotations__", {}).get("return")])


def _all_members() -> dict[str, str]:
    """Return every name under the modules that vendors' tables cover, whether it is an API or not."""
    owners = {name: resolve(name) for name in ("torch", *(f"torch.{module}" for module in _INDEXED.split()))}
    for name, module in list(owners.items()):
        own = ((member, value) for member, value in vars(module).items() if member[0] != "_") if module else ()
        owners |= {f"{name}.{member}": value for member, value in own if _is_torchs_class(value)}
    first_name = {id(value): name for name, value in reversed(owners.items())}
    members: dict[str, str] = {}
    for name, owner in owners.items():
        bases = [base for base in getattr(owner, "__mro__", ()) if first_name.get(id(base), name) != name][:1]
        inherited = {member for base in bases for member in dir(base)}
        own_names = {*dir(owner), *getattr(owner, "__annotations__", ())} - inherited
        listed = sorted(member for member in own_names if member[0] != "_")
        members |= {name: " ".join([*(first_name[id(base)] for base in bases), *listed])} if owner else {}
    return members


def _is_torchs_class(value: Any) -> bool:
    return inspect.isclass(value) and value.__module__.startswith("torch")


_INDEXED = """
    cuda cuda.comm distributions fft linalg special quasirandom optim optim.lr_scheduler optim.swa_utils nn
    nn.functional nn.init nn.parameter nn.parallel nn.modules.module nn.modules.lazy nn.utils nn.utils.prune
    nn.utils.rnn nn.utils.parametrize nn.utils.parametrizations
"""


@functools.cache
def _tensor_functions() -> set[str]:
    """Return the Python functions that dispatch on their tensor arguments."""
    return {f"torch.{function.__name__}" for function in torch.overrides.get_overridable_functions()[torch.functional]}
