"""Kernels with planted faults, and sound ones that round in their own way."""

import ctypes

import torch


def tail_bug(x):
    out = torch.zeros_like(x)
    whole = x.numel() // 64 * 64
    out.view(-1)[:whole] = x.view(-1)[:whole].abs()
    return out


def row_tail_bug(x):
    out = x.abs()
    out[..., -3:] = 0
    return out


def accumulating_in_half(a, b):
    out = a.new_zeros(len(a), b.shape[1])
    for k in range(len(b)):
        out += a[:, k, None] * b[k]
    return out


def one_nan(x):
    out = x.abs()
    out.view(-1)[5] = torch.nan
    return out


def wrong_shape(x):
    return x.abs().flatten()[1:]


def narrowed(x):
    return x.abs().half()


def slightly_off(x):
    return x.abs() * 1.001


def crashing(x):
    return ctypes.string_at(0) if x.numel() > 100 else x.abs()


def hanging(x):
    ctypes.PyDLL(None).sleep(1000)


def raising(x):
    raise RuntimeError("=cmd|<script>alert(1)</script>")


def sequential_sum(x, dim):
    return torch.from_numpy(x.numpy().cumsum(dim)).select(dim, -1)


def backwards_matmul(a, b):
    return (a.float().flip(-1) @ b.float().flip(0)).to(a.dtype) if a.itemsize < 4 else a.flip(-1) @ b.flip(0)


def plain_softmax(x, dim):
    exponentials = x.float().exp()
    return (exponentials / exponentials.sum(dim, keepdim=True)).to(x.dtype)


def last_of_ties(x, k):
    values, indices = x.flip(-1).topk(k)
    return values, x.shape[-1] - 1 - indices
