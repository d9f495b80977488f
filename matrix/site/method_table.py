"""The page of a method table, with a row for each member and a column for each class."""

import textwrap
from collections import Counter

from matrix.formats.markdown import anchored_name, page, table, text
from matrix.model.cells import Reason, Row
from matrix.model.notes import Notes
from matrix.model.run import Run
from matrix.site.links import switch
from matrix.site.published_page import published_banner
from matrix.site.views import TableView
from matrix.tables.published import PublishedMethods
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.methods import MARKS, class_title, differs, explanations, mark
from matrix.wording.target import versions

_PULL_REQUESTS = "https://github.com/PaddlePaddle/Paddle/pull/"
_MAX_EXPLANATION = 110  # In characters. `show` prints the whole text.


def measured_page(view: TableView, run: Run, notes: Notes, language: str, namespace: str) -> str:
    classes, rows = view.table.axis.columns, view.pages[namespace]
    titles = [text(class_title(name, language)) for name in classes]
    counts = {name: Counter(mark(row[name]) for row in rows.values() if name in row) for name in classes}
    broken = sum(cell.reason is Reason.OLD_IR_BROKEN for row in rows.values() for cell in row.values())

    def cell_text(api: str, class_name: str) -> str:
        cell = rows[api].get(class_name)
        if cell is None:
            return say(language, "not_probed")
        shown = say(language, f"mark.{mark(cell)}") + ("†" if cell.reason is Reason.OLD_IR_BROKEN else "")
        if number := notes.pull_request(api, class_name, run):
            shown += f" [#{number}]({_PULL_REQUESTS}{number})"
        why = (textwrap.shorten(line, _MAX_EXPLANATION, placeholder=" …") for line in explanations(cell, language))
        return shown + "".join(f"<br><small>{text(line)}</small>" for line in why)

    def line(api: str) -> list[str]:
        name = anchored_name(api, api.removeprefix(f"{namespace}."), "" if differs(rows[api]) else "alike")
        written = "".join(f"<br><small>{text(note)}</small>" for note in view.notes.texts(api, language))
        return [name + written, *(cell_text(api, class_name) for class_name in classes)]

    return page(
        say(language, "methods.title", classes=listing(language, classes)),
        f"{switch(language, view.stem(namespace))} {say(language, 'methods.generated')}",
        "\n".join(
            "- " + labelled(language, f"**{say(language, key)}**", text(value))
            for key, value in (
                ("versions", versions(run.environment, language)),
                ("coverage", coverage(rows, language)),
            )
        ),
        table(
            [say(language, "methods.class"), *(say(language, f"mark.{name}") for name in MARKS)],
            ([title, *(str(counts[name][m]) for m in MARKS)] for title, name in zip(titles, classes, strict=True)),
        ),
        f"> {say(language, 'methods.old_ir', count=broken)}" if broken else "",
        f'<label><input type="checkbox" id="only-differences"> {say(language, "methods.only_differences")}</label>',
        table(
            [say(language, "methods.member"), *titles],
            map(line, sorted(rows, key=lambda api: "._" in api and ".__" not in api)),
        ),
        unsearched=True,
    )


def published_page(view: TableView, published: PublishedMethods, language: str, namespace: str) -> str:
    assert view.publication
    classes = published.axis.columns

    def line(api: str) -> list[str]:
        claims = published.entries[api].claims
        marks = (say(language, f"verdict.{claims[name].verdict}") if name in claims else "-" for name in classes)
        return [anchored_name(api), *marks]

    header = [say(language, "methods.member"), *(text(class_title(name, language)) for name in classes)]
    return page(
        namespace,
        switch(language, view.stem(namespace)),
        published_banner(view.publication, language),
        table(header, map(line, view.pages[namespace])),
        unsearched=True,
    )


def coverage(rows: dict[str, Row], language: str) -> str:
    return say(language, "methods.counts", total=len(rows), differing=sum(map(differs, rows.values())))
