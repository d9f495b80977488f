"""Notes: what a person adds to an API's row."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta, Struct

from matrix.model.cells import Reason, Row
from matrix.model.dtypes import known_dtype
from matrix.model.run import Run


class Note(Struct, frozen=True, forbid_unknown_fields=True):
    api: str
    zh: str = ""
    en: str = ""
    product: str = ""
    version: str = ""
    retracts: tuple[str, ...] | Literal["all"] = ()  # The cells of these dtypes were misjudged. The text says how.

    def __post_init__(self) -> None:
        if not (self.zh.strip() or self.en.strip()):
            raise ValueError("A note needs its text in `zh`, `en` or both")
        if self.retracts and not (self.product.strip() and self.version.strip()):
            raise ValueError("A note that retracts cells needs the `product` and `version` of their run")
        if self.retracts != "all" and (unknown := [name for name in self.retracts if not known_dtype(name)]):
            raise ValueError(f"Invalid value '{unknown[0][:40]}' for a dtype")

    def retracted_dtypes(self, row: Row) -> list[str]:
        return list(row) if self.retracts == "all" else list(filter(None, map(known_dtype, self.retracts)))

    def text(self, language: str) -> str:
        return ((self.zh if language == "zh" else self.en) or self.zh or self.en).strip()


class PullRequestRule(Struct, frozen=True, forbid_unknown_fields=True):
    """Credits a PR with members of a method table's classes."""

    pr: Annotated[int, Meta(gt=0)]
    classes: tuple[str, ...]
    names: tuple[str, ...] = ()  # These may be patterns.
    members_of: str = ""  # The name of one of the run's name lists.

    def __post_init__(self) -> None:
        if not (self.names or self.members_of):
            raise ValueError("A PR rule needs `names` or `members_of`")

    def covers(self, member: str, class_name: str, run: Run) -> bool:
        return class_name in self.classes and (
            member in run.name_lists.get(self.members_of, ()) or any(fnmatchcase(member, name) for name in self.names)
        )


@dataclass
class Notes:
    by_api: dict[str, list[Note]] = field(default_factory=dict)
    rules: list[PullRequestRule] = field(default_factory=list)
    places: dict[Note | PullRequestRule, str] = field(default_factory=dict)

    @property
    def retractions(self) -> list[Note]:
        return [note for written in self.by_api.values() for note in written if note.retracts]

    def pull_request(self, api: str, class_name: str, run: Run) -> int | None:
        """Return the PR of the first rule that covers the member. A member that the class lacks has none."""
        if run.results[api][class_name].reason is Reason.ABSENT:
            return None
        member = api.rpartition(".")[2]
        return next((rule.pr for rule in self.rules if rule.covers(member, class_name, run)), None)
