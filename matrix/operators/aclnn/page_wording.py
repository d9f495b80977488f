"""Reads the lists of dtypes and ranks in a page's cells, and the sentences that change them for a product."""

import re
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from matrix.model.kernels import HIGH_RANK, RANKS, kernel_dtype

_DTYPE = r"(?<![A-Za-z0-9_])(?:(?:B|HI)?FLOAT|Q?U?INT(?![A-Z])|COMPLEX|BF16|FP\d|DOUBLE|BOOL|STRING)[A-Z0-9_]*(?![a-z])"
_DTYPES = rf"{_DTYPE}(?:(?:[、，,/ ]|以及|[和或及与])+{_DTYPE})*"
_WORD = r"[A-Za-z_][A-Za-z0-9_]*"
_CONDITIONAL = re.compile("当(?!前)|(?<![暂同])时|若|如果|场景|情况|模式|推导")
# Such a sentence says what one value of an option does, as for `cubeMathType=1`, or is about a pair of dtypes.
_ABOUT_ONE_CASE = re.compile(
    rf"^[ *-]*{_WORD}=\d|不支持{_WORD}=\d|枚举值为\d|为\d[（(]\w+[）)]时|不支持(?:两个输入分别为|.*其中一个输入为)"
)
_WHEN = re.compile("当(?!前)[^，,]*?时")
_DEMANDS = re.compile("支持|必须|只能|仅|需|应|要求|可以?[是为]")
_FILLER = re.compile('参数|入参|出参|输入|输出|数据类型|类型|数据|的|目前|当前|暂时?|均|都|[ ：:*“”"-]')


class Change(Enum):
    REMOVE = auto()
    ADD = auto()
    REPLACE = auto()
    RESERVE = auto()  # No other product has these dtypes.
    COMBINE = auto()  # These dtypes occur in a table of combinations.
    SOMETIMES = auto()  # These dtypes are supported under a condition.
    ONLY_THEN = auto()  # These dtypes are supported only under a condition, and the others are as they were.
    UNKNOWN = auto()


_VERBS = {"不支持": Change.REMOVE, "额外支持": Change.ADD, "还支持": Change.ADD} | dict.fromkeys(
    ("支持", "仅支持", "只支持"), Change.REPLACE
)


class Rule(NamedTuple):
    """What one clause does to the dtypes of some parameters. A clause that names none has no `parameters`."""

    change: Change
    parameters: frozenset[str]
    dtypes: frozenset[str] = frozenset()
    unaffected: frozenset[str] = frozenset()  # The clause names these parameters only in a condition.

    def is_about(self, parameter: str) -> bool:
        return (not self.parameters or parameter in self.parameters) and parameter not in self.unaffected


def names_in(text: str, names: Collection[str]) -> frozenset[str]:
    return frozenset(re.findall(_WORD, text)).intersection(names)


def dtypes_in(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(kernel_dtype, re.findall(_DTYPE, text))))


def listed_dtypes(cell: str) -> frozenset[str] | None:
    """Return the dtypes of a text that is only a list of them. A misspelt one makes the whole list unknown."""
    cell = re.sub("（[^（）]*非连续[^（）]*）", "", cell)  # A remark on strides does not change the list.
    if not re.fullmatch(_DTYPES, cell.strip(" 。、，")):
        return None
    dtypes = [kernel_dtype(spelling) for spelling in re.findall(_DTYPE, cell)]
    return frozenset(filter(None, dtypes)) if all(dtypes) else None


def followed_parameter(cell: str) -> str | None:
    """Return `self` for a cell such as 与self保持一致."""
    match = re.fullmatch(
        rf"(?:维度|shape)?需?要?(?:[与和]({_WORD})(?:保持)?(?:一致|相同)|同({_WORD}))。?", _FILLER.sub("", cell)
    )
    return match[1] or match[2] if match else None


def listed_ranks(cell: str) -> frozenset[str] | None:
    """Return the ranks of a text such as `2-4`, `1、3` or 不超过8维. A shape such as `(N, C)` is not read."""
    text = re.sub("[ 。维]|^支持", "", cell)
    text = re.sub(r"^(?:不超过|不大于|不高于|小于等于|≤|<=)(\d)$|^不支持(\d)以上$", r"0-\1\2", text)
    ranks: set[str] = set()
    for part in re.split("[、，,/和]|或者?", text):
        if not (match := re.fullmatch(r"([0-8])(?:[-~～到至]([0-8]))?", part)):
            return None
        ranks.update(RANKS[int(match[1]) : min(int(match[2] or match[1]) + 1, HIGH_RANK)])
    return frozenset(ranks) or None


def cells_in_prose(description: str) -> tuple[str, str]:
    """Return what the dtype and rank cells would say, for a parameter that is described in sentences."""
    plain = "。".join(sentence for sentence in re.split("[。；]", description) if not _CONDITIONAL.search(sentence))
    dtypes = re.findall(rf"数据类型[仅只]?(?:支持|为)[：: ]*({_DTYPES})", plain)
    is_only_list = len(dtypes) == 1 and len(re.findall(_DTYPES, description)) == 1
    follows = re.search(rf"数据类型(?:必须|需要?)?([与和]{_WORD}(?:保持)?(?:一致|相同))", plain)
    ranks = re.findall(r"(?:(?<!不)支持|维度为)(\d[-~]\d)维|(不超过\d维|不支持\d维以上)", plain)
    return dtypes[0] if is_only_list else follows[1] if follows else "", "".join(ranks[0]) if len(ranks) == 1 else ""


def mentions_ranks(text: str) -> bool:
    return re.search(r"\d *维|维度(?:支持|为|不超过)", text) is not None


def rules(text: str, names: Collection[str]) -> list[Rule]:
    """Return what a product's sentences say about dtypes. A sentence that is not understood makes them unknown."""
    found = []
    is_about_one_case = _ABOUT_ONE_CASE.match(text) is not None
    for sentence in re.split("[。；;]", text):
        if not re.search(_DTYPE, sentence) or _leaves_lists_alone(sentence, is_about_one_case):
            continue
        if _CONDITIONAL.search(sentence):
            found += _conditional(sentence, names)
        else:
            found += _clauses(sentence, names) or [Rule(Change.UNKNOWN, names_in(sentence, names))]
    return found


def _leaves_lists_alone(sentence: str, is_about_one_case: bool) -> bool:
    """Say whether a sentence is about one case, or about how a result is computed."""
    if is_about_one_case or _ABOUT_ONE_CASE.search(sentence):
        return re.search(f"支持{_DTYPE}", sentence) is None
    is_about_precision = re.search(f"计算精度|中间(?:计算)?结果|累加|转(?:换为|成){_DTYPE}", sentence)
    return bool(is_about_precision) and "支持" not in sentence


def _conditional(sentence: str, names: Collection[str]) -> list[Rule]:
    """A dtype in a condition restricts nothing. One in the consequence can make the lists that it is about unknown."""
    only_then = re.fullmatch(rf"[ ：]*只有[^，,]*时[，,]([^，,]*)才支持({_DTYPES}) *", sentence)
    if only_then and (dtypes := listed_dtypes(only_then[2])):
        return [Rule(Change.ONLY_THEN, names_in(only_then[1], names), dtypes)]
    conditions = " ".join(re.findall(_WHEN, sentence))
    consequence = re.sub(_WHEN, "，", sentence)
    if not _DEMANDS.search(consequence) or not re.search(f"{_DTYPE}|不支持$", consequence.strip()):
        return []
    understood = _clauses(re.sub(r"^ *(?:场景|\w+=\w+时)[： ]*", "", consequence), names) or []
    if understood and all(rule.change is Change.ADD and rule.parameters for rule in understood):
        return understood
    named = names_in(consequence, names)
    is_one_case = re.search("当(?!前).*时|场景下", sentence) and "不支持" not in consequence
    change = Change.SOMETIMES if is_one_case else Change.UNKNOWN
    return [Rule(change, named, dtypes_in(consequence), names_in(conditions, names) - named)]


def _clauses(sentence: str, names: Collection[str]) -> list[Rule] | None:
    lists = [listed_dtypes(listed) for listed in re.findall(_DTYPES, sentence)]
    found, parameters, waiting = [], frozenset[str](), frozenset[str]()
    for clause in re.split("[，,]", _FILLER.sub("", re.sub(_DTYPES, "#", sentence))):
        waiting |= names_in(clause, names)
        if "#" not in clause:
            continue
        # A clause with no subject of its own is about the parameters of the clause before it.
        parameters, waiting = waiting or parameters, frozenset()
        match = re.fullmatch(rf"((?:{_WORD}|[、和与及])*)({'|'.join(_VERBS)})#", clause)
        dtypes = lists.pop(0)
        if dtypes and clause == "#仅支持该产品":
            found.append(Rule(Change.RESERVE, parameters, dtypes))
            continue
        if not match or not dtypes or (match[1] and not names_in(match[1], names)):
            return None
        found.append(Rule(_VERBS[match[2]], parameters, dtypes))
    return found


def is_conditional(text: str) -> bool:
    return _CONDITIONAL.search(text) is not None
