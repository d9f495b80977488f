"""The pages that lead to the tables: the explorer's frame, the legend, and the index that the site's search reads."""

from urllib.parse import quote

from matrix.formats.markdown import page, table, text
from matrix.model.run import reading_order
from matrix.site.codes import MARKS
from matrix.site.links import HOME, link, path_of, switch
from matrix.site.views import TableView
from matrix.wording.catalogue import LANGUAGES, say

INDEX = "apis.md"


def explorer_page(language: str) -> str:
    tables = link(say(language, "home.title"), path_of(language, "explorer"), path_of(language, HOME))
    frame = (
        f'<div id="explorer" lang="{language}" markdown>\n\n{say(language, "explorer.no_script")} {tables}\n\n</div>'
    )
    return page(say(language, "explorer.title"), switch(language, "explorer"), frame, unsearched=True, wide=True)


def legend_page(language: str) -> str:
    statuses = (
        [
            f'<span class="mark is-{letter}">{mark}</span>',
            say(language, f"short.{name}"),
            say(language, f"meaning.{name}"),
        ]
        for letter, (name, mark) in MARKS.items()
    )
    return page(
        say(language, "legend.title"),
        switch(language, "legend"),
        f"## {say(language, 'explorer.status')}",
        table([say(language, f"legend.{key}") for key in ("mark", "name", "meaning")], statuses),
        f"## {say(language, 'column.verdict')}",
        "\n".join(f"- {text(say(language, key))}" for key in ("legend.verdicts", "dash", "unverified")),
        f"## {say(language, 'legend.trust')}",
        "\n".join(f"- {say(language, f'legend.{key}')}" for key in ("measured", "predicted", "claimed", "noted")),
    )


def api_index(views: list[TableView]) -> str:
    """List every API once. The site's search reads this page, because the tables repeat each name many times."""
    homes: dict[str, TableView] = {}
    on_host = set()
    for view in views:
        for api, letters in view.letters.items():
            homes.setdefault(api, view)
            if "f" in letters or not letters.islower():
                on_host.add(api)
    fallback = " · " + " / ".join(say(language, "status.fallback") for language in LANGUAGES)
    labels = [(say(language, "language"), path_of(language, "explorer")) for language in LANGUAGES]
    blocks = []
    for api in sorted(homes, key=reading_order):
        target = "" if homes[api] is views[0] else f"target={homes[api].slug}&"  # The first target is the default.
        links = (f"[{label}]({path}?{target}api={quote(api)})" for label, path in labels)
        blocks.append(f"###### {text(api)}\n{' · '.join(links)}{fallback * (api in on_host)}")
    return page(" · ".join(say(language, "index.title") for language in LANGUAGES), *blocks)
