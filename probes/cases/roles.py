"""The role of each operand in a call. Edge values go into data, and other dtypes are tried for indices and masks."""

from collections.abc import Sequence
from enum import Enum, auto


class Role(Enum):
    DATA = auto()
    WEIGHT = auto()
    INDEX = auto()
    MASK = auto()


# Both frameworks name their parameters alike.
_BY_PARAMETER = {
    **dict.fromkeys(("index", "indices", "offsets", "pivots", "LU_pivots", "sorter", "repeats"), Role.INDEX),
    **dict.fromkeys(("crow_indices", "col_indices", "ccol_indices", "row_indices"), Role.INDEX),
    **dict.fromkeys(("mask", "attn_mask", "key_padding_mask", "condition"), Role.MASK),
    **dict.fromkeys(("weight", "bias", "running_mean", "running_var", "_random_samples"), Role.WEIGHT),
}
_BY_DTYPE = {"int64": Role.INDEX, "int32": Role.INDEX, "bool": Role.MASK, "uint8": Role.MASK}


def roles_of(operands: Sequence[tuple[str, str]], data_dtype: str) -> list[Role]:
    """Take each operand's parameter name and dtype, and return its role.

    A dtype other than the data's marks an index or a mask. In the data's own dtype, only the name can tell.
    """
    roles = [
        (dtype != data_dtype and _BY_DTYPE.get(dtype)) or _BY_PARAMETER.get(parameter, Role.DATA)
        for parameter, dtype in operands
    ]
    if Role.DATA in roles:
        return roles
    # With no other data, an embedding's weight or the indices of `unravel_index` are what the call computes on.
    return [Role.DATA if dtype == data_dtype else role for role, (_, dtype) in zip(roles, operands, strict=True)]
