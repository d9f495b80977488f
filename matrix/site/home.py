"""The home page: a search box, and each target's coverage as charts that need no script."""

import html
from collections.abc import Iterator

from matrix.formats.markdown import page, table, text
from matrix.site import method_table
from matrix.site.links import HOME, link, path_of, switch
from matrix.site.targets import Target
from matrix.wording.catalogue import listing, say
from matrix.wording.claims import provenance
from matrix.wording.target import versions

_BY_VERDICT = {"yes": "s", "no": "x", "unverified": "u"}
_BY_LETTER = {
    "works": "s",
    "restricted": "lf",
    "fails": "xdwct",
    "as_native": "a",
    "not_applicable": "n",
    "unverified": "u",
}

Bar = list[tuple[str, str, int]]  # a style's letter, a label, a count


def home_page(targets: list[Target], others: dict[str, list[str]], language: str) -> str:
    """`others` has a line for each remaining page, under their headings."""
    home = path_of(language, HOME)
    blocks = [switch(language, HOME), say(language, "home.lead")]
    tables = [target for target in targets if not target.sheet.environment.classes]
    blocks.append(_search_box(tables, language) if tables else say(language, "home.empty"))
    for target in tables:
        blocks += _card(target, language)
    methods = [
        (target, name, rows) for target in targets if target not in tables for name, rows in target.pages.items()
    ]
    if methods:
        blocks.append(f"## {say(language, 'nav.methods')}")
        lines = (
            f"- {link(target.name(language), home, path_of(language, target.stem(name)))}"
            + ("" if target.sheet.claims else f" · {method_table.coverage(rows, language)}")
            for target, name, rows in methods
        )
        blocks.append("\n".join(lines))
    for heading, listed in others.items():
        blocks += [f"## {heading}", "\n".join(f"- {line}" for line in listed)]
    return page(say(language, "home.title"), *blocks, unsearched=True)


def _search_box(targets: list[Target], language: str) -> str:
    options = "".join(
        f'<option value="{t.slug}">{html.escape(" ".join(t.name(language).split()))}</option>' for t in targets
    )
    action = "zh/explorer/" if language == "zh" else "explorer/"
    return (
        f'<form id="ask" class="ask" action="{action}">\n'
        f'<input type="search" name="api" aria-label="{say(language, "explorer.name")}" '
        f'placeholder="{say(language, "explorer.hint")}" autocomplete="off" spellcheck="false">\n'
        f'<select name="target" aria-label="{say(language, "explorer.target")}">{options}</select>\n'
        f"<button>{say(language, 'home.search')}</button>\n</form>"
    )


def _card(target: Target, language: str) -> Iterator[str]:
    home, sheet = path_of(language, HOME), target.sheet
    about = (
        provenance(sheet.claims, language)
        if sheet.claims
        else say(language, "home.measured", versions=versions(sheet.environment, language))
    )
    explore = link(say(language, "explorer.title"), home, path_of(language, "explorer"), f"target={target.slug}")
    yield f"## {text(target.name(language))}"
    yield f"{text(about)} · {explore}"
    by_namespace = {
        link(name, home, path_of(language, target.stem(name))): [
            (letter, say(language, f"verdict.{key}"), counts[key]) for key, letter in _BY_VERDICT.items()
        ]
        for name, counts in target.verdict_counts.items()
    }
    by_dtype = {
        dtype: [
            (own[0], say(language, f"bar.{key}"), sum(counts[one] for one in own)) for key, own in _BY_LETTER.items()
        ]
        for dtype, counts in target.letter_counts.items()
    }
    yield '<div class="charts" markdown>'
    yield from _chart(say(language, "explorer.namespace"), by_namespace, language)
    yield from _chart(say(language, "explorer.dtype"), by_dtype, language)
    yield "</div>"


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
