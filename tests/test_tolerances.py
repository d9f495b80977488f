"""The comparison of values, tested directly. A run on the CPU stops at bit equality, and never reaches it."""

import numpy as np
import pytest

from probes.calls.execution import Result
from probes.cases.case import Draw, Tensor, call, exactly
from probes.cases.numerics import at_precision, epsilon, widest
from probes.cases.recipe import Judge
from probes.judge.comparison import Comparison
from probes.judge.tolerance import wide

FLOATS = ["bf16", "fp16", "fp32", "fp64", "complex64", "complex128"]
LEAST_ULPS = {"bf16": 3, "fp16": 3, "fp32": 256, "fp64": 4096, "complex64": 256, "complex128": 4096}


def on_cpu(function, case):
    """Stands in for a CPU that computes exactly, and rounds once."""
    (operand,) = case.args
    return [exactly(function(wide(operand.values)), operand.dtype)]


def mismatch(function, operand, on_device, dtype=None, **options):
    """`on_device` makes the device's values from the CPU's."""
    case, judge = call(operand), options.pop("judge", Judge())
    expected = on_cpu(function, case)
    actual = [exactly(on_device(wide(expected[0].values)), dtype or operand.dtype)]
    comparison = Comparison(case, operand.dtype, judge, lambda other: on_cpu(function, other), **options)
    with np.errstate(all="ignore"):
        return comparison.mismatch(Result("tensor", expected), Result("tensor", actual))


def status(*arguments, **options):
    found = mismatch(*arguments, **options)
    return str(found.status) if found else "supported"


def operand(dtype, size=64):
    return Draw(dtype, 0)(size, low=1, high=2)


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_error_within_the_least_tolerance_passes_and_a_far_larger_one_does_not(dtype):
    step = LEAST_ULPS[dtype] * epsilon(dtype)
    assert status(np.sqrt, operand(dtype), lambda right: right * (1 + step / 2)) == "supported"
    assert status(np.sqrt, operand(dtype), lambda right: right * (1 + 4 * step)) != "supported"
    assert status(np.sqrt, operand(dtype), lambda right: right * 1.25) == "wrong"


@pytest.mark.parametrize(
    ("dtype", "lower"), [("fp64", "fp32"), ("fp64", "bf16"), ("fp32", "fp16"), ("fp32", "bf16"), ("complex128", "fp32")]
)
def test_a_result_that_went_through_a_narrower_type_is_a_downcast(dtype, lower):
    found = mismatch(np.sqrt, operand(dtype), lambda right: at_precision(right, lower))
    assert (found.status, found.message) == ("downcast", f"accurate only to {lower}")


def test_an_error_of_one_percent_is_not_taken_for_rounding_to_a_half_type():
    assert status(np.sqrt, operand("fp32"), lambda right: right * 1.01) == "wrong"


def test_one_wrong_element_is_found_and_counted():
    found = mismatch(np.sqrt, operand("fp32"), lambda right: np.where(np.arange(64) == 63, right + 0.5, right))
    assert (found.status, found.difference.elements, found.difference.of) == ("wrong", 1, 64)
    assert float(found.difference.max_abs) == pytest.approx(0.5)


def test_a_function_that_magnifies_the_last_bit_of_its_input_is_allowed_that_much():
    def off(right):
        return right * (1 + 2000 * epsilon("fp32"))

    near_one = Draw("fp32", 0)(64, low=1, high=1.001)
    assert status(lambda x: x**1000, near_one, off) == "supported"
    assert status(lambda x: x, near_one, off) != "supported"


def test_a_long_sum_is_allowed_the_rounding_of_each_term():
    def off(right):
        return right * (1 + 1000 * epsilon("fp32"))

    assert status(np.sum, operand("fp32", 4096), off) == "supported"
    assert status(np.sum, operand("fp32", 64), off) != "supported"


def test_the_allowance_for_a_long_input_hides_no_downcast():
    assert status(np.sqrt, operand("fp32", 1 << 14), lambda right: at_precision(right, "fp16")) == "downcast"


def test_a_single_result_that_is_left_after_cancellation_is_judged_at_the_size_of_its_terms():
    terms = exactly([1000, -1000, 0.001], "fp32")
    assert status(np.sum, terms, lambda right: right + 1e-3) == "supported"
    assert status(np.sum, terms, lambda right: right + 10) == "wrong"


def test_a_gradient_is_allowed_the_rounding_of_its_upstream_gradient():
    def off(right):
        return right + 4 * epsilon("fp32")

    assert status(lambda x: x / 1e4, operand("fp32"), off, judge=Judge(gradient=True)) == "supported"
    assert status(lambda x: x / 1e4, operand("fp32"), off) != "supported"


def test_an_api_that_computes_in_a_narrower_type_everywhere_is_judged_in_that_type():
    judge = Judge(precision="fp32")
    assert status(np.sqrt, operand("fp64"), lambda right: at_precision(right, "fp32"), judge=judge) == "supported"


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_nan_or_inf_must_be_where_the_cpu_has_it_unless_the_device_saturates(special):
    values = exactly([1, special, 3], "fp32")
    assert status(np.positive, values, lambda right: right * (1 + epsilon("fp32"))) == "supported"
    assert status(np.positive, values, lambda right: np.roll(right, 1)) == "wrong"
    assert status(np.positive, values, lambda right: np.nan_to_num(right, posinf=3e38)) == "wrong"
    assert status(np.positive, values, lambda right: np.nan_to_num(right, posinf=3e38), saturates=True) == "supported"


def test_a_subnormal_may_be_flushed_to_zero():
    assert status(np.positive, exactly([1e-40, 2e-40], "fp32"), np.zeros_like) == "supported"


def test_integers_must_be_equal_however_large():
    results = [Result("tensor", [Tensor(np.array([2**62 + off, 1]), "int64")]) for off in (0, 1)]
    found = Comparison(call(), "int64", Judge(), lambda case: None).mismatch(*results)
    assert (found.status, float(found.difference.max_abs)) == ("wrong", 1)


@pytest.mark.parametrize(
    ("dtype", "change", "expected"),
    [
        ("fp32", lambda right: right[None], ("wrong", "shape")),
        (widest("fp32"), lambda right: right, ("wrong", "dtype")),
        ("int32", lambda right: right, ("wrong", "dtype")),
        ("fp16", lambda right: right, ("downcast", "dtype")),
        ("fp16", lambda right: -right, ("wrong", "values")),
    ],
)
def test_shape_and_dtype_are_compared_before_values(dtype, change, expected):
    found = mismatch(np.sqrt, operand("fp32"), change, dtype)
    assert (found.status, found.reason) == expected
