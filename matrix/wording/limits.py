"""A limit as the vendor would word it, and in the compact form of the CSV."""

import re

from matrix.model.cells import Limit, LimitKind, Status
from matrix.model.claims import ClaimedLimit
from matrix.wording.catalogue import aside, say

_COMPACT = {
    LimitKind.RANK: "rank<={bound}",
    LimitKind.ZERO_DIM: "rank>=1",
    LimitKind.RANGE: "abs<={bound}",
    LimitKind.SIZE: "numel<={bound}",
    LimitKind.EMPTY: "numel>=1",
    LimitKind.ARGUMENT: "{name}!={value}",
    LimitKind.INDEX_DTYPE: "index!={value}",
    LimitKind.NOT_FINITE: "value!={value}",
    LimitKind.LAYOUT: "contiguous",
    LimitKind.BROADCAST: "no-broadcast",
    LimitKind.UNALIGNED: "aligned",
    LimitKind.OUT: "out=None",
    LimitKind.UNEXPLAINED: "unexplained",
    LimitKind.BACKWARD: "no-backward",
}


def _is_any_value(limit: Limit) -> bool:
    return limit.kind is LimitKind.ARGUMENT and not limit.value


def compact(limit: Limit) -> str:
    form = "{name}=None" if _is_any_value(limit) else _COMPACT[limit.kind]
    return form.format(bound=limit.bound, name=limit.name, value=limit.value)


def from_compact(written: str) -> ClaimedLimit:
    forms = [item for item in _COMPACT.items() if item[0] is not LimitKind.ARGUMENT]
    for kind, form in [*forms, (LimitKind.ARGUMENT, "{name}=None"), (LimitKind.ARGUMENT, _COMPACT[LimitKind.ARGUMENT])]:
        pattern = form.format(bound=r"(?P<bound>\d{1,20})", name=r"(?P<name>\w+)", value="(?P<value>.+)")
        if match := re.fullmatch(pattern, written.replace(" ", "")):
            parts = match.groupdict()
            bound = int(parts["bound"]) if "bound" in parts else None
            return ClaimedLimit(kind, bound, parts.get("name", ""), parts.get("value", ""))
    raise ValueError(f"{written[:40]!r} is no limit such as rank<=6")


def limit_sentence(limit: Limit, language: str) -> str:
    key = "limit.argument_given" if _is_any_value(limit) else f"limit.{limit.kind}"
    key = "status.limited" if limit.kind is LimitKind.UNEXPLAINED and not limit.case else key
    sentence = say(language, key, bound=limit.bound, name=limit.name, value=limit.value, case=limit.case)
    if limit.status is Status.LIMITED:
        return sentence
    return aside(language, sentence, say(language, f"beyond.{limit.status}"))
