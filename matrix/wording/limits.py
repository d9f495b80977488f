"""A limit as the vendor would word it, and in the compact form of the CSV."""

from matrix.model.cells import Limit, LimitKind, Status
from matrix.wording.catalogue import say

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
}


def _is_any_value(limit: Limit) -> bool:
    return limit.kind is LimitKind.ARGUMENT and not limit.value


def compact(limit: Limit) -> str:
    form = "{name}=None" if _is_any_value(limit) else _COMPACT[limit.kind]
    return form.format(bound=limit.bound, name=limit.name, value=limit.value)


def limit_sentence(limit: Limit, language: str) -> str:
    key = "limit.argument_given" if _is_any_value(limit) else f"limit.{limit.kind}"
    sentence = say(language, key, bound=limit.bound, name=limit.name, value=limit.value, case=limit.case)
    if limit.status is Status.LIMITED:
        return sentence
    return say(language, "aside", text=sentence, aside=say(language, f"beyond.{limit.status}"))
