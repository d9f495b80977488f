"""A failing case as Python source. `matrix.formats.repro_script` wraps it into a script."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from matrix.model.dtypes import LONG_NAMES
from probes.cases import Case, DType, Tensor, TheDevice
from probes.compare import Mismatch
from probes.numerics import converted, is_inexact
from probes.recipe import Recipe

_POOL = 7  # values that a simplified operand repeats
_MAX_LITERAL = 600


def source_of(
    recipe: Recipe, case: Case, mismatch: Mismatch | None, widened: dict[str, str], is_valid: Callable[[Case], bool]
) -> str:
    """Defines `call()`, and how its results are to be compared."""
    pooled = case.map_tensors(lambda tensor: _pooled(tensor, values_matter=mismatch is not None))
    huge = any(tensor.values.size > _MAX_LITERAL for tensor in case.tensors())
    case = pooled if huge or is_valid(pooled) else case
    arguments = [*map(_literal, case.args), *(f"{name}={_literal(value)}" for name, value in case.kwargs.items())]
    lines = [f"def call():\n    return {recipe.source}({', '.join(arguments)})\n"]
    if recipe.judge.statistical:
        lines.append('COMPARE = "moments"' if mismatch else 'COMPARE = "shapes"')
    elif recipe.judge.canonical and not mismatch:
        lines.append('COMPARE = "shapes"')
    elif mismatch and mismatch.difference and math.isfinite(size := float(mismatch.difference.max_abs)):
        lines.append(f"ATOL, RTOL = {size / (10 if huge else 2):.2g}, 0")
    if widened:
        lines.append(f"ON_CPU = { ({LONG_NAMES[old]: LONG_NAMES[new] for old, new in widened.items()}) }")
    return "\n".join(lines)


def _pooled(tensor: Tensor, values_matter: bool) -> Tensor:
    values = tensor.values
    ordinary = is_inexact(tensor.dtype) and bool((np.abs(values) < 100).all())
    if values.size <= _MAX_LITERAL and (values_matter or not ordinary):
        return tensor
    pool = values.reshape(-1)[:_POOL]
    pool = (
        converted(np.round(pool.astype(complex if values.dtype.kind == "c" else float), 2), tensor.dtype)
        if ordinary
        else pool
    )
    return replace(tensor, values=np.resize(pool, values.shape))


def _literal(value: Any) -> str:
    if isinstance(value, Tensor):
        flat = value.values.reshape(-1)
        repeats = np.array_equal(flat, np.resize(flat[:_POOL], flat.size), equal_nan=is_inexact(value.dtype))
        # NumPy prints the fewest digits that give the value back in its own type.
        numbers = ", ".join(map(str, flat[:_POOL] if repeats else flat))
        options = f', layout="{value.layout}"' * bool(value.layout) + ", on_host=True" * value.on_host
        return f'tensor([{numbers}], {list(value.values.shape)}, "{LONG_NAMES[value.dtype]}"{options})'
    if isinstance(value, DType):
        return f'dtype("{LONG_NAMES[value.name]}")'
    if isinstance(value, TheDevice):
        return "device"
    if type(value) is dict:
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if type(value) in (list, tuple):
        items = ", ".join(map(_literal, value))
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, np.ndarray):
        return f'np.array({value.tolist()}, "{value.dtype}")'
    if callable(value):
        return f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', 'unknown')}".replace(
            "_C._nn", "nn.functional"
        )
    return repr(value)
