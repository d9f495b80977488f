"""Splits the remarks column (限制与说明) into clauses, and turns those that are understood into a claim.

A sentence becomes data only if all of it is understood, and only if no line above puts it under a condition.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from matrix.model.cells import BEYOND_A_LIMIT, Status
from matrix.model.claims import Claim, ClaimedLimit, Verdict
from matrix.model.conditions import Argument, LimitKind
from matrix.model.dtypes import known_dtype
from matrix.model.operands import WAYS_OF_INDEXING
from matrix.model.products import same_product
from matrix.published import phrases
from matrix.published.phrases import ALSO, FALLBACK, LIMIT, LIST, OWN, REFUSES
from matrix.wording.catalogue import LANGUAGES, aside, say

_MAX_PARSED_LENGTH = 2000  # A line with more characters than this is kept as free text.
_NON_DATA_ARGUMENTS = {"indices", "index", "target", "mask", "weight", "weights", "offsets", "out", "condition"}
_NUMBERS = {"三": 3, "three": 3}
_VALUES = {"nan": "NaN", "inf": "Inf", "true": "True", "false": "False", "0维": "0d", "0-d": "0d"}
_VALUES |= {"0维的": "[]", "a 0-d": "[]", "整数": "integer", "切片": "slice", "掩码": "mask"}
_VALUES |= {"输入": "input", "input": "input", "输出": "output", "output": "output", "result": "output"}
_VALUES |= {way: way for way in WAYS_OF_INDEXING}
_STATUS_SUFFIXES = {
    aside(language, "", say(language, f"beyond.{status}")): status
    for language in LANGUAGES
    for status in BEYOND_A_LIMIT
    if status is not Status.LIMITED
}
_CLAUSE_END = re.compile(r"\s*(?:[，。；]|[.,;](?=\s|$)|$)\s*")
_SENTENCE_END = re.compile(r"[。；.;]")
TERM = r"(?:<term>[^<>]+</term>|(?:Atlas|Ascend) ?[^/、:：<>,，]{1,40})"
_SCOPE = re.compile(rf"({TERM}(?:\s*[/、,，]\s*{TERM})*)(?:\s*[:：]\s*|(?=额外支持))")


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
    has_condition: bool = False  # It starts with a condition, which may also govern the rest of its sentence.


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
    return scope[0], named_products(scope[1])


def named_products(terms: str) -> tuple[str, ...]:
    return tuple(re.sub("</?term>", "", name).strip() for name in re.findall(TERM, terms))


def verbatim(text: str) -> Line:
    """Return a line that holds `text` as free text, without looking for facts in it."""
    return Line("", "", (), (Clause(text),))


@functools.cache
def read_line(text: str) -> Line:
    lead = text[: len(text) - len(re.sub(r"^\s*(?:[-*+•] +)?", "", text))]
    scope, products = split_scope(text[len(lead) :])
    if scope and not text[len(lead) + len(scope) :]:  # The products head the lines below.
        scope, products = "", ()
    rest, clauses = text[len(lead) + len(scope) :], []
    while rest:
        sentence = (len(rest) < _MAX_PARSED_LENGTH and _sentence(rest)) or [Clause(rest)]
        clauses += sentence
        rest = rest[sum(len(clause.text) + len(clause.gap) for clause in sentence) :]
    return Line(lead, scope, products, tuple(clauses))


def in_context(lines: Sequence[Line]) -> list[Line]:
    """Return the lines, with those that stand under a line of free text turned into free text themselves."""
    governed = {at for start, end in _governed_spans(lines) for at in range(start + 1, end)}
    return [
        Line(line.lead, line.scope, line.products, (Clause(line.body),)) if at in governed else line
        for at, line in enumerate(lines)
    ]


def unconditional_end(lines: Sequence[Line]) -> int:
    """Return the last position at which a new line would stand under no other."""
    flat = (start for start, end in _governed_spans(lines) if end > len(lines))
    return next(flat, len(lines))


def _governed_spans(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Yield the position of each line that governs others, and of the first line that it does not govern.

    A line of free text governs those nested under it. If it ends in a colon and none is nested, as in a table's cell,
    nothing shows where its reach ends, so it governs all that follow or may be added.
    """
    depths = [(at, _depth(str(line))) for at, line in enumerate(lines) if line.body.strip()]
    position = 0
    while position < len(depths):
        start, depth = depths[position]
        position += 1
        if (last := lines[start].clauses[-1]).kind != OWN:
            continue
        first_below, introduces = position, last.text.rstrip("* ").endswith((":", "："))
        # A list under a line without a bullet is nested only if that line introduces it.
        least = depth if introduces else (depth[0], True)
        while position < len(depths) and depths[position][1] > least:
            position += 1
        if position > first_below:
            yield start, depths[position - 1][0] + 1
        elif introduces:
            yield start, len(lines) + 1
            return


def _depth(text: str) -> tuple[int, bool]:
    """Return how deeply a line is nested: by its indentation, and then by whether it is an item of a list."""
    words = text.lstrip()
    return len(text) - len(words), bool(re.match(r"[-*+•] |\d{1,2}[.)、]", words))


def _sentence(text: str) -> list[Clause]:
    """Return the clauses of the sentence that `text` starts with, or none unless all of it is understood."""
    if (bare := phrases.BARE_LIST.match(text)) and not text[bare.end() :].strip("。. "):
        return [Clause(bare[0], LIST, _dtypes(bare), list_span=bare.span("dtypes"), gap=text[bare.end() :])]
    clauses: list[Clause] = []
    while text and not (clauses and _SENTENCE_END.search(clauses[-1].gap)):
        if (clauses and clauses[-1].has_condition) or not (clause := _clause(text)):
            return []
        clauses.append(clause)
        text = text[len(clause.text) + len(clause.gap) :]
    return clauses


def _clause(text: str) -> Clause | None:
    """Return the fact that `text` starts with, or None.

    The clause must end right after the fact. For example, 支持fp32的场景… is not a list of supported dtypes.
    """
    for kind, pattern in phrases.DTYPE_PHRASES:
        if (match := pattern.match(text)) and (subject := _subject(match)) not in _NON_DATA_ARGUMENTS:
            said = match[0].rstrip()
            gap = _CLAUSE_END.match(rest := text[len(said) :])
            if gap or (kind == LIST and _fallback_or_limit(rest.lstrip())):
                ending = gap[0] if gap else rest[: len(rest) - len(rest.lstrip())]
                return Clause(said, kind, _dtypes(match), None, subject, match.span("dtypes"), ending)
    return _fallback_or_limit(text)


def _subject(match: re.Match[str]) -> str:
    parts = match.groupdict()
    if parts.get("output") or parts.get("results"):
        return "output"
    return ",".join(
        name for name in re.findall(r"\w+", (parts.get("subject") or "").lower(), re.ASCII) if name != "and"
    )


def _fallback_or_limit(text: str) -> Clause | None:
    """Return the fallback or limit that `text` starts with, or None. A condition on dtypes may precede it."""
    condition = phrases.FOR_DTYPES.match(text)
    for start, dtypes in [(0, ())] + ([(condition.end(), _dtypes(condition))] if condition else []):
        if (match := phrases.FALLBACK_PHRASE.match(text, start)) and (gap := _CLAUSE_END.match(text, match.end())):
            return Clause(text[: match.end()], FALLBACK, dtypes, gap=gap[0], has_condition=bool(start))
        argument = next(filter(None, (pattern.match(text, start) for pattern in phrases.WITH_ARGUMENT)), None)
        when = Argument(argument["name"], _value(argument)) if argument else None
        for kind, offset, pattern in phrases.LIMIT_PHRASES:
            if match := pattern.match(text, argument.end() if argument else start):
                beyond = next((said for said in _STATUS_SUFFIXES if text.startswith(said, match.end())), "")
                if gap := _CLAUSE_END.match(text, end := match.end() + len(beyond)):
                    limit = _limit(kind, offset, match, dtypes, _STATUS_SUFFIXES.get(beyond, Status.LIMITED))
                    limit = replace(limit, when=when)
                    return Clause(text[:end], LIMIT, limit=limit, gap=gap[0], has_condition=bool(limit.dtypes or when))
    return None


def _dtypes(match: re.Match[str]) -> tuple[str, ...]:
    spellings = re.findall(r"[\w.]+", match["dtypes"], re.ASCII)
    return tuple(dict.fromkeys(filter(None, map(known_dtype, spellings))))


def _value(match: re.Match[str]) -> str:
    written = match.groupdict().get("value") or ""
    return _VALUES.get(written.lower(), written)


def _limit(kind: LimitKind, offset: int, match: re.Match[str], dtypes: tuple[str, ...], status: Status) -> ClaimedLimit:
    parts = match.groupdict()
    written = (parts.get("number") or "0").lower().replace(",", "")
    number = 1 << int(parts["power"]) if parts.get("power") else _NUMBERS.get(written) or int(written)
    bound = number * (10_000 if parts.get("myriads") else 1) + offset if parts.keys() & {"power", "number"} else None
    dtypes = _dtypes(match) if parts.get("dtypes") else dtypes
    return ClaimedLimit(kind, bound, parts.get("name") or "", _value(match), dtypes, status)


def facts(lines: Iterable[Line], product: str) -> list[Clause]:
    """Return the clauses about one product.

    Only the first argument that has a list of dtypes counts, and a list for any other argument becomes free text.
    A list that names the product replaces one that names none.
    """
    clauses = [(clause, bool(line.products)) for line in lines if line.applies_to(product) for clause in line.clauses]
    first = next((clause.subject for clause, _ in clauses if clause.kind == LIST), "")
    clauses = [(Clause(c.text) if c.kind == LIST and c.subject not in (first, "") else c, own) for c, own in clauses]
    has_own_list = any(own and clause.kind == LIST for clause, own in clauses)
    return [clause for clause, own in clauses if own or not (has_own_list and clause.kind == LIST)]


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
        subject=by_kind[LIST][0].subject if by_kind[LIST] else "",
    )
