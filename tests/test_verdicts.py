"""Each status and its evidence, from one probe of a device with many faults."""

import re

import pytest

from tests.commands import fault, probe

FAULTS = [
    fault("sin", "wrong", "float32", size=0.01),
    fault("cos", "downcast", "float64"),
    fault("tan", "narrowed", "float64"),
    fault("exp", "misshapen", "float32"),
    fault("erf", "unsupported", "float64"),
    fault("tanh", "limited"),
    fault("sinh", "sparse_refusal"),
    fault("cosh", "out_of_memory"),
    fault("asin", "broken_install", "float32"),
    fault("asin", "broken_install", "float64", text="EC0010: Failed to import Python module [No module named 'scipy']"),
    fault("asin", "no_binary_for_dtype", "int64"),
    fault("acos", "device_fault", "float32"),
    fault("atan", "chatty"),
    fault("argsort", "wrong"),
    fault("sort", "wrong", "int64"),
    fault("rand", "wrong"),
    fault("clone", "unsupported"),
    fault("add", "wrong"),  # the first canary
]
APIS = [*(planted["kernel"] for planted in FAULTS), "no_grad", "ceil", "abs", "conv2d"]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    plan = {"faults": FAULTS, "extra_dtypes": {"abs": ["bool"]}, "refused_dtypes": ["complex128"]}
    run = probe(tmp_path_factory.mktemp("run"), APIS, ["fp32", "fp64", "int64", "bool", "complex128"], npu=plan)
    return {
        (api.removeprefix("torch."), dtype): cell for api, row in run.results.items() for dtype, cell in row.items()
    }


@pytest.mark.parametrize(
    ("api", "dtype", "status", "reason"),
    [
        ("sin", "fp32", "wrong", "values"),
        ("sin", "fp64", "supported", None),
        ("cos", "fp64", "downcast", "values"),
        ("tan", "fp64", "downcast", "dtype"),
        ("exp", "fp32", "wrong", "shape"),
        ("erf", "fp64", "unsupported", None),
        ("tanh", "fp32", "limited", None),
        ("sinh", "fp32", "unsupported", None),
        ("cosh", "fp32", "untested", "out_of_memory"),
        ("asin", "fp32", "untested", "broken_install"),
        ("asin", "fp64", "untested", "broken_install"),
        ("asin", "int64", "unsupported", None),
        ("acos", "fp32", "crash", "device_unusable"),
        ("acos", "fp64", "supported", None),
        ("atan", "fp32", "supported", None),
        ("sort", "int64", "wrong", "values"),
        ("rand", "fp32", "wrong", "distribution"),
        ("add", "fp32", "wrong", "values"),
        ("no_grad", "", "untested", "input_failed"),
        ("ceil", "bool", "not_applicable", None),
        ("sin", "complex128", "unsupported", "dtype_unavailable"),
        ("ceil", "complex128", "not_applicable", None),
        ("conv2d", "fp32", "supported", None),  # only with HF32 off
    ],
)
def test_status(cells, api, dtype, status, reason):
    assert (cells[api, dtype].status, cells[api, dtype].reason) == (status, reason)


def test_a_wrong_cell_has_its_case_and_the_size_of_the_difference(cells):
    cell = cells["sin", "fp32"]
    assert cell.case.startswith("tensor[")
    assert float(cell.difference.max_rel) == pytest.approx(0.01, rel=0.01)


def test_a_dtype_that_only_the_device_takes_is_checked_in_a_wider_one(cells):
    assert cells["abs", "bool"].status == "supported"
    assert cells["abs", "bool"].device_only


def test_errors_keep_their_useful_sentence_and_lose_what_varies(cells):
    message = cells["erf", "fp64"].message
    assert "call aclnnErf failed, error code is 161002" in message
    assert "not implemented for DT_DOUBLE" in message
    assert not re.search(r"PID|\d\d:\d\d|0x|\.cpp|LINE", message)
    assert "MiB" not in cells["cosh", "fp32"].message
