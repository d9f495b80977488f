"""`render --layout`: whole pages in a vendor's layout, from runs."""

import re
from collections.abc import Iterator
from pathlib import Path

from matrix.formats.markdown import page, text
from matrix.model.claims import Claim, Verdict
from matrix.model.errors import UserError
from matrix.model.notes import Notes
from matrix.model.run import Run, reading_order
from matrix.published.layouts.section_edits import write_sections
from matrix.published.layouts.table import write_table
from matrix.published.rewording import Style, reworded
from matrix.published.sentences import Line, read_line
from matrix.tables.axes import DTYPE_AXIS
from matrix.tables.notes import TableNotes
from matrix.tables.reconcile import reconciled
from matrix.tables.runs import run_table
from matrix.tables.table import Table
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.target import product_name


def vendor_pages(runs: dict[Path, Run], notes: Notes, layout: str, language: str) -> dict[str, str]:
    """Return each page's text by its path.

    In the table layout each run gets its own folder. In the sections layout the runs of one version share a folder.
    """
    folders: dict[str, list[Table]] = {}
    for path, run in runs.items():
        if (table := run_table(run)).axis == DTYPE_AXIS:
            folder = re.sub(r"\W", "-", f"{table.target.framework}_{table.target.version}").replace("torch", "pytorch")
            folders.setdefault(f"{path.stem}/{folder}" if layout == "table" else folder, []).append(table)
    return {
        f"{folder}/{name}": content
        for folder, together in folders.items()
        for name, content in _pages(together, notes, layout, language)
    }


def _pages(runs: list[Table], notes: Notes, layout: str, language: str) -> Iterator[tuple[str, str]]:
    if len({run.target.product for run in runs}) < len(runs):
        raise UserError(f"two runs of {runs[0].target.version} are of one product. Merge them, or move one away.")
    style = Style(language) if layout == "table" else Style(language, "- ", "only_supports")
    apis: dict[str, set[str]] = {}
    for run in runs:
        for namespace, rows in run.by_namespace().items():
            apis.setdefault(namespace, set()).update(rows)
    products = listing(language, (product_name(run.target, language) for run in runs))
    lead = f"> {say(language, 'generated')} " + text(labelled(language, say(language, "product"), products))
    with_notes = {run: TableNotes(notes, run) for run in runs}
    for namespace, names in apis.items():
        entries = [(api, *_entry(api, with_notes, style)) for api in sorted(names, key=reading_order)]
        body = (write_table if layout == "table" else write_sections)(entries, language)
        yield re.sub(r"\W", "-", namespace) + ".md", page(namespace, lead, body)


def _entry(api: str, runs: dict[Table, TableNotes], style: Style) -> tuple[dict[str, Verdict], list[Line]]:
    claims = {run.target.product: reconciled(Claim(Verdict.UNSTATED), run.rows.get(api, {})) for run in runs}
    working = {text(product): claim for product, claim in claims.items() if claim.verdict is Verdict.YES}
    products_of: dict[str, list[str]] = {}
    for run, notes in runs.items():
        for note in notes.texts(api, style.language):
            products_of.setdefault(note, []).append(text(run.target.product))
    written = [
        read_line(style.bullet + (style.scope(products) if len(products) < len(runs) else "") + text(note))
        for note, products in products_of.items()
    ]
    return {product: claim.verdict for product, claim in claims.items()}, reworded([], working, style) + written
