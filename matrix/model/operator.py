"""The facts about a CANN operator. People write them in a YAML file, or `operator import` reads them from a README."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from matrix.model.dtypes import known_dtype
from matrix.model.products import same_product

SECTIONS = ("products", "function", "parameters", "constraints", "calls")
Place = Literal[
    "top",
    "before_products",
    "after_products",
    "after_function",
    "before_parameters",
    "after_parameters",
    "after_constraints",
    "before_calls",
    "after_calls",
]
_ROLES = {"input": "输入", "output": "输出", "attribute": "属性"}
_CANN_SPELLINGS = {"fp16": "FLOAT16", "bf16": "BFLOAT16", "fp32": "FLOAT", "fp64": "DOUBLE"}


class Record(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The base of records that people write in YAML. An unknown field is an error, and defaults are not written."""


class Parameter(Record):
    name: str
    role: str
    description: str = ""
    dtypes: list[str] = []
    formats: list[str] = []
    columns: dict[str, str] = {}  # These are the cells of any extra columns, by heading.

    def __post_init__(self) -> None:
        self.role = _ROLES.get(self.role.lower(), self.role)
        if not re.search("输入|输出|属性", self.role):
            raise ValueError(f"role {self.role!r} is none of input, output, attribute, 输入, 输出, 属性")
        self.dtypes = [_CANN_SPELLINGS.get(name, name) for name in self.dtypes]

    @property
    def kind(self) -> str:
        return "attribute" if "属性" in self.role else "input" if "输入" in self.role else "output"

    @property
    def bare_name(self) -> str:
        """Return the name without Markdown and without a note in parentheses."""
        return re.sub(r"[（(].*|[`\\]", "", self.name).strip()


class Remark(Record):
    products: list[str]
    text: str


class Call(Record):
    method: str
    example: str = ""
    description: str = ""


class Operator(Record):
    """One operator's page. Its text fields hold Markdown."""

    name: Annotated[str, Meta(min_length=1)]
    api: str = ""
    plan: str = ""  # This is a plan's name, or `plan/operator` if the plan has another name for the operator.
    products: dict[str, bool] = {}
    function: str = ""
    parameters: list[Parameter] = []
    remarks: list[Remark] = []
    constraints: str = ""
    calls: list[Call] = []
    verbatim: dict[Place, str] = {}

    def __post_init__(self) -> None:
        self.function, self.constraints = self.function.strip("\n"), self.constraints.strip("\n")

    def tensors(self, kind: str) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.kind == kind]

    def declared_dtypes(self, parameter: Parameter, product: str = "") -> set[str] | None:
        """Return a parameter's dtypes on a product, after applying the remarks about that product.

        Return None if the page does not state them in a form that we can read exactly.
        """
        dtypes = set(filter(None, map(known_dtype, parameter.dtypes)))
        if not dtypes:  # The cell may refer to an earlier parameter, as in 同self or 与x一致.
            words = re.findall(r"\w+", " ".join(parameter.dtypes), re.ASCII)
            earlier = self.parameters[: self.parameters.index(parameter)]
            if like := next((other for other in earlier if other.bare_name in words), None):
                return self.declared_dtypes(like, product)
        for remark in self.remarks:
            named = set(filter(None, map(known_dtype, re.findall(r"[A-Z][A-Z\d_]+", remark.text))))
            if not named or not any(same_product(product, other) for other in remark.products):
                continue
            if re.fullmatch(r"(?:数据类型)?不支持[A-Z\d_、，, 和]+(?:数据类型)?。?", remark.text):
                dtypes -= named
            elif re.fullmatch(r"(?:数据类型)?仅?支持[A-Z\d_、，, 和]+(?:数据类型)?。?", remark.text):
                # Such a remark describes the data, so it does not apply to an index or a mask.
                dtypes = named if not dtypes or parameter is self.parameters[0] else dtypes
            else:
                return None
        return dtypes or None
