"""The `sync` job: a run or claims, written into the vendor's own pages."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from matrix.model.claims import Claims
from matrix.model.errors import UserError
from matrix.model.run import Prediction, Run
from matrix.published.adding import additions
from matrix.published.importing import report_unread, some_of
from matrix.published.layouts.detection import Published, published_pages
from matrix.published.layouts.page import Edit, edited
from matrix.published.preview import unified_diff
from matrix.published.sources import ClaimsSource, RunSource, Source, page_target
from matrix.storage.files import write_all_atomically
from matrix.storage.locking import locked
from matrix.storage.sources import read_source, table_of_run
from matrix.tables.matching import matches
from matrix.tables.published import edition_target
from matrix.tables.table import Target
from matrix.wording.catalogue import printable


@dataclass
class Request:
    root: Path
    source: Path
    data: Path
    product: str | None = None
    version: str | None = None
    adds: bool = False
    dry_run: bool = False


@dataclass
class _Plan:
    edits: dict[Path, tuple[str, list[Edit]]] = field(default_factory=dict)  # Each page's text, with its edits.
    reached: int = 0
    changed: int = 0
    added: list[str] = field(default_factory=list)
    homeless: list[str] = field(default_factory=list)

    def note(self, published: Published, edits: list[Edit]) -> None:
        self.edits.setdefault(published.path, (published.text, []))[1].extend(edits)


def sync(request: Request) -> None:
    stored = read_source(request.source)
    if isinstance(stored, Prediction):
        raise UserError(f"{request.source} is a prediction. Only what was measured or published is written into pages.")
    with locked(request.root):
        every_page = published_pages(request.root, request.version)
        sources, plan = _sources(stored, _editable(every_page, request.root), request), _Plan()
        for source in sources:
            _plan_changes(source, plan)
            if request.adds:
                _plan_additions(source, every_page, plan)
        pages = [published for source in sources for published in source.pages]
        if not (plan.reached or plan.added):
            named = sorted({name for published in pages for entry in published.page.entries for name in entry.claims()})
            about = f" on {stored.environment.product}" if isinstance(stored, Run) else ""
            theirs = ", ".join(filter(None, named)) or "other APIs"
            raise UserError(f"{request.source}{about} covers no entry of {request.root}, which is about {theirs}.")
        if request.dry_run:
            for path, (text, edits) in plan.edits.items():
                print(*map(printable, unified_diff(str(path), text, edits)), sep="\n")
        else:
            write_all_atomically({path: edited(text, edits) for path, (text, edits) in plan.edits.items()})
    _report(sources, plan, len(pages), request)


def _plan_changes(source: Source, plan: _Plan) -> None:
    for published in source.pages:
        for entry in published.page.entries:
            wanted = source.wanted(published, entry)
            plan.reached += bool(wanted)
            if all(claim == entry.claims().get(product) for product, claim in wanted.items()):
                continue
            if (edits := entry.edits(wanted)) is None:
                source.problems.append((published, entry, "the change cannot be worded beside its own sentences"))
            elif edits:
                plan.changed += 1
                plan.note(published, edits)


def _plan_additions(source: Source, every_page: list[Published], plan: _Plan) -> None:
    if source.pages[0].all_versions:
        return
    shared = [published for published in every_page if published.all_versions]
    listed = {entry.api for published in (*source.pages, *shared) for entry in published.page.entries}
    edits, added, homeless = additions(source.pages, source.missing(listed), source.spellings, source.new_claims)
    plan.added += added
    plan.homeless += homeless
    for published, edit in edits:
        plan.note(published, [edit])


def _report(sources: list[Source], plan: _Plan, pages: int, request: Request) -> None:
    lines = [
        f"warning: {published.path}:{entry.line}: edit {entry.api} by hand: {why}."
        for source in sources
        for published, entry, why in source.problems
    ]
    if homeless := list(dict.fromkeys(plan.homeless)):
        lines.append(f"{len(homeless)} APIs have no page for their module or class: {some_of(homeless)}.")
    changed, added = ("would change", "would be added") if request.dry_run else ("changed", "added")
    done = f"{changed} and {len(plan.added)} {added}" if request.adds else changed
    lines.append(f"{plan.changed} of {plan.reached} entries {done}, in {len(plan.edits)} of {pages} pages.")
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def _editable(pages: list[Published], root: Path) -> list[Published]:
    report_unread(pages, "left as it is")
    with_entries = [published for published in pages if published.page.entries]
    editable = [published for published in with_entries if published.page.entries[0].verdict_edits]
    if lists := [str(published.path) for published in with_entries if not published.page.entries[0].verdict_edits]:
        said = f"`sync` does not edit a CSV list or a workbook, and `export` writes a new one: {some_of(lists)}."
        if not editable:
            raise UserError(said)
        print(printable(f"warning: {said}"), file=sys.stderr)
    if not editable:
        raise UserError(f"{root} holds no entry that could be read.")
    return editable


def _sources(stored: Run | Claims, pages: list[Published], request: Request) -> list[Source]:
    """Return a source for each version and language of the pages that the run or claims are about."""
    options = request.product, request.adds
    if isinstance(stored, Claims):
        pages = _described(pages, [(edition_target(edition), edition.all_versions) for edition in stored.editions])
        return [ClaimsSource(stored, request.data, group, *options) for group in _by_edition(pages)]
    table = table_of_run(stored, request.data)
    pages = _described(pages, [(table.target, False)])
    if not all(page.version for page in pages):
        assumed = _named([table.target])
        print(f"warning: the pages name no version, and are taken to be about {assumed}.", file=sys.stderr)
    return [RunSource(table, group, *options) for group in _by_edition(pages)]


def _by_edition(pages: list[Published]) -> list[list[Published]]:
    groups: dict[tuple[Target, bool], list[Published]] = {}
    for published in pages:
        groups.setdefault((page_target(published), published.all_versions), []).append(published)
    return list(groups.values())


def _described(pages: list[Published], described: list[tuple[Target, bool]]) -> list[Published]:
    """Return the pages that the source describes, and say which are left alone.

    Each target comes with whether it is about all versions. One version's results do not change pages that are.
    """
    fitting: list[Published] = []
    others: list[Published] = []
    for page in pages:
        fits = any(matches(page_target(page), one) and page.all_versions == of_all for one, of_all in described)
        (fitting if fits else others).append(page)
    ours = _named(target for target, _ in described)
    versions = ("(all versions)" if page.all_versions else page.version for page in others)
    theirs = _named(Target(page.subject, version) for page, version in zip(others, versions, strict=True))
    if not fitting:
        raise UserError(f"the source is about {ours}, and the pages about {theirs}. One says nothing of the other.")
    if others:
        print(f"{len(others)} pages about {theirs} are left as they are.", file=sys.stderr)
    return fitting


def _named(targets: Iterable[Target]) -> str:
    parts = ((one.framework, one.version, "methods" * one.subject.is_method_table) for one in targets)
    return ", ".join(sorted({" ".join(filter(None, own)) for own in parts}))
