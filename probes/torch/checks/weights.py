"""Checks the APIs that create or rewrite a module's weights: lazy modules, parametrisations and pruning."""

from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from probes.calls.helping import aided, assume
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.checks.tables import after, checks_on, parameter

_WEIGHT = [[4.0, -1, 2, 0.5], [-3, 8, 1.5, 6], [0.25, 5, -7, 2.5], [9, -0.75, 3.5, 1.25]]


def _lazy(name: str, device: str) -> tuple[Any, Any]:
    """Return a lazy module, and an input for it."""
    spatial = int(name[-2]) if name.endswith("d") else 0
    lazy = getattr(nn, name)(*([] if "Norm" in name else [2, 1] if spatial else [2]), device=device)
    return lazy, put(torch.arange(6.0 * 2**spatial).view(2, 3, *[2] * spatial).tolist(), device)


def _materialises_module(name: str, device: str) -> bool:
    lazy, operand = _lazy(name, device)
    output = lazy(operand)
    return is_on(lazy.weight, device) and is_on(output, device)


def _becomes_its_class(name: str, device: str) -> bool:
    lazy, operand = aided(_lazy, name, device)
    becomes = lazy.cls_to_become
    aided(lazy, operand)
    return type(lazy) is becomes


def _knows_when_initialised(device: str) -> bool:
    lazy, operand = aided(_lazy, "LazyLinear", device)
    before = lazy.has_uninitialized_params()
    aided(lazy.initialize_parameters, operand)
    return bool(before and not lazy.has_uninitialized_params())


def _initialises_parameters(device: str) -> bool:
    lazy, operand = aided(_lazy, "LazyLinear", device)
    lazy.initialize_parameters(operand)
    return lazy.weight.shape == (2, 3) and is_on(lazy.weight, device)


for _name in (name for name in dir(nn) if name.startswith("Lazy")):
    checks_on(
        str,
        f"nn.{_name}",
        {"": partial(_materialises_module, _name), "cls_to_become": partial(_becomes_its_class, _name)},
    )
checks_on(
    str,
    "nn.modules.lazy.LazyModuleMixin",
    {
        "": partial(_materialises_module, "LazyLinear"),
        "has_uninitialized_params": _knows_when_initialised,
        "initialize_parameters": _initialises_parameters,
    },
)


def _materialised(kind: Any, device: str) -> Any:
    (held := kind(device=device)).materialize((2,))
    return held


def _materialises_parameter(kind: Any, device: str) -> bool:
    held = _materialised(kind, device)
    return held.shape == (2,) and is_on(held, device)


checks_on(
    str,
    "nn.parameter",
    {
        "Parameter": lambda device: (made := parameter(device)).requires_grad and is_on(made, device),
        "UninitializedParameter": partial(_materialises_parameter, nn.UninitializedParameter),
        "UninitializedParameter.cls_to_become": lambda device: (
            type(aided(_materialised, nn.UninitializedParameter, device)) is nn.UninitializedParameter.cls_to_become
        ),
        "UninitializedBuffer": partial(_materialises_parameter, nn.UninitializedBuffer),
    },
)


def _layer(device: str) -> Any:
    layer = nn.Linear(4, 4, bias=False)
    layer.weight = parameter(device, *_WEIGHT)
    return layer


def _on_host(tensor: Any) -> Any:
    return torch.tensor(values_of(tensor))


def _is_close(tensor: Any, expected: Any) -> bool:
    return bool(torch.allclose(_on_host(tensor), torch.as_tensor(expected), rtol=1e-3, atol=1e-3))


def _has_unit_norm(layer: Any) -> bool:
    layer(layer.weight.detach())
    return bool(abs(torch.linalg.matrix_norm(_on_host(layer.weight), 2) - 1) < 1e-2)


def _seeded(layer: Any) -> Any:
    aided(torch.manual_seed, 0)
    return layer


class _Transposed(nn.Module):  # type: ignore[misc]
    def forward(self, weight: Any) -> Any:
        return weight.t()


def _parametrised(layer: Any) -> Any:
    return parametrize.register_parametrization(layer, "weight", _Transposed())


def _is_cached(layer: Any) -> bool:
    with parametrize.cached():
        return aided(_parametrised, layer).weight is layer.weight


def _accepts_assignment(layer: Any) -> bool:
    device = layer.weight.device
    aided(parametrizations.weight_norm, layer).weight = put([[1.0] * 4] * 4, device)
    return _is_close(layer.weight, 1.0)


_TRANSPOSED = torch.tensor(_WEIGHT).t().tolist()
checks_on(
    _layer,
    "nn.utils",
    {
        "weight_norm": lambda layer: _is_close(nn.utils.weight_norm(layer).weight, _WEIGHT),
        "remove_weight_norm": lambda layer: _is_close(
            nn.utils.remove_weight_norm(aided(nn.utils.weight_norm, layer)).weight, _WEIGHT
        ),
        "spectral_norm": lambda layer: _has_unit_norm(nn.utils.spectral_norm(_seeded(layer), n_power_iterations=60)),
        "remove_spectral_norm": lambda layer: (
            not hasattr(nn.utils.remove_spectral_norm(aided(nn.utils.spectral_norm, layer)), "weight_u")
        ),
        "parametrizations.weight_norm": lambda layer: _is_close(parametrizations.weight_norm(layer).weight, _WEIGHT),
        "parametrizations.spectral_norm": lambda layer: _has_unit_norm(
            parametrizations.spectral_norm(_seeded(layer), "weight", 60)
        ),
        "parametrizations.orthogonal": lambda layer: _is_close(
            (q := _on_host(parametrizations.orthogonal(layer).weight)) @ q.T, torch.eye(4)
        ),
        "parametrize.register_parametrization": lambda layer: _is_close(_parametrised(layer).weight, _TRANSPOSED),
        "parametrize.ParametrizationList": lambda layer: _is_close(
            parametrize.ParametrizationList([_Transposed()], layer.weight)(), _TRANSPOSED
        ),
        "parametrize.ParametrizationList.right_inverse": _accepts_assignment,
        "parametrize.is_parametrized": lambda layer: (
            not parametrize.is_parametrized(layer) and parametrize.is_parametrized(aided(_parametrised, layer))
        ),
        "parametrize.remove_parametrizations": lambda layer: _is_close(
            parametrize.remove_parametrizations(aided(_parametrised, layer), "weight", False).weight, _WEIGHT
        ),
        "parametrize.cached": _is_cached,
    },
)


def _count_zeros(tensor: Any) -> int:
    return int((_on_host(tensor) == 0).sum())


def _pruning_arguments(name: str, layer: Any) -> tuple[Any, ...]:
    """Return the arguments that make this pruning method remove four weights. `Identity` takes none."""
    if name == "CustomFromMask":
        return (put([[0, 1, 1, 1]] * 4, layer.weight.device),)
    return {"RandomStructured": (1, 0), "LnStructured": (1, 2, 0), "Identity": ()}.get(name, (4,))


def _prunes(name: str, apply: Any, layer: Any) -> bool:
    apply(layer, "weight", *_pruning_arguments(name, layer))
    return _count_zeros(layer.weight) == _count_zeros(layer.weight_mask) == (0 if name == "Identity" else 4)


def _computes_mask(name: str, layer: Any) -> bool:
    method = aided(getattr(prune, name), *_pruning_arguments(name, layer))
    ones = put([[1] * 4] * 4, layer.weight.device)
    return _count_zeros(method.compute_mask(layer.weight, ones)) == (0 if name == "Identity" else 4)


def _container(layer: Any) -> Any:
    """Return a container that holds a method which prunes four weights."""
    return prune.PruningContainer(_applied_pruning_method(layer))


def _adds_pruning_method(layer: Any) -> bool:
    container = aided(_container, layer)
    container.add_pruning_method(container[0])
    return len(container) == 2


def _combines_masks(layer: Any) -> bool:
    container = aided(_container, layer)
    return _count_zeros(container.compute_mask(layer.weight, layer.weight_mask)) == 8


for _name, _function in {
    "Identity": "identity",
    "RandomUnstructured": "random_unstructured",
    "L1Unstructured": "l1_unstructured",
    "RandomStructured": "random_structured",
    "LnStructured": "ln_structured",
    "CustomFromMask": "custom_from_mask",
}.items():
    checks_on(
        _layer,
        "nn.utils.prune",
        {
            # A pruning method is used through `apply`, so the class fails if that does.
            **dict.fromkeys((_name, f"{_name}.apply"), partial(_prunes, _name, getattr(prune, _name).apply)),
            f"{_name}.compute_mask": partial(_computes_mask, _name),
            _function: partial(_prunes, _name, getattr(prune, _function)),
        },
    )


def _applied_pruning_method(layer: Any) -> Any:
    method = aided(prune.L1Unstructured.apply, layer, "weight", 4)
    assume(_count_zeros(layer.weight) == 4, "four weights are pruned")
    return method


checks_on(
    _layer,
    "nn.utils.prune",
    {
        **dict.fromkeys(
            ("BasePruningMethod", "BasePruningMethod.apply"),
            partial(_prunes, "L1Unstructured", prune.L1Unstructured.apply),
        ),
        "BasePruningMethod.apply_mask": lambda layer: (
            _count_zeros(_applied_pruning_method(layer).apply_mask(layer)) == 4
        ),
        "BasePruningMethod.prune": lambda layer: _count_zeros(aided(prune.L1Unstructured, 4).prune(layer.weight)) == 4,
        "BasePruningMethod.remove": lambda layer: after(
            _applied_pruning_method(layer).remove(layer), _count_zeros(layer.weight) == 4
        ),
        "PruningContainer": lambda layer: len(_container(layer)) == 1,
        "PruningContainer.add_pruning_method": _adds_pruning_method,
        "PruningContainer.compute_mask": _combines_masks,
        "is_pruned": lambda layer: (
            not prune.is_pruned(layer) and after(_applied_pruning_method(layer), prune.is_pruned(layer))
        ),
        "remove": lambda layer: after(
            _applied_pruning_method(layer),
            prune.remove(layer, "weight"),
            not hasattr(layer, "weight_mask") and _count_zeros(layer.weight) == 4,
        ),
        "global_unstructured": lambda layer: after(
            prune.global_unstructured([(layer, "weight")], prune.L1Unstructured, amount=4),
            _count_zeros(layer.weight) == 4,
        ),
    },
)


def _holds_pretrained(kind: Any, device: str) -> bool:
    made = kind.from_pretrained(put(_WEIGHT, device))
    return is_on(made.weight, device) and _is_close(made.weight, _WEIGHT)


checks_on(
    str,
    "nn",
    {
        "Embedding.from_pretrained": partial(_holds_pretrained, nn.Embedding),
        "EmbeddingBag.from_pretrained": partial(_holds_pretrained, nn.EmbeddingBag),
        "init.calculate_gain": lambda device: nn.init.calculate_gain("relu") == 2**0.5,
        "RNNBase": lambda device: is_on(nn.RNNBase("RNN_TANH", 2, 2, device=device).weight_ih_l0, device),
        "RNNBase.flatten_parameters": lambda device: after(
            (rnn := aided(nn.RNN, 2, 2, device=device)).flatten_parameters(), is_on(rnn.weight_ih_l0, device)
        ),
        "SyncBatchNorm.convert_sync_batchnorm": lambda device: is_on(
            nn.SyncBatchNorm.convert_sync_batchnorm(aided(nn.BatchNorm1d, 2, device=device)).weight, device
        ),
    },
)


def _packed(device: str) -> Any:
    return nn.utils.rnn.PackedSequence(
        put([1, 2, 3], device), torch.tensor([2, 1]), *[put([1, 0], device, torch.int64)] * 2
    )


checks_on(
    _packed,
    "nn.utils.rnn.PackedSequence",
    {
        "": lambda packed: len(packed) == 4,
        "data": lambda packed: values_of(packed.data) == [1, 2, 3],
        "batch_sizes": lambda packed: packed.batch_sizes.tolist() == [2, 1],
        "sorted_indices": lambda packed: values_of(packed.sorted_indices) == [1, 0],
        "unsorted_indices": lambda packed: values_of(packed.unsorted_indices) == [1, 0],
        "to": lambda packed: is_on(packed.to("cpu").data, "cpu"),
        "is_cuda": lambda packed: packed.is_cuda == packed.data.is_cuda,
    },
)
