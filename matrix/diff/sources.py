"""What `diff` is given: files, folders or git revisions."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from matrix.diff.sides import Side
from matrix.model.errors import UserError
from matrix.storage.files import read_bytes, within_limit
from matrix.storage.sources import open_source

_FOLDERS = ("runs", "predictions", "claims")

Files = dict[str, bytes]  # The key is the path under a folder. It is empty for a single file.


def data_files(old: str, new: str, data: Path) -> tuple[Files, Files]:
    """Return the files of the old side and of the new one.

    An argument is a path, `REVISION:PATH`, or a revision. A revision alone means the other argument's path at that
    revision, or `data` if the other is a revision too.
    """
    paths = [given for given in (old, new) if Path(given).exists()]
    was, now = (_files(given, Path(paths[0]) if paths else data) for given in (old, new))
    if ("" in was or "" in now) and any((*was, *now)):
        raise UserError("compare a file with a file, or a folder with a folder.")
    return was, now


def changed_files(old: str, was: Files, new: str, now: Files) -> Iterator[tuple[Side, Side]]:
    """Yield the old and new content of each file that differs, or whose pages may differ where they were not read."""
    for name in sorted(was.keys() | now.keys()):
        if was.get(name) != now.get(name) or not name or re.search(rb'"unread"\s*:\s*\[\s*"', was[name]):
            yield _side(was, old, name), _side(now, new, name)


def _side(files: Files, given: str, name: str) -> Side:
    return open_source(files[name], f"{given}/{name}".rstrip("/")) if name in files else None


def _files(given: str, implied: Path) -> Files:
    if (path := Path(given)).is_dir():
        names = (file.relative_to(path) for file in sorted(path.rglob("*.json")))
        return {name.as_posix(): read_bytes(path / name) for name in names if _is_data(name)}
    revision, colon, inner = given.partition(":")
    if path.exists() or given.startswith("-") or _git("rev-parse", "--verify", f"{revision}^{{commit}}") is None:
        if not path.exists() and path.suffix != ".json":
            raise UserError(f"{given} is neither a file nor a git revision.")
        return {"": read_bytes(path)}
    where = Path(inner) if colon else implied
    files = _committed(revision, where)
    if files is None and (colon or not where.exists()):
        raise UserError(f"{revision} has no {where}.")
    return files or {}  # A path that the revision lacks was added since.


def _committed(revision: str, where: Path) -> Files | None:
    folder, inner = (where.parent, where.name) if where.is_absolute() else (Path(), where.as_posix())

    def content(name: str) -> bytes:
        spec = f"{revision}:./{Path(inner, name).as_posix()}"
        return within_limit(_git("cat-file", "blob", spec, cwd=folder) or b"", spec)

    if (kind := _git("cat-file", "-t", f"{revision}:./{inner}", cwd=folder)) is None:
        return None
    if kind.strip() == b"blob":
        return {"": content("")}
    listed = _git("ls-tree", "-rz", "--name-only", "--full-tree", f"{revision}:./{inner}", cwd=folder) or b""
    return {name: content(name) for name in os.fsdecode(listed).split("\0") if _is_data(Path(name))}


def _is_data(name: Path) -> bool:
    return name.suffix == ".json" and (len(name.parts) == 1 or name.parts[-2] in _FOLDERS)


def _git(*arguments: str, cwd: Path | None = None) -> bytes | None:
    try:
        return subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, check=True).stdout
    except (subprocess.CalledProcessError, FileNotFoundError):
        return None
