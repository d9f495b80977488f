"""Scenarios for splitting batches and models with `torch.distributed.pipelining`, which needs no process group."""

from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("distributed.pipelining.microbatch: TensorChunkSpec split_args_kwargs_into_chunks merge_chunks")
def _a_batch_is_split_and_merged(device: str) -> None:
    from torch.distributed.pipelining import microbatch

    batch, by_column = put([[1, 2], [3, 4]], device), microbatch.TensorChunkSpec(1)
    expect(by_column.split_dim == 1, "it keeps the dimension")
    args, kwargs = microbatch.split_args_kwargs_into_chunks((batch,), {"mask": batch}, 2, None, {"mask": by_column})
    expect([values_of(chunk[0]) for chunk in args] == [[[1, 2]], [[3, 4]]], "it splits by row by default")
    columns = [chunk["mask"] for chunk in kwargs]
    expect(list(map(values_of, columns)) == [[[1], [3]], [[2], [4]]], "it splits along the dimension that was chosen")
    merged = microbatch.merge_chunks(columns, by_column)
    expect(is_on(merged, device) and values_of(merged) == [[1, 2], [3, 4]], "merging undoes the split")


@scenario("distributed.pipelining: pipeline SplitPoint")
def _a_model_is_split_at_a_layer(device: str) -> None:
    from torch.distributed import pipelining

    model, batch = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Hardtanh(-2, 2)), put([[-1, 3]], device)
    pipe = pipelining.pipeline(model, (batch,), split_spec={"1": pipelining.SplitPoint.BEGINNING})
    expect(pipe.num_stages == 2, "there is a stage on each side of the split")
    halfway = pipe.get_stage_module(0)(batch)
    expect(values_of(halfway) == [[0, 3]], "the first stage is the first layer")
    expect(values_of(pipe.get_stage_module(1)(halfway)) == [[0, 2]], "the second stage is the second layer")


@scenario("distributed.pipelining.pipe_split")
def _a_model_marks_its_own_split(device: str) -> None:
    from torch.distributed import pipelining

    class Marked(torch.nn.Module):  # type: ignore[misc]
        def forward(self, batch: Any) -> Any:
            batch = batch + 1
            pipelining.pipe_split()
            return batch * 2

    batch = put([[1, 2]], device)
    pipe = pipelining.pipeline(Marked(), (batch,))
    expect(pipe.num_stages == 2 and values_of(pipe.get_stage_module(0)(batch)) == [[2, 3]], "a stage ends at the mark")
