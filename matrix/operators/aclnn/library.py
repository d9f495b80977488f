"""What the names from CANN's own library mean. Its headers are not part of the repositories."""

from collections.abc import Callable
from typing import NamedTuple

from matrix.model.kernels import KERNEL_DTYPES, kernel_dtype
from matrix.operators.aclnn.paths import (
    OTHER_DTYPE,
    Aspect,
    Found,
    Map,
    Marker,
    Outcomes,
    Path,
    Record,
    Value,
    compared,
    contained,
    decided,
    has_aspect,
    truth,
)

# The C++ compares SoC versions by order, so this is the order of CANN's enum. ASCEND910_95 is the former ASCEND950.
_SOCS = ("910", "910B", "910_93", "950", "910E", "310", "310P", "310B", "310C", "610LITE")
_NUMBERS = (
    {f"ASCEND{soc}": number for number, soc in enumerate(_SOCS)}
    | {"ASCEND910_95": _SOCS.index("950"), "KIRINX90": len(_SOCS), "KIRIN9030": len(_SOCS) + 1}
    | {"ACLNN_SUCCESS": 0, "ACL_SUCCESS": 0}
)
PLATFORMS = {
    family: {"GetSocVersion": _SOCS.index(soc), "GetCurNpuArch": architecture}
    for family, soc, architecture in [
        ("ascend910b", "910B", 2201),
        ("ascend910_93", "910_93", 2201),
        ("ascend950", "950", 3510),
        ("ascend310p", "310P", 2002),
    ]
}
_FLOATING = {"bf16", "fp16", "fp32", "fp64"}
_COMPLEX = {"complex32", "complex64", "complex128"}
_INTEGRAL = {"uint8", "int8", "int16", "int32", "int64"}
# How the library classes the remaining dtypes depends on its version.
_UNCLASSED = {*KERNEL_DTYPES, OTHER_DTYPE} - _FLOATING - _COMPLEX - _INTEGRAL - {"bool"}
_SETTERS = {"SetDataType": Aspect.DTYPE, "SetViewShape": Aspect.RANK}
READING_METHODS = ("Get", "Is", "To", "Size", "size", "empty", "begin", "end", "cbegin", "cend", "find", "count", "at")


def named_value(name: str) -> Value:
    if name.startswith("DT_"):
        return kernel_dtype(name) or name.removeprefix("DT_").lower()
    if name.startswith("DAV_") and name[4:].isdecimal():
        return int(name[4:])
    return Marker.POSITIVE if name.startswith(("ACLNN_ERR_", "ACL_ERROR_")) else _NUMBERS.get(name)


def _aspect(path: Path, value: Value, aspect: Aspect) -> Value:
    """Return the dtype, shape or rank of a tensor, if it is an argument that still has what the caller passed."""
    if not has_aspect(value, Aspect.ITSELF):
        return None
    source = value.its(Aspect.RANK if aspect is Aspect.SHAPE else aspect)
    return None if source in path.knowledge.overwritten else value.its(aspect)


def method(path: Path, owner: Value, name: str, arguments: tuple[Value, ...]) -> Outcomes:
    """Return the outcomes of a method call. Tensors and lists of tensors are assumed not to be empty."""
    if has_aspect(owner, Aspect.ITSELF, Aspect.LIST):
        if name in _SETTERS:
            return [(path.marking("overwritten", owner.its(_SETTERS[name])), None)]
        results = {
            "GetDataType": _aspect(path, owner, Aspect.DTYPE),
            "GetViewShape": _aspect(path, owner, Aspect.SHAPE),
            "IsEmpty": 0,
            "Size": Marker.POSITIVE,
            "Numel": Marker.POSITIVE,
        }
        return [(present, results.get(name)) for present in path.with_presence(owner, True)]
    if has_aspect(owner, Aspect.SHAPE):
        if name == "IsScalar":
            return compared(path, "==", owner.its(Aspect.RANK), 0)
        sizes = {"GetDimNum": owner.its(Aspect.RANK), "GetDim": Marker.POSITIVE, "GetShapeSize": Marker.POSITIVE}
        return [(path, sizes.get(name))]
    if isinstance(owner, tuple | Map):
        return _container_method(path, owner, name, arguments)
    return [(path, 0 if name == "IsEmpty" else None)]


def _container_method(path: Path, owner: tuple[Value, ...] | Map, name: str, arguments: tuple[Value, ...]) -> Outcomes:
    keys = tuple(key for key, _ in owner.entries) if isinstance(owner, Map) else owner
    if name == "count" and arguments:
        return contained(path, arguments[0], keys)
    if name == "at" and arguments:
        return [(path, element(owner, arguments[0]))]
    if name == "find" and arguments:
        found = Found(element(owner, arguments[0]) if isinstance(owner, Map) else None)
        return [(one, {1: found, 0: Marker.END}.get(held)) for one, held in contained(path, arguments[0], keys)]
    results = {"begin": keys, "end": Marker.END, "size": len(keys), "empty": int(not keys)}
    return [(path, results.get(name.removeprefix("c")))]


def element(owner: Value, index: Value) -> Value:
    if has_aspect(owner, Aspect.LIST):
        return owner.its(Aspect.ITSELF) if index == 0 else None
    if has_aspect(owner, Aspect.SHAPE):
        return Marker.POSITIVE
    if isinstance(owner, Map) and isinstance(index, int | str):
        return dict(owner.entries).get(index)
    return owner[index] if isinstance(owner, tuple) and isinstance(index, int) and 0 <= index < len(owner) else None


def _in_class(path: Path, dtype: Value, members: set[str], doubtful: set[str] = _UNCLASSED) -> Outcomes:
    if has_aspect(dtype, Aspect.DTYPE):
        others = path.knowledge.possible(dtype) - members
        return decided(path.narrowing(dtype, members | doubtful), path.narrowing(dtype, others))
    return [(path, int(dtype in members) if isinstance(dtype, str) and dtype not in doubtful else None)]


def _is_integral(path: Path, dtype: Value, with_bool: Value = 0) -> Outcomes:
    if with_bool is None:
        return _in_class(path, dtype, _INTEGRAL, _UNCLASSED | {"bool"})
    return _in_class(path, dtype, _INTEGRAL | {"bool"} if with_bool else _INTEGRAL)


def _unchanged(path: Path, value: Value, *_: Value) -> Outcomes:
    return [(path, value)]


def _promoted(path: Path, first: Value, second: Value) -> Outcomes:
    if first == second or (first, second) in path.knowledge.equal:
        return [(path, first)]
    are_arguments = has_aspect(first, Aspect.DTYPE) and has_aspect(second, Aspect.DTYPE)
    return [(path.marking("promoted", first, second) if are_arguments else path, None)]


def _cast(path: Path, tensor: Value, *_: Value) -> Outcomes:
    return [(path.marking("cast", tensor) if has_aspect(tensor, Aspect.ITSELF) else path, None)]


def after_unread_check(path: Path, arguments: tuple[Value, ...]) -> Path:
    """Mark the tensors that a missing helper was given, because it may have refused their dtypes."""
    fields = [value for one in arguments if isinstance(one, Record) for _, value in one.fields]
    given = (one for one in (*arguments, *fields) if has_aspect(one, Aspect.ITSELF, Aspect.DTYPE))
    return path.marking("escaped", *(one.its(Aspect.ITSELF) for one in given))


# Each function is listed by its name and its number of arguments.
FUNCTIONS: dict[tuple[str, int], Callable[..., Outcomes]] = {
    ("CheckType", 2): contained,
    ("IsFloatingType", 1): lambda path, dtype: _in_class(path, dtype, _FLOATING),
    ("IsComplexType", 1): lambda path, dtype: _in_class(path, dtype, _COMPLEX, set()),
    ("IsIntegralType", 1): _is_integral,
    ("IsIntegralType", 2): _is_integral,
    ("PromoteType", 2): _promoted,
    ("Cast", 3): _cast,
    ("CanCast", 2): lambda path, *_: [(path, None)],
    ("find", 3): lambda path, items, end, item: method(path, items if end is Marker.END else None, "find", (item,)),
    ("Contiguous", 2): _unchanged,
    **{(cast, 1): _unchanged for cast in ("static_cast", "const_cast", "DataType", "move", "int64_t", "size_t")},
}


class Check(NamedTuple):
    """A macro that returns from the function unless `passes` holds of its first `operands` arguments."""

    operands: int
    passes: Callable[..., Outcomes]


def _of_tensor(aspect: Aspect, test: Callable[[Path, Value, Value], Outcomes]) -> Check:
    def passes(path: Path, tensor: Value, expected: Value) -> Outcomes:
        is_limit = aspect is Aspect.RANK or test is contained
        if expected is None and is_limit and (subject := _aspect(path, tensor, aspect)):
            path = path.marking("unread", subject)
        paths = path.with_presence(tensor, True) if has_aspect(tensor, Aspect.ITSELF) else [path]
        return [outcome for one in paths for outcome in test(one, _aspect(one, tensor, aspect), expected)]

    return Check(2, passes)


def _against(aspect: Aspect, sign: str) -> Check:
    return _of_tensor(aspect, lambda path, actual, expected: compared(path, sign, actual, expected))


def _same(aspect: Aspect) -> Check:
    return _of_tensor(aspect, lambda path, actual, other: compared(path, "==", actual, _aspect(path, other, aspect)))


# The second argument of these is the value to return. Other macros are given a whole return statement.
RETURNS_SECOND_ARGUMENT = ("CHECK_RET", "CHECK_COND")
CHECKS = {
    **dict.fromkeys((*RETURNS_SECOND_ARGUMENT, "OP_CHECK", "OP_CHECK_NULL"), Check(1, truth)),
    "OP_CHECK_DTYPE_NOT_SUPPORT": _of_tensor(Aspect.DTYPE, contained),
    "OP_CHECK_DTYPE_NOT_MATCH": _against(Aspect.DTYPE, "=="),
    "OP_CHECK_DTYPE_NOT_SAME": _same(Aspect.DTYPE),
    "OP_CHECK_MAX_DIM": _against(Aspect.RANK, "<="),
    "OP_CHECK_MIN_DIM": _against(Aspect.RANK, ">="),
    "OP_CHECK_WRONG_DIMENSION": _against(Aspect.RANK, "=="),
    "OP_CHECK_SHAPE_NOT_EQUAL": _same(Aspect.SHAPE),
    "OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE": _against(Aspect.SHAPE, "=="),
}
UNKNOWN_CHECK = Check(0, lambda path: [(path, None)])
