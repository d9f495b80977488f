"""Parses the Chinese and English sentences in the remarks column (限制与说明) that state a fact we can check."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from matrix.model.cells import BEYOND_A_LIMIT, Status
from matrix.model.claims import Claim, ClaimedLimit, Verdict
from matrix.model.conditions import Argument, LimitKind
from matrix.model.dtypes import SPELLINGS, known_dtype
from matrix.model.operands import WAYS_OF_INDEXING
from matrix.model.products import same_product
from matrix.wording.catalogue import LANGUAGES, aside, say

# A clause lists supported dtypes, adds to that list, refuses dtypes, states a CPU fallback or a limit, or is the
# author's own free text.
LIST, ALSO, REFUSES, FALLBACK, LIMIT, OWN = "list", "also", "refuses", "fallback", "limit", "own"
_MAX_PARSED_LENGTH = 2000  # A line with more characters than this is kept as free text.

_DTYPE = rf"`?(?:torch\.|dt_)?(?:{'|'.join(sorted(SPELLINGS, key=len, reverse=True))})(?![a-z0-9_])`?"
_LIST_SEPARATOR = r"\s*(?:[，,、;；/]\s*(?:and |or )?|和|或|and |or |\s)\s*"
# In the patterns below, <D> is a list of dtypes, <N> a number, <P> a power of two, <A> an argument's name,
# <V> an argument with its value, <X> an axis, <F> a form of shape, and <S> the argument that a list of dtypes is about.
_PLACEHOLDERS = {
    "D": rf"\s*(?P<dtypes>{_DTYPE}(?:{_LIST_SEPARATOR}{_DTYPE})*)\s*(?:(?:数据)?类型|(?:data )?types?)?",
    "N": r"\s*(?P<number>\d{1,20})\s*",
    # A formula pasted from a browser repeats its digits in front.
    "P": r"\s*[\d$]{0,8}?2\^\{?(?P<power>\d{1,2})\}?\$?",
    "A": r"`?(?P<name>[a-z_]\w*)`?",
    "V": r"""`?(?P<name>[a-z_]\w*)=(?P<value>-?[\w.]+|"[^"]*")`?""",
    "X": r"(?P<value>-?\d{1,2})",
    "F": r"(?P<value>\[[1*](?:,[1*])*\])",
    "S": r"(?:`?(?P<subject>[a-z_]\w*)`?\s*)??",
}
_NON_DATA_ARGUMENTS = {"indices", "index", "target", "mask", "weight", "weights", "offsets", "out", "condition"}


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"<([A-Z])>", lambda part: _PLACEHOLDERS[part[1]], pattern), re.IGNORECASE | re.ASCII)


_DTYPE_FACTS = [
    (kind, _compiled(pattern))
    for kind, pattern in (
        (REFUSES, "(?:不支持|does not support|unsupported:)[:：]?<D>"),
        (REFUSES, r"<D>\s*(?:(?:is|are) )?not supported"),
        (ALSO, "(?:额外支持|additionally supports)<D>"),
        (LIST, "<S>(?:[仅只]?支持(?:输出)?|(?:only )?supports(?: only| output of)?)[:：]?<D>"),
    )
]
_FALLBACK = _compiled(r"(?:可能会?)?回退[至到]CPU(?:执行)?|(?:may fall|falls) back to (?:the )?CPU(?: execution)?")
_NOT_SUPPORTED = r" (?:(?:is|are) )?(?:not supported|unsupported)"
# Each pattern comes with an offset, which is added to the number in the sentence to give an inclusive bound.
_LIMITS = [
    (kind, offset, _compiled(pattern))
    for kind, offset, patterns in (
        (LimitKind.RANK, 0, ["输入最大支持<N>维", "inputs? (?:of at most|supports up to)<N>dimensions"]),
        (LimitKind.RANK, -1, ["不支持<N>维度?(?:及以上输入|的shape)", "<N>-dimensional shapes" + _NOT_SUPPORTED]),
        (LimitKind.RANK, -1, ["inputs with<N>or more dimensions" + _NOT_SUPPORTED]),
        (
            LimitKind.ZERO_DIM,
            0,
            ["(?:`?input`?)?不支持(?:0维输入|标量`?tensor`?)", "(?:0-d inputs|scalar tensors)" + _NOT_SUPPORTED],
        ),
        (LimitKind.ZERO_DIM, 0, ["input does not support scalar tensors"]),
        (LimitKind.RANGE, 0, [r"[取数]值范围在?\[-<N>,\s*(?P=number)\]内?"]),
        (LimitKind.RANGE, 0, [r"(?:values must lie in|(?:the )?value range(?: is within)?) \[-<N>,\s*(?P=number)\]"]),
        (LimitKind.SIZE, 0, ["输入(?:和输出|`?tensor`?)的元素个数不能?超过<N>(?P<myriads>万)?"]),
        (LimitKind.SIZE, 0, ["inputs and results of at most<N>elements"]),
        (LimitKind.SIZE, -1, ["(?:输入张量在重复后得到输出，)?输出中元素个数需小于<P>"]),
        (LimitKind.SIZE, -1, ["(?:[a-z ]{1,70}, (?:and )?)?the number of elements in the output must be less than<P>"]),
        (LimitKind.EMPTY, 0, ["不支持空`?tensor`?", "empty tensors" + _NOT_SUPPORTED]),
        (LimitKind.NOT_FINITE, 0, ["不支持含?(?P<value>nan|inf)(?:的输入|场景)"]),
        (LimitKind.NOT_FINITE, 0, ["(?:inputs holding )?(?P<value>nan|inf)(?: scenarios)?" + _NOT_SUPPORTED]),
        (LimitKind.OUT, 0, ["不支持`?out`?参数", "the out argument" + _NOT_SUPPORTED]),
        (LimitKind.ARGUMENT, 0, ["不支持<V>场景", "<V>(?: scenario)?" + _NOT_SUPPORTED]),
        (LimitKind.ARGUMENT, 0, ["不支持<A>参数", "(?:the )?<A> (?:argument|parameter)" + _NOT_SUPPORTED]),
        (LimitKind.ARGUMENT, 0, ["带<A>场景不支持<D>", r"<D>\s*not supported in <A> scenarios"]),
        (
            LimitKind.INDEX_DTYPE,
            0,
            [r"索引或掩码不支持(?P<value>\w+)", r"indices or masks of (?P<value>\w+)" + _NOT_SUPPORTED],
        ),
        (LimitKind.LAYOUT, 0, ["不支持非连续的`?tensor`?", "non-contiguous tensors" + _NOT_SUPPORTED]),
        (LimitKind.BROADCAST, 0, ["不支持广播", "broadcasting" + _NOT_SUPPORTED, "两个输入的shape要保持一致"]),
        (LimitKind.BROADCAST, 0, ["the shapes of the two inputs must be consistent"]),
        (LimitKind.BROADCAST, 0, ["在?<D>不支持三个`?tensor`?同时广播"]),
        (LimitKind.BROADCAST, 0, [r"<D>\s*does not support broadcasting three tensors simultaneously"]),
        (LimitKind.BROADCAST, 0, ["simultaneous broadcasting of three tensors is not supported under<D>"]),
        (LimitKind.BROADCAST, 0, ["除(?P<value>0维)tensor外不支持广播"]),
        (LimitKind.BROADCAST, 0, ["broadcasting is not supported except of (?P<value>0-d) tensors"]),
        (LimitKind.BROADCAST_COUNT, 0, ["最多支持<N>个tensor同时广播", "at most<N>of the operands may be broadcast"]),
        (LimitKind.LAYOUT, 0, ["不支持(?P<value>channels_last)布局"]),
        (LimitKind.LAYOUT, 0, ["the (?P<value>channels_last) layout" + _NOT_SUPPORTED]),
        (LimitKind.LENGTH, 0, ["<A>第<X>维的长度不超过<N>", "axis <X> of <A> may be at most<N>long"]),
        (LimitKind.SHAPE, 0, ["不支持shape形如<F>的<A>", "<A> shaped like <F>" + _NOT_SUPPORTED]),
        (LimitKind.SHAPE, 0, ["不支持(?P<value>0维的)<A>", "(?P<value>a 0-d) <A>" + _NOT_SUPPORTED]),
        (LimitKind.INDEXING, 0, ["不支持(?P<value>整数|切片|tensor|掩码)索引"]),
        (LimitKind.INDEXING, 0, ["indexing by an? (?P<value>integer|slice|tensor|mask)" + _NOT_SUPPORTED]),
        (LimitKind.DTYPE, 0, [r"无法存放(?P<value>\w+)的tensor", r"tensors of (?P<value>\w+) cannot be held"]),
        (LimitKind.CAST, 0, [r"不支持转换为(?P<value>\w+)", r"casting to (?P<value>\w+)" + _NOT_SUPPORTED]),
        (LimitKind.UNALIGNED, 0, ["不支持元素个数非对齐的较大输入", "large inputs of unaligned size" + _NOT_SUPPORTED]),
        (LimitKind.BACKWARD, 0, ["不支持反向(?:计算)?", "backward" + _NOT_SUPPORTED]),
        (LimitKind.UNEXPLAINED, 0, ["不支持部分输入", "some inputs are refused"]),
    )
    for pattern in patterns
]
_CONDITION = _compiled(r"(?:当?(?:输入|`?input`?)为|when input is )?<D>(?:时[，,]|[:,])\s*")
_WITH_ARGUMENT = [
    _compiled(pattern)
    for pattern in ("<V>场景下[，,]", "带<A>参数的场景下[，,]", r"with <V>:\s*", r"with the <A> argument:\s*")
]
_VALUES = {"nan": "NaN", "inf": "Inf", "true": "True", "false": "False", "0维": "0d", "0-d": "0d"}
_VALUES |= {"0维的": "[]", "a 0-d": "[]", "整数": "integer", "切片": "slice", "掩码": "mask"}
_VALUES |= {way: way for way in WAYS_OF_INDEXING}
_STATUS_SUFFIXES = {
    aside(language, "", say(language, f"beyond.{status}")): status
    for language in LANGUAGES
    for status in BEYOND_A_LIMIT
    if status is not Status.LIMITED
}
_CLAUSE_END = re.compile(r"\s*(?:[，。；]|[.,;](?=\s|$)|$)\s*")
_TERM = r"(?:<term>[^<>]+</term>|(?:Atlas|Ascend) ?[^/、:：<>,，]{1,40})"
_SCOPE = re.compile(rf"({_TERM}(?:\s*[/、,，]\s*{_TERM})*)(?:\s*[:：]\s*|(?=额外支持))")


@dataclass(frozen=True)
class Clause:
    """A part of a line that states one fact, or the free text that follows the last fact."""

    text: str
    kind: str = OWN
    dtypes: tuple[str, ...] = ()
    limit: ClaimedLimit | None = None
    subject: str = ""
    list_span: tuple[int, int] = (0, 0)  # This is where the list of dtypes is in `text`.
    gap: str = ""  # This is the punctuation after the clause.


@dataclass(frozen=True)
class Line:
    """One line of remarks. `str(line)` gives back exactly the text that was read."""

    lead: str  # This is the indentation and the bullet.
    scope: str  # This is the prefix that names products, as it was written.
    products: tuple[str, ...]  # It is empty if the line applies to all products.
    clauses: tuple[Clause, ...]

    @property
    def body(self) -> str:
        return "".join(clause.text + clause.gap for clause in self.clauses)

    def __str__(self) -> str:
        return self.lead + self.scope + self.body

    def applies_to(self, product: str) -> bool:
        return not self.products or any(same_product(product, named) for named in self.products)


def split_scope(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the `<term>…</term>：` prefix of a sentence, and the products that it names."""
    if not (scope := _SCOPE.match(text[:_MAX_PARSED_LENGTH])):
        return "", ()
    return scope[0], tuple(re.sub("</?term>", "", name).strip() for name in re.findall(_TERM, scope[1]))


def verbatim(text: str) -> Line:
    """Return a line that holds `text` as free text, without looking for facts in it."""
    return Line("", "", (), (Clause(text),))


@functools.cache
def read_line(text: str) -> Line:
    lead = text[: len(text) - len(re.sub(r"^\s*(?:[-*+•] +)?", "", text))]
    scope, products = split_scope(text[len(lead) :])
    rest, clauses = text[len(lead) + len(scope) :], []
    while rest:
        clause = (len(rest) < _MAX_PARSED_LENGTH and _clause(rest)) or Clause(rest)
        clauses.append(clause)
        rest = rest[len(clause.text) + len(clause.gap) :]
    return Line(lead, scope, products, tuple(clauses))


def _clause(text: str) -> Clause | None:
    """Return the fact that `text` starts with, or None.

    The clause must end right after the fact. For example, 支持fp32的场景… is not a list of supported dtypes.
    """
    for kind, pattern in _DTYPE_FACTS:
        if (match := pattern.match(text)) and (
            subject := match.groupdict().get("subject") or ""
        ) not in _NON_DATA_ARGUMENTS:
            said = match[0].rstrip()
            gap = _CLAUSE_END.match(rest := text[len(said) :])
            if gap or (kind == LIST and _fallback_or_limit(rest.lstrip())):
                ending = gap[0] if gap else rest[: len(rest) - len(rest.lstrip())]
                return Clause(said, kind, _dtypes(match), None, subject, match.span("dtypes"), ending)
    return _fallback_or_limit(text)


def _fallback_or_limit(text: str) -> Clause | None:
    """Return the fallback or limit that `text` starts with, or None. A condition on dtypes may precede it."""
    condition = _CONDITION.match(text)
    for start, dtypes in [(0, ())] + ([(condition.end(), _dtypes(condition))] if condition else []):
        if (match := _FALLBACK.match(text, start)) and (gap := _CLAUSE_END.match(text, match.end())):
            return Clause(text[: match.end()], FALLBACK, dtypes, gap=gap[0])
        argument = next(filter(None, (pattern.match(text, start) for pattern in _WITH_ARGUMENT)), None)
        when = Argument(argument["name"], _value(argument)) if argument else None
        for kind, offset, pattern in _LIMITS:
            if match := pattern.match(text, argument.end() if argument else start):
                beyond = next((said for said in _STATUS_SUFFIXES if text.startswith(said, match.end())), "")
                if gap := _CLAUSE_END.match(text, end := match.end() + len(beyond)):
                    limit = _limit(kind, offset, match, dtypes, _STATUS_SUFFIXES.get(beyond, Status.LIMITED))
                    return Clause(text[:end], LIMIT, limit=replace(limit, when=when), gap=gap[0])
    return None


def _dtypes(match: re.Match[str]) -> tuple[str, ...]:
    spellings = re.findall(r"[\w.]+", match["dtypes"], re.ASCII)
    return tuple(dict.fromkeys(filter(None, map(known_dtype, spellings))))


def _value(match: re.Match[str]) -> str:
    written = match.groupdict().get("value") or ""
    return _VALUES.get(written.lower(), written)


def _limit(kind: LimitKind, offset: int, match: re.Match[str], dtypes: tuple[str, ...], status: Status) -> ClaimedLimit:
    parts = match.groupdict()
    number = 1 << int(parts["power"]) if parts.get("power") else int(parts.get("number") or 0)
    bound = number * (10_000 if parts.get("myriads") else 1) + offset if parts.keys() & {"power", "number"} else None
    return ClaimedLimit(
        kind, bound, parts.get("name") or "", _value(match), _dtypes(match) if "dtypes" in parts else dtypes, status
    )


def facts(lines: Iterable[Line], product: str) -> list[Clause]:
    """Return the clauses about one product.

    Only the first argument that has a list of dtypes counts. A list for any other argument becomes free text.
    """
    clauses = [clause for line in lines if line.applies_to(product) for clause in line.clauses]
    first = next((clause.subject for clause in clauses if clause.kind == LIST), "")
    return [Clause(c.text) if c.kind == LIST and c.subject not in (first, "") else c for c in clauses]


def claim_of(verdict: Verdict, lines: Iterable[Line], product: str) -> Claim:
    """Return the claim that a verdict and its remarks make about one product."""
    by_kind: dict[str, list[Clause]] = {kind: [] for kind in (LIST, ALSO, REFUSES, FALLBACK, LIMIT, OWN)}
    for clause in facts(lines, product):
        by_kind[clause.kind].append(clause)

    def named(*kinds: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(dtype for kind in kinds for clause in by_kind[kind] for dtype in clause.dtypes))

    refuses = named(REFUSES)
    everywhere = any(not clause.dtypes for clause in by_kind[FALLBACK])
    return Claim(
        verdict,
        tuple(dtype for dtype in named(LIST, ALSO) if dtype not in refuses) if by_kind[LIST] else None,
        refuses,
        () if everywhere else named(FALLBACK) or None,
        tuple(dict.fromkeys(clause.limit for clause in by_kind[LIMIT] if clause.limit)),
        tuple(text for clause in by_kind[OWN] if (text := clause.text.strip())),
    )
