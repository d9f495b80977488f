"""Scenarios for FullyShardedDataParallel, the wrapper that came before `fully_shard`."""

from typing import Any

import torch
import torch.distributed as dist

from probes.cases.recipe import expect
from probes.torch.ranks.training import agree, backward, batch, gradients_of_one_process, new_model
from probes.torch.scenarios.registry import scenario

_WRAPPER = "distributed.fsdp.FullyShardedDataParallel"


def _wrapped(device: str, **options: Any) -> Any:
    from torch.distributed.fsdp import FullyShardedDataParallel

    return FullyShardedDataParallel(new_model(device), device_id=torch.device(device), **options)


def _flat(tensors: Any) -> Any:
    return torch.cat([tensor.detach().flatten().cpu() for tensor in tensors])


def _own_share(tensors: Any) -> list[Any]:
    return [_flat(tensors).chunk(dist.get_world_size())[dist.get_rank()]]


def _gradient_held(model: Any) -> list[Any]:
    return [_flat(weight.grad for weight in model.parameters())]


@scenario(
    _WRAPPER,
    f"{_WRAPPER}: forward module check_is_root fsdp_modules clip_grad_norm_ summon_full_params named_parameters",
    f"{_WRAPPER}: apply no_sync",
    on_ranks=True,
)
def _a_wrapped_model_has_the_gradients_of_one_process(device: str) -> None:
    from torch.distributed.fsdp import FullyShardedDataParallel

    inner, plain, inputs = new_model(device), new_model("cpu"), batch(device, dist.get_rank())
    right = gradients_of_one_process()
    model = FullyShardedDataParallel(inner, device_id=torch.device(device))
    backward(model, inputs)
    expect(agree(_gradient_held(model), _own_share(right)), "each rank holds its share of the gradient")
    expect(model.module is inner, "it gives the wrapped module")
    expect(model.check_is_root(), "the outermost wrapper is the root")
    expect(FullyShardedDataParallel.fsdp_modules(torch.nn.Sequential(model)) == [model], "it finds the wrappers")
    norm = _flat(right).norm()
    expect(agree([model.clip_grad_norm_(float(norm) / 2)], [norm]), "it gives the norm over all the ranks")
    expect(agree(_gradient_held(model), _own_share(one / 2 for one in right)), "the gradient is scaled down")
    with FullyShardedDataParallel.summon_full_params(model):
        expect(agree(inner.parameters(), plain.parameters()), "every rank sees the whole weights")
        expect(dict(model.named_parameters()).keys() == dict(plain.named_parameters()).keys(), "it has their names")
    expect(agree([model.forward(inputs)], [plain(inputs.cpu())]), "the result is that of the plain model")
    shapes: list[object] = []
    _wrapped(device).apply(lambda layer: shapes.extend(weight.shape for weight in layer.parameters(recurse=False)))
    expect(shapes == [weight.shape for weight in plain.parameters()], "the function is given whole weights")
    model = _wrapped(device)
    with model.no_sync():
        backward(model, inputs)
    own = _flat(gradients_of_one_process(dist.get_rank()))
    expect(agree(_gradient_held(model), [own]), "each rank keeps the whole of its own gradient")


@scenario(
    "distributed.fsdp: ShardingStrategy MixedPrecision StateDictType FullStateDictConfig",
    f"{_WRAPPER}: state_dict_type set_state_dict_type get_state_dict_type",
    on_ranks=True,
)
def _options_change_what_each_rank_holds(device: str) -> None:
    from torch.distributed import fsdp

    wrapper, inputs, plain = fsdp.FullyShardedDataParallel, batch(device, dist.get_rank()), new_model("cpu")
    model = _wrapped(device, sharding_strategy=fsdp.ShardingStrategy.NO_SHARD)
    backward(model, inputs)
    expect(agree(_gradient_held(model), [_flat(gradients_of_one_process())]), "each rank holds the whole gradient")
    result = _wrapped(device, mixed_precision=fsdp.MixedPrecision(param_dtype=torch.float16))(inputs)
    expect(result.dtype is torch.float16, "the model computes in the dtype that was asked for")
    expect(agree([result.float()], [plain(inputs.cpu())], 1e-2), "the result is that of the plain model, rounded")
    model, full = _wrapped(device), fsdp.StateDictType.FULL_STATE_DICT
    with wrapper.state_dict_type(model, full):
        expect(agree(model.state_dict().values(), plain.parameters()), "the state holds the whole weights")
    config = fsdp.FullStateDictConfig(offload_to_cpu=False, rank0_only=True)
    wrapper.set_state_dict_type(model, full, config)
    expect(bool(model.state_dict()) == (dist.get_rank() == 0), "only the first rank gets the state")
    expect(wrapper.get_state_dict_type(model).state_dict_config == config, "it gives what was set")
