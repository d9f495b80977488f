"""Scenarios for DistributedDataParallel and its hooks. The ranks must train as one process does."""

from typing import Any

import torch
import torch.distributed as dist

from probes.cases.recipe import expect
from probes.torch.ranks.training import (
    agree,
    backward,
    batch,
    descend,
    gradients,
    gradients_of_one_process,
    new_model,
    train,
    weights_of_one_process,
)
from probes.torch.scenarios.registry import scenario

_HOOKS = "distributed.algorithms.ddp_comm_hooks"


def _replica(device: str) -> Any:
    return torch.nn.parallel.DistributedDataParallel(new_model(device))


def _buffer_of(bucket: Any) -> Any:
    """A call in a helper is not witnessed, so it is no suspect when another call's result is checked."""
    return bucket.buffer()


def _gradients_with(hook: Any, device: str) -> list[Any]:
    model = _replica(device)
    model.register_comm_hook(None, hook)
    backward(model, batch(device, dist.get_rank()))
    return gradients(model)


@scenario(
    "nn.parallel.DistributedDataParallel",
    "nn.parallel.DistributedDataParallel: no_sync join",
    "distributed.algorithms.Join",
    on_ranks=True,
)
def _replicas_train_as_one_process(device: str) -> None:
    from torch.distributed.algorithms import Join

    rank, count = dist.get_rank(), dist.get_world_size()
    inputs = batch(device, rank)
    model = train(torch.nn.parallel.DistributedDataParallel(new_model(device)), inputs)
    expect(agree(model.parameters(), weights_of_one_process()), "the weights are those of one process")
    model = _replica(device)
    with model.no_sync():
        backward(model, inputs)
    expect(agree(gradients(model), gradients_of_one_process(rank)), "each rank keeps its own gradients")
    # Only the last rank has a batch. Its gradient is averaged with the zeros of the ranks that have joined.
    alone = new_model("cpu")
    backward(alone, batch("cpu", count - 1))
    for gradient in gradients(alone):
        gradient.div_(count)
    descend(alone)
    for by_method in (True, False):
        model = _replica(device)
        with model.join() if by_method else Join([model]):
            if rank == count - 1:
                backward(model, inputs)
                descend(model)
        expect(agree(model.parameters(), alone.parameters()), "every rank ends with the last one's weights")


@scenario(
    "nn.parallel.DistributedDataParallel.register_comm_hook",
    "distributed.GradBucket: index is_last buffer gradients parameters set_buffer",
    on_ranks=True,
)
def _a_hook_is_given_the_gradients(device: str) -> None:
    own = gradients_of_one_process(dist.get_rank())
    model, buckets = _replica(device), []

    def doubling(state: object, bucket: Any) -> Any:
        buckets.append(bucket)
        doubled = _buffer_of(bucket) * 2
        future = torch.futures.Future(devices=[] if device == "cpu" else [doubled.device])
        future.set_result(doubled)
        return future

    doubling.__annotations__.clear()  # torch accepts only its own annotations on a hook.
    model.register_comm_hook(None, doubling)
    backward(model, batch(device, dist.get_rank()))
    expect(agree(gradients(model), [2 * gradient for gradient in own]), "the hook's result becomes the gradients")
    bucket = buckets[0]
    expect(bucket.index() == 0, "the first bucket has the index 0")
    expect(bucket.is_last(), "a small model has one bucket")
    expect(agree(bucket.parameters(), model.parameters()), "it holds the model's parameters")
    expect(agree(bucket.gradients(), own), "it holds this rank's gradients")
    flat = torch.cat([gradient.flatten() for gradient in own])
    expect(agree([bucket.buffer()], [flat]), "its buffer holds the gradients one after another")
    bucket.set_buffer((flat + 1).to(device))
    expect(agree([_buffer_of(bucket)], [flat + 1]), "it takes another buffer")


@scenario(
    f"{_HOOKS}.debugging_hooks.noop_hook",
    f"{_HOOKS}.default_hooks: allreduce_hook fp16_compress_hook fp16_compress_wrapper",
    on_ranks=True,
)
def _the_hooks_of_torch_average_the_gradients(device: str) -> None:
    from torch.distributed.algorithms.ddp_comm_hooks import debugging_hooks, default_hooks

    averaged, own = gradients_of_one_process(), gradients_of_one_process(dist.get_rank())
    found = _gradients_with(lambda state, bucket: debugging_hooks.noop_hook(state, bucket), device)
    expect(agree(found, own), "each rank keeps its own gradients")
    found = _gradients_with(lambda state, bucket: default_hooks.allreduce_hook(state, bucket), device)
    expect(agree(found, averaged), "the gradients are those of one process")
    found = _gradients_with(lambda state, bucket: default_hooks.fp16_compress_hook(state, bucket), device)
    expect(agree(found, averaged, 5e-3), "the gradients are those of one process, rounded")
    found = _gradients_with(default_hooks.fp16_compress_wrapper(default_hooks.allreduce_hook), device)
    expect(agree(found, averaged, 5e-3), "the gradients are those of one process, rounded")
