"""The `import` job: it turns published pages into claims."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from matrix.model.claims import Claims, Edition, Entry
from matrix.model.errors import UserError
from matrix.published import phrases
from matrix.published.combining import Combined, combined, edition_key
from matrix.published.layouts.detection import Published, published_pages
from matrix.published.layouts.page import PageEntry
from matrix.published.layouts.side_lists import stated_version
from matrix.storage.claims import FORMAT_VERSION, read_claims, write_claims
from matrix.storage.locking import has_content, locked
from matrix.tables.editions import duplicate_entries
from matrix.wording.catalogue import printable

_MOST_PROBLEMS = 8  # The claims file has them all.
_MOST_NAMES = 4


@dataclass
class Request:
    root: Path
    out: Path
    version: str | None = None
    product: str | None = None
    encoding: str | None = None
    facts_only: bool = False
    replace: bool = False
    title: str = ""
    credit: str = ""
    date: str = ""


def import_pages(request: Request) -> None:
    pages = published_pages(request.root, request.version, request.encoding)
    report_unread(pages, "not read")
    editions = _editions(pages, request)
    if not editions:
        raise UserError(
            f"{request.root} holds no entry that could be read. The manual lists the layouts that `import` takes."
        )
    unread = [f"{published.name}:{line}: {why}" for published in pages for line, why in published.page.unread]
    new = Claims(FORMAT_VERSION, editions, request.title, request.credit, request.date, unread)
    with locked(request.out):
        stored = _stored_claims(request.out)
        result = combined(Claims(FORMAT_VERSION, []) if request.replace else stored, new, [one.name for one in pages])
        write_claims(request.out, result.claims)
    empty = [published.name for published in pages if not (published.page.entries or published.page.listings)]
    ignored = list(dict.fromkeys(title for published in pages for title in published.page.unknown_columns))
    lines = [
        *map(_summary, editions),
        *([f"No support table in {len(empty)} files: {some_of(empty)}."] if empty else []),
        *([f"Columns that were not read: {some_of(ignored)}."] if ignored else []),
        *_effects(result),
        f"Wrote {request.out}: {len(pages) - len(empty)} pages read, {len(unread)} entries not read.",
    ]
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def report_unread(pages: list[Published], consequence: str) -> None:
    """Warn of the first few entries that could not be read."""
    problems = [(published.path, line, why) for published in pages for line, why in published.page.unread]
    for path, line, why in problems[:_MOST_PROBLEMS]:
        print(printable(f"warning: {path}:{line}: {consequence}: {why}."), file=sys.stderr)
    if more := len(problems[_MOST_PROBLEMS:]):
        print(f"warning: and {more} more. `import` lists them all under `unread` in its claims.", file=sys.stderr)


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", …" if names[_MOST_NAMES:] else "")


def _stored_claims(out: Path) -> Claims:
    if not has_content(out):
        return Claims(FORMAT_VERSION, [])
    try:
        return read_claims(out)
    except UserError:
        raise UserError(f"{out} is no claims file, and would be overwritten. Choose another --out.") from None


def _editions(pages: list[Published], request: Request) -> list[Edition]:
    editions: dict[object, Edition] = {}
    for published in pages:
        page = published.page
        if page.entries or page.listings:
            facts = published.subject.framework, published.version, page.language
            new = Edition(*facts, [], page.classes, all_versions=published.all_versions)
            edition = editions.setdefault(edition_key(new), new)
            edition.entries += (_entry(entry, published, request) for entry in page.entries)
            edition.listings += (replace(listed, page=published.name) for listed in page.listings)
    return [editions[key] for key in sorted(editions, key=lambda key: edition_key(editions[key]))]


def _entry(entry: PageEntry, published: Published, request: Request) -> Entry:
    claims = {
        name or published.product or request.product or "": claim.without_sentences() if request.facts_only else claim
        for name, claim in entry.claims().items()
    }
    text = () if request.facts_only else entry.text
    since = stated_version(entry, phrases.SINCE) if published.all_versions else ""
    return Entry(entry.api, published.name, entry.line, claims, entry.npu_name, text, since)


def _summary(edition: Edition) -> str:
    version = edition.version or ("(all versions)" if edition.all_versions else "(no version; pass --version)")
    counts = [f"{len(edition.entries)} entries"]
    if repeated := list(dict.fromkeys(entry.api for entry, _ in duplicate_entries(edition))):
        counts.append(f"{len(repeated)} APIs listed twice ({some_of(repeated)})")
    if traits := Counter(listed.trait for listed in edition.listings):
        counts.append("side lists: " + ", ".join(f"{trait} {count}" for trait, count in traits.items()))
    return f"{edition.framework} {version}, {edition.language}: {'; '.join(counts)}"


def _effects(result: Combined) -> Iterator[str]:
    """Say what became of the claims that the file held before."""
    if result.gone:
        yield f"{len(result.gone)} entries are no longer on their pages, and were removed: {some_of(result.gone)}."
    if result.kept:
        yield f"Kept {result.kept} entries of earlier imports. --replace would drop them."
    for api, translation in result.outdated:
        yield f"warning: {api} no longer has the sentence that was translated as {translation!r}."
