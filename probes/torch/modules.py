"""`nn` modules as functions of their inputs and weights, so that both sides compute with the same ones."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from probes.cases.case import Case, Draw, Tensor, call, exactly, leaves
from probes.cases.numerics import is_inexact
from probes.cases.sampling import most_varied_first
from probes.torch import opinfo

# Any other module draws nothing and updates nothing in eval mode. cuDNN has an RNN's backward only in training.
_RECURRENT = (torch.nn.RNNBase, torch.nn.RNNCellBase)
_TRAINED = (*_RECURRENT, torch.nn.modules.batchnorm._NormBase, torch.nn.modules.dropout._DropoutNd)
_GATED = (
    *(*_RECURRENT, torch.nn.MultiheadAttention, torch.nn.Transformer),
    *(torch.nn.TransformerEncoder, torch.nn.TransformerEncoderLayer),
    *(torch.nn.TransformerDecoder, torch.nn.TransformerDecoderLayer),
)


def trains(name: str) -> bool:
    return issubclass(getattr(torch.nn, name), _TRAINED)


def forward(module_class: Any, *args: Any, init: Any, state: dict[str, Any], **kwargs: Any) -> Any:
    module = _skeleton(module_class, init)
    return torch.func.functional_call(module, state, args, kwargs)


def _skeleton(module_class: Any, init: Any) -> Any:
    """Return the module without weights. Building one is slow, so those of the current class are kept."""
    if any(isinstance(leaf, torch.Tensor) for leaf in leaves(init)):
        return _build(module_class, init)
    kept = _skeletons(module_class)
    if repr(init) not in kept:
        kept[repr(init)] = _build(module_class, init)
    return kept[repr(init)]


@functools.lru_cache(maxsize=1)
def _skeletons(module_class: Any) -> dict[str, Any]:
    return {}


def _build(module_class: Any, init: Any) -> Any:
    return without_weights(module_class, init).train(trains(module_class.__name__))


def without_weights(module_class: Any, init: Any) -> Any:
    init_args, init_kwargs = init
    with torch.device("meta"):
        if "num_layers" in init_kwargs and module_class in _STACKED:
            init_args = [_STACKED[module_class](*init_args, dropout=0.0)]
        module = module_class(*init_args, **init_kwargs)
    if isinstance(module, torch.nn.RNNBase):
        # torch's own `forward` does this first. A vendor's may not, and would then miss the weights that it is given.
        module.register_forward_pre_hook(lambda rnn, _: rnn._update_flat_weights())
    return module


_STACKED = {
    torch.nn.TransformerEncoder: torch.nn.TransformerEncoderLayer,
    torch.nn.TransformerDecoder: torch.nn.TransformerDecoderLayer,
}


def constructed_with(*init_args: Any, **init_kwargs: Any) -> Callable[..., Case]:
    return lambda *args, **kwargs: call(*args, **kwargs, init=(init_args, init_kwargs))


def _unpool(spatial: int) -> Callable[[Draw], Case]:
    shape = (1, 1, *[1] * (spatial - 1), 2)
    return lambda draw: constructed_with(2)(
        draw(*shape), Tensor(exactly([0, 3], "int64").values.reshape(shape), "int64")
    )


def _dropout(*shape: int) -> Callable[[Draw], Case]:
    return lambda draw: constructed_with(0.3)(draw(1, 1 << 14, *shape, low=1))


_WRITTEN: dict[str, Callable[[Draw], Case]] = {
    **{
        name: lambda draw: constructed_with()(draw(2, 3, 4)) for name in ("Identity", "Hardsigmoid", "RReLU", "Flatten")
    },
    **{f"MaxUnpool{rank}d": _unpool(rank) for rank in (1, 2, 3)},
    **{f"Dropout{rank}d": _dropout(*[1] * rank) for rank in (1, 2, 3)},
    **dict.fromkeys(("Dropout", "AlphaDropout", "FeatureAlphaDropout"), _dropout(1)),
    **{
        name: lambda draw: constructed_with(scale_factor=2)(draw(1, 2, 3, 3))
        for name in ("Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d")
    },
    **{
        name: lambda draw: constructed_with(2)(draw(1, 4, 4, 4))
        for name in ("PixelShuffle", "PixelUnshuffle", "ChannelShuffle", "Unfold")
    },
    **{
        name: lambda draw: constructed_with()(draw(3, 4), draw(3, 4), draw(3, 4))
        for name in ("TripletMarginLoss", "TripletMarginWithDistanceLoss")
    },
    **{
        name: lambda draw: constructed_with()(draw(3, 4), draw(3, 4))
        for name in ("CosineSimilarity", "PairwiseDistance")
    },
    "Unflatten": lambda draw: constructed_with(1, (2, 3))(draw(2, 6)),
    "Fold": lambda draw: constructed_with((4, 5), 2)(draw(1, 8, 12)),
    "EmbeddingBag": lambda draw: constructed_with(6, 3)(draw.indices(2, 3, below=6)),
    "AdaptiveLogSoftmaxWithLoss": lambda draw: constructed_with(8, 6, [2, 4], 2.0)(
        draw(5, 8), draw.indices(5, below=6)
    ),
    "TransformerEncoder": lambda draw: constructed_with(8, 2, 8, num_layers=2)(draw(3, 2, 8)),
    "TransformerDecoder": lambda draw: constructed_with(8, 2, 8, num_layers=2)(draw(3, 2, 8), draw(4, 2, 8)),
}


def has_samples(name: str) -> bool:
    """A lazy module has no weights to be given; its check lets it make them."""
    return name in _WRITTEN or (name in opinfo.module_infos() and not name.startswith("Lazy"))


def samples(name: str, dtype: str, seed: int) -> Iterator[Case]:
    draw = Draw(dtype, seed)
    cases = [("", _WRITTEN[name](draw))] if name in _WRITTEN else opinfo.module_samples(name, dtype, seed)
    if issubclass(getattr(torch.nn, name), _GATED) and is_inexact(dtype):
        # Large inputs saturate their gates, and leave only rounding to compare.
        cases = [(variant, case.map_tensors(_eighth)) for variant, case in cases]
    plain = [(variant, case) for variant, case in cases if not any(map(_is_opaque, leaves(case.kwargs["init"])))]
    return map(functools.partial(with_state, getattr(torch.nn, name), draw), most_varied_first(plain, dtype))


def _eighth(tensor: Tensor) -> Tensor:
    return exactly(tensor.values / 8, tensor.dtype) if is_inexact(tensor.dtype) else tensor


def _is_opaque(argument: Any) -> bool:
    return isinstance(argument, torch.nn.Module) or getattr(argument, "__name__", "") == "<lambda>"


def with_state(module_class: Any, draw: Draw, case: Case) -> Case:
    """Give the case the weights that its module needs. It keeps those that it has, if they still fit."""
    given = Case(*case.kwargs["init"])
    # A tensor given to the constructor becomes a buffer, and keeps its values.
    shells = given.map(lambda leaf: torch.empty(leaf.values.shape, device="meta") if isinstance(leaf, Tensor) else leaf)
    module = _skeleton(module_class, (shells.args, shells.kwargs))
    state, before = {}, case.kwargs.get("state", {})
    for name, held in module.state_dict().items():
        if name in before and before[name].values.shape == held.shape:
            state[name] = before[name]
        elif not held.is_floating_point():
            state[name] = Tensor(exactly(0, "int64").values, "int64")
        elif not any(tensor.values.shape == held.shape for tensor in given.tensors()):
            state[name] = draw(*held.shape, low=0.5 if "var" in name else -1, high=1)
    return Case(case.args, {**case.kwargs, "state": state})
