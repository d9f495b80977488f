"""Bringing the site's folder up to date, or checking that it is."""

import contextlib
import dataclasses
import filecmp
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matrix.audit.notes import note_problems
from matrix.formats.markdown import GENERATED
from matrix.formats.seal import is_as_written, sealed
from matrix.model.errors import UserError
from matrix.site.pages import ASSETS, NAVIGATION, all_files
from matrix.site.views import views_of
from matrix.storage.data_folder import Data, read_data
from matrix.storage.files import encode, write_all_atomically
from matrix.storage.locking import is_stream, locked
from matrix.storage.replacing import require_writable
from matrix.wording.catalogue import LANGUAGES, printable

_ALSO = "# Also generated: "


def render(data: Path, site: Path, check: bool) -> bool:
    """Return False if `check` finds a stale page. Everything is read before anything is written."""
    if not data.is_dir():
        raise UserError(f"there is no folder {data}. Run `python -m matrix.probe` first, or pass --data.")
    with locked(site):  # The data is read inside the lock, so that older pages never replace newer ones.
        return _render(data, site, check)


def _render(data: Path, site: Path, check: bool) -> bool:
    sources = _with_printable_names(read_data(data))
    views = views_of(sources)
    problems = list(note_problems(sources.notes, [view.table for view in views]))
    for problem in problems:
        print(printable(f"{'error' if check else 'warning'}: {problem}"), file=sys.stderr)
    earlier = [path for name in LANGUAGES for path in (site / name).rglob("*.md")]
    earlier += (site / ASSETS).rglob("*")
    files = _with_record(all_files(sources, views, _manual(site)) | _scripts_and_styles(site))
    record = _text(site / NAVIGATION) if (site / NAVIGATION).exists() else ""
    written = _words(record)

    def is_ours(name: str, present: str) -> bool:
        if name == NAVIGATION or name in written:
            return GENERATED in present
        if record and (_ALSO in record or not name.startswith(f"{ASSETS}/")):
            return False
        # There is no navigation, or an older one, which names a table's pages and not the explorer's files for it.
        if name not in files:
            of_table = re.fullmatch(rf"{ASSETS}/data/([^/]+/)(?:grid|operators|of-(.+))\.json", name)
            page = of_table and f"/{of_table[1]}{of_table[2] + '.md' if of_table[2] else ''}"
            return bool(page and page in record and GENERATED in present)
        return is_as_written(present, files[name], GENERATED, name)

    return _publish(site, files, list(filter(Path.is_file, earlier)), is_ours, check) and not (check and problems)


def publish_pages(folder: Path, pages: dict[str, str], check: bool) -> bool:
    """Write pages that belong to no site. Each is sealed, and is replaced later only if nobody has changed it."""
    files = {name: sealed(content, GENERATED, name) for name, content in pages.items()}
    with locked(folder):
        return _publish(folder, files, [], lambda name, old: is_as_written(old, pages[name], GENERATED, name), check)


def _with_printable_names(data: Data) -> Data:
    """Spell out each byte of a file's name that is not UTF-8, because pages and their labels are named after it."""

    def renamed(files: dict[Path, Any]) -> dict[Path, Any]:
        return {data.folder / encode(str(path.relative_to(data.folder))).decode(): read for path, read in files.items()}

    by_path: dict[str, Any] = {name: renamed(files) for name, files in vars(data).items() if isinstance(files, dict)}
    return dataclasses.replace(data, **by_path)


def _with_record(files: dict[str, str]) -> dict[str, str]:
    """Make the navigation name every generated file, since the marker cannot tell a file from a person's copy of it.

    The navigation comes first, so that a render that is killed leaves no page that it does not name.
    """
    unnamed = sorted(files.keys() - _words(files[NAVIGATION]) - {NAVIGATION})
    record = files[NAVIGATION] + "".join(f"{_ALSO}{name}\n" for name in unnamed)
    return {NAVIGATION: record} | {name: content for name, content in files.items() if name != NAVIGATION}


def _words(navigation: str) -> set[str]:
    """It is not read as YAML, so that it still serves with a merge conflict in it."""
    return {word.strip("'\"") for word in navigation.split()}


def _text(path: Path) -> str:
    return "" if is_stream(path) else path.read_text(encoding="utf-8-sig", errors="replace")


def _scripts_and_styles(site: Path) -> dict[str, str]:
    """Return a copy of each script and style sheet, unless the site has the file itself, as by a link."""
    sources = {f"{ASSETS}/{source.name}": source for source in sorted(Path(__file__).with_name("assets").iterdir())}
    return {
        name: f"/* {GENERATED} */\n{source.read_text(encoding='utf-8')}"
        for name, source in sources.items()
        if not ((site / name).is_file() and filecmp.cmp(site / name, source, shallow=False))
    }


def _publish(
    site: Path, files: dict[str, str], earlier: list[Path], is_ours: Callable[[str, str], bool], check: bool
) -> bool:
    """Write the files, and remove those of `earlier` that are ours and are no longer wanted.

    `is_ours` is given a file's name and its text, and says whether `render` wrote it there.
    """
    wanted = {site / name: encode(content).decode() for name, content in files.items()}
    present = {path: _text(path) for path in {*filter(Path.exists, wanted), *earlier}}
    changed = [path for path, content in wanted.items() if present.get(path) != content]
    unwanted = present.keys() - wanted.keys()
    at_stake = {*unwanted, *changed} & present.keys()
    ours = {path for path in at_stake if is_ours(path.relative_to(site).as_posix(), present[path])}
    if foreign := sorted(at_stake - unwanted - ours):
        raise UserError(f"{foreign[0]} was not generated as it is, and would be overwritten. Move it away first.")
    obsolete = sorted(ours & unwanted)
    if check:
        for path in (*changed, *obsolete):
            print(f"{path} is stale. Run `python -m matrix render`.", file=sys.stderr)
        return not (changed or obsolete)
    for path in obsolete:
        require_writable(path)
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
