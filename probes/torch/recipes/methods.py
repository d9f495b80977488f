"""Members of Tensor that are not a form of a torch function."""

from typing import Any

import torch

from probes.calls.helping import aided
from probes.cases.case import DEVICE, Case, Draw, DType, call, exactly
from probes.cases.shared import SAMPLE_SIZE
from probes.torch.recipes.registry import any_tensor, recipe, to_fill, under

_QUERIES = """
    is_quantized is_meta is_sparse is_sparse_csr is_mkldnn is_nested is_leaf is_contiguous
    ndim nbytes itemsize dim ndimension nelement element_size shape size stride storage_offset dim_order dtype layout
    dense_dim sparse_dim requires_grad retains_grad grad tolist zero_ to_dense detach_ data __len__
"""
# The answer differs from device to device, so only its type is compared.
recipe(*under("Tensor", "is_cuda is_xpu is_mps is_cpu"), through=lambda api, x: type(api(x)).__name__)(any_tensor)
recipe(*under("Tensor", _QUERIES))(any_tensor)
recipe(*under("Tensor", "__abs__ __neg__ __pos__ __invert__"))(any_tensor)
recipe("Tensor.numpy", through=lambda api, x: api(x, force=True))(any_tensor)
recipe("Tensor.as_subclass", through=lambda api, x: api(x, torch.Tensor))(any_tensor)
recipe("Tensor.is_set_to", through=lambda api, x: (api(x, x), api(x, x[0])))(any_tensor)
recipe(*under("Tensor", "uniform_ normal_ cauchy_ exponential_ bernoulli_"))(to_fill)


def _large(*args: Any) -> Any:
    return lambda draw: [call(draw(SAMPLE_SIZE), *args)]


recipe("Tensor.log_normal_")(_large(0.0, 0.25))
recipe("Tensor.geometric_")(_large(0.3))
recipe("Tensor.random_")(_large(2))


@recipe(*under("Tensor", "__bool__ __int__ __float__ __complex__ __index__ item"))
def _one_value(draw: Draw) -> list[Case]:
    return [call(draw(low=1)), call(draw.of([0]))]


_OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


@recipe(*(f"Tensor.__{form}{name}__" for name in _OPERATORS.split() for form in ("", "r", "i")))
@recipe(*under("Tensor", "__eq__ __ne__ __lt__ __le__ __gt__ __ge__ copy_"))
def _two_tensors(draw: Draw) -> list[Case]:
    pairs = [call(draw(*shape, low=1, high=4), draw(3, low=1, high=3)) for shape in ((3,), (2, 3))]
    return [*pairs, call(draw(2, 3, low=1, high=4), draw(2, 3, low=1, high=3))]


@recipe("Tensor.__matmul__", "Tensor.__rmatmul__")
def _matrices(draw: Draw) -> list[Case]:
    return [call(draw(4, 4), draw(4, 4)), call(draw(2, 3, 3), draw(3, 3))]


@recipe("Tensor.__setitem__")
def _set_item(draw: Draw) -> list[Case]:
    mask = exactly([True, False, True, False], "bool")
    return [call(draw(4, 5), index, draw(5)) for index in (1, slice(1, 3), draw.indices(2, below=4), mask)]


@recipe("Tensor.to")
def _to(draw: Draw) -> list[Case]:
    return [call(draw(2, 3), DEVICE, copy=True), call(exactly([[0, 1], [1, 0]], "int32"), draw.dtype)]


@recipe("Tensor.type")
def _type(draw: Draw) -> list[Case]:
    return [call(exactly([[0, 1], [1, 0]], "int32"), draw.dtype), call(draw(2, 3, low=0), DType("int32"))]


@recipe("Tensor.type_as")
def _type_as(draw: Draw) -> list[Case]:
    return [call(exactly([[0, 1], [1, 0]], "int32"), draw(3))]


@recipe("Tensor.new_tensor")
def _new_tensor(draw: Draw) -> list[Case]:
    return [call(draw(3), draw(2, 2).values.tolist())]


@recipe("Tensor.set_", "Tensor.resize_as_", "resize_as_")
def _another(draw: Draw) -> list[Case]:
    return [call(draw(5), draw(2, 3))]


@recipe("Tensor.resize_")
def _resize(draw: Draw) -> list[Case]:
    """The new size is never larger, so that every value is determined."""
    return [call(draw(3, 4), (2, 6)), call(draw(3, 4), (5,))]


@recipe("Tensor.fill_diagonal_")
def _fill_diagonal(draw: Draw) -> list[Case]:
    return [call(draw(3, 3), 1), call(draw(7, 3), 1, wrap=True)]


def _sparse_values(api: Any, *args: Any) -> Any:
    sparse = api(*args)
    return str(sparse.layout), sparse.values()


@recipe(*under("Tensor", "to_sparse to_sparse_coo to_sparse_csr to_sparse_csc"), through=_sparse_values)
def _matrix(draw: Draw) -> list[Case]:
    return [call(draw(4, 4))]


@recipe("Tensor.to_sparse_bsr", "Tensor.to_sparse_bsc", through=_sparse_values)
def _blocks(draw: Draw) -> list[Case]:
    return [call(draw(4, 4), (2, 2))]


recipe("Tensor.indices", "Tensor.values", through=lambda api, x: api(aided(x.to_sparse)))(_matrix)
recipe("Tensor.crow_indices", "Tensor.col_indices", through=lambda api, x: api(aided(x.to_sparse_csr)))(_matrix)
recipe("Tensor.sparse_mask", through=lambda api, x: api(x, aided(x.to_sparse)).values())(_matrix)


@recipe(
    *under("Tensor", "int_repr qscheme q_scale"),
    through=lambda api, x: api(aided(torch.quantize_per_tensor, x, 0.5, 9, torch.qint8)),
)
def _on_a_grid(draw: Draw) -> list[Case]:
    return [call(draw.of([[1, 2], [3, 0]]))]
