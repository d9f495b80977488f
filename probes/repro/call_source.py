"""A failing case as Python source. `matrix.repro` wraps it into a script."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from matrix.model.cells import Reason
from matrix.model.dtypes import LONG_NAMES
from probes.cases.case import Case, DType, Tensor, TheDevice
from probes.cases.growing import stretched
from probes.cases.numerics import converted, is_inexact
from probes.cases.recipe import Recipe
from probes.judge.comparison import Mismatch
from probes.repro.function_source import standalone

_POOL = 7  # A simplified operand repeats this many values.


def source_of(recipe: Recipe, case: Case, mismatch: Mismatch | None, dtype: str, wider: str, seed: int) -> str:
    """Write `call()`, and how to compare its results. The cell's dtype is `DTYPE`, so that cells can share the text."""
    function, lines = recipe.source, [recipe.definitions()]
    if not mismatch or mismatch.reason not in (Reason.VALUES, Reason.DISTRIBUTION):
        lines.append('COMPARE = "shapes"')
    else:
        if recipe.judge.canonical:
            function = f"judged({function}, canonical_form())"
            lines.append(standalone("canonical_form", recipe.judge.canonical, {}))
        if recipe.judge.statistical:
            lines += ['COMPARE = "draws"', f"SEED = {seed}"]  # A small fault may not show in every draw.
        elif mismatch.difference and math.isfinite(size := float(mismatch.difference.max_abs)):
            lines.append(f"ATOL, RTOL = {size / 2:.2g}, 0")
    if wider:
        lines.append(f'ON_CPU = {{DTYPE: "{LONG_NAMES[wider]}"}}')
    arguments = [*map(_literal, case.args), *(f"{name}={_literal(value)}" for name, value in case.kwargs.items())]
    listed = ", ".join(arguments).replace(f'"{LONG_NAMES[dtype]}"', "DTYPE")
    return "\n".join([f"def call():\n    return {function}({listed})\n", *filter(None, lines)])


def simplified(case: Case, dtype: str, operands_depend: bool, blank: bool) -> Case | None:
    """Make each operand of ordinary data repeat a few round values or, if `blank`, hold only ones."""

    def is_ordinary(tensor: Tensor) -> bool:
        data = is_inexact(tensor.dtype) or (tensor.dtype == dtype and not operands_depend)
        return (
            data
            and not (tensor.grown_from or tensor.drawn_by)
            and tensor.values.size > (0 if blank else _POOL)
            and bool((abs(tensor.values) < 256).all())
        )

    def pooled(tensor: Tensor) -> Tensor:
        pool = np.ones(1) if blank else tensor.values.reshape(-1)[:_POOL]
        rounded = np.round(pool.astype(complex if pool.dtype.kind == "c" else float), 2)
        return replace(tensor, values=np.resize(converted(rounded, tensor.dtype), tensor.values.shape))

    ordinary = list(filter(is_ordinary, case.tensors()))
    return case.map_tensors(lambda tensor: pooled(tensor) if tensor in ordinary else tensor) if ordinary else None


def _literal(value: Any) -> str:
    if isinstance(value, Tensor) and value.drawn_by:
        name, options = f'"{LONG_NAMES[value.dtype]}"', ", on_host=True" * value.on_host
        if value.strides:
            return f"strided_tensor({value.drawn_by}, {name}, {list(value.strides)}, {value.offset}{options})"
        return f"tensor({value.drawn_by}, {list(value.values.shape)}, {name}{options})"
    if isinstance(value, Tensor):
        rows, grown = value.grown_from if value.grown_from and value.values.size else (value.values, "")
        flat = rows.reshape(-1)
        repeats = np.array_equal(flat, np.resize(flat[:_POOL], flat.size), equal_nan=is_inexact(value.dtype))
        # NumPy prints the fewest digits that give the value back in its own type.
        numbers = ", ".join(map(str, flat[:_POOL] if repeats and not grown else flat))
        numbers = "1" if flat.size and (flat == 1).all() and not grown else numbers
        options = f', layout="{value.layout}"' * bool(value.layout) + ", on_host=True" * value.on_host
        original = f"{list(rows.shape)}, " if grown == stretched.__name__ else ""
        listed = f"{grown}([{numbers}], {original}{list(value.values.shape)})" if grown else f"[{numbers}]"
        return f'tensor({listed}, {list(value.values.shape)}, "{LONG_NAMES[value.dtype]}"{options})'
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
        name = getattr(value, "__name__", None) or f"{type(value).__name__}()"
        return f"{getattr(value, '__module__', '')}.{name}".replace("_C._nn", "nn.functional")
    return repr(value)
