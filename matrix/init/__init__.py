"""The `init` command, which creates a new matrix repository."""

import json
import sys
from importlib.metadata import distribution
from pathlib import Path

from matrix.model.errors import UserError
from matrix.site.render import render
from matrix.storage.files import encode, write_all_atomically
from matrix.storage.locking import locked

_TEMPLATE = Path(__file__).with_name("template")
_DISTRIBUTION = "npu-support-matrix"


def init(folder: Path, requirement: str | None) -> None:
    source = requirement or _installed_from()
    # Packaging leaves out dot-files, so the template's file names have `dot_` in place of the dot.
    files = {
        folder / path.relative_to(_TEMPLATE).as_posix().replace("dot_", "."): path.read_text(encoding="utf-8")
        for path in sorted(_TEMPLATE.rglob("*"))
        if path.is_file()
    }
    files[folder / "requirements.txt"] = f"{_DISTRIBUTION}[site] @ {source}\n"
    with locked(folder):
        _create(folder, files)
    print(f"Made {folder}. Its README.md says what to do next.", file=sys.stderr)
    if source.startswith(("file:", "git+file:")):
        print(f"requirements.txt points at {source}. Change that to a URL that your CI can reach.", file=sys.stderr)


def _create(folder: Path, files: dict[Path, str]) -> None:
    """Write the files and the site. A failure takes the files back, and those that a kill left count as written."""
    new = {path: text for path, text in files.items() if not (path.is_file() and path.read_bytes() == encode(text))}
    if taken := [path for path in (*new, folder / "site_src" / "index.md") if path.exists()]:
        raise UserError(f"{taken[0]} exists already, and would be overwritten. Choose an empty folder.")
    try:
        write_all_atomically(new)
        render(folder / "data", folder / "site_src", check=False)
    except BaseException:
        for path in filter(Path.is_file, new):
            path.unlink()
        raise


def _installed_from() -> str:
    """Return the URL that this tool was installed from.

    The bare package name is not safe to use, because an index might resolve it to somebody else's package.
    """
    origin = json.loads(distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return str(origin.get("url") or Path(__file__).parents[2].as_uri())
