"""Which files the site has, where each goes, and the navigation over them."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from matrix.formats.markdown import GENERATED, text
from matrix.model.errors import UserError
from matrix.model.report import failures
from matrix.operators.measurements import measurements
from matrix.site import guides, history, method_table
from matrix.site.audit_page import audit_pages
from matrix.site.disagreement_page import DISAGREEMENTS, OMISSIONS, DisagreementPages
from matrix.site.disagreements import comparisons
from matrix.site.explorer_data import explorer_files
from matrix.site.home import home_page
from matrix.site.links import HOME, link, path_of, slug, switch
from matrix.site.published_page import PublishedPages
from matrix.site.report_page import report_page
from matrix.site.support_table import RunPages
from matrix.site.views import TableView, by_publication
from matrix.storage.data_folder import Data
from matrix.tables.axes import DTYPE_AXIS
from matrix.tables.methods import MethodTable
from matrix.tables.published import PublishedMethods
from matrix.tables.runs import MeasuredMethods, RunTable
from matrix.wording.catalogue import LANGUAGES, say
from matrix.wording.target import product_name

NAVIGATION = "navigation.yml"
ASSETS = "assets/matrix"


@dataclass(frozen=True)
class _Page:
    language: str
    source: Path
    stem: str  # Its path under the language's folder.
    sections: tuple[str, ...]  # The headings above it in the navigation.
    label: str
    content: str
    summary: str = ""  # Its line on the home page.


def all_files(data: Data, views: list[TableView], manual: list[str]) -> dict[str, str]:
    """Return each generated file's text, by its path in the site's folder."""
    pages: dict[str, _Page] = {}
    for made in (
        *_guides(data),
        *_disagreements(views),
        *_tables(data, views),
        *_findings(data, views),
        *_operators(data),
        *_reports(data),
    ):
        if (first := pages.setdefault(path_of(made.language, made.stem), made)) is not made:
            raise UserError(f"{first.source} and {made.source} would share a page. Rename one.")
    files = {path: made.content for path, made in pages.items()}
    navigation: list[Any] = []
    for language in LANGUAGES:
        home, own = path_of(language, HOME), {path: made for path, made in pages.items() if made.language == language}
        others: dict[str, list[str]] = {}
        for path, made in own.items():
            if made.summary:
                others.setdefault(made.sections[0], []).append(f"{link(made.label, home, path)} · {text(made.summary)}")
        files[home] = home_page(views, others, language)
        navigation.append({say(language, "language"): [home, *_tree(own, 0)]})
    by_dtype = [view for view in views if view.table.axis == DTYPE_AXIS]
    files[guides.INDEX] = guides.api_index(by_dtype)
    navigation += [{"A–Z": guides.INDEX}, *([{say("en", "manual"): manual}] if manual else [])]
    listed = yaml.dump({"nav": navigation}, Dumper=yaml.CSafeDumper, allow_unicode=True, width=200)
    files |= {f"{ASSETS}/data/{name}": content for name, content in explorer_files(by_dtype)}
    return files | {NAVIGATION: f"# {GENERATED}\n{listed}"}


def _tree(pages: dict[str, _Page], depth: int) -> list[Any]:
    branches: dict[object, dict[str, _Page]] = {}
    for path, made in pages.items():
        # Two runs of one chip share a name, and must not share a section.
        key = (made.sections[depth], depth and made.source) if depth < len(made.sections) else path
        branches.setdefault(key, {})[path] = made
    return [
        {_label(key[0]): _tree(own, depth + 1)} if isinstance(key, tuple) else {_label(own[str(key)].label): key}
        for key, own in branches.items()
    ]


def _guides(data: Data) -> Iterator[_Page]:
    for language in LANGUAGES:
        for stem, made in (("explorer", guides.explorer_page), ("legend", guides.legend_page)):
            yield _Page(language, data.folder, stem, (), say(language, f"{stem}.title"), made(language))


def _tables(data: Data, views: list[TableView]) -> Iterator[_Page]:
    published = by_publication(views)
    # The chip families of a publication share one set of pages.
    for shown in dict.fromkeys(view.publication if view.publication in published else view for view in views):
        assert shown
        for language in LANGUAGES:
            if isinstance(shown, TableView):
                group = "nav.methods" if isinstance(shown.table, MethodTable) else f"nav.{shown.table.fact}"
                write = _page_writer(shown, data, language)
            else:
                group, write = "nav.published", PublishedPages(shown, published[shown], language).page
            sections = say(language, group), shown.name(language)
            for namespace in shown.pages:
                yield _Page(language, shown.file, shown.stem(namespace), sections, namespace, write(namespace))


def _disagreements(views: list[TableView]) -> Iterator[_Page]:
    for publication, own in by_publication(views).items():
        if compared := comparisons(own, views):
            made = DisagreementPages(publication, compared)
            for language, part in itertools.product(LANGUAGES, (DISAGREEMENTS, OMISSIONS)):
                section, content = (say(language, "nav.disagreements"),), made.page(part, language)
                label, summary = made.label(part, language), made.summary(part, language)
                yield _Page(language, publication.file, made.stem(part), section, label, content, summary)


def _page_writer(view: TableView, data: Data, language: str) -> Callable[[str], str]:
    """Return the function that writes a namespace's page for this type of table."""
    match table := view.table:
        case MeasuredMethods():
            return partial(method_table.measured_page, view, table.run, data.notes, language)
        case PublishedMethods():
            return partial(method_table.published_page, view, table, language)
        case RunTable():
            return RunPages(view, table.run, language).page
    raise TypeError(f"The site has no page for a {type(table).__name__}.")


def _findings(data: Data, views: list[TableView]) -> Iterator[_Page]:
    for language, content in history.changes_pages(views).items():
        yield _Page(language, data.folder, history.STEM, (), say(language, "changes.title"), content)
    for source, claims in data.claims.items():
        stem = f"audit/{slug(source.stem, keep='.')}"
        for language, content in audit_pages(
            claims, source.stem, stem, [table for view in views for table in view.source_tables], data.folder
        ).items():
            title = say(language, "audit.title")
            yield _Page(language, source, stem, (title,), source.stem, content, say(language, "audit.summary"))


def _operators(data: Data) -> Iterator[_Page]:
    for source, operator in data.operators.items():
        # This is slow to import, and most sites have no operator.
        from matrix.site.operator_page import operator_pages

        stem = f"operators/{slug(str(source.relative_to(data.folder / 'operators').with_suffix('')))}"
        measured = measurements(operator, data.runs.values(), data.reports.values())
        switches = {language: switch(language, stem) for language in LANGUAGES}
        for language, content in operator_pages(operator, measured, switches).items():
            summary = say(language, "operator.summary", count=sum(map(bool, operator.products.values())))
            section = (say(language, "operator.group"),)
            yield _Page(language, source, stem, section, operator.name, content, summary if operator.products else "-")


def _reports(data: Data) -> Iterator[_Page]:
    for source, report in data.reports.items():
        name, total = source.parent.name, len(report.cases)
        stem = f"reports/{slug(name)}"
        for language in LANGUAGES:
            title, product = say(language, "report.title"), product_name(report.environment, language)
            passed = total - failures(report.cases)
            content = report_page(report, f"{title} · {name}", language, switch(language, stem))
            summary = say(language, "report.counts", passed=passed, total=total, product=product)
            yield _Page(language, source, stem, (title,), name, content, summary)


def _label(words: str) -> str:
    """Escape a navigation label, because themes put it into the page as it is."""
    return re.sub(r"""[&<>"']""", lambda match: f"&#{ord(match[0])};", words)
