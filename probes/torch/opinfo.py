"""Cases from OpInfo, ModuleInfo and OptimizerInfo, torch's own sample generators.

This is the one module that touches that private API.
"""

import functools
import random
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import Any

import numpy as np
import torch

from probes.cases.case import DEVICE, Case, DType, Tensor, leaves, map_leaves
from probes.cases.numerics import bits, is_inexact
from probes.cases.sampling import most_varied_first
from probes.torch.inventory import resolve
from probes.torch.side import DTYPE_NAMES, TORCH_DTYPES, from_torch

# The import freezes `torch.backends` flags, which device modules have yet to set. Leaving the block thaws them.
with torch.backends.__allow_nonbracketed_mutation():
    from torch.testing._internal.common_device_type import skipCPUIfNoLapack
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db
    from torch.testing._internal.common_optimizers import optim_db
    from torch.testing._internal.opinfo.core import UnaryUfuncInfo

_PLAIN = frozenset((int, float, bool, str, type(None)))
_MAX_SAMPLES = 128  # This many are looked at for each variant.
_MAX_BYTES = 1 << 20  # A generator that gets this far goes on to sizes that would fill a worker.


def swap_first_two(case: Case) -> Case:
    return Case((case.args[1], case.args[0], *case.args[2:]), case.kwargs)


def _indices_on_host(case: Case) -> Case:
    rest = map_leaves(lambda a: Tensor(a.values, a.dtype, True) if isinstance(a, Tensor) else a, case.args[1:])
    return Case((case.args[0], *rest), case.kwargs)


# Where OpInfo's samples are not the public function's arguments as they stand.
_ADAPTERS: dict[str, Callable[[Case], Case]] = {
    "where": swap_first_two,
    "einsum": swap_first_two,
    "polygamma": swap_first_two,
    "special.polygamma": swap_first_two,
    "nn.functional.embedding": swap_first_two,
    "nn.functional.embedding_bag": swap_first_two,
    "tensor_split": _indices_on_host,
}


# Their samples are for a wrapper around the API, or draw random numbers.
_UNUSABLE = {("linalg.pinv", "singular"), ("normal", "in_place"), ("nn.functional.multi_head_attention_forward", "")}


def _index() -> dict[str, list[Any]]:
    entries: dict[str, list[Any]] = {}
    for op in op_db:
        if (op.name, op.variant_test_name) in _UNUSABLE:
            continue
        for name in (op.name, *(alias.name for alias in op.aliases)):
            entries.setdefault(f"torch.{name}", []).append(op)
    # `torch.pdist` is `torch.nn.functional.pdist` under another name.
    for api, ops in list(entries.items()):
        short = f"torch.{api.rpartition('.')[2]}"
        if resolve(api) is not None and resolve(short) is resolve(api):
            entries.setdefault(short, ops)
    return entries


_ENTRIES = _index()


def has_samples(api: str) -> bool:
    return api in _ENTRIES


def aliased(api: str) -> list[str]:
    """Return the name that OpInfo knows an API by, which is another one if the API is an alias."""
    return [f"torch.{op.name}" for op in _ENTRIES.get(api, ()) if not op.variant_test_name]


def needs_lapack(api: str) -> bool:
    """Say whether torch's own tests skip every variant of an API on a build that has no LAPACK."""
    entries = _ENTRIES.get(api, ())
    return bool(entries) and all(skipCPUIfNoLapack in op.decorators for op in entries)


def samples(api: str, dtype: str, seed: int) -> Iterator[Case]:
    """Return ordinary cases in one dtype, the most varied first."""
    _seed(seed)
    cases = [(op.variant_test_name, case) for op in _ENTRIES[api] for case in _cases_of(op, dtype)]
    return most_varied_first(cases, dtype)


def _cases_of(op: Any, dtype: str) -> list[Case]:
    try:
        return _generate(op, dtype)
    except Exception:
        # A generator need not work in a dtype that its operator refuses, but a device may accept it.
        declared = [name for native, name in DTYPE_NAMES.items() if native in op.supported_dtypes("cpu")]
        donor = min(declared, key=lambda name: (is_inexact(name) != is_inexact(dtype), name != "fp32", -bits(name)))
        return [case.recast(donor, dtype) for case in _generate(op, donor)]


def _generate(op: Any, dtype: str) -> list[Case]:
    # Not `op.sample_inputs`, which spends most of its time seeding each sample.
    generated = islice(op.sample_inputs_func(op, "cpu", TORCH_DTYPES[dtype], False), _MAX_SAMPLES)
    small = takewhile(lambda sample: getattr(sample.input, "nbytes", 0) < _MAX_BYTES, generated)
    cases = [case for sample in small if (case := _as_case(op, sample))]
    if isinstance(op, UnaryUfuncInfo):  # Their samples all have one shape.
        cases += [_reshaped(case, shape) for case in cases[:1] for shape in ((17,), (3, 5), (2, 3, 3))]
    return cases


def _reshaped(case: Case, shape: tuple[int, ...]) -> Case:
    return case.map_tensors(lambda t: Tensor(np.resize(t.values, shape), t.dtype) if t.values.size >= 20 else t)


def _as_case(op: Any, sample: Any) -> Case | None:
    try:
        case = Case((sample.input, *sample.args), sample.kwargs).map(_neutral)
    except (KeyError, TypeError):  # NumPy cannot carry its dtype or its layout.
        return None
    if "device" in case.kwargs or op.is_factory_function or not (type(case.args[0]) is Tensor or case.tensors()):
        case.kwargs["device"] = DEVICE  # Otherwise the call would run on the CPU.
    adapt = _ADAPTERS.get(op.name)
    return adapt(case) if adapt else case


def _neutral(leaf: Any) -> Any:
    if type(leaf) in _PLAIN:
        return leaf
    if isinstance(leaf, torch.Tensor):
        return from_torch(leaf)
    if isinstance(leaf, torch.dtype):
        return DType(DTYPE_NAMES[leaf])
    return tuple(leaf) if isinstance(leaf, torch.Size) else leaf


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)


@functools.cache
def module_infos() -> dict[str, Any]:
    return {info.module_cls.__name__: info for info in module_db}


def module_samples(name: str, dtype: str, seed: int) -> list[tuple[str, Case]]:
    """Return a module's cases, with its constructor's arguments under `init`. Many generators can draw only floats."""
    _seed(seed)
    info, cases = module_infos()[name], []
    for sample in islice(info.module_inputs_func(info, "cpu", torch.float64, False, training=True), _MAX_SAMPLES):
        init, given = sample.constructor_input, sample.forward_input
        options = {key: value for key, value in init.kwargs.items() if key not in ("device", "dtype")}
        if all(type(leaf).__name__ != "PackedSequence" for leaf in given.args):
            case = Case(given.args, {**given.kwargs, "init": (init.args, options)}).map(_neutral)
            cases.append(
                (f"{sample.desc} {list(options)}", case.retyped(lambda old: dtype if is_inexact(old) else old))
            )
    return cases


@functools.cache
def optimizer_infos() -> dict[str, Any]:
    return {info.optim_cls.__name__: info for info in optim_db}


def optimizer_settings(name: str) -> list[dict[str, Any]]:
    settings = (given.kwargs for given in optimizer_infos()[name].optim_inputs_func(device="cpu"))
    return [options for options in settings if not any(isinstance(leaf, torch.Tensor) for leaf in leaves(options))]
