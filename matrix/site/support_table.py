"""One namespace of a run or of claims, as the 是否支持 / 限制与说明 table."""

from urllib.parse import quote

from matrix.formats.markdown import anchored_name, page, table, text
from matrix.model.cells import Depth, Row
from matrix.model.claims import Claim
from matrix.model.notes import Notes
from matrix.model.run import is_deep
from matrix.site.links import link, path_of, switch
from matrix.site.targets import Target
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.claims import claim_remarks, provenance
from matrix.wording.methods import class_title
from matrix.wording.remarks import SAME_AS_CPU, remarks, verdict
from matrix.wording.target import product_name, versions


class SupportTables:
    """A run's pages in one language. Most rows read alike, and each reading is worked out once."""

    def __init__(self, target: Target, notes: Notes, language: str) -> None:
        self._target, self._run, self._notes, self._language = target, target.sheet.run, notes, language
        self._said: dict[object, list[str]] = {}

    def page(self, namespace: str) -> str:
        language, environment, rows = self._language, self._run.environment, self._target.pages[namespace]
        depths = {cell.depth for api in rows for cell, _ in self._target.groups[api]}
        facts = {
            "product": product_name(environment, language),
            "versions": versions(environment, language),
            "settings": listing(language, (f"{name}={value}" for name, value in environment.settings.items())),
            "depth": listing(language, (say(language, f"depth.{depth}") for depth in Depth if depth in depths)),
        }
        legend = [say(language, "dash.cpu" if environment.device == "cpu" else "dash"), say(language, "unverified")]
        lines = ([anchored_name(api), *self._cells(api, row, len(depths) > 1)] for api, row in rows.items())
        return page(
            namespace,
            f"{switch(language, self._target.stem(namespace))} {say(language, 'generated')}",
            _facts(self._target, namespace, facts, language),
            "> " + "<br>".join(map(text, [*legend, *self._target.device_remarks[language]])),
            table(_header(language), lines),
            unsearched=True,
        )

    def _cells(self, api: str, row: Row, mixed: bool) -> list[str]:
        language = self._language
        added = self._notes.texts(api, self._run.environment, language) if api in self._notes.by_api else []
        if mixed and verdict(row) != "unverified" and not any(map(is_deep, row.values())):
            added.insert(0, say(language, "smoke_only"))
        if (cells := self._said.get(key := (self._target.readings[api], *added))) is None:
            said = "<br>".join(map(text, remarks(row, self._run, language, added, self._target.cell_remarks[language])))
            cells = self._said[key] = [say(language, f"verdict.{verdict(row)}"), said]
        return cells


def claims_page(target: Target, namespace: str, notes: Notes, language: str) -> str:
    sheet, environment = target.sheet, target.sheet.environment
    assert sheet.claims

    def cells(api: str, claim: Claim) -> list[str]:
        written = (f"{say(language, 'explorer.notes')}: {note}" for note in notes.texts(api, environment, language))
        said = "<br>".join(map(text, [*claim_remarks(claim, language), *written]))
        return [say(language, f"verdict.{claim.verdict}"), said or SAME_AS_CPU]

    def marks(api: str) -> list[str]:
        claims = sheet.entries[api].claims
        return [
            say(language, f"verdict.{claims[name].verdict}") if name in claims else "-" for name in environment.classes
        ]

    header = [say(language, "methods.member"), *(text(class_title(name, language)) for name in environment.classes)]
    rows = (
        [anchored_name(api), *(marks(api) if environment.classes else cells(api, sheet.claim(api)))]
        for api in target.pages[namespace]
    )
    facts = {
        "product": environment.product or say(language, "claim.unnamed"),
        "versions": versions(environment, language),
    }
    return page(
        namespace,
        switch(language, target.stem(namespace)),
        f'<div class="claimed" markdown>\n\n{text(provenance(sheet.claims, language))}\n\n</div>',
        "" if environment.classes else _facts(target, namespace, facts, language),
        "" if environment.classes else f"> {text(say(language, 'claim.dash'))}",
        table(header if environment.classes else _header(language), rows),
        unsearched=True,
    )


def _header(language: str) -> list[str]:
    return [say(language, f"column.{name}") for name in ("api", "verdict", "remarks")]


def _facts(target: Target, namespace: str, facts: dict[str, str], language: str) -> str:
    counts = target.verdict_counts[namespace]
    coverage = say(
        language, "coverage.counts", total=counts.total(), **{key: counts[key] for key in ("yes", "no", "unverified")}
    )
    here, query = path_of(language, target.stem(namespace)), f"target={target.slug}&namespace={quote(namespace)}"
    shown = {key: text(value) for key, value in facts.items() if value}
    shown["coverage"] = (
        f"{coverage} · {link(say(language, 'explorer.title'), here, path_of(language, 'explorer'), query)}"
    )
    return "\n".join("- " + labelled(language, f"**{say(language, key)}**", value) for key, value in shown.items())
