"""Bringing the site's folder up to date, or checking that it is."""

import contextlib
import filecmp
import re
import sys
from pathlib import Path

from matrix.audit.notes import note_problems
from matrix.formats.markdown import GENERATED
from matrix.model.errors import UserError
from matrix.site.pages import ASSETS, all_files
from matrix.site.views import views_of
from matrix.storage.data_folder import read_data
from matrix.storage.files import write_all_atomically
from matrix.wording.catalogue import LANGUAGES, printable


def render(data: Path, site: Path, check: bool) -> bool:
    """Return False if `check` finds a stale page. Everything is read before anything is written."""
    if not data.is_dir():
        raise UserError(f"there is no folder {data}. Run `python -m matrix.probe` first, or pass --data.")
    sources = read_data(data)
    views = views_of(sources)
    problems = list(note_problems(sources.notes, [view.table for view in views]))
    for problem in problems:
        print(printable(f"{'error' if check else 'warning'}: {problem}"), file=sys.stderr)
    ours = [path for name in LANGUAGES for path in (site / name).rglob("*.md")]
    ours += filter(Path.is_file, (site / ASSETS).rglob("*"))
    files = all_files(sources, views, _manual(site)) | _scripts_and_styles(site)
    return publish(site, files, ours, check) and not (check and problems)


def _scripts_and_styles(site: Path) -> dict[str, str]:
    """Return a copy of each script and style sheet, unless the site has the file itself, as by a link."""
    sources = {f"{ASSETS}/{source.name}": source for source in sorted(Path(__file__).with_name("assets").iterdir())}
    return {
        name: f"/* {GENERATED} */\n{source.read_text(encoding='utf-8')}"
        for name, source in sources.items()
        if not ((site / name).exists() and filecmp.cmp(site / name, source, shallow=False))
    }


def publish(site: Path, files: dict[str, str], earlier: list[Path], check: bool) -> bool:
    """Write the files, and remove those of `earlier` that were generated and are no longer wanted."""
    wanted = {site / name: content for name, content in files.items()}
    found = {*filter(Path.exists, wanted), *earlier}
    present = {path: path.read_text(encoding="utf-8-sig", errors="replace") for path in sorted(found)}
    ours = {path for path, content in present.items() if GENERATED in content}
    if foreign := sorted(wanted.keys() & present.keys() - ours):
        raise UserError(f"{foreign[0]} was not generated, and would be overwritten. Move it away first.")
    changed = [path for path, content in wanted.items() if present.get(path) != content]
    obsolete = sorted(ours - wanted.keys())
    if check:
        for path in (*changed, *obsolete):
            print(f"{path} is stale. Run `python -m matrix render`.", file=sys.stderr)
        return not (changed or obsolete)
    write_all_atomically({path: wanted[path] for path in changed})
    for path in obsolete:
        path.unlink()
        with contextlib.suppress(OSError):
            path.parent.rmdir()
    print(f"{site}: {len(changed)} of {len(wanted)} files written, {len(obsolete)} removed.", file=sys.stderr)
    return True


def _manual(site: Path) -> list[str]:
    """Return the manual's pages, in the order in which its index links to them."""
    index = site / "manual" / "index.md"
    linked = re.findall(r"\]\(([\w-]+\.md)", index.read_text(encoding="utf-8")) if index.exists() else []
    order = ["index.md", *linked]
    names = sorted(path.name for path in index.parent.glob("*.md"))
    return [f"manual/{name}" for name in sorted(names, key=[*order, *names].index)]
