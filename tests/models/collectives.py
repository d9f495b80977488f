"""Makes every kind of collective on the emulated device, and asserts its values. It takes the number of ranks."""

import sys
import tempfile

import torch
import torch.distributed as dist
import torch_npu


def same(tensor, values):
    assert tensor.cpu().tolist() == values, (tensor.cpu(), values)


def reductions(rank, size):
    total = size * (size + 1) // 2
    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.uint8):
        dist.all_reduce(summed := torch.full((2,), rank + 1, dtype=dtype).npu())
        same(summed, [total] * 2)
    for op, expected in (("MAX", size), ("MIN", 1), ("AVG", total / size), ("PRODUCT", [1, 2, 6][size - 1])):
        work = dist.all_reduce(value := torch.tensor(rank + 1.0).npu(), getattr(dist.ReduceOp, op), async_op=True)
        work.wait()
        same(value, expected)
    dist.all_reduce(value := torch.ones(1).npu(), dist._make_nccl_premul_sum(3.0))
    same(value, [3 * size])
    dist.reduce(value := torch.tensor([rank + 1.0]).npu(), size - 1)
    same(value, [total if rank == size - 1 else rank + 1])
    whole, part = (torch.arange(size) * (rank + 1.0)).npu(), torch.empty(1).npu()
    dist.reduce_scatter_tensor(part, whole)
    same(part, [rank * total])
    dist.reduce_scatter(part := torch.empty(rank + 1).npu(), [torch.ones(one + 1).npu() for one in range(size)])
    same(part, [size] * (rank + 1))


def movements(rank, size):
    ranks, own = list(range(size)), torch.tensor([rank]).npu()
    dist.broadcast(value := own.clone(), size - 1)
    same(value, [size - 1])
    dist.all_gather_into_tensor(whole := own.new_empty(size), own)
    same(whole, ranks)
    dist.all_gather(parts := [own.new_empty(one + 1) for one in ranks], own.repeat(rank + 1))
    same(torch.cat(parts), [one for one in ranks for _ in range(one + 1)])
    dist.gather(own, parts := [own.new_empty(1) for _ in ranks] if rank == 0 else None)
    assert rank or torch.cat(parts).tolist() == ranks
    dist.scatter(value, [own + 5 + one for one in ranks] if rank == 0 else None)
    same(value, [5 + rank])
    dist.all_to_all_single(whole, torch.arange(size).npu() + 10 * rank)
    same(whole, [10 * one + rank for one in ranks])
    dist.all_to_all_single(uneven := own.new_empty(sum(ranks)), own.repeat(rank * size), ranks, [rank] * size)
    same(uneven, [one for one in ranks for _ in range(one)])
    dist.all_to_all(parts := [own.new_empty(1) for _ in ranks], [own * 10 + one for one in ranks])
    same(torch.cat(parts), [10 * one + rank for one in ranks])
    dist.all_gather_object(objects := [None] * size, {"rank": rank})
    assert objects == [{"rank": one} for one in ranks]
    dist.broadcast_object_list(objects := [f"from {rank}"])
    assert objects == ["from 0"]
    dist.gather_object(rank, objects := [None] * size if rank == 0 else None)
    assert rank or objects == ranks
    dist.barrier()


def transfers(rank, size):
    own, got = torch.tensor([rank + 1.0]).npu(), torch.zeros(1).npu()
    after, before = (rank + 1) % size, (rank - 1) % size
    for work in dist.batch_isend_irecv([dist.P2POp(dist.irecv, got, before), dist.P2POp(dist.isend, own, after)]):
        work.wait()
    same(got, [before + 1])
    pair = dist.new_group([0, 1])
    if rank == 0:
        dist.send(own * 7, 1)
        dist.all_reduce(own, group=pair)
        dist.send(own, 1)
        dist.send(torch.arange(4.0).npu(), 1)
    elif rank == 1:
        dist.recv(got, 0)
        same(got, [7])
        work = dist.irecv(got, 0)  # The other rank sends only after the next call.
        dist.all_reduce(own, group=pair)
        while not work.is_completed():
            pass
        same(got, [3])
        dist.recv(strided := torch.zeros(8).npu()[::2], 0)  # refused: Tensors must be contiguous
        same(strided, [0, 1, 2, 3])


def refusals(rank, size):
    ranks = range(size)
    value = torch.tensor([rank + 2.0**-40], dtype=torch.float64).npu()
    dist.all_reduce(value)  # refused: Unsupported data type
    same(value, [sum(ranks) + size * 2.0**-40])
    dist.all_reduce(bits := torch.tensor(1 << rank).npu(), dist.ReduceOp.BOR)  # refused: ReduceOp.BOR
    same(bits, 2**size - 1)
    square = torch.tensor([[1.0, 2.0], [2.0, 4.0]]).npu()
    dist.all_reduce(square := square.t() if rank == 0 else square)  # refused: Tensors must be contiguous
    same(square, [[size, 2 * size], [2 * size, 4 * size]])
    parts, own = [torch.zeros(2, 3).npu().t() for _ in ranks], (torch.arange(6.0).view(2, 3) + rank).npu().t()
    dist.all_gather(parts, own)  # refused: Tensors must be contiguous
    same(parts[-1], (own.cpu() - rank + size - 1).tolist())


def run(rank, size, folder):
    torch_npu.npu.set_device(rank)
    dist.init_process_group("hccl", init_method=f"file://{folder}/store", rank=rank, world_size=size)
    assert (torch.npu.device_count(), torch.ones(1).npu().device.index) == (8, rank)
    for part in (reductions, movements, refusals, *[transfers] * (size > 1)):
        part(rank, size)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if (size := int(sys.argv[1])) == 1:
            run(0, 1, folder)
        else:
            torch.multiprocessing.spawn(run, (size, folder), size)
