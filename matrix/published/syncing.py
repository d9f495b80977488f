"""The `sync` job: a run or claims, written into the vendor's own pages."""

import functools
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from matrix.model.claims import UNNAMED, Claim, Claims, Entry, Verdict
from matrix.model.errors import UserError
from matrix.model.run import Prediction, Run
from matrix.published.layouts.detection import Published, published_pages
from matrix.published.layouts.page import PageEntry, edited
from matrix.published.preview import unified_diff
from matrix.storage.files import write_all_atomically
from matrix.storage.sources import inventory_spellings, read_source, table_of_run
from matrix.tables.matching import match, matches
from matrix.tables.methods import MethodTable
from matrix.tables.published import edition_target
from matrix.tables.reconcile import reconciled
from matrix.tables.table import Table, Target
from matrix.wording.catalogue import printable

# Gives the claims that a page's entry should state, for those of its products that the source knows about.
Wanted = Callable[[PageEntry], dict[str, Claim]]


def sync(root: Path, source_file: Path, product: str | None, version: str | None, dry_run: bool, data: Path) -> None:
    source = read_source(source_file)
    if isinstance(source, Prediction):
        raise UserError(f"{source_file} is a prediction. Only what was measured or published is written into pages.")
    pages = [published for published in published_pages(root, version) if _is_readable(published)]
    if not pages:
        raise UserError(f"{root} holds no entry that could be read.")
    if isinstance(source, Run):
        table = table_of_run(source, data)
        pages = _of_version(pages, [table.target])
        if not all(page.version for page in pages):
            assumed = _named([table.target])
            print(f"warning: the pages name no version, and are taken to be about {assumed}.", file=sys.stderr)
        plans = [(page, _from_run(table, page, product)) for page in pages]
    else:
        pages = _of_version(pages, list(map(edition_target, source.editions)))
        plans = [(page, _from_claims(source, page, product, data)) for page in pages]
    changed, entries, reached = {}, 0, 0
    for published, wanted in plans:
        asked = [(entry, claims) for entry in published.page.entries if (claims := wanted(entry))]
        edits = [edits for entry, claims in asked if claims != entry.claims() and (edits := entry.edits(claims))]
        reached, entries = reached + len(asked), entries + len(edits)
        if edits:
            changed[published.path] = published.text, [edit for own in edits for edit in own]
    if not reached:
        named = sorted({name for published, _ in plans for entry in published.page.entries for name in entry.claims()})
        about = f" on {source.environment.product}" if isinstance(source, Run) else ""
        theirs = ", ".join(filter(None, named)) or "other APIs"
        raise UserError(f"{source_file}{about} covers no entry of {root}, which is about {theirs}.")
    if dry_run:
        for path, (text, made) in changed.items():
            print(*map(printable, unified_diff(str(path), text, made)), sep="\n")
    else:
        write_all_atomically({path: edited(text, made) for path, (text, made) in changed.items()})
    done = "would change" if dry_run else "changed"
    print(f"{entries} of {reached} entries {done}, in {len(changed)} of {len(plans)} pages.", file=sys.stderr)


def _is_readable(published: Published) -> bool:
    for line, why in published.page.unread:
        print(printable(f"warning: {published.path}:{line}: left as it is: {why}."), file=sys.stderr)
    if published.page.entries and not published.page.entries[0].verdict_edits:
        raise UserError(f"{published.path} is a CSV list, which `sync` does not edit. `export` writes a new one.")
    return bool(published.page.entries)


def _page_target(published: Published) -> Target:
    return Target(published.subject, published.version, language=published.page.language)


def _of_version(pages: list[Published], described: list[Target]) -> list[Published]:
    """Return the pages whose subject and version the source describes, and say which are left alone."""
    fitting: list[Published] = []
    others: list[Published] = []
    for page in pages:
        (fitting if any(matches(_page_target(page), target) for target in described) else others).append(page)
    ours, theirs = _named(described), _named(map(_page_target, others))
    if not fitting:
        raise UserError(f"the source is about {ours}, and the pages about {theirs}. One says nothing of the other.")
    if others:
        print(f"{len(others)} pages about {theirs} are left as they are.", file=sys.stderr)
    return fitting


def _named(targets: Iterable[Target]) -> str:
    parts = ((one.framework, one.version, "methods" * one.subject.is_method_table) for one in targets)
    return ", ".join(sorted({" ".join(filter(None, own)) for own in parts}))


def _from_run(table: Table, published: Published, product: str | None) -> Wanted:
    measured = table.target

    @functools.cache
    def is_measured(name: str) -> bool:
        return matches(Target(measured.subject, product=name), measured)

    has_classes = isinstance(table, MethodTable)
    if not has_classes and product and not is_measured(product):
        raise UserError(f"the run was measured on {measured.product}, which says nothing about {product}.")
    if not product and any(UNNAMED in entry.claims() for entry in published.page.entries):
        raise UserError(
            f"{published.path} names no product. If it describes {measured.product}, on which the run was "
            "measured, say so with --product."
        )

    def wanted(entry: PageEntry) -> dict[str, Claim]:
        if (api := table.row_for(entry.api)) is None:
            return {}
        claims = entry.claims()
        rows = table.parts(api) if has_classes else dict.fromkeys(filter(is_measured, claims), table.rows[api])
        return {label: reconciled(claim, rows[label]) for label, claim in claims.items() if label in rows}

    return wanted


def _from_claims(claims: Claims, published: Published, product: str | None, data: Path) -> Wanted:
    edition, *others = match(_page_target(published)._replace(language=""), claims.editions, edition_target).found
    if any(other.version != edition.version for other in others):
        raise UserError(f"{published.path} could be about several of the claims' versions. Pass --version.")
    edition = match(_page_target(published), [edition, *others], edition_target).found[0]
    entries: dict[str, list[Entry]] = {}
    for entry in edition.entries:
        entries.setdefault(entry.api, []).append(entry)
    spellings = inventory_spellings(data, edition_target(edition))
    seen: Counter[str] = Counter()

    def wanted(entry: PageEntry) -> dict[str, Claim]:
        # If a name is listed twice, its first row gets the first claim and its second row the second.
        known = entries.get(spellings.find(entry.api, entries) or "", [])
        known = (
            [one for one in known if one.page == published.name]
            or [one for one in known if Path(one.page).name == published.path.name]
            or known
        )
        seen[entry.api] += 1
        theirs = known[min(seen[entry.api], len(known)) - 1].claims if known else {}
        found = {name: _claim_for(name, theirs, product, published) for name in entry.claims()}
        return {name: claim for name, claim in found.items() if claim and claim.verdict is not Verdict.UNSTATED}

    return wanted


def _claim_for(name: str, claims: dict[str, Claim], product: str | None, published: Published) -> Claim | None:
    """Choose the source's claim for one product of a page's entry. `product` is the one given with --product."""
    subject = published.subject
    if product and not matches(Target(subject, product=product), Target(subject, product=name)):
        return None
    if name in claims:
        return claims[name]
    # A claim that names no product is written to a named product only if the user asks for that product.
    usable = [known for known in claims if known or product]
    wanted = Target(subject, product=name or product or UNNAMED)
    found = [claims[known] for known in match(wanted, usable, lambda known: Target(subject, product=known)).found]
    if not wanted.product and len(set(found)) > 1:
        raise UserError(f"{published.path} names no product, and the claims differ by product. Pass --product.")
    return found[0] if found else None
