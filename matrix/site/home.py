"""The home page: a search box, and each table's coverage as charts that need no script."""

import html
from collections import Counter
from collections.abc import Iterator

from matrix.formats.markdown import page, table, text
from matrix.model.claims import Verdict
from matrix.site import method_table
from matrix.site.links import HOME, link, path_of, switch
from matrix.site.publications import Publication
from matrix.site.views import TableView, by_publication
from matrix.tables.axes import DTYPE_AXIS
from matrix.tables.methods import MethodTable
from matrix.tables.runs import MeasuredMethods
from matrix.wording.catalogue import listing, say
from matrix.wording.target import source_sentence

_BY_VERDICT = {Verdict.YES: "s", Verdict.NO: "x", Verdict.UNSTATED: "u"}
_BY_LETTER = {
    "works": "s",
    "restricted": "lf",
    "fails": "xdwct",
    "as_native": "a",
    "not_applicable": "n",
    "unverified": "u",
}

Bar = list[tuple[str, str, int]]  # Each part of a bar has its style's letter, a label and a count.


def home_page(views: list[TableView], others: dict[str, list[str]], language: str) -> str:
    """Write the home page. `others` has a line for each page that is not a table, by heading."""
    home = path_of(language, HOME)
    blocks = [switch(language, HOME), say(language, "home.lead")]
    tables = [view for view in views if view.table.axis == DTYPE_AXIS]
    blocks.append(_search_box(tables, language) if tables else say(language, "home.empty"))
    sections = {heading: [f"## {heading}", "\n".join(f"- {line}" for line in own)] for heading, own in others.items()}
    blocks += sections.pop(say(language, "nav.disagreements"), [])
    published = by_publication(tables)
    for view in tables:
        if not view.publication:
            blocks += _card(view, language)
        elif own := published.pop(view.publication, None):
            blocks += _published_card(view.publication, own, language)
    methods = [
        (view, name, rows) for view in views if isinstance(view.table, MethodTable) for name, rows in view.pages.items()
    ]
    if methods:
        blocks.append(f"## {say(language, 'nav.methods')}")
        lines = (
            f"- {link(view.name(language), home, path_of(language, view.stem(name)))}"
            + (f" · {method_table.coverage(rows, language)}" if isinstance(view.table, MeasuredMethods) else "")
            for view, name, rows in methods
        )
        blocks.append("\n".join(lines))
    blocks += (block for section in sections.values() for block in section)
    return page(say(language, "home.title"), *blocks, unsearched=True)


def _search_box(views: list[TableView], language: str) -> str:
    options = "".join(
        f'<option value="{t.slug}">{html.escape(" ".join(t.name(language).split()))}</option>' for t in views
    )
    action = "zh/explorer/" if language == "zh" else "explorer/"
    return (
        f'<form id="ask" class="ask" action="{action}">\n'
        f'<input type="search" name="api" aria-label="{say(language, "explorer.name")}" '
        f'placeholder="{say(language, "explorer.hint")}" autocomplete="off" spellcheck="false">\n'
        f'<select name="target" aria-label="{say(language, "explorer.target")}">{options}</select>\n'
        f"<button>{say(language, 'home.search')}</button>\n</form>"
    )


def _card(view: TableView, language: str) -> Iterator[str]:
    home, about = path_of(language, HOME), source_sentence(view.table, language)
    explore = link(say(language, "explorer.title"), home, path_of(language, "explorer"), f"target={view.slug}")
    yield f"## {text(view.name(language))}"
    yield f"{text(about)} · {explore}"
    by_namespace = {
        link(name, home, path_of(language, view.stem(name))): _verdict_bar(counts, language)
        for name, counts in view.verdict_counts.items()
    }
    by_dtype = {
        dtype: [
            (own[0], say(language, f"bar.{key}"), sum(counts[one] for one in own)) for key, own in _BY_LETTER.items()
        ]
        for dtype, counts in view.letter_counts.items()
    }
    yield '<div class="charts" markdown>'
    yield from _chart(say(language, "explorer.namespace"), by_namespace, language)
    yield from _chart(say(language, "explorer.dtype"), by_dtype, language)
    yield "</div>"


def _published_card(publication: Publication, views: dict[str, TableView], language: str) -> Iterator[str]:
    home, explorer = path_of(language, HOME), path_of(language, "explorer")
    yield f"## {text(publication.name(language))}"
    yield text(source_sentence(next(iter(views.values())).table_in(language), language))
    by_product = {}
    for view in views.values():
        product = view.table_in(language).target.product or say(language, "claim.unnamed")
        counts = Counter(view.verdicts.values())
        by_product[link(product, home, explorer, f"target={view.slug}")] = _verdict_bar(counts, language)
    yield from _chart(say(language, "product"), by_product, language)
    yield " · ".join(link(name, home, path_of(language, publication.stem(name))) for name in publication.pages)


def _verdict_bar(counts: Counter[Verdict], language: str) -> Bar:
    return [(letter, say(language, f"verdict.{key}"), counts[key]) for key, letter in _BY_VERDICT.items()]


def _chart(title: str, bars: dict[str, Bar], language: str) -> Iterator[str]:
    used = {
        (letter, label): None for parts in zip(*bars.values(), strict=True) for letter, label, count in parts if count
    }
    key = " ".join(f'<span class="key"><i class="is-{letter}"></i>{label}</span>' for letter, label in used)
    yield '<div class="chart" markdown>'
    yield table([title, key or "-"], ([label, _bar(parts, language)] for label, parts in bars.items()))
    yield "</div>"


def _bar(parts: Bar, language: str) -> str:
    said = listing(language, (f"{label} {count}" for _, label, count in parts if count))
    spans = "".join(
        f'<span class="is-{letter}" style="flex-grow:{count}">{count}</span>' for letter, _, count in parts if count
    )
    return f'<span class="bar" role="img" aria-label="{said}" title="{said}">{spans}</span>' if spans else "-"
