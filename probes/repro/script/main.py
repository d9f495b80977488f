"""Running a script's call on the CPU and on the device, and comparing the results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from probes.calls.gradients import output_leaves
from probes.judge.statistics import coarser_precision, same_distribution
from probes.repro.script.for_torch import fetch, is_on_cpu, run
from probes.repro.script.settings import ATOL, ON_CPU, RTOL, device


@dataclass
class Tensor:
    values: Any
    dtype: str
    on_host: bool = False


def held(result: Any) -> Tensor:
    """Bring one result back to NumPy, with the short name of its dtype."""
    if isinstance(result, Tensor):
        return result
    if not hasattr(result, "numpy"):
        return Tensor(np.asarray(result), "")
    name = str(result.dtype).rpartition(".")[2].lower()
    name = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32", "float64": "fp64"}.get(name, name)
    return Tensor(fetch(result), name, device != "cpu" and is_on_cpu(result))


def compare_shapes(actual: Tensor, expected: Tensor) -> None:
    ours, theirs = actual.values, expected.values
    assert ON_CPU or actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
    assert not actual.on_host, "the result was left on the CPU"
    assert ours.shape == theirs.shape, f"got the shape {ours.shape}, expected {theirs.shape}"


def compare_values(actual: Tensor, expected: Tensor) -> None:
    compare_shapes(actual, expected)
    if expected.values.dtype.kind in "fc":
        np.testing.assert_allclose(actual.values, expected.values, atol=ATOL, rtol=RTOL)
    else:
        np.testing.assert_array_equal(actual.values, expected.values)


def compare_draws(actual: Tensor, expected: Tensor) -> None:
    if actual.values.size <= 1:  # It is a flag of the canonical form, and no sample.
        compare_values(actual, expected)
        return
    compare_shapes(actual, expected)
    assert same_distribution(actual.values, expected.values, actual.dtype), "the draws have another distribution"
    coarser = coarser_precision(actual.values, expected.values, actual.dtype)
    assert not coarser, f"the draws are accurate only to {coarser}"


def main(call: Callable[[], Any], device_under_test: str, compare: Callable[[Tensor, Tensor], None]) -> None:
    global device
    results = []
    for side in ("cpu", device_under_test):
        device = side
        results.append([held(result) for result in output_leaves(run(call))])
    expected, actual = results
    assert len(actual) == len(expected), f"got {len(actual)} results, expected {len(expected)}"
    for pair in zip(actual, expected, strict=True):
        compare(*pair)
    print("The device agrees with the CPU.")
