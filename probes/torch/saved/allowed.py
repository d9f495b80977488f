"""The APIs that a saved call may name. They only compute on tensors, so a file from a stranger can do nothing else."""

import functools
import inspect
import re

import torch

from matrix.model.saved_calls import NAMESPACES
from probes.torch.inventory import resolve
from probes.torch.signatures import tensor_schemas

_OPERATORS = re.compile(
    r"__(?:[ri]?(?:add|sub|mul|matmul|(?:true|floor)?div|mod|pow|and|or|xor|[lr]shift)"
    r"|neg|pos|abs|invert|eq|ne|[lg][te]|[gs]etitem)__"
)
_CASTS = ("bool", "byte", "char", "short", "int", "long", "half", "bfloat16", "float", "double", "cfloat", "cdouble")
# Most private operators trust their arguments. These are the ones that torch's own layers and optimizers call.
_PRIVATE = re.compile(
    r"_foreach_\w+|_fused_(?:adamw?|sgd)_|_grouped_mm|_weight_norm|_native_multi_head_attention"
    r"|_transformer_encoder_layer_fwd"
)
_COMPUTING_MODULES = ("torch.functional", "torch.nn.functional", "torch._C._nn")
_NEED_MORE_THAN_GRADIENTS = ("Optimizer", "LBFGS", "SparseAdam")


@functools.cache
def is_allowed(api: str) -> bool:
    owner, _, name = api.rpartition(".")
    if owner not in NAMESPACES or not callable(target := resolve(api)):
        return False
    if owner == "torch.optim":
        is_optimizer = inspect.isclass(target) and issubclass(target, torch.optim.Optimizer)
        return is_optimizer and name not in _NEED_MORE_THAN_GRADIENTS
    if owner == "torch.Tensor" and (name in _CASTS or _OPERATORS.fullmatch(name)):
        return True
    if inspect.isclass(target) or (name[0] == "_" and not _PRIVATE.fullmatch(name)):
        return False
    if schemas := tensor_schemas(api):
        return not any(argument.name == "filename" for schema in schemas for argument in schema.arguments)
    if owner == "torch.nn.init":  # A library may have replaced these, as transformers does.
        return name.endswith("_")
    return getattr(target, "__module__", "") in _COMPUTING_MODULES
