"""What two published tables say differently outside their cells: in sentences, NPU names and side lists."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator

from matrix.model.claims import Claim
from matrix.model.dtypes import known_dtype
from matrix.model.vocabulary import Vocabulary
from matrix.tables.published import PublishedTable

# Tags, the targets of links, marks of code and emphasis, and escapes are Markdown's, and state nothing.
_MARKUP = re.compile(r"</?(?:term|code|br|b|i|font|span)\b[^>]*>|\[([^\]]*)\]\([^)]*\)|`|\\|\*\*(?=\D)|\*\*$")
_PUNCTUATION = re.compile(r"""[,、;:。"'“”‘’]|\.(?!\w)""")


class Said(Vocabulary):
    """The word that starts a change's summary, where a cell's summary has its status."""

    REMARK = "remark"
    NPU_NAME = "npu_name"
    SIDE_LIST = "side_list"


def entry_changes(old: PublishedTable, new: PublishedTable, api: str) -> Iterator[tuple[str, str]]:
    """Yield the summaries, before and after, of what changed beside the cells of an API that both tables have."""
    was, now = old.row_for(api), new.row_for(api)
    if was is None or now is None:
        return
    if (before := old.entries[was].npu_name) != (after := new.entries[now].npu_name):
        yield _summary(Said.NPU_NAME, [before]), _summary(Said.NPU_NAME, [after])
    if old.target.language == new.target.language:  # A sentence cannot be compared with its translation.
        earlier, later = (
            [one.claim(name, label) for label in one.parts(name)] for one, name in ((old, was), (new, now))
        )
        gone, added = _changed_sentences(earlier, later)
        if gone or added:
            yield _summary(Said.REMARK, gone), _summary(Said.REMARK, added)


def side_list_changes(old: PublishedTable, new: PublishedTable) -> dict[str, tuple[str, str]]:
    """Give the summaries of the lists that each API left and joined."""
    found = {}
    for api in old.traits_by_api.keys() | new.traits_by_api.keys():
        was, now = old.traits(api), new.traits(api)
        if was != now:
            left, joined = [one for one in was if one not in now], [one for one in now if one not in was]
            found[api] = _summary(Said.SIDE_LIST, left), _summary(Said.SIDE_LIST, joined)
    return found


def _summary(said: Said, details: Iterable[str]) -> str:
    joined = "; ".join(details)
    return f"{said} ({joined})" if joined else ""


def _changed_sentences(was: list[Claim], now: list[Claim]) -> tuple[list[str], list[str]]:
    """Return the sentences that went, and those that came."""
    if was == now:
        return [], []
    if any(claim.omitted for claim in (*was, *now)):
        # Claims that keep only facts tell whether the source says more, and whether about dtypes, but not what.
        before, after = _outline(was), _outline(now)
        return ([], []) if before == after else (_sentences(was) or before, _sentences(now) or after)
    earlier, later = ({_meaning(sentence): sentence for sentence in _sentences(side)} for side in (was, now))
    gone, added = [key for key in earlier if key not in later], [key for key in later if key not in earlier]
    if "".join(gone) == "".join(added):  # The same words were split into sentences differently.
        return [], []
    return [earlier[key] for key in gone], [later[key] for key in added]


def _sentences(claims: list[Claim]) -> list[str]:
    return list(dict.fromkeys(sentence for claim in claims for sentence in claim.sentences))


def _outline(claims: list[Claim]) -> list[str]:
    if any(claim.says_more_of_dtypes for claim in claims):
        return ["… dtypes …"]
    return ["…"] if any(claim.sentences or claim.omitted for claim in claims) else []


@functools.cache
def _meaning(sentence: str) -> str:
    """Reduce a sentence to what is left whatever its markup, spacing, punctuation, case and spelling of dtypes."""
    plain = _MARKUP.sub(lambda found: found[1] or "", unicodedata.normalize("NFKC", sentence)).casefold()
    plain = re.sub(r"(?:torch\.)?([a-z]+\d+)", lambda found: known_dtype(found[1]) or found[0], plain)
    # A space stays between two digits, so that [1, 23] differs from [12, 3].
    return re.sub(r"(?<=\d)(\s+)(?=\d)|\s+", lambda found: " " if found[1] else "", _PUNCTUATION.sub(" ", plain))
