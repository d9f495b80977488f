"""Scenarios for the objects of `torch.nn` and `torch.optim` that are not simply called with a tensor."""

import math

import torch
from torch import nn

from probes.calls.helping import aided
from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario


def _agree(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    return bool(torch.allclose(ours.detach().cpu(), theirs.detach().cpu(), rtol=1e-2, atol=1e-2))


@scenario("nn.Buffer", "nn.parameter.is_lazy")
def _a_module_tells_its_tensors_apart(device: str) -> None:
    module = nn.Module()
    module.mean = nn.Buffer(put([1, 2], device))
    expect([values_of(buffer) for buffer in module.buffers()] == [[1, 2]], "assigning it registers a buffer")
    weight = nn.UninitializedParameter(device=device)
    expect(nn.parameter.is_lazy(weight), "a parameter with no shape is lazy")
    weight.materialize((2,))
    expect(not nn.parameter.is_lazy(weight), "a parameter that has got its shape is not lazy")


@scenario("nn.AdaptiveLogSoftmaxWithLoss: log_prob predict")
def _an_adaptive_softmax_ranks_every_class(device: str) -> None:
    layer = nn.AdaptiveLogSoftmaxWithLoss(4, 5, cutoffs=[2], div_value=2)
    with torch.no_grad():
        # The first row's best class is in the head, and the second row's is in the tail.
        layer.head.weight.copy_(4 * torch.eye(3, 4))
        for part in layer.tail.parameters():
            part.copy_(torch.arange(part.numel()).reshape(part.shape) / 4)
    rows = [[0, 1, 0, 0], [0, 0, 1, 0]]
    on_host = aided(layer.log_prob, put(rows, "cpu"))
    layer.to(device)
    expect(_agree(layer.log_prob(put(rows, device)), on_host), "it gives the CPU's log-probabilities")
    expect(values_of(layer.predict(put(rows, device))) == [1, 4], "it gives each row's most probable class")


@scenario("nn.SyncBatchNorm", "nn.SyncBatchNorm: forward")
def _a_synchronised_norm_works_alone(device: str) -> None:
    """With no process group, the statistics are those of this process's batch."""
    layer = nn.SyncBatchNorm(1, momentum=1, device=device)
    expect(is_on(layer.weight, device) and values_of(layer.running_var) == [1], "it starts with a variance of one")
    normalised = layer.forward(put([[1], [5]], device))
    expect(_agree(normalised, put([[-1], [1]], "cpu")), "it normalises the batch")
    expect(math.isclose(values_of(layer.running_mean)[0], 3, rel_tol=1e-2), "it records the batch's mean")


@scenario("nn.utils.prune.BasePruningMethod: compute_mask")
def _a_pruning_method_computes_its_mask(device: str) -> None:
    weight, kept = put([3, -1, 4, 2], device), put([1, 1, 0, 1], device)
    mask = nn.utils.prune.L1Unstructured(amount=1).compute_mask(weight, kept)
    expect(values_of(mask) == [1, 0, 0, 1], "it masks the smallest weight, beside those that were masked")


@scenario("nn.utils.rnn.PackedSequence: count index is_pinned")
def _a_packed_sequence_is_a_tuple(device: str) -> None:
    packed = nn.utils.rnn.PackedSequence(put([1, 2, 3], device), torch.tensor([2, 1]))
    expect(packed.count(None) == 2, "a sorted batch has neither list of indices")
    expect(packed.index(None) == 2, "the indices come after the data and the batch sizes")
    expect(not packed.is_pinned(), "data that was never pinned is not pinned")


@scenario("optim.SparseAdam", "optim.SparseAdam: step")
def _sparse_adam_moves_only_the_rows_with_a_gradient(device: str) -> None:
    table = nn.Parameter(put([[1], [2], [3]], device))
    optimizer = torch.optim.SparseAdam([table], lr=0.5)
    expect(optimizer.param_groups[0]["lr"] == 0.5, "it keeps the learning rate")
    table.grad = put([[0], [4], [0]], device).to_sparse(1)
    optimizer.step()
    expect(_agree(table, put([[1], [1.5], [3]], "cpu")), "the first step is as long as the learning rate")
