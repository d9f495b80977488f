"""One namespace of one run, as the 是否支持 / 限制与说明 table."""

from collections import Counter

from matrix.formats.markdown import anchored_name, page, table, text
from matrix.model.cells import Depth, Row
from matrix.model.notes import Notes
from matrix.model.run import Run, is_deep
from matrix.wording.catalogue import listing, say
from matrix.wording.remarks import device_remarks, remarks, verdict
from matrix.wording.target import product_name, versions


def table_page(run: Run, namespace: str, rows: dict[str, Row], notes: Notes, language: str, switch: str) -> str:
    environment = run.environment
    depths = {cell.depth for row in rows.values() for cell in row.values()}
    facts = {
        "product": product_name(environment, language),
        "versions": versions(environment, language),
        "settings": listing(language, (f"{name}={value}" for name, value in environment.settings.items())),
        "depth": listing(language, (say(language, f"depth.{depth}") for depth in Depth if depth in depths)),
        "coverage": coverage(rows, language),
    }
    header = [
        "- " + say(language, "labelled", label=f"**{say(language, key)}**", text=text(value))
        for key, value in facts.items()
        if value
    ]
    legend = [
        say(language, "dash.cpu" if environment.device == "cpu" else "dash"),
        say(language, "unverified"),
    ]

    def line(api: str, row: Row) -> list[str]:
        added = notes.texts(api, environment, language)
        if len(depths) > 1 and verdict(row) != "unverified" and not any(map(is_deep, row.values())):
            added.insert(0, say(language, "smoke_only"))
        said = "<br>".join(map(text, remarks(row, run, language, added)))
        return [anchored_name(api), say(language, f"verdict.{verdict(row)}"), said]

    return page(
        namespace,
        f"{say(language, 'generated')} {switch}",
        "\n".join(header),
        "> " + "<br>".join(map(text, [*legend, *device_remarks(run, language)])),
        table(
            [say(language, f"column.{name}") for name in ("api", "verdict", "remarks")],
            (line(api, row) for api, row in rows.items()),
        ),
    )


def coverage(rows: dict[str, Row], language: str) -> str:
    counts = Counter(dict.fromkeys(("yes", "no", "unverified"), 0))
    counts.update(map(verdict, rows.values()))
    return say(language, "coverage.counts", total=len(rows), **counts)
