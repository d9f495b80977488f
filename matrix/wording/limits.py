"""A limit as the vendor would word it."""

from collections.abc import Iterable

from msgspec.structs import asdict

from matrix.model.cells import Limit, Status
from matrix.model.conditions import Condition, Unexplained
from matrix.wording.catalogue import aside, labelled, listing, say


def limit_sentence(limit: Limit, language: str) -> str:
    condition = limit.condition
    lacks_example = isinstance(condition, Unexplained) and not limit.case
    sentence = say(
        language, "status.limited" if lacks_example else condition.wording, **asdict(condition), case=limit.case
    )
    if condition.when:
        key = "limit.when" if condition.when.value else "limit.when_given"
        sentence = say(language, key, name=condition.when.name, value=condition.when.value, text=sentence)
    if limit.status is Status.LIMITED:
        return sentence
    return aside(language, sentence, say(language, f"beyond.{limit.status}"))


def left_out_listing(conditions: Iterable[Condition], language: str) -> str:
    """List the inputs that were not tried, which are those beyond the conditions."""
    return listing(language, (say(language, f"left_out.{one.kind}", **asdict(one)) for one in conditions))


def left_out_sentence(conditions: Iterable[Condition], language: str) -> str:
    return labelled(language, say(language, "left_out"), left_out_listing(conditions, language))
