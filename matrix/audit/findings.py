"""What an audit finds."""

from dataclasses import dataclass, field

from matrix.model.vocabulary import Vocabulary


class Kind(Vocabulary):
    """The kinds of finding, with the most harmful first."""

    FAILING = "failing"
    LIMIT = "limit"
    FALLBACK = "fallback"
    LOST = "lost"
    TRANSLATION = "translation"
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
    key: str  # The key of the evidence's sentence in the catalogue.
    values: dict[str, object] = field(default_factory=dict)
    dtypes: tuple[str, ...] = ()
    other: str = ""  # The API or version that this one disagrees with.
    silent: bool = False  # The call gives a wrong result or crashes, instead of raising an error.
    # A merged finding joins the versions and places of these, which each have one of both.
    occurrences: list["Finding"] = field(default_factory=list)

    @property
    def rank(self) -> tuple[bool, int]:
        return not self.silent, list(Kind).index(self.kind)
