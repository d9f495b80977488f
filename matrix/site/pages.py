"""Which pages there are, where each goes, and the navigation over them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from matrix.formats.markdown import GENERATED, page, table, text
from matrix.model.data import Data
from matrix.model.errors import UserError
from matrix.model.evidence import measurements
from matrix.model.report import failures
from matrix.site import method_table, support_table
from matrix.site.report_page import report_page
from matrix.wording.catalogue import LANGUAGES, say
from matrix.wording.target import product_name, target_name, versions

NAVIGATION = "navigation.yml"
_HOME = {"zh": "index.md", "en": "en/index.md"}
_OTHER = dict(zip(LANGUAGES, reversed(LANGUAGES), strict=True))


@dataclass(frozen=True)
class _Page:
    language: str
    source: Path
    stem: str  # its path under the language's folder
    group: tuple[str, ...]  # its heading on the home page and in the navigation, then any line under that
    label: str
    summary: str
    content: str


def all_pages(data: Data, manual: list[str]) -> dict[str, str]:
    """Each generated file's text, by its path in the site's folder."""
    pages: dict[str, _Page] = {}
    for made in (*_run_pages(data), *_operator_pages(data), *_report_pages(data)):
        if (first := pages.setdefault(f"{made.language}/{made.stem}.md", made)) is not made:
            raise UserError(f"{first.source} and {made.source} would share a page. Rename one.")
    files = {path: made.content for path, made in pages.items()}
    navigation: list[Any] = []
    for language, home in _HOME.items():
        groups: dict[tuple[str, ...], dict[str, _Page]] = {}
        for path, made in pages.items():
            if made.language == language:
                groups.setdefault(made.group, {})[path] = made
        files[home] = _home(language, groups)
        sections = [{_label(g[0]): [{_label(p.label): path} for path, p in own.items()]} for g, own in groups.items()]
        navigation.append({say(language, "language"): [home, *sections]})
    if manual:
        navigation.append({say("en", "manual"): manual})
    listed = yaml.dump({"nav": navigation}, Dumper=yaml.CSafeDumper, allow_unicode=True, width=200)
    return files | {NAVIGATION: f"# {GENERATED}\n{listed}"}


def _home(language: str, groups: dict[tuple[str, ...], dict[str, _Page]]) -> str:
    home, other, blocks = _HOME[language], _OTHER[language], []
    for (heading, line, _), pages in groups.items():
        rows = ([_link(made.label, home, path), text(made.summary)] for path, made in pages.items())
        blocks += [
            f"## {text(heading)}",
            text(line),
            table([say(language, "home.page"), say(language, "home.summary")], rows),
        ]
    lead = f"{say(language, 'home.lead')} {_link(say(other, 'language'), home, _HOME[other])}"
    return page(say(language, "home.title"), lead, *(blocks or [say(language, "home.empty")]))


def _run_pages(data: Data) -> Iterator[_Page]:
    for source, run in data.runs.items():
        layout = method_table if run.environment.classes else support_table
        for namespace, rows in run.by_namespace().items():
            # Named after the file, which tells apart two runs of one chip.
            stem = f"{_slug(source.stem, keep='.')}/{_slug(namespace)}"
            for language in LANGUAGES:
                group = (target_name(run.environment, language), versions(run.environment, language), source.stem)
                content = layout.table_page(run, namespace, rows, data.notes, language, _switch(language, stem))
                yield _Page(language, source, stem, group, namespace, layout.coverage(rows, language), content)


def _operator_pages(data: Data) -> Iterator[_Page]:
    for source, operator in data.operators.items():
        from matrix.site.operator_page import operator_pages  # slow to import, and most sites have no operator

        stem = f"operators/{_slug(str(source.relative_to(data.folder / 'operators').with_suffix('')))}"
        measured = measurements(operator, data.runs.values(), data.reports.values())
        switches = {language: _switch(language, stem) for language in LANGUAGES}
        for language, content in operator_pages(operator, measured, switches).items():
            summary = say(language, "operator.summary", count=sum(map(bool, operator.products.values())))
            group = (say(language, "operator.group"), "", "")
            yield _Page(language, source, stem, group, operator.name, summary if operator.products else "-", content)


def _report_pages(data: Data) -> Iterator[_Page]:
    for source, report in data.reports.items():
        name, total = source.parent.name, len(report.cases)
        stem = f"reports/{_slug(name)}"
        for language in LANGUAGES:
            title, product = say(language, "report.title"), product_name(report.environment, language)
            summary = say(
                language, "report.counts", passed=total - failures(report.cases), total=total, product=product
            )
            content = report_page(report, f"{title} · {name}", language, _switch(language, stem))
            yield _Page(language, source, stem, (title, "", ""), name, summary, content)


def _switch(language: str, stem: str) -> str:
    other = _OTHER[language]
    return _link(say(other, "language"), f"{language}/{stem}.md", f"{other}/{stem}.md")


def _slug(name: str, keep: str = "") -> str:
    return re.sub(rf"[^\w{keep}]+", "-", name).strip("-.") or "-"


def _link(label: str, source: str, target: str) -> str:
    label = text(label).replace("[", "&#91;").replace("]", "&#93;")
    return f"[{label}]({posixpath.relpath(target, posixpath.dirname(source) or '.')})"


def _label(words: str) -> str:
    """Themes put navigation labels into the page unescaped."""
    return re.sub(r"""[&<>"']""", lambda match: f"&#{ord(match[0])};", words)
