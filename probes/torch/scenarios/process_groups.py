"""Scenarios for process groups, device meshes and the collectives of Python objects. Each runs on every rank."""

import time
from pathlib import Path

import torch
import torch.distributed as dist

from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.ranks.joining import shared_name
from probes.torch.scenarios.registry import scenario


def _summed(value: float, device: str, group: object = None) -> float:
    tensor = put([float(value)], device)
    dist.all_reduce(tensor, group=group)
    return float(values_of(tensor)[0])


@scenario(
    "distributed: get_world_size get_rank get_backend new_group get_process_group_ranks get_group_rank get_global_rank",
    "distributed.ReduceOp",
    on_ranks=True,
)
def _a_group_holds_the_ranks_that_it_is_given(device: str) -> None:
    ones = _summed(1, device)
    count = dist.get_world_size()
    expect(count == ones, "it counts the ranks that take part")
    rank = dist.get_rank()
    expect(_summed(2**rank, device) == 2**count - 1, "each rank has a number of its own")
    expect(dist.get_backend() == dist.get_default_backend_for_device(device), "it names the device's backend")
    largest = put([rank + 1.0], device)
    dist.all_reduce(largest, dist.ReduceOp(dist.ReduceOp.MAX))
    expect(values_of(largest) == [count], "it chooses the reduction")
    last = count - 1
    alone, everyone = dist.new_group([last]), dist.new_group(list(range(count)))
    expect(_summed(1, device, everyone) == count, "a group of all the ranks reduces over them all")
    expect(rank != last or _summed(5, device, alone) == 5, "a group of one rank reduces over that one")
    group, first = (alone, last) if rank == last else (everyone, 0)
    expect(dist.get_process_group_ranks(group) == list(range(first, count)), "it lists the group's ranks")
    expect(dist.get_group_rank(group, first) == 0, "it numbers a group's ranks from 0")
    expect(dist.get_global_rank(group, 0) == first, "it gives a rank's number among all")


@scenario("distributed: init_process_group destroy_process_group is_initialized", alone=True, on_ranks=True)
def _the_default_group_is_made_again(device: str) -> None:
    rank, count, backend, path = dist.get_rank(), dist.get_world_size(), dist.get_backend(), shared_name()
    expect(dist.is_initialized(), "there is a default group")
    dist.barrier()
    dist.destroy_process_group()
    expect(dist.group.WORLD is None, "the default group is gone")
    expect(not dist.is_initialized(), "there is no default group")
    dist.init_process_group(backend, init_method=f"file://{path}", rank=rank, world_size=count)
    expect(_summed(2**rank, device) == 2**count - 1, "the new group reduces over every rank")


@scenario("distributed: barrier monitored_barrier", on_ranks=True)
def _a_barrier_waits_for_the_last_rank(device: str) -> None:
    on_the_host = dist.new_group(backend="gloo")  # torch offers a monitored barrier only with gloo.
    for barrier, group in ((dist.barrier, None), (dist.monitored_barrier, on_the_host)):
        arrived = Path(shared_name())
        if dist.get_rank() == 1:
            time.sleep(0.05)
            arrived.touch()
        barrier(group)
        expect(arrived.exists(), "no rank passes before the last has arrived")
        _summed(0, device)
        arrived.unlink(missing_ok=True)


@scenario(
    "distributed: all_gather_object broadcast_object_list gather_object scatter_object_list",
    "distributed: send_object_list recv_object_list",
    on_ranks=True,
)
def _objects_of_uneven_size_pass_between_ranks(device: str) -> None:
    rank, count = dist.get_rank(), dist.get_world_size()
    objects = [{"rank": number, "text": "x" * 40 * number} for number in range(count)]
    gathered = [None] * count
    dist.all_gather_object(gathered, objects[rank])
    expect(gathered == objects, "every rank gets every rank's object")
    held = [objects[rank]]
    dist.broadcast_object_list(held, 1)
    expect(held == [objects[1]], "every rank gets the source's object")
    gathered = [None] * count
    dist.gather_object(objects[rank], gathered if rank == 1 else None, 1)
    expect(rank != 1 or gathered == objects, "the destination gets every rank's object")
    dist.scatter_object_list(held, objects[::-1] if rank == 1 else None, 1)
    expect(held == [objects[-1 - rank]], "each rank gets its own object")
    for sender in range(count):  # Each rank makes both calls, so that each can speak for both.
        receiver, held = (sender + 1) % count, [{}]
        if rank == sender:
            dist.send_object_list([objects[rank]], receiver)
        elif rank == receiver:
            dist.recv_object_list(held, sender)
        arrivals = _summed(held == [objects[sender]], device)
        expect(arrivals == 1, "the object arrives at one rank")


@scenario(
    "distributed.device_mesh: DeviceMesh init_device_mesh",
    "distributed.device_mesh.DeviceMesh: from_group get_all_groups get_coordinate get_group get_local_rank get_rank",
    on_ranks=True,
)
def _a_mesh_lays_the_ranks_out(device: str) -> None:
    from torch.distributed.device_mesh import DeviceMesh, init_device_mesh

    rank, count, kind = dist.get_rank(), dist.get_world_size(), torch.device(device).type
    mesh = DeviceMesh(kind, [list(range(count))], mesh_dim_names=("outer", "inner"))
    expect(mesh.shape == (1, count), "it has the shape of its ranks")
    expect(mesh.get_rank() == rank, "it gives the rank's number among all")
    expect(tuple(mesh.get_coordinate()) == (0, rank), "it gives the rank's place")
    expect((mesh.get_local_rank("outer"), mesh.get_local_rank("inner")) == (0, rank), "it numbers along a dimension")
    expect(_summed(1, device, mesh.get_group("inner")) == count, "a dimension's group reduces along it")
    expect([_summed(1, device, group) for group in mesh.get_all_groups()] == [1, count], "each dimension has a group")
    expect(DeviceMesh.from_group(dist.group.WORLD, kind).mesh.tolist() == list(range(count)), "it holds the group")
    expect(init_device_mesh(kind, (count,)).mesh.tolist() == list(range(count)), "it holds the ranks in order")
