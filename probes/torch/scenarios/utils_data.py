"""Scenarios for `torch.utils.data`."""

from collections.abc import Iterator
from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("utils.data: Dataset TensorDataset StackDataset ConcatDataset Subset random_split")
def _datasets_are_combined(device: str) -> None:
    from torch.utils import data

    def rows_of(dataset: Any) -> list[Any]:
        return [values_of(dataset[index][0]) for index in range(len(dataset))]

    rows = data.TensorDataset(put([1, 2, 3], device))
    expect(rows_of(rows) == [1, 2, 3] and is_on(rows[0][0], device), "it gives each row, on the device")
    expect(rows_of(data.Subset(rows, [2, 0])) == [3, 1], "it gives the chosen rows")
    expect(rows_of(data.ConcatDataset([rows, rows])) == [1, 2, 3, 1, 2, 3], "one dataset follows the other")
    stacked = data.StackDataset(row=rows, label="abc")[1]
    expect((values_of(stacked["row"][0]), stacked["label"]) == (2, "b"), "it pairs the datasets' items")
    larger, smaller = map(rows_of, data.random_split(rows, [2, 1], torch.Generator().manual_seed(0)))
    expect(len(larger) == 2 and sorted(larger + smaller) == [1, 2, 3], "each row goes to one part")


@scenario(
    "utils.data: Sampler SequentialSampler RandomSampler SubsetRandomSampler WeightedRandomSampler BatchSampler",
    "utils.data.distributed.DistributedSampler",
)
def _indices_are_sampled(device: str) -> None:
    from torch.utils import data

    ordered, generator = list(range(20)), torch.Generator().manual_seed(0)
    expect(list(data.SequentialSampler(ordered)) == ordered, "it gives the indices in order")
    drawn = list(data.RandomSampler(ordered, generator=generator))
    expect(drawn != ordered and sorted(drawn) == ordered, "it shuffles the indices")
    expect(sorted(data.SubsetRandomSampler([7, 3, 5], generator)) == [3, 5, 7], "it gives each chosen index once")
    expect(set(data.WeightedRandomSampler([0, 1, 0, 1], 40, generator=generator)) == {1, 3}, "it follows the weights")
    expect(list(data.BatchSampler(range(3), 2, drop_last=False)) == [[0, 1], [2]], "it groups the indices")
    shares = [list(data.DistributedSampler(range(3), 2, rank, shuffle=False)) for rank in (0, 1)]
    expect(shares == [[0, 2], [1, 0]], "ranks get equal shares, padded from the start")


@scenario("utils.data: DataLoader default_collate default_convert _utils.collate.collate")
def _samples_are_batched(device: str) -> None:
    import numpy
    from torch.utils import data
    from torch.utils.data._utils.collate import collate

    rows = [put([number], device) for number in (1, 2, 3)]
    converted = data.default_convert([numpy.array([4, 5]), rows[0]])
    expect(list(map(values_of, converted)) == [[4, 5], [1]], "arrays become tensors, and tensors stay")
    pairs = [{"row": row, "count": 2} for row in rows]
    custom = collate(pairs, collate_fn_map={int: lambda batch, **_: sum(batch), torch.Tensor: lambda batch, **_: None})
    expect(custom == {"row": None, "count": 6}, "each type is collated by its own function")
    batch = data.default_collate(pairs)["row"]
    expect(is_on(batch, device) and values_of(batch) == [[1], [2], [3]], "tensors are stacked on their device")
    batches = list(data.DataLoader(rows, batch_size=2, generator=torch.Generator()))
    expect(list(map(values_of, batches)) == [[[1], [2]], [[3]]] and is_on(batches[0], device), "it gives batches")


@scenario("utils.data: IterableDataset ChainDataset get_worker_info")
def _a_stream_knows_its_worker(device: str) -> None:
    from torch.utils import data

    class Stream(data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[int]:
            worker = data.get_worker_info()
            yield worker.num_workers if worker else 0

    stream = Stream()
    # A spawned worker would take seconds to import torch.
    loader = data.DataLoader(
        stream, None, num_workers=1, multiprocessing_context="fork", timeout=20, generator=torch.Generator()
    )
    expect([*stream, *loader] == [0, 1], "the stream learns whether it runs in a worker")
    expect(list(data.ChainDataset([stream, stream])) == [0, 0], "one stream follows the other")


@scenario("utils.data: IterDataPipe MapDataPipe", "utils.data.graph_settings: apply_sharding get_all_graph_pipes")
def _pipes_are_chained(device: str) -> None:
    from torch.utils.data import graph, graph_settings
    from torch.utils.data.datapipes.iter import IterableWrapper
    from torch.utils.data.datapipes.map import SequenceWrapper

    rows = [put(number, device) for number in range(4)]
    expect(SequenceWrapper(rows, deepcopy=False).map(values_of)[2] == 2, "a function is applied to the item")
    expect(list(IterableWrapper(rows, deepcopy=False).map(values_of)) == [0, 1, 2, 3], "each item is mapped in turn")
    source = IterableWrapper(range(4))
    shard = source.sharding_filter()
    expect(graph_settings.get_all_graph_pipes(graph.traverse_dps(shard)) == [shard, source], "it lists each pipe")
    graph_settings.apply_sharding(shard, 2, 1)
    expect(list(shard) == [1, 3], "the second of two shards has every other item")
