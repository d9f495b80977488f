"""What CANN's aclnn calls accept, as read from their pages and from the checks in their C++."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from matrix.model.dtypes import LONG_NAMES, known_dtype

FAMILIES = ("ascend910b", "ascend910_93", "ascend950", "ascend310p")
KERNEL_DTYPES = (
    *LONG_NAMES,
    *("int4", "uint1", "hifloat8", "float8_e8m0", "float6_e2m3", "float6_e3m2", "float4_e2m1", "float4_e1m2"),
    *("qint8", "qint16", "qint32", "quint8", "quint16", "string"),
)
HIGH_RANK = 9  # This rank stands for itself and for every higher one.
RANKS = tuple(str(rank) for rank in range(HIGH_RANK + 1))


def kernel_dtype(spelling: str) -> str | None:
    """Return our name for a dtype as CANN spells it, or None if it is not one of `KERNEL_DTYPES`."""
    name = spelling.lower().removeprefix("dt_")
    return name if name in KERNEL_DTYPES else known_dtype(name)


class Kind(str, Enum):
    """A parameter's C type, as far as a caller must know it to find and decode the argument."""

    TENSOR = "tensor"
    TENSOR_LIST = "tensor_list"
    SCALAR = "scalar"
    SCALAR_LIST = "scalar_list"
    INT_ARRAY = "int_array"
    FLOAT_ARRAY = "float_array"
    BOOL_ARRAY = "bool_array"
    STRING = "string"
    POINTER = "pointer"
    INTEGER = "integer"
    BOOL = "bool"
    DTYPE = "dtype"
    FLOAT = "float"
    DOUBLE = "double"

    @property
    def has_dtype(self) -> bool:
        return self in (Kind.TENSOR, Kind.TENSOR_LIST, Kind.SCALAR, Kind.SCALAR_LIST)

    @property
    def has_rank(self) -> bool:
        return self in (Kind.TENSOR, Kind.TENSOR_LIST)


class Answer(Enum):
    """Whether an argument is accepted. The order is the precedence when the answers about one call are combined."""

    REFUSED_BY_CODE = "refused by the C++"
    REFUSED_BY_PAGE = "refused by the page"
    UNKNOWN = "unknown"
    ACCEPTED = "accepted"

    @property
    def refused(self) -> bool:
        return self in (Answer.REFUSED_BY_CODE, Answer.REFUSED_BY_PAGE)


class Allowed(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The dtypes or the ranks that each source allows, separated by spaces. None means that it was not read."""

    both: str | None = None  # This replaces `code` and `page` where they are equal.
    code: str | None = None
    page: str | None = None
    excluded: str = ""  # Values that the C++ refuses, where its whole list was not read.
    cast: bool = False  # The C++ has no list and casts the tensor, so the page's list may be too narrow.

    @classmethod
    def of(
        cls, order: Sequence[str], code: Collection[str] | None, page: Collection[str] | None, excluded: Collection[str]
    ) -> "Allowed":
        in_code, on_page, refused = (
            None if values is None else " ".join(value for value in order if value in values)
            for values in (code, page, excluded)
        )
        if in_code is not None and in_code == on_page:
            return cls(both=in_code)
        return cls(code=in_code, page=on_page, excluded=refused or "")

    @property
    def in_code(self) -> list[str] | None:
        listed = self.code if self.both is None else self.both
        return None if listed is None else listed.split()

    @property
    def on_page(self) -> list[str] | None:
        listed = self.page if self.both is None else self.both
        return None if listed is None else listed.split()

    def answer(self, value: str) -> Answer:
        if (in_code := self.in_code) is not None:
            return Answer.ACCEPTED if value in in_code else Answer.REFUSED_BY_CODE
        if value in self.excluded.split():
            return Answer.REFUSED_BY_CODE
        if (on_page := self.on_page) is not None:
            return Answer.ACCEPTED if value in on_page else Answer.UNKNOWN if self.cast else Answer.REFUSED_BY_PAGE
        return Answer.UNKNOWN

    def disagreement(self) -> tuple[list[str], list[str]]:
        """Return what the page lists and the C++ refuses, and what the C++ lists and the page omits."""
        if (on_page := self.on_page) is None:
            return [], []
        only_page = [value for value in on_page if self.answer(value).refused]
        return only_page, [value for value in self.in_code or () if value not in on_page]


class Accepts(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What one parameter accepts on the families that share these facts."""

    families: tuple[str, ...]
    dtypes: Allowed = Allowed()
    ranks: Allowed = Allowed()


class Parameter(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    kind: Kind
    output: bool = False  # This is also true of a tensor that is changed in place.
    accepts: tuple[Accepts, ...] = ()

    def on(self, family: str) -> Accepts:
        return next((facts for facts in self.accepts if family in facts.families), Accepts((family,)))


class Alike(Struct, frozen=True, forbid_unknown_fields=True):
    """The dtypes that the C++ accepts when these parameters, which it promotes, all have the same one."""

    families: tuple[str, ...]
    parameters: tuple[str, ...]
    dtypes: str


class Call(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One call. Its parameters are those of `GetWorkspaceSize`, less the final workspace size and executor."""

    repository: str
    parameters: tuple[Parameter, ...]
    supported: tuple[str, ...] = ()  # The families that the page lists as supported.
    unsupported: tuple[str, ...] = ()  # The families that the page lists as not supported.
    rejected: tuple[str, ...] = ()  # The families on which the C++ returns an error for any arguments.
    alike: tuple[Alike, ...] = ()

    def given(self, family: str, dtypes: Mapping[str, str]) -> "Call":
        """Return the facts for a call whose parameters have these dtypes. They are more exact if some are equal."""
        for alike in self.alike:
            if family in alike.families and len({dtypes.get(name) for name in alike.parameters}) == 1:
                parameters = (
                    replace(one, accepts=(replace(one.on(family), dtypes=Allowed(code=alike.dtypes)),))
                    if one.name in alike.parameters
                    else one
                    for one in self.parameters
                )
                return replace(self, parameters=tuple(parameters))
        return self

    def answer(self, family: str, parameter: Parameter, dtype: str | None = None, rank: int | None = None) -> Answer:
        """Say whether the parameter accepts a dtype and a rank. Either may be left out.

        On a family that the page does not list as supported, only a whole list in the C++ accepts anything.
        """
        if family in self.rejected:
            return Answer.REFUSED_BY_CODE
        facts = parameter.on(family)
        answers = [Answer.ACCEPTED if family in self.supported or facts.dtypes.in_code else Answer.UNKNOWN]
        if dtype is not None:
            answers.append(facts.dtypes.answer(dtype) if dtype in KERNEL_DTYPES else Answer.UNKNOWN)
        if rank is not None and parameter.kind.has_rank:
            answers.append(facts.ranks.answer(str(min(rank, HIGH_RANK))))
        return min(answers, key=list(Answer).index)


class Credit(Struct, frozen=True, forbid_unknown_fields=True):
    commit: str
    licence: str


class KernelFacts(Struct, frozen=True):
    """Calls by name, such as `aclnnAdd`, and the repositories that they were read from."""

    repositories: dict[str, Credit]
    calls: dict[str, Call]
