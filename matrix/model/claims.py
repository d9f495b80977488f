"""Claims: what somebody published, and where. None of it was measured here."""

from msgspec import Struct
from msgspec.structs import asdict

from matrix.model.cells import Limit, Status, require_valid_limit
from matrix.model.conditions import AnyCondition, Argument, Condition, LimitKind, stated_condition
from matrix.model.dtypes import LONG_NAMES
from matrix.model.run import Subject
from matrix.model.vocabulary import Vocabulary

UNNAMED = ""  # the product of a page that names none
_DTYPES = frozenset(LONG_NAMES)


class Verdict(Vocabulary):
    YES = "yes"
    NO = "no"
    UNSTATED = "unverified"


def _require_dtypes(named: tuple[str, ...] | None) -> None:
    if named and not _DTYPES.issuperset(named):
        raise ValueError(f"Unknown dtype value {min(set(named) - _DTYPES)!r}")


class ClaimedLimit(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: LimitKind
    bound: int | None = None
    name: str = ""
    value: str = ""
    dtypes: tuple[str, ...] = ()  # empty for all
    status: Status = Status.LIMITED
    when: Argument | None = None

    def __post_init__(self) -> None:
        require_valid_limit(self.condition, self.status)
        _require_dtypes(self.dtypes)

    @classmethod
    def of(cls, condition: Condition, status: Status = Status.LIMITED) -> "ClaimedLimit":
        return cls(condition.kind, status=status, **asdict(condition))

    @property
    def condition(self) -> AnyCondition:
        return stated_condition(self.kind, self.bound, self.name, self.value, self.when)

    @property
    def limit(self) -> Limit:
        return Limit.of(self.condition, self.status)

    def applies_to(self, dtype: str) -> bool:
        return not self.dtypes or dtype in self.dtypes


class Claim(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """About one API on one product."""

    verdict: Verdict
    dtypes: tuple[str, ...] | None = None  # None if there is no list
    refuses: tuple[str, ...] = ()
    fallback: tuple[str, ...] | None = None  # the dtypes that may fall back; empty for all, None for none
    limits: tuple[ClaimedLimit, ...] = ()
    sentences: tuple[str, ...] = ()  # all the others, verbatim
    english: tuple[str, ...] = ()  # of those, where somebody has added it

    def __post_init__(self) -> None:
        for named in (self.dtypes, self.refuses, self.fallback):
            _require_dtypes(named)

    def falls_back(self, dtype: str) -> bool:
        return self.fallback is not None and (not self.fallback or dtype in self.fallback)


class Entry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    api: str
    page: str
    line: int
    claims: dict[str, Claim]  # by product; in a method table, by class
    npu_name: str = ""

    @property
    def place(self) -> str:
        return f"{self.page}:{self.line}"


class Edition(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The pages of one version, in one language."""

    framework: str
    version: str  # empty if the pages do not say
    language: str
    entries: list[Entry]
    classes: tuple[str, ...] = ()  # of a method table

    @property
    def subject(self) -> Subject:
        return Subject(self.framework, bool(self.classes))


class Claims(Struct, omit_defaults=True, forbid_unknown_fields=True):
    format_version: int
    editions: list[Edition]
    title: str = ""  # stands for the product where the pages name none
    credit: str = ""
    date: str = ""
    unread: list[str] = []  # each with its file and line
