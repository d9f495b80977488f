"""Calls that models really make, and that torch's own samples lack. They are tried beside the ordinary cases.

The first three of each API are also grown along every axis. The first axis of a sequence is always its batch.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from probes.cases.case import Case, Draw, Tensor, call, exactly
from probes.cases.registry import Cases
from probes.torch import modules
from probes.torch.inventory import resolve
from probes.torch.modules import constructed_with

_BATCH, _HEADS, _QUERIES, _KEYS, _WIDTH = 2, 4, 3, 5, 8  # They differ, so that each axis can be told from the others.
_HEAD_SIZES = (64, 80, 96, 128, 256)


def _small(draw: Draw, *shape: int) -> Tensor:
    """Larger values saturate gates and softmaxes, and leave only rounding to compare."""
    return draw(*shape, low=-1, high=1)


def _kept(*shape: int) -> Tensor:
    """Return a mask that keeps the first few keys in each row."""
    lengths = 2 + np.arange(np.prod(shape[:-1])).reshape(*shape[:-1], 1) % (shape[-1] - 1)
    return exactly(np.arange(shape[-1]) < lengths, "bool")


def _padding(*shape: int) -> Tensor:
    return exactly(~_kept(*shape).values, "bool")


def _attention(draw: Draw) -> list[Case]:
    def operands(size: int = _WIDTH, key_heads: int = _HEADS, queries: int = _QUERIES) -> list[Tensor]:
        keys = [_small(draw, _BATCH, key_heads, _KEYS, size) for _ in range(2)]
        return [_small(draw, _BATCH, _HEADS, queries, size), *keys]

    padding = _kept(_BATCH, 1, 1, _KEYS)
    return [
        call(*operands(), attn_mask=padding),
        call(*operands(), is_causal=True),
        call(*operands(key_heads=2), enable_gqa=True),
        call(*operands(), attn_mask=_kept(_BATCH, _HEADS, _QUERIES, _KEYS)),
        call(*operands(), attn_mask=_kept(_BATCH, 1, _QUERIES, _KEYS)),
        call(*operands(), attn_mask=draw.of(np.where(padding.values, 0, -100))),
        call(*operands(queries=1), attn_mask=padding),  # A decoder asks for one token at a time.
        *(call(*operands(size, queries=_KEYS), is_causal=True) for size in _HEAD_SIZES),
    ]


def _multihead(draw: Draw) -> list[Case]:
    layer = constructed_with(_WIDTH, 2, batch_first=True)
    query, keys = _small(draw, _BATCH, _QUERIES, _WIDTH), [_small(draw, _BATCH, _KEYS, _WIDTH) for _ in range(2)]
    return [
        layer(query, *keys, key_padding_mask=_padding(_BATCH, _KEYS), need_weights=False),
        layer(query, *keys, attn_mask=exactly(np.tri(_QUERIES, _KEYS) == 0, "bool"), need_weights=False),
    ]


def _encoder_layer(draw: Draw) -> list[Case]:
    layer = constructed_with(_WIDTH, 1, 16, batch_first=True)
    return [layer(_small(draw, _BATCH, _KEYS, _WIDTH), src_key_padding_mask=_padding(_BATCH, _KEYS))]


def _decoder_layer(draw: Draw) -> list[Case]:
    layer = constructed_with(_WIDTH, 1, 16, batch_first=True)
    target, memory = (_small(draw, _BATCH, length, _WIDTH) for length in (_QUERIES, _KEYS))
    return [layer(target, memory, tgt_mask=exactly(np.tri(_QUERIES) == 0, "bool"), tgt_is_causal=True)]


def _recurrent(states: int, draw: Draw) -> list[Case]:
    def first_state(layers: int) -> Any:
        parts = tuple(_small(draw, layers, _BATCH, 6) for _ in range(states))
        return parts if states > 1 else parts[0]

    deep = constructed_with(_WIDTH, 6, num_layers=2, bidirectional=True, batch_first=True)
    return [
        constructed_with(_WIDTH, 6, batch_first=True)(_small(draw, _BATCH, _KEYS, _WIDTH)),
        constructed_with(_WIDTH, 6)(_small(draw, _KEYS, _BATCH, _WIDTH), first_state(1)),
        deep(_small(draw, _BATCH, _KEYS, _WIDTH), first_state(4)),
    ]


def _cell(draw: Draw) -> list[Case]:
    return [constructed_with(_WIDTH, 6)(_small(draw, _QUERIES, _WIDTH))]


# These are grouped, depthwise and strided. Each has its input channels, output channels, kernel size and options.
_CONVOLUTIONS: list[tuple[int, int, int, dict[str, int]]] = [
    (4, 6, 3, {"padding": 1, "groups": 2}),
    (4, 4, 3, {"padding": 1, "groups": 4}),
    (4, 6, 1, {"stride": 2}),
]


def _convolution(spatial: int, transposed: bool, draw: Draw) -> list[Case]:
    def weight(given: int, made: int, size: int, groups: int) -> Tensor:
        channels = (given, made // groups) if transposed else (made, given // groups)
        return _small(draw, *channels, *[size] * spatial)

    return [
        call(draw(_BATCH, given, *[5] * spatial), weight(given, made, size, options.get("groups", 1)), **options)
        for given, made, size, options in _CONVOLUTIONS
    ]


def _convolution_layer(spatial: int, draw: Draw) -> list[Case]:
    return [
        constructed_with(given, made, size, **options)(draw(_BATCH, given, *[5] * spatial))
        for given, made, size, options in _CONVOLUTIONS
    ]


def _indices(draw: Draw) -> list[Any]:
    """Return one index for each way of indexing a 4x5 tensor."""
    rows, mask = draw.indices(2, below=4), exactly([True, False, True, False], "bool")
    return [1, slice(1, 3), rows, mask, (Ellipsis, None), (slice(None), rows), (rows, draw.indices(2, below=5))]


def _moving(draw: Draw) -> list[Case]:
    return [call(draw(2, 3, 4, 5), memory_format=torch.channels_last)]


_FUNCTIONS: dict[str, Cases] = {
    "nn.functional.scaled_dot_product_attention": _attention,
    **{
        f"nn.functional.conv{kind}{spatial}d": partial(_convolution, spatial, bool(kind))
        for kind in ("", "_transpose")
        for spatial in (1, 2, 3)
    },
    "Tensor.__getitem__": lambda draw: [call(draw(4, 5), index) for index in _indices(draw)],
    "Tensor.__setitem__": lambda draw: [call(draw(4, 5), index, draw(1)) for index in _indices(draw)],
    **dict.fromkeys(("Tensor.to", "Tensor.contiguous", "clone"), _moving),
}
_MODULES: dict[str, Cases] = {
    **{f"nn.{name}": partial(_recurrent, 1 + (name == "LSTM")) for name in ("RNN", "GRU", "LSTM")},
    **dict.fromkeys(("nn.RNNCell", "nn.GRUCell", "nn.LSTMCell"), _cell),
    **{
        f"nn.Conv{kind}{spatial}d": partial(_convolution_layer, spatial)
        for kind in ("", "Transpose")
        for spatial in (1, 2, 3)
    },
    "nn.MultiheadAttention": _multihead,
    "nn.TransformerEncoderLayer": _encoder_layer,
    "nn.TransformerDecoderLayer": _decoder_layer,
}


def sampler(forms: Sequence[str]) -> Callable[[str, int], list[Case]]:
    """Return what makes the calls of an API that has these forms. Most have none."""
    name = next((name for form in forms if (name := form.removeprefix("torch.")) in _FUNCTIONS | _MODULES), None)

    def cases(dtype: str, seed: int) -> list[Case]:
        draw = Draw(dtype, seed)
        if name in _MODULES:
            return [modules.with_state(resolve(f"torch.{name}"), draw, case) for case in _MODULES[name](draw)]
        return _FUNCTIONS[name](draw) if name else []

    return cases if name else lambda dtype, seed: []
