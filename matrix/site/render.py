"""Bringing the site's folder up to date, or checking that it is."""

import contextlib
import re
import sys
from pathlib import Path

from matrix.formats.markdown import GENERATED
from matrix.model.data import read_data
from matrix.model.errors import UserError, suggestion
from matrix.model.files import write_atomically
from matrix.model.notes import Notes
from matrix.model.run import Run
from matrix.site.pages import all_pages
from matrix.wording.catalogue import LANGUAGES


def render(data: Path, site: Path, check: bool) -> bool:
    """Returns False if `check` finds a stale page. Everything is read before anything is written."""
    if not data.is_dir():
        raise UserError(f"there is no folder {data}. Run `python -m matrix.probe` first, or pass --data.")
    sources = read_data(data)
    wanted = {site / name: content for name, content in all_pages(sources, _manual(site)).items()}
    found = {*filter(Path.exists, wanted), *(p for name in LANGUAGES for p in (site / name).rglob("*.md"))}
    present = {path: path.read_text(encoding="utf-8-sig", errors="replace") for path in sorted(found)}
    ours = {path for path, content in present.items() if GENERATED in content}
    if foreign := sorted(wanted.keys() & present.keys() - ours):
        raise UserError(f"{foreign[0]} was not generated, and would be overwritten. Move it away first.")
    changed = [path for path, content in wanted.items() if present.get(path) != content]
    obsolete = sorted(ours - wanted.keys())
    _warn_of_unused(sources.notes, list(sources.runs.values()))
    if check:
        for path in (*changed, *obsolete):
            print(f"{path} is stale. Run `python -m matrix render`.", file=sys.stderr)
        return not (changed or obsolete)
    for path in changed:
        write_atomically(path, wanted[path])
    for path in obsolete:
        path.unlink()
        with contextlib.suppress(OSError):
            path.parent.rmdir()
    print(f"{site}: {len(changed)} of {len(wanted)} files written, {len(obsolete)} removed.", file=sys.stderr)
    return True


def _manual(site: Path) -> list[str]:
    """The manual's pages, in the order in which its index links to them."""
    index = site / "manual" / "index.md"
    linked = re.findall(r"\]\(([\w-]+\.md)", index.read_text(encoding="utf-8")) if index.exists() else []
    order = ["index.md", *linked]
    names = sorted(path.name for path in index.parent.glob("*.md"))
    return [f"manual/{name}" for name in sorted(names, key=[*order, *names].index)]


def _warn_of_unused(notes: Notes, runs: list[Run]) -> None:
    known = {api for run in runs for api in run.results}
    lists = {name for run in runs for name in run.name_lists}
    for rule in notes.rules:
        if lists and rule.members_of and rule.members_of not in lists:
            unknown = f"no run has the list {rule.members_of!r}.{suggestion(rule.members_of, lists)}"
            print(f"warning: {notes.places[rule]}: {unknown}", file=sys.stderr)
    for api, written in notes.by_api.items():
        if api not in known:
            print(
                f"warning: {notes.places[written[0]]}: no run has {api!r}.{suggestion(api, known)}",
                file=sys.stderr,
            )
