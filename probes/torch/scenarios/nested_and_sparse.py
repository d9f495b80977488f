"""Scenarios for nested tensors, and for the tools that check sparse ones."""

from typing import Any

import torch

from probes.calls.helping import aided, within
from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario

_ROWS = [[1, 2], [3]]


def _holds_the_rows(nested: Any, device: str) -> bool:
    return nested.is_nested and is_on(nested, device) and list(map(values_of, aided(nested.unbind))) == _ROWS


@scenario("nested.nested_tensor")
def _rows_are_copied_into_one_tensor(device: str) -> None:
    nested = torch.nested.nested_tensor([put(row, device) for row in _ROWS], device=device)
    expect(_holds_the_rows(nested, device), "it holds the rows")


@scenario("nested.as_nested_tensor")
def _rows_are_joined_into_one_tensor(device: str) -> None:
    nested = torch.nested.as_nested_tensor([put(row, device) for row in _ROWS])
    expect(_holds_the_rows(nested, device), "it holds the rows")


@scenario("nested.to_padded_tensor")
def _rows_are_padded(device: str) -> None:
    nested = aided(torch.nested.nested_tensor, [put(row, device) for row in _ROWS], layout=torch.jagged)
    expect(values_of(torch.nested.to_padded_tensor(nested, 9.0)) == [[1, 2], [3, 9]], "the short row is padded")


@scenario("nested.nested_tensor_from_jagged")
def _values_are_cut_into_rows(device: str) -> None:
    nested = torch.nested.nested_tensor_from_jagged(put([1, 2, 3], device), put([0, 2, 3], device, torch.int64))
    expect(_holds_the_rows(nested, device), "it holds the rows between the offsets")


@scenario("nested.masked_select")
def _rows_are_selected(device: str) -> None:
    nested = torch.nested.masked_select(put([[1, 2], [9, 3]], device), put([[1, 1], [0, 1]], device, torch.bool))
    expect(_holds_the_rows(nested, device), "each row holds its selected values")


@scenario("nested.narrow")
def _rows_are_narrowed(device: str) -> None:
    starts, lengths = put([0, 1], device, torch.int64), put([2, 1], device, torch.int64)
    nested = torch.nested.narrow(put([[1, 2, 9], [9, 3, 9]], device), 1, starts, lengths, layout=torch.jagged)
    expect(_holds_the_rows(nested, device), "each row holds its own range")


def _refuses_a_bad_index(device: str) -> bool:
    indices, values = put([[5]], device, torch.int64), put([1], device)
    aided(torch.sparse_coo_tensor, indices, values, (6,))
    try:
        torch.sparse_coo_tensor(indices, values, (2,))
    except RuntimeError:
        return True
    return False


@scenario("sparse.check_sparse_tensor_invariants", "sparse.check_sparse_tensor_invariants: enable disable is_enabled")
def _sparse_indices_are_checked(device: str) -> None:
    checking = torch.sparse.check_sparse_tensor_invariants
    with checking(True):
        expect(_refuses_a_bad_index(device), "an index beyond the size is refused")
        expect(checking.is_enabled() is True, "it says that the checks are on")
        checking.disable()
        expect(not aided(checking.is_enabled), "it turns the checks off")
        checking.enable()
        expect(_refuses_a_bad_index(device), "an index beyond the size is refused")


@scenario("sparse.as_sparse_gradcheck")
def _a_sparse_gradient_is_checked(device: str) -> None:
    sparse = aided(put([1, 0], device, torch.float64).to_sparse).requires_grad_()
    gradcheck = torch.sparse.as_sparse_gradcheck(torch.autograd.gradcheck)
    with within(torch.enable_grad):
        expect(gradcheck(lambda tensor: tensor.to_dense(masked_grad=False), sparse), "a right gradient passes")
