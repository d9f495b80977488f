"""Members of sparse tensors, whose cases give the tensor's parts, and dynamically quantized layers."""

from typing import Any

import torch

from probes.calls.helping import aided
from probes.cases.case import Case, Draw, call, exactly
from probes.torch.recipes.registry import any_tensor, recipe, under

recipe("Tensor.to_sparse_coo")(any_tensor)


def _of_coo(api: Any, indices: Any, values: Any, *args: Any) -> Any:
    """Give a sparse result by its parts. They are dense, so reading them asks for no sparse copy kernel."""
    result = api(aided(torch.sparse_coo_tensor, indices, values, (3, 4), device=values.device), *args)
    return (tuple(result.shape), result._indices(), result._values()) if isinstance(result, torch.Tensor) else result


def _coo(draw: Draw, *args: Any) -> list[Case]:
    return [call(exactly([[2, 0, 2], [1, 3, 1]], "int64"), draw(3), *args)]


recipe(*under("Tensor", "coalesce is_coalesced"), through=_of_coo)(_coo)
recipe(*under("Tensor", "sparse_resize_ sparse_resize_and_clear_"), through=_of_coo)(lambda d: _coo(d, (4, 5), 2, 0))


def _of_compressed(api: Any, starts: Any, places: Any, values: Any, layout: str) -> Any:
    options = {"layout": getattr(torch, layout), "device": values.device}
    return api(aided(torch.sparse_compressed_tensor, starts, places, values, (3, 3), **options))


def _compressed(draw: Draw, *layouts: str) -> list[Case]:
    return [call(exactly([0, 2, 2, 3], "int64"), exactly([0, 2, 1], "int64"), draw(3), layout) for layout in layouts]


recipe(*under("Tensor", "crow_indices col_indices"), through=_of_compressed)(lambda d: _compressed(d, "sparse_csr"))
recipe(*under("Tensor", "ccol_indices row_indices"), through=_of_compressed)(lambda d: _compressed(d, "sparse_csc"))


def _values_of_compressed(api: Any, starts: Any, places: Any, values: Any, layout: str) -> Any:
    made = api(starts, places, values, (3, 3), layout=getattr(torch, layout), device=values.device)
    return str(made.layout), tuple(made.shape), made.values()


recipe("sparse_compressed_tensor", through=_values_of_compressed)(lambda d: _compressed(d, "sparse_csr", "sparse_csc"))


def _quantized_layer(api: Any, values: Any) -> Any:
    """The weights are packed on the CPU, so both sides get the same ones from one seed."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        layer = getattr(torch.nn, api.__name__)(4, 4)
    layer.qconfig = torch.ao.quantization.default_dynamic_qconfig
    return api.from_float(layer).to(values.device)(values)


@recipe(*under("ao.nn.quantized.dynamic", "Linear RNNCell LSTMCell GRUCell"), through=_quantized_layer)
def _batch(draw: Draw) -> list[Case]:
    return [call(draw(3, 4))]


@recipe(*under("ao.nn.quantized.dynamic", "LSTM GRU"), through=_quantized_layer)
def _sequence(draw: Draw) -> list[Case]:
    return [call(draw(2, 3, 4))]
