"""The sentences of 限制与说明 that state a fact we can check, in Chinese and English."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from matrix.model.cells import BEYOND_A_LIMIT, Status
from matrix.model.claims import Claim, ClaimedLimit, Verdict
from matrix.model.conditions import Argument, LimitKind
from matrix.model.dtypes import SPELLINGS, known_dtype
from matrix.model.products import same_product
from matrix.wording.catalogue import LANGUAGES, aside, say

LIST, ALSO, REFUSES, FALLBACK, LIMIT, OWN = "list", "also", "refuses", "fallback", "limit", "own"
_MAX_READ = 2000  # characters; a longer line is somebody's prose

_DTYPE = rf"`?(?:torch\.|dt_)?(?:{'|'.join(sorted(SPELLINGS, key=len, reverse=True))})(?![a-z0-9_])`?"
_JOINT = r"\s*(?:[，,、;；/]\s*(?:and |or )?|和|或|and |or |\s)\s*"
_PARTS = {
    "D": rf"\s*(?P<dtypes>{_DTYPE}(?:{_JOINT}{_DTYPE})*)\s*(?:(?:数据)?类型|(?:data )?types?)?",
    "N": r"\s*(?P<number>\d{1,20})\s*",
    "P": r"\s*[\d$]{0,8}?2\^\{?(?P<power>\d{1,2})\}?\$?",  # a pasted formula repeats its digits in front
    "A": r"`?(?P<name>[a-z_]\w*)`?",
    "V": r"""`?(?P<name>[a-z_]\w*)=(?P<value>-?[\w.]+|"[^"]*")`?""",
    "S": r"(?:`?(?P<subject>[a-z_]\w*)`?\s*)??",
}
_SECONDARY = {"indices", "index", "target", "mask", "weight", "weights", "offsets", "out", "condition"}


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"<([A-Z])>", lambda part: _PARTS[part[1]], pattern), re.IGNORECASE | re.ASCII)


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
_NOT = r" (?:(?:is|are) )?(?:not supported|unsupported)"
# Each with what to add to its number, to make the bound inclusive.
_LIMITS = [
    (kind, offset, _compiled(pattern))
    for kind, offset, patterns in (
        (LimitKind.RANK, 0, ["输入最大支持<N>维", "inputs? (?:of at most|supports up to)<N>dimensions"]),
        (LimitKind.RANK, -1, ["不支持<N>维度?(?:及以上输入|的shape)", "<N>-dimensional shapes" + _NOT]),
        (LimitKind.RANK, -1, ["inputs with<N>or more dimensions" + _NOT]),
        (
            LimitKind.ZERO_DIM,
            0,
            ["(?:`?input`?)?不支持(?:0维输入|标量`?tensor`?)", "(?:0-d inputs|scalar tensors)" + _NOT],
        ),
        (LimitKind.ZERO_DIM, 0, ["input does not support scalar tensors"]),
        (LimitKind.RANGE, 0, [r"[取数]值范围在?\[-<N>,\s*(?P=number)\]内?"]),
        (LimitKind.RANGE, 0, [r"(?:values must lie in|(?:the )?value range(?: is within)?) \[-<N>,\s*(?P=number)\]"]),
        (LimitKind.SIZE, 0, ["输入(?:和输出|`?tensor`?)的元素个数不能?超过<N>(?P<myriads>万)?"]),
        (LimitKind.SIZE, 0, ["inputs and results of at most<N>elements"]),
        (LimitKind.SIZE, -1, ["(?:输入张量在重复后得到输出，)?输出中元素个数需小于<P>"]),
        (LimitKind.SIZE, -1, ["(?:[a-z ]{1,70}, (?:and )?)?the number of elements in the output must be less than<P>"]),
        (LimitKind.EMPTY, 0, ["不支持空`?tensor`?", "empty tensors" + _NOT]),
        (LimitKind.NOT_FINITE, 0, ["不支持含?(?P<value>nan|inf)(?:的输入|场景)"]),
        (LimitKind.NOT_FINITE, 0, ["(?:inputs holding )?(?P<value>nan|inf)(?: scenarios)?" + _NOT]),
        (LimitKind.OUT, 0, ["不支持`?out`?参数", "the out argument" + _NOT]),
        (LimitKind.ARGUMENT, 0, ["不支持<V>场景", "<V>(?: scenario)?" + _NOT]),
        (LimitKind.ARGUMENT, 0, ["不支持<A>参数", "(?:the )?<A> (?:argument|parameter)" + _NOT]),
        (LimitKind.ARGUMENT, 0, ["带<A>场景不支持<D>", r"<D>\s*not supported in <A> scenarios"]),
        (LimitKind.INDEX_DTYPE, 0, [r"索引或掩码不支持(?P<value>\w+)", r"indices or masks of (?P<value>\w+)" + _NOT]),
        (LimitKind.LAYOUT, 0, ["不支持非连续的`?tensor`?", "non-contiguous tensors" + _NOT]),
        (LimitKind.BROADCAST, 0, ["不支持广播", "broadcasting" + _NOT, "两个输入的shape要保持一致"]),
        (LimitKind.BROADCAST, 0, ["the shapes of the two inputs must be consistent"]),
        (LimitKind.BROADCAST, 0, ["在?<D>不支持三个`?tensor`?同时广播"]),
        (LimitKind.BROADCAST, 0, [r"<D>\s*does not support broadcasting three tensors simultaneously"]),
        (LimitKind.BROADCAST, 0, ["simultaneous broadcasting of three tensors is not supported under<D>"]),
        (LimitKind.BROADCAST, 0, ["除(?P<value>0维)tensor外不支持广播"]),
        (LimitKind.BROADCAST, 0, ["broadcasting is not supported except of (?P<value>0-d) tensors"]),
        (LimitKind.UNALIGNED, 0, ["不支持元素个数非对齐的较大输入", "large inputs of unaligned size" + _NOT]),
        (LimitKind.BACKWARD, 0, ["不支持反向(?:计算)?", "backward" + _NOT]),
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
_BEYOND = {
    aside(language, "", say(language, f"beyond.{status}")): status
    for language in LANGUAGES
    for status in BEYOND_A_LIMIT
    if status is not Status.LIMITED
}
_GAP = re.compile(r"\s*(?:[，。；]|[.,;](?=\s|$)|$)\s*")
_TERM = r"(?:<term>[^<>]+</term>|(?:Atlas|Ascend) ?[^/、:：<>,，]{1,40})"
_SCOPE = re.compile(rf"({_TERM}(?:\s*[/、,，]\s*{_TERM})*)(?:\s*[:：]\s*|(?=额外支持))")


@dataclass(frozen=True)
class Clause:
    text: str
    kind: str = OWN
    dtypes: tuple[str, ...] = ()
    limit: ClaimedLimit | None = None
    subject: str = ""
    list_span: tuple[int, int] = (0, 0)  # in `text`
    gap: str = ""  # the punctuation after it


@dataclass(frozen=True)
class Line:
    lead: str  # indentation and bullet
    scope: str  # as it was written
    products: tuple[str, ...]  # empty for all
    clauses: tuple[Clause, ...]

    @property
    def body(self) -> str:
        return "".join(clause.text + clause.gap for clause in self.clauses)

    def __str__(self) -> str:
        return self.lead + self.scope + self.body

    def speaks_of(self, product: str) -> bool:
        return not self.products or any(same_product(product, named) for named in self.products)


def split_scope(text: str) -> tuple[str, tuple[str, ...]]:
    """The `<term>…</term>：` in front of a sentence, and the products that it names."""
    if not (scope := _SCOPE.match(text[:_MAX_READ])):
        return "", ()
    return scope[0], tuple(re.sub("</?term>", "", name).strip() for name in re.findall(_TERM, scope[1]))


def verbatim(text: str) -> Line:
    return Line("", "", (), (Clause(text),))


@functools.cache
def read_line(text: str) -> Line:
    lead = text[: len(text) - len(re.sub(r"^\s*(?:[-*+•] +)?", "", text))]
    scope, products = split_scope(text[len(lead) :])
    rest, clauses = text[len(lead) + len(scope) :], []
    while rest:
        clause = (len(rest) < _MAX_READ and _clause(rest)) or Clause(rest)
        clauses.append(clause)
        rest = rest[len(clause.text) + len(clause.gap) :]
    return Line(lead, scope, products, tuple(clauses))


def _clause(text: str) -> Clause | None:
    """The fact that `text` begins with. It must end there: 支持fp32的场景… is no list of dtypes."""
    for kind, pattern in _DTYPE_FACTS:
        if (match := pattern.match(text)) and (subject := match.groupdict().get("subject") or "") not in _SECONDARY:
            said = match[0].rstrip()
            gap = _GAP.match(rest := text[len(said) :])
            if gap or (kind == LIST and _qualified(rest.lstrip())):
                ending = gap[0] if gap else rest[: len(rest) - len(rest.lstrip())]
                return Clause(said, kind, _dtypes(match), None, subject, match.span("dtypes"), ending)
    return _qualified(text)


def _qualified(text: str) -> Clause | None:
    """A fallback or a limit, for all dtypes or after a condition on them."""
    condition = _CONDITION.match(text)
    for start, dtypes in [(0, ())] + ([(condition.end(), _dtypes(condition))] if condition else []):
        if (match := _FALLBACK.match(text, start)) and (gap := _GAP.match(text, match.end())):
            return Clause(text[: match.end()], FALLBACK, dtypes, gap=gap[0])
        argument = next(filter(None, (pattern.match(text, start) for pattern in _WITH_ARGUMENT)), None)
        when = Argument(argument["name"], _value(argument)) if argument else None
        for kind, offset, pattern in _LIMITS:
            if match := pattern.match(text, argument.end() if argument else start):
                beyond = next((said for said in _BEYOND if text.startswith(said, match.end())), "")
                if gap := _GAP.match(text, end := match.end() + len(beyond)):
                    limit = _limit(kind, offset, match, dtypes, _BEYOND.get(beyond, Status.LIMITED))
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
    """The clauses about one product. A list for another argument than the first list's stays a sentence."""
    clauses = [clause for line in lines if line.speaks_of(product) for clause in line.clauses]
    first = next((clause.subject for clause in clauses if clause.kind == LIST), "")
    return [Clause(c.text) if c.kind == LIST and c.subject not in (first, "") else c for c in clauses]


def claim_of(verdict: Verdict, lines: Iterable[Line], product: str) -> Claim:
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
