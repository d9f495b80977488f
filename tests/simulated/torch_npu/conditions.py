"""When a fault fires: the kinds of input that users' reports single out."""

import torch

INDEX_PARAMETERS = ("index", "indices", "offsets", "repeats", "sorter")


def _tensors(call):
    parts = (part for value in call.args for part in (value if isinstance(value, list) else [value]))
    return [part for part in parts if isinstance(part, torch.Tensor)]


def _given(call, name):
    for position, argument in enumerate(call.kernel.op._schema.arguments):
        if argument.name == name:
            return call.args[position] if position < len(call.args) else call.kwargs.get(name, argument.default_value)
    return None


def _data(call):
    """The first operand that holds values. The first argument of `where` is a mask, and that of `cat` a list."""
    tensors = _tensors(call)
    return next((tensor for tensor in tensors if tensor.is_floating_point()), tensors[0])


def _output_size(call):
    results = () if call.kernel.name.endswith("_") else call.compute()  # An in-place kernel must run only once.
    results = results if isinstance(results, tuple | list) else [results]
    return max(t.numel() for t in (*_tensors(call), *results) if isinstance(t, torch.Tensor))


def _broadcast_count(tensors):
    try:
        result = torch.broadcast_shapes(*(tensor.shape for tensor in tensors))
    except RuntimeError:
        return 0
    return sum(tensor.shape != result for tensor in tensors)


def _operands(call):
    """The tensors that are arguments of their own."""
    return [value for value in call.args if isinstance(value, torch.Tensor)]


def _broadcasts(call, tensors, more_than=0):
    """Shapes may fit by chance, as an index's does. A kernel broadcasts if expanding its operands changes nothing."""
    if _broadcast_count(tensors) <= more_than:
        return False
    if torch.Tag.pointwise in call.kernel.op.tags:
        return True
    shape = torch.broadcast_shapes(*(tensor.shape for tensor in _operands(call)))
    if _index_dtypes(call) or sum(tensor.numel() < shape.numel() for tensor in tensors) <= more_than:
        return False

    def result(change):
        args = [change(value).clone() if isinstance(value, torch.Tensor) else value for value in call.args]
        return call.kernel.op(*args, **call.kwargs)

    try:
        given, expanded = result(lambda tensor: tensor), result(lambda tensor: tensor.expand(shape))
        return given.shape == expanded.shape and torch.allclose(given, expanded, equal_nan=True)
    except (RuntimeError, IndexError, AttributeError, ValueError):
        return False


def _mask_form(call):
    mask = _given(call, "attn_mask")
    return None if mask is None else [int(size == 1) for size in mask.shape]


def _index_dtypes(call):
    given = (_given(call, name) for name in INDEX_PARAMETERS)
    parts = (part for value in given for part in (value if isinstance(value, list) else [value]))
    return {part.dtype for part in parts if isinstance(part, torch.Tensor)}


def _is_channels_last(tensor):
    return tensor.dim() in (4, 5) and tensor.movedim(1, -1).is_contiguous() and not tensor.is_contiguous()


def _with_tensors(condition):
    return lambda call, bound: bool(_tensors(call)) and condition(call, bound)


_ON_TENSORS = {
    "rank_above": lambda call, bound: any(tensor.dim() > bound for tensor in _tensors(call)),
    "size_above": lambda call, bound: any(tensor.numel() > bound for tensor in _tensors(call)),
    "output_above": lambda call, bound: _output_size(call) > bound,
    "length_above": lambda call, bound: _tensors(call)[0].dim() > 1 and _tensors(call)[0].shape[-1] > bound,
    "masked_keys_above": lambda call, bound: _mask_form(call) is not None and call.args[1].shape[-2] > bound,
    "batch_above": lambda call, bound: _tensors(call)[0].dim() > 1 and len(_tensors(call)[0]) > bound,
    "head_size": lambda call, size: call.args[0].shape[-1] == size,
    "abs_above": lambda call, bound: bool((_data(call).double().abs() > bound).any()),
    "strided": lambda call, _: not _tensors(call)[0].is_contiguous(),
    "channels_last": lambda call, _: _is_channels_last(_tensors(call)[0]),
    "zero_dim": lambda call, _: _tensors(call)[0].dim() == 0,
    "second_zero_dim": lambda call, _: any(tensor.dim() == 0 for tensor in _operands(call)[1:2]),
    "empty": lambda call, _: _tensors(call)[0].numel() == 0,
    "nan": lambda call, _: bool(_data(call).isnan().any()),
    "broadcast": lambda call, _: _broadcasts(call, _operands(call)),
    "dimensioned_broadcast": lambda call, _: _broadcasts(call, [t for t in _operands(call) if t.dim()]),
    "several_broadcast": lambda call, _: _broadcasts(call, _operands(call), more_than=1),
    "mask_form": lambda call, ones: _mask_form(call) == ones,
    "int32_index": lambda call, _: torch.int32 in _index_dtypes(call),
    "index_tensor": lambda call, _: bool({torch.int32, torch.int64} & _index_dtypes(call)),
    "index_mask": lambda call, _: bool({torch.bool, torch.uint8} & _index_dtypes(call)),
}
CONDITIONS = {name: _with_tensors(condition) for name, condition in _ON_TENSORS.items()} | {
    "": lambda call, _: True,
    "argument": lambda call, pair: _given(call, pair[0]) == pair[1],
    "given": lambda call, name: _given(call, name) is not None,
    "out": lambda call, _: any(argument.is_out for argument in call.kernel.op._schema.arguments),
    "on_rank": lambda call, rank: torch.distributed.get_rank() == rank,
    "reduce_op": lambda call, name: _given(call, "reduce_op").op() == int(getattr(torch.distributed.ReduceOp, name)),
    "forward": lambda call, _: torch._C._current_graph_task_id() == -1,
    "backward": lambda call, _: torch._C._current_graph_task_id() != -1,
}
