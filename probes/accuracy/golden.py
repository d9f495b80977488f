"""Generates a case's inputs, and computes the expected outputs with the plan's golden (reference) function."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from matrix.model.dtypes import known_dtype
from matrix.model.plan import CaseJob
from probes.accuracy.functions import find_function
from probes.calls.backend import Side
from probes.calls.execution import execute, read_result
from probes.cases.case import Case, Draw, Tensor, exactly
from probes.cases.numerics import bits, is_complex, is_inexact, widest
from probes.cases.recipe import Recipe
from probes.judge.tolerance import wide
from probes.trial.trial import seed_for

# A few elements give a poor estimate of the CPU's largest error, so small cases are repeated with new inputs.
_MIN_ERROR_SAMPLES = 64
_MAX_EXTRA_DRAWS = 7


def make_case(job: CaseJob) -> Case:
    """Return the job's inputs. They depend only on the operator, the dtype, the case and the seed."""
    seed = seed_for(f"{job.operator.name} {job.case_id} {job.seed}", job.dtype)
    operands = [
        Draw(operand.dtype, seed + position)(*operand.shape, low=operand.range[0], high=operand.range[1])
        for position, operand in enumerate(job.operands)
    ]
    if not job.operator.prepare:
        return Case(tuple(operands), dict(job.attrs))
    attrs = dict(job.attrs)
    prepare = find_function(job.operator.prepare, job.folder)
    arrays = map(np.asarray, prepare([tensor.values for tensor in operands], attrs, np.random.default_rng(seed)))
    dtypes = ((a, job.dtype if a.dtype.kind in "fc" else known_dtype(a.dtype.name) or job.dtype) for a in arrays)
    return Case(tuple(exactly(array, dtype) for array, dtype in dtypes), attrs)


class Golden:
    def __init__(self, job: CaseJob, host: Side) -> None:
        self._job, self._host = job, host
        self._function: Callable[..., Any] = find_function(job.operator.golden, job.folder)
        self.cpu_error = functools.cache(self._cpu_error)

    def exact(self, case: Case) -> list[Tensor]:
        """Return the golden function's outputs, computed in the widest dtypes."""
        return self._evaluate(case.retyped(widest))

    def output_dtype(self, golden: Tensor) -> str:
        """Return the dtype in which an implementation is expected to give this output."""
        dtype = self._job.dtype
        if not (is_inexact(golden.dtype) and is_inexact(dtype)) or is_complex(golden.dtype) == is_complex(dtype):
            return dtype if is_inexact(golden.dtype) and is_inexact(dtype) else golden.dtype
        single = bits(dtype) <= 24
        return ("complex64" if single else "complex128") if is_complex(golden.dtype) else "fp32" if single else "fp64"

    def _cpu_error(self, position: int, dtype: str) -> float:
        """Return the largest error that the golden function itself makes on the CPU in the case's own dtypes."""
        largest, seen = 0.0, 0
        for draw in range(1 + _MAX_EXTRA_DRAWS):
            case = make_case(dataclasses.replace(self._job, seed=self._job.seed + 1_000_003 * draw))
            scale, narrow = 1.0, dtype
            if bits(dtype) > 24:  # No dtype is wider than fp64, so measure fp32's error and scale it down.
                scale, narrow = 2.0**-29, "complex64" if is_complex(dtype) else "fp32"
                case = case.retyped(_single_precision)
            exact, ours = wide(self.exact(case)[position].values), self._in_own_types(case)[position].cast(narrow)
            if ours.values.shape == exact.shape:
                errors = np.abs(wide(ours.values) - exact)
                largest = max(largest, scale * float(np.max(errors[np.isfinite(errors)], initial=0)))
            seen += exact.size
            if seen >= _MIN_ERROR_SAMPLES:
                break
        return largest

    def _in_own_types(self, case: Case) -> list[Tensor]:
        # Try fp32 first. The CPU's fp16 matmul takes minutes, and it also sums in fp32 and rounds once.
        for attempt in (case.retyped(_single_precision), case):
            with contextlib.suppress(Exception):
                return self._evaluate(attempt)
        return self.exact(case)

    def _evaluate(self, case: Case) -> list[Tensor]:
        if not self._job.operator.golden.startswith("numpy."):
            return execute(self._host, Recipe(self._function), case).tensors
        arrays = case.map(lambda leaf: leaf.values if isinstance(leaf, Tensor) else leaf)
        return read_result(self._host, self._function(*arrays.args, **arrays.kwargs)).tensors


def _single_precision(dtype: str) -> str:
    return "complex64" if is_complex(dtype) else "fp32" if is_inexact(dtype) else dtype
