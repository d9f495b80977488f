"""Scenarios for DTensor and for sharded models, optimizers and checkpoints, each compared with one process."""

import shutil
from typing import Any

import torch
import torch.distributed as dist

from probes.cases.recipe import expect
from probes.torch.ranks.joining import shared_name
from probes.torch.ranks.training import agree, backward, batch, new_model, train, weights_of_one_process
from probes.torch.scenarios.registry import scenario


def _mesh(device: str) -> Any:
    return dist.init_device_mesh(torch.device(device).type, (dist.get_world_size(),))


def _whole_weights(model: Any) -> list[Any]:
    return [weight.full_tensor() for weight in model.parameters()]


@scenario(
    "distributed.tensor: distribute_tensor distribute_module",
    "distributed.tensor.DTensor: from_local redistribute full_tensor to_local",
    "distributed.tensor.placement_types: Shard Replicate Partial",
    on_ranks=True,
)
def _a_tensor_is_spread_over_the_ranks(device: str) -> None:
    from torch.distributed.tensor import DTensor, distribute_module, distribute_tensor
    from torch.distributed.tensor.placement_types import Partial, Replicate, Shard

    mesh, rank, count = _mesh(device), dist.get_rank(), dist.get_world_size()
    whole = torch.arange(35.0).reshape(5, 7)  # Neither length divides evenly.
    copied = distribute_tensor((whole + rank).to(device), mesh)
    expect(agree([copied._local_tensor], [whole]), "each rank gets the first rank's tensor")
    rows = distribute_tensor(whole.to(device), mesh, [Shard(0)])
    expect(agree([rows._local_tensor], [whole.chunk(count)[rank]]), "each rank gets its own rows")
    expect(agree([rows.to_local()], [whole.chunk(count)[rank]]), "it gives this rank's rows")
    expect(agree([rows.full_tensor()], [whole]), "it gathers every rank's rows")
    gathered = rows.redistribute(mesh, copied.placements)
    expect(agree([gathered._local_tensor], [whole]), "it turns shards into copies")
    expect(agree([rows.redistribute(mesh, [Replicate()])._local_tensor], [whole]), "each rank gets a copy")
    stacked = DTensor.from_local((whole + rank).to(device), mesh, rows.placements).full_tensor()
    expect(agree([stacked], [torch.cat([whole + number for number in range(count)])]), "it joins the ranks' rows")
    summed = DTensor.from_local(whole.to(device), mesh, [Partial()]).full_tensor()
    expect(agree([summed], [whole * count]), "the ranks' parts are added")
    model = distribute_module(new_model(device), mesh)
    result = model(distribute_tensor(batch(device), mesh)).full_tensor()
    expect(agree([result], [new_model("cpu")(batch("cpu"))]), "the result is that of one process")


@scenario(
    "distributed.tensor.parallel: parallelize_module ColwiseParallel RowwiseParallel",
    "distributed.tensor.parallel: PrepareModuleInput PrepareModuleOutput loss_parallel",
    on_ranks=True,
)
def _layers_are_split_over_the_ranks(device: str) -> None:
    from torch.distributed.tensor import Replicate, Shard, distribute_tensor, parallel

    mesh, rank, inputs = _mesh(device), dist.get_rank(), batch(device)
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    model = train(parallel.parallelize_module(new_model(device), mesh, plan), inputs)
    expect(agree(_whole_weights(model), weights_of_one_process()), "the weights are those of one process")
    gathering = parallel.PrepareModuleInput(
        input_layouts=Shard(0), desired_input_layouts=Replicate(), use_local_output=True
    )
    layer = parallel.parallelize_module(torch.nn.Identity(), mesh, gathering)
    expect(agree([layer(batch(device, rank))], [inputs]), "the layer is given every rank's rows")
    splitting = parallel.PrepareModuleOutput(output_layouts=Replicate(), desired_output_layouts=Shard(0))
    layer = parallel.parallelize_module(torch.nn.Identity(), mesh, splitting)
    expect(agree([layer(inputs)], [batch(device, rank)]), "the layer gives this rank's rows")
    labels = torch.arange(len(inputs)) % 4
    expected = torch.nn.functional.cross_entropy(batch("cpu"), labels)
    with parallel.loss_parallel():
        loss = torch.nn.functional.cross_entropy(distribute_tensor(inputs, mesh, [Shard(1)]), labels.to(device))
    expect(agree([loss.full_tensor()], [expected]), "the loss is that of one process")


@scenario("distributed.fsdp.fully_shard", on_ranks=True)
def _a_sharded_model_trains_as_one_process(device: str) -> None:
    from torch.distributed.fsdp import fully_shard

    model = new_model(device)
    fully_shard(model, mesh=_mesh(device))
    train(model, batch(device, dist.get_rank()))
    expect(len(model[0].weight.to_local()) == 8 // dist.get_world_size(), "each rank holds its share of a weight")
    expect(agree(_whole_weights(model), weights_of_one_process()), "the weights are those of one process")


@scenario("distributed.checkpoint: save load", on_ranks=True)
def _a_checkpoint_of_shards_is_loaded_in_other_shards(device: str) -> None:
    from torch.distributed import checkpoint
    from torch.distributed.tensor import Shard, distribute_tensor

    mesh, folder, whole = _mesh(device), shared_name(), torch.arange(35.0).reshape(5, 7)
    checkpoint.save({"weight": distribute_tensor(whole.to(device), mesh, [Shard(0)])}, checkpoint_id=folder)
    on_the_host = {"weight": torch.zeros(5, 7)}
    checkpoint.state_dict_loader._load_state_dict(on_the_host, checkpoint.FileSystemReader(folder), no_dist=True)
    expect(agree(on_the_host.values(), [whole]), "one process reads every rank's rows")
    columns = distribute_tensor(torch.zeros(5, 7).to(device), mesh, [Shard(1)])
    checkpoint.load({"weight": columns}, checkpoint_id=folder)
    expect(agree([columns.full_tensor()], [whole]), "each rank reads its own columns")
    shutil.rmtree(folder, ignore_errors=True)


@scenario(
    "distributed.optim.ZeroRedundancyOptimizer",
    "distributed.optim.ZeroRedundancyOptimizer: add_param_group step consolidate_state_dict state_dict",
    on_ranks=True,
)
def _a_sharded_optimizer_steps_as_a_plain_one(device: str) -> None:
    from torch.distributed.optim import ZeroRedundancyOptimizer

    model, plain, rank = new_model(device), new_model("cpu"), dist.get_rank()
    backward(model, batch(device))
    backward(plain, batch("cpu"))
    slopes = [weight.grad.clone() for weight in plain.parameters()]
    optimizer = ZeroRedundancyOptimizer(model[0].parameters(), torch.optim.SGD, lr=0.5, momentum=0.9)
    expect(len(optimizer.optim.param_groups[0]["params"]) == 1, "each rank steps one of the layer's two weights")
    optimizer.add_param_group({"params": list(model[2].parameters())})
    expect(len(optimizer.optim.param_groups) == 2, "the rank's own optimizer gets the group")
    optimizer.step()
    stepped = [weight - 0.5 * weight.grad for weight in plain.parameters()]
    expect(agree(model.parameters(), stepped), "every rank has the weights of one process")
    for receiver in range(dist.get_world_size()):  # Only the receiver may ask for the state.
        optimizer.consolidate_state_dict(receiver)
        if rank == receiver:
            momenta = [state["momentum_buffer"] for state in optimizer.state_dict()["state"].values()]
            expect(agree(momenta, slopes), "the receiver gets the state of every rank")
