"""Our names for dtypes, and the spellings that people and vendors use for them."""

from collections.abc import Iterable

from matrix.model.errors import UserError

DTYPES = (
    *("bf16", "fp16", "fp32", "fp64"),
    *("uint8", "int8", "int16", "int32", "int64", "bool"),
    *("complex64", "complex128"),
)
ON_REQUEST = ("float8_e4m3fn", "float8_e5m2", "uint16", "uint32", "uint64", "complex32")
NO_DTYPE = ""

LONG_NAMES = {dtype: dtype for dtype in (*DTYPES, *ON_REQUEST)} | {
    "bf16": "bfloat16",
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
}
SPELLINGS = (
    {dtype: dtype for dtype in LONG_NAMES}
    | {long: dtype for dtype, long in LONG_NAMES.items()}
    | {"half": "fp16", "float": "fp32", "double": "fp64", "f16": "fp16", "f32": "fp32", "f64": "fp64"}
    | {"byte": "uint8", "char": "int8", "short": "int16", "int": "int32", "long": "int64"}
    | {"boolean": "bool", "chalf": "complex32", "cfloat": "complex64", "cdouble": "complex128"}
    | {"fp8": "float8_e4m3fn", "fp8_e4m3fn": "float8_e4m3fn", "fp8_e5m2": "float8_e5m2"}
)
EVERY_DTYPE = (NO_DTYPE, *LONG_NAMES)


def known_dtype(spelling: str) -> str | None:
    """Return our name for a spelling such as `torch.float16`, `half` or `DT_FLOAT16`, or None if it is unknown."""
    return SPELLINGS.get(spelling.strip().lower().rpartition(".")[2].removeprefix("dt_"))


def parse_dtype(spelling: str) -> str:
    if dtype := known_dtype(spelling):
        return dtype
    raise UserError(f"unknown dtype {spelling!r}. Choose from {', '.join(LONG_NAMES)}.")


def in_table_order(dtypes: Iterable[str]) -> list[str]:
    return sorted(set(dtypes), key=EVERY_DTYPE.index)
