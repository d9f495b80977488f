"""Cases for the APIs whose docstrings have no example that can be replayed or judged.

A recipe for `name` also serves `Tensor.name`, `linalg.name` and in-place forms that have none of their own.
"""

import copy
from typing import Any

import numpy as np
import paddle

from probes.cases.case import Case, Draw, call, exactly
from probes.cases.registry import Cases, Registry
from probes.cases.shared import SAMPLE_SIZE, category_weights

REGISTRY = Registry("paddle")
recipe = REGISTRY.recipe


def _on_tensor(*names: str) -> list[str]:
    return [f"Tensor.{name}" for name in names]


def _operators(*names: str) -> list[str]:
    return [f"Tensor.__{name}__" for name in names]


# Operators and conversions


@recipe(*_on_tensor("bfloat16", "half", "float16", "float", "float32", "double", "float64", "bool"))
@recipe(*_on_tensor("cfloat", "complex64", "cdouble", "complex128", "char", "int8", "short", "int16"))
@recipe(*_on_tensor("int", "int32", "long", "int64", "dim", "ndimension", "is_selected_rows", "value", "numpy"))
@recipe(*_operators("abs", "neg", "pos", "invert", "len", "array"), "nn.functional.gelu", "nn.functional.softplus")
@recipe("nn.functional.diag_embed", "linalg.diagonal", "fft.fftshift", "fft.ifftshift", "fft.ihfftn")
@recipe("assign", "is_tensor", "softmax", "view_as_real")
def _one_tensor(draw: Draw) -> list[Case]:
    return [call(draw(3, 4)), call(draw(2, 3, 3))]


@recipe(*_on_tensor("byte", "uint8"))
def _positive(draw: Draw) -> list[Case]:
    return [call(draw(3, 4, low=0))]


@recipe(*_operators("bool", "nonzero", "int", "long", "float", "complex", "index"))
def _one_value(draw: Draw) -> list[Case]:
    return [call(draw(low=1)), call(draw.of(0))]


@recipe(*_operators("add", "sub", "mul", "truediv", "div", "floordiv", "mod", "pow", "and", "or", "xor"))
@recipe(*_operators("radd", "rsub", "rmul", "rtruediv", "rdiv", "rfloordiv", "rmod", "rpow"))
@recipe(*_operators("eq", "ne", "lt", "le", "gt", "ge", "lshift", "rshift"), "true_divide", "Tensor.type_as")
@recipe("logical_and_", "logical_or_", "logical_xor_")
def _two_tensors(draw: Draw) -> list[Case]:
    return [call(draw(*shape, low=1, high=4), draw(3, low=1, high=3)) for shape in ((3,), (2, 3))]


@recipe(*_operators("rand", "ror", "rxor", "rlshift", "rrshift"))
def _tensor_and_number(draw: Draw) -> list[Case]:
    return [call(draw(2, 3, low=0, high=3), True if draw.dtype.name == "bool" else 5)]


@recipe(*_operators("matmul", "rmatmul"), "linalg.matmul")
def _matrices(draw: Draw) -> list[Case]:
    return [call(draw(4, 4), draw(4, 4)), call(draw(2, 3, 3), draw(3, 3))]


@recipe("Tensor.__getitem__")
def _get_item(draw: Draw) -> list[Case]:
    indices = 1, (slice(1, 3), slice(None, None, 2)), draw.indices(2, below=4), exactly([1, 0, 1, 0], "bool")
    return [call(draw(4, 5), index) for index in indices]


@recipe("Tensor.__setitem__")
def _set_item(draw: Draw) -> list[Case]:
    return [call(draw(4, 5), 1, draw(5)), call(draw(4, 5), slice(1, 3), draw(2, 5))]


# A shape is kept on the host by design, so its place is not compared.
recipe("shape", through=lambda api, tensor: api(tensor).numpy())(_one_tensor)
recipe("Tensor.__deepcopy__", through=lambda api, tensor: copy.deepcopy(tensor))(_one_tensor)


@recipe("Tensor.copy_")
def _copy(draw: Draw) -> list[Case]:
    return [call(draw(3, 4), draw(3, 4), True)]


@recipe("to_tensor", "tensor", "as_tensor", "asarray")
def _from_data(draw: Draw) -> list[Case]:
    return [call(draw(*shape).values.tolist(), dtype=draw.dtype) for shape in ((5,), (2, 3))]


# Random draws, large enough to show their distribution


@recipe("rand", "randn", "standard_normal", "uniform")
def _sized(draw: Draw) -> list[Case]:
    return [call([SAMPLE_SIZE], dtype=draw.dtype), call([64, SAMPLE_SIZE // 64], dtype=draw.dtype)]


@recipe("rand_like", "randn_like", "normal_", "uniform_", "exponential_", "cauchy_", "log_normal_", "bernoulli_")
@recipe(*(f"nn.functional.{name}" for name in ("dropout", "alpha_dropout", "rrelu")))
def _like(draw: Draw) -> list[Case]:
    return [call(draw(64, SAMPLE_SIZE // 64, low=-2, high=1))]


def _channels(spatial: int) -> Cases:
    return lambda draw: [call(draw(1, SAMPLE_SIZE, *[1] * spatial, low=1))]


recipe("nn.functional.dropout1d")(_channels(1))
recipe("nn.functional.dropout2d", "nn.functional.feature_alpha_dropout")(_channels(2))
recipe("nn.functional.dropout3d")(_channels(3))


@recipe("nn.functional.gumbel_softmax", through=lambda api, logits: api(logits)[:, 0])
def _logits(draw: Draw) -> list[Case]:
    return [call(draw.of([[1, 0, 2]] * SAMPLE_SIZE))]


@recipe("geometric_")
def _geometric(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE), 0.3)]


@recipe("randint")
def _randint(draw: Draw) -> list[Case]:
    return [call(0, 7, [SAMPLE_SIZE], dtype=draw.dtype)]


@recipe("randint_like", "Tensor.random_")
def _randint_like(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE), 0, 2 if draw.dtype.name == "bool" else 7)]


@recipe("randperm")
def _randperm(draw: Draw) -> list[Case]:
    return [call(50, dtype=draw.dtype), call(120, dtype=draw.dtype)]


@recipe("bernoulli")
def _probabilities(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE, low=0, high=0.4))]


@recipe("poisson", "standard_gamma")
def _rates(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE, low=1, high=5))]


@recipe("normal", "log_normal")
def _normal(draw: Draw) -> list[Case]:
    return [call(draw(SAMPLE_SIZE, low=0, high=1), draw(SAMPLE_SIZE, low=0.5, high=1))]


@recipe("binomial")
def _binomial(draw: Draw) -> list[Case]:
    return [call(draw.of([9] * SAMPLE_SIZE), draw(SAMPLE_SIZE, low=0.2, high=0.6))]


recipe("multinomial")(category_weights)


# Examples that repeat an index, leave the result undetermined, or are too large for a quick probe


@recipe("scatter")
def _scatter(draw: Draw) -> list[Case]:
    return [call(draw(5, 3), draw.indices(2, below=5), draw(2, 3), overwrite=flag) for flag in (True, False)]


@recipe("svd_lowrank", "pca_lowrank")
def _full_rank(draw: Draw) -> list[Case]:
    return [call(draw.of(draw(7, 4, low=-1, high=1).values + 5 * np.eye(7, 4)), q=4)]


@recipe("svd", "qr", "eig", "eigvals")
def _general_matrix(draw: Draw) -> list[Case]:
    return [call(draw.of(draw(*shape, low=-1, high=1).values + np.diag([2, 5, 9]))) for shape in ((3, 3), (2, 3, 3))]


@recipe("eigh")
def _hermitian(draw: Draw) -> list[Case]:
    half = draw(3, 3, low=-1, high=1).values.astype(complex)
    return [call(draw.of(half + half.conj().T + np.diag([2, 6, 11])))]


@recipe("nn.functional.grid_sample")
def _grid_sample(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 4, 4), draw(1, 3, 3, 2, low=-1, high=1), align_corners=flag) for flag in (True, False)]


@recipe("nn.functional.rms_norm")
def _rms_norm(draw: Draw) -> list[Case]:
    return [call(draw(3, 8), [8], draw(8))]


@recipe("nn.functional.fractional_max_pool2d")
def _fractional_2d(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 7, 7), output_size=3, random_u=0.3)]


@recipe("nn.functional.fractional_max_pool3d")
def _fractional_3d(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 5, 5, 5), output_size=2, random_u=0.3)]


@recipe("nn.functional.avg_pool1d")
def _pool_1d(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 8), 2), call(draw(2, 2, 9), 3, stride=2, padding=1)]


@recipe("nn.functional.lp_pool1d")
def _lp_pool_1d(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 8), 2, 3)]


@recipe("nn.functional.upsample")
def _upsample(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 3, 3), size=[6, 6], mode=mode) for mode in ("nearest", "bilinear")]


@recipe("nn.functional.scaled_dot_product_attention")
def _attention(draw: Draw) -> list[Case]:
    return [call(*(draw(1, 4, 2, 8, low=-1, high=1) for _ in range(3)), is_causal=flag) for flag in (False, True)]


@recipe("signal.stft", "Tensor.stft")
def _stft(draw: Draw) -> list[Case]:
    return [call(draw(2, 64), n_fft=16, onesided=False), call(draw(48), n_fft=8, center=False, onesided=False)]


@recipe("signal.istft", "Tensor.istft")
def _istft(draw: Draw) -> list[Case]:
    return [call(draw(2, 9, 7), n_fft=16), call(draw(2, 16, 9), n_fft=16, onesided=False, return_complex=True)]


@recipe("view_as_complex")
def _pairs(draw: Draw) -> list[Case]:
    return [call(draw(3, 2))]


@recipe("Tensor.item")
def _item(draw: Draw) -> list[Case]:
    return [call(draw(1)), call(draw(2, 3), 4)]


@recipe("nn.functional.unfold")
def _unfold(draw: Draw) -> list[Case]:
    return [call(draw(1, 2, 5, 5), [2, 2]), call(draw(2, 1, 6, 6), [3, 3], 2, 1)]


@recipe("nn.functional.hsigmoid_loss")
def _hierarchical_sigmoid(draw: Draw) -> list[Case]:
    return [call(draw(4, 3, low=-1, high=1), draw.indices(4, below=5), 5, draw(4, 3, low=-1, high=1))]


@recipe("nn.functional.dice_loss")
def _dice(draw: Draw) -> list[Case]:
    return [call(draw(4, 3, low=0, high=1), draw.indices(4, 1, below=3))]


@recipe("Tensor.set_value", through=lambda api, target, source: (api(target, source), target)[1])
def _set_value(draw: Draw) -> list[Case]:
    return [call(draw(3, 4), draw(3, 4))]


@recipe("Tensor.set_")
def _set(draw: Draw) -> list[Case]:
    return [call(draw(5), draw(2, 3))]


@recipe("Tensor.to_sparse_csr")
def _matrix(draw: Draw) -> list[Case]:
    return [call(draw(3, 4))]


def _from_dlpack(api: Any, tensor: Any) -> Any:
    return api(paddle.utils.dlpack.to_dlpack(tensor))


recipe("from_dlpack", through=_from_dlpack)(_one_tensor)
recipe("to_dlpack", through=lambda api, tensor: paddle.utils.dlpack.from_dlpack(api(tensor)))(_one_tensor)


def _of_sparse(api: Any, indices: Any, values: Any) -> Any:
    return api(paddle.sparse.sparse_coo_tensor(indices, values, [3, 4]))


def _of_compressed(api: Any, starts: Any, columns: Any, values: Any) -> Any:
    return api(paddle.sparse.sparse_csr_tensor(starts, columns, values, [3, 4]))


@recipe(*_on_tensor("indices", "values", "nnz", "to_dense", "coalesce", "is_sparse_coo"), through=_of_sparse)
@recipe("Tensor.is_coalesced", "Tensor.is_sparse", "Tensor.sparse_dim", "Tensor.dense_dim", through=_of_sparse)
def _coo(draw: Draw) -> list[Case]:
    return [call(exactly([[0, 1, 2], [2, 0, 3]], "int64"), draw(3))]


@recipe(*_on_tensor("crows", "cols", "is_sparse_csr"), through=_of_compressed)
def _csr(draw: Draw) -> list[Case]:
    return [call(exactly([0, 2, 2, 3], "int64"), exactly([0, 2, 1], "int64"), draw(3))]
