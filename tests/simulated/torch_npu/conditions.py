"""When a fault fires: the kinds of input that users' reports single out."""

import torch


def _tensors(call):
    return [value for value in call.args if isinstance(value, torch.Tensor)]


def _given(call, name):
    for position, argument in enumerate(call.kernel.op._schema.arguments):
        if argument.name == name:
            return call.args[position] if position < len(call.args) else call.kwargs.get(name, argument.default_value)
    return None


def _output_size(call):
    results = call.compute()
    return max(t.numel() for t in (*_tensors(call), *(results if isinstance(results, tuple) else [results])))


def _is_broadcast(call):
    return len({tensor.shape for tensor in _tensors(call)}) > 1


CONDITIONS = {
    "": lambda call, _: True,
    "rank_above": lambda call, bound: any(tensor.dim() > bound for tensor in _tensors(call)),
    "size_above": lambda call, bound: any(tensor.numel() > bound for tensor in _tensors(call)),
    "output_above": lambda call, bound: _output_size(call) > bound,
    "abs_above": lambda call, bound: bool((_tensors(call)[0].double().abs() > bound).any()),
    "argument": lambda call, pair: _given(call, pair[0]) == pair[1],
    "given": lambda call, name: _given(call, name) is not None,
    "strided": lambda call, _: not _tensors(call)[0].is_contiguous(),
    "zero_dim": lambda call, _: _tensors(call)[0].dim() == 0,
    "empty": lambda call, _: _tensors(call)[0].numel() == 0,
    "nan": lambda call, _: bool(_tensors(call)[0].isnan().any()),
    "broadcast": lambda call, _: _is_broadcast(call),
    "dimensioned_broadcast": lambda call, _: len({tensor.shape for tensor in _tensors(call) if tensor.dim()}) > 1,
    "int32_index": lambda call, _: any(tensor.dtype is torch.int32 for tensor in _tensors(call)[1:]),
    "out": lambda call, _: any(argument.is_out for argument in call.kernel.op._schema.arguments),
    "forward": lambda call, _: torch._C._current_graph_task_id() == -1,
    "backward": lambda call, _: torch._C._current_graph_task_id() != -1,
}
