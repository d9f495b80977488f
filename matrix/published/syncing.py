"""The `sync` job: a run or claims, written into the vendor's own pages."""

import difflib
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from matrix.model.cells import Cell, Status
from matrix.model.claims import UNNAMED, Claim, Claims, Edition, Entry, Verdict
from matrix.model.errors import UserError
from matrix.model.products import same_product
from matrix.model.reconcile import reconciled
from matrix.model.run import Environment, Run
from matrix.model.versions import closest_versions
from matrix.published.layouts.detection import Published, published_pages
from matrix.published.layouts.page import PageEntry, edited
from matrix.storage.files import write_all_atomically
from matrix.storage.sources import read_source
from matrix.wording.catalogue import printable

Wanted = Callable[[PageEntry], dict[str, Claim]]  # for those of its products that the source speaks of


def sync(root: Path, source_file: Path, product: str | None, version: str | None, dry_run: bool) -> None:
    source = read_source(source_file)
    pages = [published for published in published_pages(root, version) if _is_readable(published)]
    if not pages:
        raise UserError(f"{root} holds no entry that could be read.")
    plans = [
        (page, _from_run(source, page, product) if isinstance(source, Run) else _from_claims(source, page, product))
        for page in _of_version(pages, source)
    ]
    changed, entries, reached = {}, 0, 0
    for published, wanted in plans:
        asked = [(entry, claims) for entry in published.page.entries if (claims := wanted(entry))]
        edits = [edits for entry, claims in asked if claims != entry.claims() and (edits := entry.edits(claims))]
        reached, entries = reached + len(asked), entries + len(edits)
        if edits:
            changed[published.path] = published.text, edited(published.text, [e for own in edits for e in own])
    if not reached:
        named = sorted({name for published, _ in plans for entry in published.page.entries for name in entry.claims()})
        about = f" on {source.environment.product}" if isinstance(source, Run) else ""
        theirs = ", ".join(filter(None, named)) or "other APIs"
        raise UserError(f"{source_file}{about} covers no entry of {root}, which is about {theirs}.")
    if dry_run:
        for path, (before, after) in changed.items():
            lines = difflib.unified_diff(
                before.splitlines(), after.splitlines(), str(path), str(path), lineterm="", n=1
            )
            print(*map(printable, lines), sep="\n")
    else:
        write_all_atomically({path: after for path, (_, after) in changed.items()})
    done = "would change" if dry_run else "changed"
    print(f"{entries} of {reached} entries {done}, in {len(changed)} of {len(plans)} pages.", file=sys.stderr)


def _is_readable(published: Published) -> bool:
    for line, why in published.page.unread:
        print(printable(f"warning: {published.path}:{line}: left as it is: {why}."), file=sys.stderr)
    if published.page.entries and not published.page.entries[0].verdict_edits:
        raise UserError(f"{published.path} is a CSV list, which `sync` does not edit. `export` writes a new one.")
    return bool(published.page.entries)


def _of_version(pages: list[Published], source: Run | Claims) -> list[Published]:
    described = [source.environment] if isinstance(source, Run) else source.editions

    def fits(page: Published) -> bool:
        return bool(closest_versions(page.version, (one.version for one in described if one.subject == page.subject)))

    fitting, others = [page for page in pages if fits(page)], [page for page in pages if not fits(page)]
    ours, theirs = _named(described), _named(others)
    if not fitting:
        raise UserError(f"the source is about {ours}, and the pages about {theirs}. One says nothing of the other.")
    if others:
        print(f"{len(others)} pages about {theirs} are left as they are.", file=sys.stderr)
    if isinstance(source, Run) and not all(page.version for page in fitting):
        print(f"warning: the pages name no version, and are taken to be about {ours}.", file=sys.stderr)
    return fitting


def _named(described: Iterable[Environment | Edition | Published]) -> str:
    parts = ((one.subject.framework, one.version, "methods" * one.subject.is_method_table) for one in described)
    return ", ".join(sorted({" ".join(filter(None, own)) for own in parts}))


def _from_run(run: Run, published: Published, product: str | None) -> Wanted:
    environment = run.environment
    if environment.classes:
        return lambda entry: _from_method_cells(entry, run.results.get(entry.api, {}))
    if product and not environment.is_of(product):
        raise UserError(f"the run was measured on {environment.product}, which says nothing about {product}.")
    if not product and any(UNNAMED in entry.claims() for entry in published.page.entries):
        raise UserError(
            f"{published.path} names no product. If it describes {environment.product}, on which the run was "
            "measured, say so with --product."
        )

    def wanted(entry: PageEntry) -> dict[str, Claim]:
        row = run.results.get(run.row_for(entry.api) or "")
        ours = ((name, claim) for name, claim in entry.claims().items() if not name or environment.is_of(name))
        return {name: reconciled(claim, row) for name, claim in ours} if row else {}

    return wanted


def _from_method_cells(entry: PageEntry, row: dict[str, Cell]) -> dict[str, Claim]:
    return {
        name: replace(claim, verdict=Verdict.YES if row[name].status is Status.SUPPORTED else Verdict.NO)
        for name, claim in entry.claims().items()
        if name in row and row[name].status is not Status.UNTESTED
    }


def _from_claims(claims: Claims, published: Published, product: str | None) -> Wanted:
    alike = [edition for edition in claims.editions if edition.subject == published.subject]
    version, *others = closest_versions(published.version, (edition.version for edition in alike))
    if others:
        raise UserError(f"{published.path} could be about several of the claims' versions. Pass --version.")
    editions = (edition for edition in alike if edition.version == version)
    entries: dict[str, list[Entry]] = {}
    for entry in max(editions, key=lambda edition: edition.language == published.page.language).entries:
        entries.setdefault(entry.api, []).append(entry)
    seen: Counter[str] = Counter()

    def wanted(entry: PageEntry) -> dict[str, Claim]:
        # A name that is listed twice keeps both of its rows.
        known = entries.get(entry.api, [])
        known = (
            [one for one in known if one.page == published.name]
            or [one for one in known if Path(one.page).name == published.path.name]
            or known
        )
        seen[entry.api] += 1
        theirs = known[min(seen[entry.api], len(known)) - 1].claims if known else {}
        found = {name: _counterpart(name, theirs, product, published) for name in entry.claims()}
        return {name: claim for name, claim in found.items() if claim and claim.verdict is not Verdict.UNSTATED}

    return wanted


def _counterpart(name: str, claims: dict[str, Claim], product: str | None, published: Published) -> Claim | None:
    if product and name and not same_product(name, product):
        return None
    if name in claims or not claims:
        return claims.get(name)
    if not name and not product and len(claims) > 1 and len(set(claims.values())) > 1:
        raise UserError(f"{published.path} names no product, and the claims differ by product. Pass --product.")
    if UNNAMED in claims:
        return claims[UNNAMED] if product else None
    return next(
        (c for known, c in claims.items() if not (name or product) or same_product(known, name or product or "")), None
    )
