"""Functions of `nn.functional`, `nn.init`, `nn.utils.rnn` and `fft` that need cases of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from probes.cases.case import Case, Draw, Tensor, call, exactly
from probes.cases.registry import Cases
from probes.cases.shared import SAMPLE_SIZE
from probes.torch.recipes.registry import made, recipe, to_fill, under


def _functional(names: str, through: Any = None) -> Callable[[Cases], Cases]:
    return recipe(*under("nn.functional", names), through=through)


def _image(spatial: int, *args: Any, **kwargs: Any) -> Cases:
    return lambda draw: [call(draw(*batch, 4, *[6] * spatial, low=0), *args, **kwargs) for batch in ((1,), (2,))]


def _channels(spatial: int, **kwargs: Any) -> Cases:
    return lambda draw: [call(draw(1, SAMPLE_SIZE, *[1] * spatial, low=1), **kwargs)]


def _fractional(spatial: int) -> Cases:
    """With its random numbers given, the result is determined."""
    return lambda draw: [
        call(draw(1, 2, *[7] * spatial), 2, output_size=3, _random_samples=draw(1, 2, spatial, low=0, high=0.9))
    ]


for _rank in (1, 2, 3):
    _functional(f"lp_pool{_rank}d")(_image(_rank, 2, 2))
    _functional(f"dropout{_rank}d")(_channels(_rank))
for _rank in (2, 3):
    _functional(f"fractional_max_pool{_rank}d")(_fractional(_rank))
_functional("dropout")(to_fill)
_functional("alpha_dropout feature_alpha_dropout rrelu")(_channels(1, training=True))
_functional("upsample upsample_nearest upsample_bilinear")(_image(2, scale_factor=2))
_functional("native_channel_shuffle")(_image(2, 2))


@_functional("gumbel_softmax", through=lambda api, logits: api(logits)[:, 0])
def _logits(draw: Draw) -> list[Case]:
    return [call(draw.of([[1, 0, 2]] * SAMPLE_SIZE))]


@_functional("linear_cross_entropy")
def _linear_cross_entropy(draw: Draw) -> list[Case]:
    """OpInfo's logits run to the hundreds, where a half type's rounding decides the loss."""
    operands = draw(4, 3, low=-1, high=1), draw(5, 3, low=-1, high=1), draw.indices(4, below=5)
    return [call(*operands, reduction=reduction) for reduction in ("mean", "sum", "none")]


@_functional("fold")
def _fold(draw: Draw) -> list[Case]:
    return [call(draw(1, 8, 12), (4, 5), (2, 2)), call(draw(2, 9, 4), (5, 5), 3, stride=2)]


@_functional("affine_grid")
def _affine_grid(draw: Draw) -> list[Case]:
    return [call(draw(2, 2, 3), [2, 1, 3, 4], align_corners=flag) for flag in (True, False)]


@_functional("scaled_dot_product_attention")
def _attention(draw: Draw) -> list[Case]:
    def operands() -> list[Tensor]:
        return [draw(2, 2, 4, 8, low=-1, high=1) for _ in range(3)]

    mask = exactly(np.tri(4), "bool")
    return [call(*operands()), call(*operands(), is_causal=True), call(*operands(), attn_mask=mask, scale=0.5)]


@recipe("fft.fftfreq", "fft.rfftfreq")
def _frequencies(draw: Draw) -> list[Case]:
    return [made(draw, 8), made(draw, 7, 0.5)]


# nn.init

_RANDOM_INITS = "uniform_ normal_ trunc_normal_ xavier_uniform_ xavier_normal_ kaiming_uniform_ kaiming_normal_"
recipe(*under("nn.init", _RANDOM_INITS))(to_fill)
recipe(*under("nn.init", "ones_ zeros_ dirac_"))(_image(2))
recipe("nn.init.constant_")(_image(1, 1))
recipe("nn.init.eye_")(_image(0))
recipe("nn.init.sparse_")(lambda draw: [call(draw(SAMPLE_SIZE // 4, 4), 0.25, 1.0)])
recipe("nn.init.orthogonal_")(lambda draw: [call(draw(5, 3)), call(draw(4, 4))])


# nn.utils.rnn

_RNN = torch.nn.utils.rnn


def _sequences(draw: Draw) -> list[Case]:
    return [call([draw(4, 2), draw(3, 2), draw(1, 2)])]


def _padded(draw: Draw) -> list[Case]:
    return [call(draw(4, 3, 2), [4, 3, 1])]


def _unpad(api: Any, padded: Any, lengths: list[int]) -> Any:
    return api(padded, torch.tensor(lengths))


def _unpacking(api: Any, padded: Any, lengths: list[int]) -> Any:
    return api(_RNN.pack_padded_sequence(padded, lengths))[0]


recipe("nn.utils.rnn.pad_sequence")(_sequences)
recipe("nn.utils.rnn.pack_sequence", through=lambda api, sequences: api(sequences).data)(_sequences)
recipe("nn.utils.rnn.pack_padded_sequence", through=lambda api, *args: api(*args).data)(_padded)
recipe("nn.utils.rnn.pad_packed_sequence", "nn.utils.rnn.unpack_sequence", through=_unpacking)(_padded)
recipe("nn.utils.rnn.unpad_sequence", through=_unpad)(_padded)


# nn.utils


def _clipping(api: Any, parameter: Any, gradient: Any, bound: float) -> Any:
    parameter.requires_grad_().grad = gradient
    api([parameter], bound)
    return parameter.grad


@recipe(*under("nn.utils", "clip_grad_norm_ clip_grad_norm clip_grad_value_"), through=_clipping)
def _gradients(draw: Draw) -> list[Case]:
    return [call(draw(3, 4), draw(3, 4), 2.0)]


def _scattering(api: Any, vector: Any, parameters: Any) -> Any:
    api(vector, parameters)
    return parameters


recipe("nn.utils.parameters_to_vector")(_sequences)
recipe("nn.utils.vector_to_parameters", through=_scattering)(lambda draw: [call(draw(10), [draw(2, 3), draw(4)])])
