"""The entries of a published page, and the helpers that the readers of all layouts share."""

import functools
import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from matrix.model.claims import UNNAMED, Claim, Verdict
from matrix.model.products import same_product
from matrix.published.rewording import Style, reworded
from matrix.published.sentences import OWN, Line, claim_of, verbatim

Span = tuple[int, int]
Edit = tuple[Span, str]

_VERDICTS = {
    **dict.fromkeys(("是", "yes", "y", "true", "支持", "supported", "✔", "✓", "√", "✅"), Verdict.YES),
    **dict.fromkeys(("否", "no", "n", "false", "不支持", "unsupported", "✘", "✗", "×", "✖", "❌"), Verdict.NO),
    **dict.fromkeys(("", "-", "未验证", "unverified"), Verdict.UNSTATED),
}


def verdict_of(cell: str) -> Verdict | None:
    """Return the verdict that a cell's word or mark stands for, or None if it is not a known one."""
    return _VERDICTS.get(html.unescape(cell).strip("*` \t\u3000\ufe0f").lower())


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

    def claims(self) -> dict[str, Claim]:
        return _claims(tuple(self.verdicts.items()), (*self.lines, *map(verbatim, self.aside)))

    def edits(self, wanted: dict[str, Claim]) -> list[Edit]:
        """Return the edits that make the entry state `wanted`. Products missing from `wanted` keep their claims."""
        now = self.claims()
        wanted = now | wanted
        # Vendors do not write remarks about a product that is marked ✘.
        described = {p: claim for p, claim in wanted.items() if claim.verdict is not Verdict.NO or len(wanted) == 1}
        lines = reworded(self.lines, described, self.style)
        edits = self.remark_edits(lines) if self.remark_edits and lines != list(self.lines) else []
        # If a removed sentence was the only mention of a product, the verdict cell must now name that product.
        verdicts_after_rewording = {
            p: claim.verdict for p, claim in _claims(tuple(self.verdicts.items()), tuple(lines)).items()
        }
        if (
            self.verdict_edits
            and (verdicts := {p: claim.verdict for p, claim in wanted.items()}) != verdicts_after_rewording
        ):
            edits += self.verdict_edits(verdicts)
        return edits


@functools.cache
def _claims(verdicts: tuple[tuple[str, Verdict], ...], lines: tuple[Line, ...]) -> dict[str, Claim]:
    products = dict(verdicts)
    if UNNAMED in products:  # A three-column table names products only in remarks that differ between them.
        named = [name for line in lines for name in line.products if any(c.kind != OWN for c in line.clauses)]
        if named:
            verdict = products.pop(UNNAMED)
            for name in named:
                if not any(same_product(name, known) for known in products):
                    products[name] = verdict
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


def edited(text: str, edits: list[Edit]) -> str:
    """Return the text with the edits applied. Their spans must not overlap."""
    pieces, position = [], 0
    for (start, end), replacement in sorted(edits):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


class Names:
    """Expands the API names that a page abbreviates, such as `Tensor.T` or `Optimizer.step`."""

    def __init__(self) -> None:
        self.namespace = "torch"
        self._classes = {"Tensor": "torch.Tensor"}

    def note_title(self, line: str) -> None:
        """Take the namespace of the following names from a page title such as `# torch.nn`."""
        if re.fullmatch(r"(?:torch|paddle)[\w.]*", title := plain_name(line.lstrip("# "))):
            self.namespace = title
            self._classes["Tensor"] = f"{title.partition('.')[0]}.Tensor"

    def full(self, written: str) -> str | None:
        """Return the full name of an API, or None if the text is not a name."""
        name = plain_name(written)
        if not re.fullmatch(r"[A-Za-z_]\w*(?:\.\w+)*", name, re.ASCII):
            return None
        first, dot, rest = name.partition(".")
        if first not in ("torch", "torch_npu", "paddle"):
            name = self._classes[first] + dot + rest if first in self._classes else f"{self.namespace}.{name}"
        if (last := name.rpartition(".")[2])[0].isupper() and last != "Tensor":
            self._classes[last] = name
        return name


def plain_name(written: str) -> str:
    """Return a name without its Markdown, HTML tags, leading `class` or trailing `()`."""
    name = re.sub(r"<code><i>\w+</i></code>|<[^<>]*>|\]\([^()]*\)|[\[`*\\]", "", written[:1000])
    return html.unescape(name).strip().removeprefix("class ").removesuffix("()")
