"""Functions of the `torch` namespace."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from probes.cases.case import DEVICE, Case, Draw, Tensor, call, exactly
from probes.cases.registry import Cases
from probes.cases.shared import SAMPLE_SIZE, category_weights
from probes.torch.recipes.registry import any_tensor, made, off_ties, recipe, to_fill


def _on_host(tensor: Tensor) -> Tensor:
    return replace(tensor, on_host=True)


# Properties of a tensor


recipe("is_tensor", "is_complex", "is_conj", "is_neg", "is_floating_point", "is_signed", "is_inference")(any_tensor)
recipe("numel", "detach", "detach_copy")(any_tensor)


@recipe("is_nonzero")
def _one_value(draw: Draw) -> list[Case]:
    return [call(draw.of([0])), call(draw.of([1])), call(draw.of([[1]]))]


@recipe("result_type", "is_same_size")
def _two_tensors(draw: Draw) -> list[Case]:
    return [call(draw(3), draw(3)), call(draw(2, 3), exactly([1, 2], "int32")), call(draw(3), exactly(2, "fp32"))]


# Creation


@recipe("tensor", "as_tensor", "asarray")
def _from_data(draw: Draw) -> list[Case]:
    return [made(draw, draw(5).values.tolist()), made(draw, draw(2, 3).values.tolist()), made(draw, draw(3, 2))]


def _from_numpy(api: Any, source: Any, device: str) -> Any:
    return api(source.numpy()).to(device)


def _frombuffer(api: Any, source: Any, device: str) -> Any:
    content = bytearray(source.view(torch.uint8).numpy().tobytes())
    return api(content, dtype=source.dtype).to(device)


@recipe("from_numpy", through=_from_numpy)
@recipe("frombuffer", through=_frombuffer)
def _host_memory(draw: Draw) -> list[Case]:
    """These make a host tensor, so the question is whether it then reaches the device."""
    return [call(_on_host(draw(6)), DEVICE), call(_on_host(draw(2, 4)), DEVICE)]


def _dlpack_round_trip(api: Any, tensor: Any) -> Any:
    return torch.from_dlpack(api(tensor))


recipe("from_dlpack")(any_tensor)
recipe("to_dlpack", through=_dlpack_round_trip)(any_tensor)


@recipe("range")
def _range(draw: Draw) -> list[Case]:
    return [made(draw, 1, 6), made(draw, 0, 20, 4), made(draw, 9, 3, -2)]


@recipe("hann_window", "hamming_window", "bartlett_window", "blackman_window", "kaiser_window")
def _window(draw: Draw) -> list[Case]:
    return [made(draw, 16), made(draw, 33, False)]


def _sobol_draw(api: Any, count: int, dtype: Any, device: str) -> Any:
    return api(torch.quasirandom.SobolEngine(3), count, dtype=dtype).to(device)


@recipe("quasirandom.SobolEngine.draw", through=_sobol_draw)
def _sobol(draw: Draw) -> list[Case]:
    return [made(draw, 8), made(draw, 33)]


# Sparse and quantised


def _sparse_parts(api: Any, *args: Any, device: str) -> Any:
    """The parts are dense, so reading them asks for no sparse copy kernel."""
    made = api(*args, device=device)
    parts: tuple[Any, ...]
    if made.layout is torch.sparse_coo:
        parts = made._indices(), made._values()
    elif made.layout in (torch.sparse_csr, torch.sparse_bsr):
        parts = made.crow_indices(), made.col_indices(), made.values()
    else:
        parts = made.ccol_indices(), made.row_indices(), made.values()
    return str(made.layout), tuple(made.shape), parts


@recipe("sparse_coo_tensor", through=_sparse_parts)
def _coo(draw: Draw) -> list[Case]:
    indices = exactly([[0, 1, 2], [2, 0, 3]], "int64")
    return [call(indices, draw(3), (3, 4), device=DEVICE), call(indices, draw(3, 2), (3, 4, 2), device=DEVICE)]


def _compressed(*block: int) -> Cases:
    size = (3 * block[0], 3 * block[1]) if block else (3, 3)
    starts, places = exactly([0, 2, 2, 3], "int64"), exactly([0, 2, 1], "int64")
    return lambda draw: [call(starts, places, draw(3, *block), size, device=DEVICE)]


recipe("sparse_csr_tensor", "sparse_csc_tensor", through=_sparse_parts)(_compressed())
recipe("sparse_bsr_tensor", "sparse_bsc_tensor", through=_sparse_parts)(_compressed(2, 2))


@recipe("quantize_per_tensor")
def _per_tensor(draw: Draw) -> list[Case]:
    return [call(off_ties(draw, 3, 4), 0.25, 40, torch.quint8), call(off_ties(draw, 7), 0.5, 0, torch.qint8)]


@recipe("quantize_per_channel")
def _per_channel(draw: Draw) -> list[Case]:
    scales, zeros = exactly([0.25, 0.5, 1], "fp32"), exactly([40, 20, 10], "int64")
    return [call(off_ties(draw, 3, 4), scales, zeros, 0, torch.quint8)]


recipe("dequantize")(any_tensor)


# Random draws, large enough to show their distribution


@recipe("rand", "randn")
def _sized(draw: Draw) -> list[Case]:
    return [made(draw, (SAMPLE_SIZE,)), made(draw, (64, SAMPLE_SIZE // 64))]


recipe("rand_like", "randn_like")(to_fill)


def _integer_bounds(draw: Draw) -> list[tuple[int, ...]]:
    return [(2,), (0, 2)] if draw.dtype.name == "bool" else [(7,), (3, 7)]


@recipe("randint")
def _randint(draw: Draw) -> list[Case]:
    return [made(draw, *bounds, (SAMPLE_SIZE,)) for bounds in _integer_bounds(draw)]


@recipe("randint_like")
def _randint_like(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE), *bounds) for bounds in _integer_bounds(draw)]


@recipe("randperm")
def _randperm(draw: Draw) -> list[Case]:
    return [made(draw, 50), made(draw, 120)]


@recipe("bernoulli")
def _probabilities(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE, low=0, high=0.4)), call(draw(64, SAMPLE_SIZE // 64, low=0.5, high=1))]


@recipe("poisson")
def _rates(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE, low=1, high=5)), call(draw(SAMPLE_SIZE, low=15, high=25))]


@recipe("normal")
def _normal(draw: Draw) -> list[Case]:
    mean, deviation = draw(SAMPLE_SIZE, low=1, high=2), draw(SAMPLE_SIZE, low=2, high=3)
    return [call(mean, deviation), call(mean, 2.0), call(-1.0, deviation), made(draw, 2.0, 3.0, (SAMPLE_SIZE,))]


recipe("multinomial")(category_weights)


# Others


@recipe("scatter")
def _scatter(draw: Draw) -> list[Case]:
    """OpInfo repeats indices, and then any of the writes may win."""
    rows = draw.indices(4, 3, below=5)
    columns = exactly(draw.indices(5, 2, below=4).values.T, "int64")
    return [
        call(draw(4, 5), 1, rows, draw(4, 3)),
        call(draw(4, 5), 0, columns, draw(2, 5)),
        call(draw(4, 5), -1, rows, 1),
        call(draw(2, 3, 6), 2, draw.indices(2, 3, 4, below=6), draw(2, 3, 4)),
        call(draw(4, 5), 1, rows, 1, reduce="add"),
    ]


@recipe("slogdet", "det")
def _square(draw: Draw) -> list[Case]:
    shapes = ((3, 3), (2, 4, 4))
    return [call(draw.of(draw(*shape, low=-1, high=1).values + 5 * np.eye(shape[-1]))) for shape in shapes]


@recipe("svd_lowrank", "pca_lowrank")
def _full_rank(draw: Draw) -> list[Case]:
    """With `q` at the full rank, the random projection leaves the result determined."""
    return [call(draw.of(draw(7, 4, low=-1, high=1).values + 5 * np.eye(7, 4)), q=4)]


@recipe("_foreach_mm")
def _matrix_lists(draw: Draw) -> list[Case]:
    return [call([draw(3, 4), draw(2, 2)], [draw(4, 2), draw(2, 5)])]


@recipe("vander")
def _vander(draw: Draw) -> list[Case]:
    return [call(draw(4, low=-3, high=3)), call(draw(3, low=-3, high=3), N=4, increasing=True)]
