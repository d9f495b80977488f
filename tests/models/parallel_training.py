"""A CUDA script for a launcher. It trains in each parallel way, and asserts the weights that one CPU would get."""

import copy
import os

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard, distribute_tensor


def train(model, batch):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    return next(model.parameters()).detach()


torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
rank, size = dist.get_rank(), dist.get_world_size()
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Tanh(), torch.nn.Linear(6, 2))
batch = torch.randn(4 * size, 4)
expected, own = train(copy.deepcopy(model), batch), batch.chunk(size)[rank].cuda()

replicated = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(model).cuda(), device_ids=[rank])
torch.testing.assert_close(train(replicated, own).cpu(), expected)

mesh = init_device_mesh("cuda", (size,))
torch.testing.assert_close(functional.all_gather_tensor(own, 0, mesh).cpu(), batch)
torch.testing.assert_close(functional.all_reduce(own, "avg", mesh).cpu(), batch.view(size, 4, 4).mean(0))
rows = distribute_tensor(batch.cuda(), mesh, [Shard(0)])
torch.testing.assert_close((rows.t() @ rows).full_tensor().cpu(), batch.t() @ batch)

sharded = fully_shard(copy.deepcopy(model).cuda(), mesh=mesh)
torch.testing.assert_close(train(sharded, own).full_tensor().cpu(), expected)
dist.destroy_process_group()
