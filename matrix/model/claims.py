"""Claims: what somebody published, and where. None of it was measured here."""

import re

from msgspec import Struct
from msgspec.structs import asdict, replace

from matrix.model.cells import Limit, Status, require_valid_limit
from matrix.model.conditions import AnyCondition, Argument, Condition, LimitKind, stated_condition
from matrix.model.dtypes import LONG_NAMES, known_dtype
from matrix.model.run import Subject
from matrix.model.vocabulary import Vocabulary

UNNAMED = ""  # This stands for the product on a page that names none.
_DTYPES = frozenset(LONG_NAMES)


class Verdict(Vocabulary):
    YES = "yes"
    NO = "no"
    UNSTATED = "unverified"


class Trait(Vocabulary):
    """What a vendor's side list says of each API on it."""

    GRAPH = "graph"
    DTENSOR = "dtensor"
    DETERMINISTIC = "deterministic"
    DETERMINISTIC_BACKWARD = "deterministic_backward"
    INF_NAN = "inf_nan"
    PRIVATE = "private"


class Omitted(Vocabulary):
    """What the source says beyond the facts, in claims that keep none of its sentences."""

    TEXT = "text"
    DTYPES = "dtypes"  # Some of it is about dtypes.


def _require_dtypes(named: tuple[str, ...] | None) -> None:
    if named and not _DTYPES.issuperset(named):
        raise ValueError(f"Unknown dtype value {min(set(named) - _DTYPES)!r}")


class ClaimedLimit(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: LimitKind
    bound: int | None = None
    name: str = ""
    value: str = ""
    dtypes: tuple[str, ...] = ()  # This is empty if the limit applies to all dtypes.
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
    """What a page says about one API on one product."""

    verdict: Verdict
    dtypes: tuple[str, ...] | None = None  # This is None if the page has no list.
    refuses: tuple[str, ...] = ()
    fallback: tuple[str, ...] | None = None  # The dtypes that may fall back. Empty means all, and None means none.
    limits: tuple[ClaimedLimit, ...] = ()
    sentences: tuple[str, ...] = ()  # The sentences that did not become data, verbatim.
    english: tuple[str, ...] = ()  # A translation of those sentences, if somebody has added one.
    omitted: Omitted | None = None
    subject: str = ""  # The arguments that the list of dtypes is about, with commas between, if the page names any.

    def __post_init__(self) -> None:
        for named in (self.dtypes, self.refuses, self.fallback):
            _require_dtypes(named)

    def falls_back(self, dtype: str) -> bool:
        return self.fallback is not None and (not self.fallback or dtype in self.fallback)

    @property
    def dtypes_in_sentences(self) -> set[str]:
        """The dtypes that are named in sentences which did not become data."""
        words = re.findall(r"[a-z]+\d+|bool|double", " ".join(self.sentences), re.ASCII | re.IGNORECASE)
        return set(filter(None, map(known_dtype, words)))

    @property
    def says_more_of_dtypes(self) -> bool:
        return self.omitted is Omitted.DTYPES or bool(self.dtypes_in_sentences)

    @property
    def lists_index_dtypes(self) -> bool:
        return set(self.dtypes or ()) == {"int32", "int64"}

    def without_sentences(self) -> "Claim":
        """Return the facts alone, with a mark if the source says more."""
        omitted = Omitted.DTYPES if self.says_more_of_dtypes else Omitted.TEXT
        return replace(self, sentences=(), english=(), omitted=omitted) if self.sentences else self

    def sentences_in(self, language: str) -> tuple[str, ...]:
        return self.english if language == "en" and self.english else self.sentences


class Entry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    api: str
    page: str
    line: int
    claims: dict[str, Claim]  # The key is a product or, in a method table, a class.
    npu_name: str = ""
    text: tuple[str, ...] = ()  # The lines of the page's remarks, in its own Markdown, whether or not they became data.
    since: str = ""  # On a page about all versions, this is the first version that supports the API.

    @property
    def place(self) -> str:
        return f"{self.page}:{self.line}"


class Listing(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One API on a side list."""

    api: str
    page: str
    line: int
    trait: Trait
    products: tuple[str, ...] = ()  # This is empty if the list names no product.
    until: str = ""  # The first version of which it is no longer true, as when a private API became public.


class Edition(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The pages of one version, in one language."""

    framework: str
    version: str  # This is empty if the pages do not say.
    language: str
    entries: list[Entry]
    classes: tuple[str, ...] = ()  # The columns of a method table.
    listings: list[Listing] = []
    all_versions: bool = False  # The pages stand beside the versions' folders, and hold for each of them.
    credit: str = ""  # This and the date are given only where they differ from the file's.
    date: str = ""

    @property
    def subject(self) -> Subject:
        return Subject(self.framework, bool(self.classes))


class Claims(Struct, omit_defaults=True, forbid_unknown_fields=True):
    format_version: int
    editions: list[Edition]
    title: str = ""  # This is shown in place of the product if the pages name none.
    credit: str = ""
    date: str = ""
    unread: list[str] = []  # The entries that could not be read, each with its file and line.
