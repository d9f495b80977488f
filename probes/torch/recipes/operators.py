"""The operators that `nn.functional` wraps, under their own names in `torch`, where the arguments differ."""

from typing import Any

import numpy as np

from probes.cases.case import Case, Draw, Tensor, call, exactly
from probes.cases.registry import Cases
from probes.cases.shared import SAMPLE_SIZE
from probes.torch.recipes.registry import off_ties, recipe, to_fill


def _small(draw: Draw, *shape: int) -> Tensor:
    return draw(*shape, low=-1, high=1)


def _positive(draw: Draw, *shape: int) -> Tensor:
    return draw(*shape, low=1, high=2)


def _distinct(draw: Draw, *shape: int) -> Tensor:
    """Return values with no ties, so that the place of a maximum is determined."""
    return draw.of(draw.random.permutation(int(np.prod(shape))).reshape(shape))


def _filled(*args: Any) -> Cases:
    return lambda draw: [call(*case.args, *args) for case in to_fill(draw)]


# Random


recipe("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout", "native_dropout")(_filled(0.25, True))
recipe("rrelu")(_filled(0.125, 0.5, True))


@recipe("binomial")
def _trials(draw: Draw) -> list[Case]:
    return [call(draw.of([count] * SAMPLE_SIZE), draw(SAMPLE_SIZE, low=0.2, high=0.6)) for count in (5, 60)]


# Pooling, convolution and sampling


def _pooled(dimensions: int) -> Cases:
    shape = (1, 2, *(3, 4, 5)[-dimensions:])
    return lambda draw: [call(_distinct(draw, *shape), 2), call(_distinct(draw, *shape), 3, 2, 1, 1, True)]


for _dimensions in (1, 2, 3):
    recipe(f"max_pool{_dimensions}d")(_pooled(_dimensions))


@recipe("adaptive_max_pool1d")
def _adaptive(draw: Draw) -> list[Case]:
    return [call(_distinct(draw, 2, 3, 8), 4), call(_distinct(draw, 3, 7), 3)]


@recipe("convolution")
def _convolution(draw: Draw) -> list[Case]:
    image = _small(draw, 2, 4, 5, 5)
    return [
        call(image, _small(draw, 6, 4, 3, 3), _small(draw, 6), (1, 1), (1, 1), (1, 1), False, (0, 0), 1),
        call(image, _small(draw, 4, 3, 2, 2), None, (2, 2), (0, 0), (1, 1), True, (1, 1), 2),
        call(_small(draw, 2, 4, 9), _small(draw, 2, 2, 3), None, (2,), (0,), (2,), False, (0,), 2),
    ]


@recipe("conv_tbc", "nn.functional.conv_tbc")
def _time_first(draw: Draw) -> list[Case]:
    return [call(_small(draw, 6, 2, 3), _small(draw, 3, 3, 4), _small(draw, 4), pad) for pad in (0, 1)]


@recipe("affine_grid_generator")
def _affine_grid(draw: Draw) -> list[Case]:
    return [call(_small(draw, 2, 2, 3), (2, 1, 4, 5), aligned) for aligned in (False, True)]


@recipe("grid_sampler")
def _grid(draw: Draw) -> list[Case]:
    """The points lie inside cells, since the gradient jumps at their edges."""
    points = draw.of(draw.random.choice([-0.75, -0.25, 0.25, 0.75], (2, 3, 3, 2)))
    return [call(_positive(draw, 2, 2, 5, 5), points, 0, padding, True) for padding in (0, 1)]


@recipe("native_channel_shuffle")
def _shuffle(draw: Draw) -> list[Case]:
    return [call(draw(2, 6, 3, 3), 2), call(draw(1, 6, 4), 3)]


# Normalisation and norms


@recipe("batch_norm", "instance_norm")
def _normalised(draw: Draw) -> list[Case]:
    batch, weight, bias = draw(4, 3, 8), _positive(draw, 3), _small(draw, 3)
    return [
        call(batch, weight, bias, None, None, True, 0.1, 1e-5, False),
        call(batch, weight, bias, _small(draw, 3), _positive(draw, 3), False, 0.1, 1e-5, False),
    ]


@recipe("frobenius_norm")
def _frobenius(draw: Draw) -> list[Case]:
    return [call(draw(3, 4), (0, 1)), call(draw(2, 3, 4), (2,), True)]


@recipe("norm_except_dim")
def _all_but_one(draw: Draw) -> list[Case]:
    return [call(draw(3, 4)), call(draw(2, 3, 4), 1, 2)]


@recipe("nuclear_norm")
def _nuclear(draw: Draw) -> list[Case]:
    return [call(draw.of(_small(draw, 4, 3).values + 5 * np.eye(4, 3)))]


# Losses, with no reduction and with the mean


def _loss(operands: Cases) -> Cases:
    return lambda draw: [call(*case.args, reduction=reduction) for reduction in (0, 1) for case in operands(draw)]


def _signs(draw: Draw) -> Tensor:
    return draw.of([1, -1, 1, -1])


_LOSSES: dict[str, Cases] = {
    "binary_cross_entropy_with_logits": lambda draw: [call(_small(draw, 3, 4), draw(3, 4, low=0, high=1))],
    "cosine_embedding_loss": lambda draw: [call(_positive(draw, 4, 5), _positive(draw, 4, 5), _signs(draw))],
    "hinge_embedding_loss": lambda draw: [call(_positive(draw, 4), _signs(draw), 3.0)],
    "kl_div": lambda draw: [call(draw(3, 4, low=-4, high=-2), draw(3, 4, low=0.5, high=1))],
    "margin_ranking_loss": lambda draw: [call(_positive(draw, 4), _positive(draw, 4), _signs(draw), 3.0)],
    "poisson_nll_loss": lambda draw: [call(draw(3, 4, low=-2, high=0), _positive(draw, 3, 4), True, False, 1e-8)],
    "triplet_margin_loss": lambda draw: [call(_small(draw, 3, 4), draw(3, 4, low=4), draw(3, 4, low=2, high=3))],
}
for _name, _operands in _LOSSES.items():
    recipe(_name)(_loss(_operands))


# Recurrent layers


def _recurrent(gates: int, is_cell: bool) -> Cases:
    def cases(draw: Draw) -> list[Case]:
        weights = [draw(4 * gates, *columns, low=-0.5, high=0.5) for columns in ((3,), (4,), (), ())]
        shape = (2, 4) if is_cell else (1, 2, 4)
        # Only an LSTM has four gates, and its state has two parts.
        state = [_small(draw, *shape), _small(draw, *shape)] if gates == 4 else _small(draw, *shape)
        if is_cell:
            return [call(_small(draw, 2, 3), state, *weights)]
        return [call(_small(draw, 3, 2, 3), state, weights, True, 1, 0.0, True, False, False)]

    return cases


for _name, _gates in {"rnn_tanh": 1, "rnn_relu": 1, "gru": 3, "lstm": 4}.items():
    recipe(_name)(_recurrent(_gates, is_cell=False))
    recipe(f"{_name}_cell")(_recurrent(_gates, is_cell=True))


# Others


@recipe("embedding")
def _rows(draw: Draw) -> list[Case]:
    return [call(draw(6, 3), draw.indices(2, 4, below=6)), call(draw(6, 3), exactly([5, 0, 5], "int32"), 0)]


@recipe("fake_quantize_per_tensor_affine")
def _fake_per_tensor(draw: Draw) -> list[Case]:
    return [call(off_ties(draw, 3, 4), 0.25, 10, 0, 31)]


@recipe("fake_quantize_per_channel_affine")
def _fake_per_channel(draw: Draw) -> list[Case]:
    scales, zeros = exactly([0.25, 0.5, 1], "fp32"), exactly([10, 8, 4], "int32")
    return [call(off_ties(draw, 3, 4), scales, zeros, 0, 0, 31)]


@recipe("chain_matmul")
def _chain(draw: Draw) -> list[Case]:
    return [call(_positive(draw, 2, 3), _positive(draw, 3, 4), _positive(draw, 4, 2))]


@recipe("unsafe_split_with_sizes")
def _split(draw: Draw) -> list[Case]:
    return [call(draw(5, 2), (2, 3)), call(draw(2, 4), (1, 3), 1)]


@recipe("_foreach_copy_")
def _copies(draw: Draw) -> list[Case]:
    return [call([draw(3), draw(2, 4)], [draw(3), draw(2, 4)])]
