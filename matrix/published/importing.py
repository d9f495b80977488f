"""The `import` job: it turns published pages into claims."""

import sys
from pathlib import Path

from matrix.model.claims import Claims, Edition, Entry
from matrix.model.errors import UserError
from matrix.model.versions import version_order
from matrix.published.layouts.detection import published_pages
from matrix.storage.claims import FORMAT_VERSION, read_claims, write_claims
from matrix.wording.catalogue import printable


def import_pages(root: Path, out: Path, version: str | None, product: str | None, labels: dict[str, str]) -> None:
    if out.exists():
        try:
            read_claims(out)
        except UserError:
            raise UserError(f"{out} is no claims file, and would be overwritten. Choose another --out.") from None
    editions: dict[tuple[object, ...], Edition] = {}
    unread, pages = [], 0
    for published in published_pages(root, version):
        page = published.page
        for line, why in page.unread:
            unread.append(f"{published.name}:{line}: {why}")
            print(printable(f"warning: {published.path}:{line}: not read: {why}."), file=sys.stderr)
        if not page.entries:
            print(printable(f"{published.path}: no support table found."), file=sys.stderr)
            continue
        pages += 1
        facts = (published.subject.framework, published.version, page.language)
        edition = editions.setdefault((*facts, page.classes), Edition(*facts, [], page.classes))
        for entry in page.entries:
            claims = {name or product or "": claim for name, claim in entry.claims().items()}
            edition.entries.append(Entry(entry.api, published.name, entry.line, claims, entry.npu_name))
    if not editions:
        raise UserError(f"{root} holds no entry that could be read. The manual lists the layouts that `import` takes.")
    ordered = sorted(editions.values(), key=lambda e: (e.framework, version_order(e.version), e.language != "zh"))
    write_claims(out, Claims(FORMAT_VERSION, ordered, unread=unread, **labels))
    for edition in ordered:
        named = f"{edition.framework} {edition.version or '(no version; pass --version)'}, {edition.language}"
        print(f"{named}: {len(edition.entries)} entries", file=sys.stderr)
    print(f"Wrote {out}: {pages} pages read, {len(unread)} entries not read.", file=sys.stderr)
