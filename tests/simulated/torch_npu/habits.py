"""Ways in which a sound device differs from the CPU. None of them is a fault."""

import torch

from torch_npu import npu, stream
from torch_npu.plan import PLAN

_ROUNDED = {
    *("sin", "cos", "tan", "tanh", "exp", "expm1", "log", "log2", "log1p", "erf", "erfc", "sigmoid", "rsqrt", "pow"),
    *("atan2", "lgamma", "digamma", "sum", "mean", "prod", "cumsum", "var", "std", "linalg_vector_norm", "_softmax"),
    *("_log_softmax", "mm", "bmm", "addmm", "mv", "dot", "convolution", "native_layer_norm", "_fft_c2c", "_fft_r2c"),
}


def compute(kernel, args, kwargs):
    if kernel.name == "convolution" and npu.conv.allow_hf32 and args[0].dtype is torch.float32:
        args = [args[0].half().float(), args[1].half().float(), *args[2:]]
    if kernel.name in PLAN.extra_dtypes and str(args[0].dtype).removeprefix("torch.") in PLAN.extra_dtypes[kernel.name]:
        wide = torch.float32 if args[0].is_floating_point() else torch.int64
        return kernel.op(args[0].to(wide), *args[1:], **kwargs).to(args[0].dtype)
    own_way = PLAN.noisy and _OWN_WAYS.get(kernel.overload)
    result = own_way(kernel.op, *args, **kwargs) if own_way else kernel.op(*args, **kwargs)
    if PLAN.noisy and kernel.name in _ROUNDED and not _only_selects(kernel, args):
        for tensor in kernel.written(result, args):
            _round_differently(tensor)
    if stream.SATURATES and torch.Tag.pointwise in kernel.op.tags:
        for tensor in filter(torch.is_floating_point, kernel.written(result, args)):
            tensor.nan_to_num_()
    return result


def _only_selects(kernel, args):
    """No device rounds the sum of one value, or an infinity norm."""
    if kernel.name == "linalg_vector_norm":
        return len(args) > 1 and abs(args[1]) in (0, float("inf"))
    return kernel.name in ("sum", "mean", "prod") and args[0].numel() == 1


def _round_differently(tensor):
    if tensor.is_floating_point() or tensor.is_complex():
        ulps = 2 if torch.finfo(tensor.dtype).bits > 16 else 1
        steps = torch.randint(-ulps, ulps + 1, tensor.shape, generator=torch.Generator().manual_seed(tensor.numel()))
        nudged = tensor * (1 + steps.double() * torch.finfo(tensor.dtype).eps)
        tensor.copy_(torch.where(nudged.to(tensor.dtype).isfinite(), nudged, tensor))


def _last_of_ties(position, default):
    def from_the_end(op, values, *args, **kwargs):
        dim = args[position] if len(args) > position else kwargs.get("dim", default)
        # torch finds the first True of a mask with `max`, as in the backward of cumprod.
        if not values.dim() or kwargs.get("stable") or values.dtype is torch.bool:
            return op(values, *args, **kwargs)
        result = op(values.flip(list(range(values.dim())) if dim is None else dim), *args, **kwargs)
        last = (values.numel() if dim is None else values.shape[dim]) - 1
        return (result[0], last - result[1]) if isinstance(result, tuple) else last - result

    return from_the_end


def _backwards(op, left, right):
    return op(left.flip(-1), right.flip(-2 if right.dim() > 1 else 0))


def _other_signs(op, *args, **kwargs):
    first, *rest, last = op(*args, **kwargs)
    return (-first, *rest, -last)


_OWN_WAYS = {
    **dict.fromkeys(("argmax", "argmin"), _last_of_ties(0, None)),
    **dict.fromkeys(("max.dim", "min.dim", "median.dim", "sort", "sort.stable"), _last_of_ties(0, -1)),
    **dict.fromkeys(("topk", "kthvalue"), _last_of_ties(1, -1)),
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _backwards),
    **dict.fromkeys(("linalg_qr", "_linalg_svd"), _other_signs),
}
