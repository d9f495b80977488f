"""The entries of a published page, and the helpers that the readers of all layouts share."""

import functools
import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from matrix.model.claims import UNNAMED, Claim, Listing, Verdict
from matrix.model.products import same_product
from matrix.published.phrases import LIST, OWN
from matrix.published.rewording import Style, reworded
from matrix.published.sentences import Line, claim_of, in_context, verbatim

Span = tuple[int, int]
Edit = tuple[Span, str]

# An API's name, its verdicts by product, and its remarks.
NewEntry = tuple[str, dict[str, Verdict], list[Line]]


@dataclass
class PageEntry:
    """One API on a page. `verdict_edits` and `remark_edits` return the text edits that put new values in place."""

    api: str
    line: int
    verdicts: dict[str, Verdict]  # The keys are products.
    verdict_edits: Callable[[dict[str, Verdict]], list[Edit]] | None = None
    lines: Sequence[Line] = ()
    remark_edits: Callable[[list[Line]], list[Edit]] | None = None
    style: Style = field(default_factory=lambda: Style("zh"))
    npu_name: str = ""
    aside: tuple[str, ...] = ()  # These sentences stand outside the remarks.
    insertion: Callable[[list[NewEntry]], Edit] | None = None  # It adds entries after this one, in the same form.
    has_row_for_each_product: bool = False
    is_verbatim: bool = True  # This is false if some of `lines` were made from a spreadsheet's columns.

    def __post_init__(self) -> None:
        self.lines = in_context(self.lines) if self.is_verbatim and self.lines[1:] else self.lines

    @property
    def text(self) -> tuple[str, ...]:
        return (*map(str, self.lines), *self.aside) if self.is_verbatim else ()

    def claims(self) -> dict[str, Claim]:
        return _claims(tuple(self.verdicts.items()), (*self.lines, *map(verbatim, self.aside)))

    def edits(self, wanted: dict[str, Claim]) -> list[Edit] | None:
        """Return the edits that make the entry state `wanted`, or None if its sentences cannot be made to.

        Products missing from `wanted` keep their claims.
        """
        wanted = self.claims() | wanted
        # Vendors do not write remarks about a product that is marked ✘.
        described = {p: claim for p, claim in wanted.items() if claim.verdict is not Verdict.NO}
        described = described or {p: claim for p, claim in wanted.items() if p == UNNAMED or len(wanted) == 1}
        lines = in_context(reworded(self.lines, described, self.style) if self.remark_edits else self.lines)
        if self.remark_edits and not all(_states(lines, product, claim) for product, claim in described.items()):
            return None
        edits = self.remark_edits(lines) if self.remark_edits and lines != list(self.lines) else []
        # If a removed sentence was the only mention of a product, the verdict cell must now name that product.
        stated = {p: claim.verdict for p, claim in _claims(tuple(self.verdicts.items()), tuple(lines)).items()}
        verdicts = {product: claim.verdict for product, claim in wanted.items()}
        general = stated.get(UNNAMED) if UNNAMED in verdicts else None
        if self.verdict_edits and verdicts != {product: stated.get(product, general) for product in verdicts | stated}:
            edits = self.verdict_edits(verdicts) + edits
        return edits


def _states(lines: list[Line], product: str, wanted: Claim) -> bool:
    def meaning(claim: Claim) -> list[object]:
        lists = (claim.dtypes or None, claim.refuses, claim.fallback, claim.limits)
        return [None if items is None else set(items) for items in lists]

    return meaning(claim_of(wanted.verdict, lines, product)) == meaning(wanted)


@functools.cache
def _claims(verdicts: tuple[tuple[str, Verdict], ...], lines: tuple[Line, ...]) -> dict[str, Claim]:
    products = dict(verdicts)
    if general := products.get(UNNAMED):  # Such a page names products only in remarks that differ between them.
        for name in (name for line in lines for name in line.products if any(c.kind != OWN for c in line.clauses)):
            if not any(same_product(name, known) for known in products):
                products[name] = general
        # If every list of dtypes names its products, the page says nothing about the others.
        listing = [line for line in lines if any(clause.kind == LIST for clause in line.clauses)]
        if listing and all(line.products for line in listing):
            del products[UNNAMED]
    claims = {product: claim_of(verdict, lines, product) for product, verdict in products.items()}
    # A sentence about a product with no verdict here is kept as free text in every product's claim.
    about_other_products = tuple(line.scope + line.body for line in lines if not any(map(line.applies_to, products)))
    return {
        product: replace(claim, sentences=claim.sentences + about_other_products) for product, claim in claims.items()
    }


@dataclass
class Page:
    language: str = "zh"
    entries: list[PageEntry] = field(default_factory=list)
    unread: list[tuple[int, str]] = field(default_factory=list)  # Each item is a line number and the reason.
    version: str = ""
    classes: tuple[str, ...] = ()
    unknown_columns: list[str] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)  # Their `page` is still empty.


def numbered_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each line's number, offset and content, without its line ending or a byte order mark."""
    offset = int(text.startswith("\ufeff"))
    for number, line in enumerate(text[offset:].split("\n"), 1):
        yield number, offset, line.removesuffix("\r")
        offset += len(line) + 1


def newline_at(text: str, offset: int) -> str:
    """Return the line ending that the text uses at `offset`."""
    end = max(text.find("\n", offset), 0) or text.rfind("\n")
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def in_page_order(edits: list[Edit]) -> list[Edit]:
    """Sort edits by position. Those that insert at one position keep their order."""
    return sorted(edits, key=lambda edit: edit[0])


def edited(text: str, edits: list[Edit]) -> str:
    """Return the text with the edits applied. Their spans must not overlap."""
    pieces, position = [], 0
    for (start, end), replacement in in_page_order(edits):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


class Names:
    """Expands the API names that a page abbreviates, such as `Tensor.T` or `Optimizer.step`."""

    def __init__(self) -> None:
        self.namespace = "torch"
        self._classes = {"Tensor": "torch.Tensor"}
        self._is_about_a_topic = False  # The title names no module, so a bare name is a member of the class above it.
        self._last_class = ""

    def note_title(self, line: str) -> None:
        """Take the namespace of the following names from a page title such as `# torch.nn`."""
        if re.fullmatch(r"(?:torch|paddle)[\w.]*", title := plain_name(line.lstrip("# "))):
            self.namespace, self._is_about_a_topic = title, False
            self._classes["Tensor"] = f"{title.partition('.')[0]}.Tensor"
        elif line.startswith("# "):
            self._is_about_a_topic = True

    def full(self, written: str) -> str | None:
        """Return the full name of an API, or None if the text is not a name."""
        name = plain_name(written)
        if not re.fullmatch(r"[A-Za-z_]\w*(?:\.\w+)*", name, re.ASCII):
            return None
        first, dot, rest = name.partition(".")
        if not dot and first.islower() and self._is_about_a_topic and self._last_class:
            return f"{self._last_class}.{name}"
        if first not in ("torch", "torch_npu", "paddle"):
            name = self._classes[first] + dot + rest if first in self._classes else f"{self.namespace}.{name}"
        if (last := name.rpartition(".")[2])[0].isupper():
            self._last_class = name if dot else self._last_class
            self._classes |= {} if last == "Tensor" else {last: name}
        return name


def plain_name(written: str) -> str:
    """Return a name without its Markdown, HTML tags, leading `class` or `(beta)`, or trailing `()`."""
    name = re.sub(r"<code><i>\w+</i></code>|<[^<>]*>|\]\([^()]*\)|[\[`*\\]", "", written[:1000])
    return re.sub(r"^(?:_\w+_|class|[(（]beta[)）]) +|^[(（]beta[)）]|\(\)$", "", html.unescape(name).strip())


def npu_name(written: str) -> str:
    """Return the name in an NPU形式名称 cell, or an empty string if the cell has none."""
    return plain_name(written.replace("<br>", ", ")).strip("-")


def escaped_name(api: str) -> str:
    """Escape the underscores at the ends of a name's parts, which Markdown would take for emphasis."""
    return re.sub(r"(?<![^\W])_+|_+(?![^\W])", lambda run: "\\_" * len(run[0]), api)
