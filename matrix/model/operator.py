"""A CANN operator's facts: one YAML file, which people write or `operator import` makes."""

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
    pass


class Parameter(Record):
    name: str
    role: str
    description: str = ""
    dtypes: list[str] = []
    formats: list[str] = []
    columns: dict[str, str] = {}  # any further ones, by their heading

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
        return re.sub(r"[（(].*|[`\\]", "", self.name).strip()


class Remark(Record):
    products: list[str]
    text: str


class Call(Record):
    method: str
    example: str = ""
    description: str = ""


class Operator(Record):
    """Texts are Markdown."""

    name: Annotated[str, Meta(min_length=1)]
    api: str = ""
    plan: str = ""  # a plan's name, or `plan/operator` if the plan calls the operator something else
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
        """A parameter's dtypes on a product, after its remarks. None if the page cannot be read that exactly."""
        dtypes = set(filter(None, map(known_dtype, parameter.dtypes)))
        if not dtypes:  # 同self, 与x一致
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
                # Such a remark is about the data, not about an index or a mask beside it.
                dtypes = named if not dtypes or parameter is self.parameters[0] else dtypes
            else:
                return None
        return dtypes or None
