"""One namespace of a run or a prediction, as the 是否支持 / 限制与说明 table."""

from urllib.parse import quote

from matrix.formats.markdown import anchored_name, page, table, text
from matrix.model.cells import Depth, Reason, Row
from matrix.model.claims import Verdict
from matrix.model.run import UNDOCUMENTED, Run, is_deep
from matrix.site.links import link, path_of, switch
from matrix.site.views import TableView
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.remarks import device_remarks, remarks
from matrix.wording.target import prediction_notice, product_name, versions


class RunPages:
    """A run's or a prediction's pages in one language. Each wording is worked out once, since most rows share one."""

    def __init__(self, view: TableView, run: Run, language: str) -> None:
        self._view, self._run, self._language = view, run, language
        self._device_remarks = device_remarks(run, language)
        self._undocumented = frozenset(run.name_lists.get(UNDOCUMENTED, ()))
        self._said: dict[object, list[str]] = {}

    def page(self, namespace: str) -> str:
        language, environment, rows = self._language, self._run.environment, self._view.pages[namespace]
        depths = {cell.depth for api in rows for cell, _ in self._view.groups[api]}
        facts = {
            "product": product_name(environment, language),
            "versions": versions(environment, language),
            "settings": listing(language, (f"{name}={value}" for name, value in environment.settings.items())),
            "depth": listing(language, (say(language, f"depth.{depth}") for depth in Depth if depth in depths)),
        }
        legend = [say(language, "dash.cpu" if environment.device == "cpu" else "dash"), say(language, "unverified")]
        folded = [api for api in rows if self._is_folded(api)]
        shown = {api: row for api, row in rows.items() if not self._is_folded(api)}
        lines = ([anchored_name(api), *self._cells(api, row, len(depths) > 1)] for api, row in shown.items())
        generated = say(language, "predicted.generated" if environment.predicted else "generated")
        return page(
            namespace,
            f"{switch(language, self._view.stem(namespace))} {generated}",
            banner(prediction_notice(environment, language)) if environment.predicted else "",
            _facts(self._view, namespace, facts, language),
            "> " + "<br>".join(map(text, [*legend, *self._device_remarks])),
            table(_header(language), lines),
            _folded_list(folded, language) if folded else "",
            unsearched=True,
        )

    def _is_folded(self, api: str) -> bool:
        """Say whether the API has no docstring, and its row would say nothing but that it has no probe."""
        if api not in self._undocumented or api in self._view.notes:
            return False
        return all(cell.reason is Reason.NO_PROBE for cell, _ in self._view.groups[api])

    def _cells(self, api: str, row: Row, mixed_depths: bool) -> list[str]:
        language, verdict = self._language, self._view.verdicts[api]
        added = self._view.notes.texts(api, language) if api in self._view.notes else []
        if mixed_depths and verdict is not Verdict.UNSTATED and not any(map(is_deep, row.values())):
            added.insert(0, say(language, "smoke_only"))
        if (cells := self._said.get(key := (self._view.row_wordings[api], *added))) is None:
            said = "<br>".join(map(text, remarks(row, self._run, language, added, self._view.cell_remarks[language])))
            cells = self._said[key] = [say(language, f"verdict.{verdict}"), said]
        return cells


def banner(notice: str) -> str:
    return f'<div class="claimed" markdown>\n\n{text(notice)}\n\n</div>'


def _folded_list(apis: list[str], language: str) -> str:
    """Each name keeps its anchor, so that links to its row still arrive."""
    summary = text(say(language, "undocumented", count=len(apis)))
    names = " ·\n".join(map(anchored_name, apis))
    return f"<details markdown>\n<summary>{summary}</summary>\n\n{names}\n\n</details>"


def _header(language: str) -> list[str]:
    return [say(language, f"column.{name}") for name in ("api", "verdict", "remarks")]


def _facts(view: TableView, namespace: str, facts: dict[str, str], language: str) -> str:
    counts = view.verdict_counts[namespace]
    coverage = say(language, "coverage.counts", total=counts.total(), **{one.value: counts[one] for one in Verdict})
    here, query = path_of(language, view.stem(namespace)), f"target={view.slug}&namespace={quote(namespace)}"
    shown = {key: text(value) for key, value in facts.items() if value}
    shown["coverage"] = (
        f"{coverage} · {link(say(language, 'explorer.title'), here, path_of(language, 'explorer'), query)}"
    )
    return fact_list(shown, language)


def fact_list(facts: dict[str, str], language: str) -> str:
    """Return the list above a table. The keys are the catalogue's, and the values are Markdown."""
    return "\n".join("- " + labelled(language, f"**{say(language, key)}**", value) for key, value in facts.items())
