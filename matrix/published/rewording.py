"""Edits an entry's sentences so that they state new claims, changing as little text as possible."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from matrix.model.claims import UNNAMED, Claim, Verdict
from matrix.published.phrases import ALSO, FALLBACK, LIMIT, LIST, REFUSES
from matrix.published.sentences import Clause, Line, claim_of, facts, read_line, unconditional_end
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.claims import claimed_limit_sentence, fallback_sentence

# A `Change` takes a product and a clause, and returns the clause's new text, or None to remove it.
Change = Callable[[str, Clause], str | None]


@dataclass(frozen=True)
class Style:
    """How a layout writes its remarks: the language, the bullet, and the catalogue key for a list of dtypes."""

    language: str
    bullet: str = ""
    list_key: str = "supports"

    def terms(self, products: Iterable[str]) -> str:
        return "/".join(f"<term>{product}</term>" for product in products if product != UNNAMED)

    def scope(self, products: Iterable[str]) -> str:
        """Return the prefix that restricts a sentence to these products, or an empty string if none is named."""
        terms = self.terms(products)
        return terms and labelled(self.language, terms, "")


def reworded(lines: Sequence[Line], wanted: dict[str, Claim], style: Style) -> list[Line]:
    """Return the lines, edited to state `wanted`. `wanted` must hold every product that the lines describe."""
    editor = _Editor(list(lines), wanted, style)
    editor.update_refusals()
    editor.update_dtype_lists()
    editor.update_fallbacks()
    editor.update_limits()
    return editor.lines


@dataclass
class _Editor:
    lines: list[Line]
    wanted: dict[str, Claim]
    style: Style

    def _current_claims(self) -> dict[str, Claim]:
        return {product: claim_of(Verdict.YES, self.lines, product) for product in self.wanted}

    def update_refusals(self) -> None:
        now = self._current_claims()

        def change(product: str, clause: Clause) -> str | None:
            return self._with_dtypes(clause, now[product].refuses, self.wanted[product].refuses)

        self._change(REFUSES, change)
        missing = {
            p: [d for d in self.wanted[p].refuses if d not in c.refuses] for p, c in self._current_claims().items()
        }
        self._add({p: [self._dtype_sentence("refuses", dtypes)] for p, dtypes in missing.items() if dtypes})

    def update_dtype_lists(self) -> None:
        now = self._current_claims()
        stale = {p for p, claim in self.wanted.items() if _as_set(claim.dtypes) != _as_set(now[p].dtypes)}
        self._change(ALSO, lambda product, clause: None if product in stale else clause.text)
        now = self._current_claims()

        def change(product: str, clause: Clause) -> str | None:
            if product not in stale or clause not in facts(self.lines, product):
                return clause.text
            wanted = self.wanted[product].dtypes
            return self._with_dtypes(clause, now[product].dtypes or (), wanted) if wanted else None

        self._change(LIST, change)
        missing = {p: self.wanted[p].dtypes for p, claim in self._current_claims().items() if claim.dtypes is None}
        self._add(
            {p: [self._dtype_sentence(self.style.list_key, dtypes)] for p, dtypes in missing.items() if dtypes}, True
        )

    def update_fallbacks(self) -> None:
        stale = {
            p
            for p, claim in self._current_claims().items()
            if _as_set(claim.fallback) != _as_set(self.wanted[p].fallback)
        }
        self._change(FALLBACK, lambda product, clause: None if product in stale else clause.text)
        wanted = {product: claim.fallback for product, claim in self.wanted.items() if product in stale}
        self._add({p: [fallback_sentence(ds, self.style.language)] for p, ds in wanted.items() if ds is not None})

    def update_limits(self) -> None:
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
                for product, claim in self._current_claims().items()
            }
        )

    def _dtype_sentence(self, key: str, dtypes: Iterable[str]) -> str:
        return say(self.style.language, key, dtypes=listing(self.style.language, dtypes))

    def _with_dtypes(self, clause: Clause, before: Sequence[str], after: Sequence[str]) -> str | None:
        """Return the clause with dtypes added and removed, in its own punctuation, or None if no dtype is left."""
        if set(before) == set(after):
            return clause.text
        dtypes = [dtype for dtype in after if dtype in clause.dtypes or dtype not in before]
        start, end = clause.list_span
        comma = re.search(r"[，,、] ?", clause.text[start:end])
        joined = (comma[0] if comma else say(self.style.language, "comma")).join(dtypes)
        return clause.text[:start] + joined + clause.text[end:] if dtypes else None

    def _change(self, kind: str, change: Change) -> None:
        """Apply `change` to every clause of one kind. Split a line by product if the results differ."""
        lines = []
        for line in self.lines:
            bodies: dict[str, list[str]] = {}
            for product in filter(line.applies_to, self.wanted) if any(c.kind == kind for c in line.clauses) else ():
                texts = [(change(product, c) if c.kind == kind else c.text, c.gap) for c in line.clauses]
                body = "".join(text + gap for text, gap in texts if text is not None)
                bodies.setdefault(body if texts[-1][0] else body.rstrip("，,；; "), []).append(product)
            if bodies.keys() <= {line.body}:
                lines.append(line)
            elif len(bodies) == 1 and self._is_only_about_wanted(line):
                lines += [read_line(line.lead + line.scope + body) for body in bodies if body]
            else:
                others = [
                    name for name in line.products if not any(map(_for_product(line, name).applies_to, self.wanted))
                ]
                bodies[line.body] = [*bodies.get(line.body, ()), *others]
                lead = line.lead or self.style.bullet
                lines += [read_line(lead + self.style.scope(ps) + body) for body, ps in bodies.items() if body and ps]
        self.lines = lines

    def _is_only_about_wanted(self, line: Line) -> bool:
        return all(any(map(_for_product(line, name).applies_to, self.wanted)) for name in line.products)

    def _add(self, sentences: dict[str, list[str]], first: bool = False) -> None:
        """Add each product's sentences, at the start if `first` is set. Equal sentences share a line."""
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
        position = 0 if first else unconditional_end(self.lines)
        self.lines = [*self.lines[:position], *added, *self.lines[position:]]


def _for_product(line: Line, product: str) -> Line:
    return replace(line, products=(product,))


def _as_set(dtypes: tuple[str, ...] | None) -> set[str] | None:
    return None if dtypes is None else set(dtypes)
