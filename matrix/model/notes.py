"""Notes: what a person adds to an API's row."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from matrix.model.cells import Reason
from matrix.model.run import Run


class Note(Struct, frozen=True, forbid_unknown_fields=True):
    api: str
    zh: str = ""
    en: str = ""
    product: str = ""
    version: str = ""

    def __post_init__(self) -> None:
        if not (self.zh.strip() or self.en.strip()):
            raise ValueError("A note needs its text in `zh`, `en` or both")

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

    def pull_request(self, api: str, class_name: str, run: Run) -> int | None:
        """Return the PR of the first rule that covers the member. A member that the class lacks has none."""
        if run.results[api][class_name].reason is Reason.ABSENT:
            return None
        member = api.rpartition(".")[2]
        return next((rule.pr for rule in self.rules if rule.covers(member, class_name, run)), None)
