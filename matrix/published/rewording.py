"""Changing an entry's sentences until they state other claims, touching as little as will do."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from matrix.model.claims import UNNAMED, Claim, Verdict
from matrix.published.sentences import ALSO, FALLBACK, LIMIT, LIST, REFUSES, Clause, Line, claim_of, facts, read_line
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.claims import claimed_limit_sentence, fallback_sentence

Change = Callable[[str, Clause], str | None]  # product, clause -> its new text; None to drop it


@dataclass(frozen=True)
class Style:
    language: str
    bullet: str = ""
    list_key: str = "supports"

    def scope(self, products: Iterable[str]) -> str:
        terms = "/".join(f"<term>{product}</term>" for product in products if product != UNNAMED)
        return terms and labelled(self.language, terms, "")


def reworded(lines: Sequence[Line], wanted: dict[str, Claim], style: Style) -> list[Line]:
    """`wanted` has every product that the sentences speak of."""
    editor = _Editor(list(lines), wanted, style)
    editor.refusals()
    editor.lists()
    editor.fallbacks()
    editor.limits()
    return editor.lines


@dataclass
class _Editor:
    lines: list[Line]
    wanted: dict[str, Claim]
    style: Style

    def _now(self) -> dict[str, Claim]:
        return {product: claim_of(Verdict.YES, self.lines, product) for product in self.wanted}

    def refusals(self) -> None:
        now = self._now()

        def change(product: str, clause: Clause) -> str | None:
            return self._relisted(clause, now[product].refuses, self.wanted[product].refuses)

        self._change(REFUSES, change)
        missing = {p: [d for d in self.wanted[p].refuses if d not in c.refuses] for p, c in self._now().items()}
        self._add({p: [self._listed("refuses", dtypes)] for p, dtypes in missing.items() if dtypes})

    def lists(self) -> None:
        now = self._now()
        stale = {p for p, claim in self.wanted.items() if _as_set(claim.dtypes) != _as_set(now[p].dtypes)}
        self._change(ALSO, lambda product, clause: None if product in stale else clause.text)
        now = self._now()

        def change(product: str, clause: Clause) -> str | None:
            if product not in stale or clause not in facts(self.lines, product):
                return clause.text
            wanted = self.wanted[product].dtypes
            return self._relisted(clause, now[product].dtypes or (), wanted) if wanted else None

        self._change(LIST, change)
        missing = {p: self.wanted[p].dtypes for p, claim in self._now().items() if claim.dtypes is None}
        self._add({p: [self._listed(self.style.list_key, dtypes)] for p, dtypes in missing.items() if dtypes}, True)

    def fallbacks(self) -> None:
        stale = {p for p, claim in self._now().items() if _as_set(claim.fallback) != _as_set(self.wanted[p].fallback)}
        self._change(FALLBACK, lambda product, clause: None if product in stale else clause.text)
        wanted = {product: claim.fallback for product, claim in self.wanted.items() if product in stale}
        self._add({p: [fallback_sentence(ds, self.style.language)] for p, ds in wanted.items() if ds is not None})

    def limits(self) -> None:
        self._change(
            LIMIT, lambda product, clause: clause.text if clause.limit in self.wanted[product].limits else None
        )
        self._add(
            {
                product: [
                    claimed_limit_sentence(limit, self.style.language)
                    for limit in self.wanted[product].limits
                    if limit not in claim.limits
                ]
                for product, claim in self._now().items()
            }
        )

    def _listed(self, key: str, dtypes: Iterable[str]) -> str:
        return say(self.style.language, key, dtypes=listing(self.style.language, dtypes))

    def _relisted(self, clause: Clause, before: Sequence[str], after: Sequence[str]) -> str | None:
        """The clause with the dtypes that came and went, in its own punctuation."""
        if set(before) == set(after):
            return clause.text
        dtypes = [dtype for dtype in after if dtype in clause.dtypes or dtype not in before]
        start, end = clause.list_span
        comma = re.search(r"[，,、] ?", clause.text[start:end])
        joined = (comma[0] if comma else say(self.style.language, "comma")).join(dtypes)
        return clause.text[:start] + joined + clause.text[end:] if dtypes else None

    def _change(self, kind: str, change: Change) -> None:
        """A line that comes to differ between its products is split by product."""
        lines = []
        for line in self.lines:
            bodies: dict[str, list[str]] = {}
            for product in filter(line.speaks_of, self.wanted) if any(c.kind == kind for c in line.clauses) else ():
                texts = [(change(product, c) if c.kind == kind else c.text, c.gap) for c in line.clauses]
                body = "".join(text + gap for text, gap in texts if text is not None)
                bodies.setdefault(body if texts[-1][0] else body.rstrip("，,；; "), []).append(product)
            if bodies.keys() <= {line.body}:
                lines.append(line)
            elif len(bodies) == 1 and self._is_only_about_wanted(line):
                lines += [read_line(line.lead + line.scope + body) for body in bodies if body]
            else:
                others = [name for name in line.products if not any(map(_only(line, name).speaks_of, self.wanted))]
                bodies[line.body] = [*bodies.get(line.body, ()), *others]
                lead = line.lead or self.style.bullet
                lines += [read_line(lead + self.style.scope(ps) + body) for body, ps in bodies.items() if body and ps]
        self.lines = lines

    def _is_only_about_wanted(self, line: Line) -> bool:
        return all(any(map(_only(line, name).speaks_of, self.wanted)) for name in line.products)

    def _add(self, sentences: dict[str, list[str]], first: bool = False) -> None:
        products_of: dict[str, list[str]] = {}
        for product, own in sentences.items():
            for sentence in own:
                products_of.setdefault(sentence, []).append(product)
        added = [
            read_line(
                self.style.bullet + (self.style.scope(products) if len(products) < len(self.wanted) else "") + text
            )
            for text, products in products_of.items()
        ]
        self.lines = added + self.lines if first else self.lines + added


def _only(line: Line, product: str) -> Line:
    return replace(line, products=(product,))


def _as_set(dtypes: tuple[str, ...] | None) -> set[str] | None:
    return None if dtypes is None else set(dtypes)
