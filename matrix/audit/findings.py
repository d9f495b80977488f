"""What an audit finds."""

from dataclasses import dataclass, field

from matrix.model.vocabulary import Vocabulary


class Kind(Vocabulary):
    """The most harmful first."""

    FAILING = "failing"
    LIMIT = "limit"
    FALLBACK = "fallback"
    LOST = "lost"
    ALIAS = "alias"
    DUPLICATE = "duplicate"
    ABSENT = "absent"
    UNCLAIMED = "unclaimed"
    NO_TENSOR = "no_tensor"
    MISSING = "missing"


@dataclass
class Finding:
    kind: Kind
    api: str
    place: str
    version: str
    products: list[str]
    key: str  # of the evidence's wording
    values: dict[str, object] = field(default_factory=dict)
    dtypes: tuple[str, ...] = ()
    other: str = ""  # the API or version that it disagrees with
    silent: bool = False  # a wrong result or a crash, rather than an error

    @property
    def rank(self) -> tuple[bool, int]:
        return not self.silent, list(Kind).index(self.kind)
