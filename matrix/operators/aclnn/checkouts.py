"""Finds the pages and the C++ of a checkout, and the commit and licence to credit it with."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.kernels import Credit
from matrix.storage.files import MEGABYTE, read_text

# These hold stand-ins for real headers, and copies of real calls.
_SKIPPED_FOLDERS = {"tests", "examples", "experimental", "build", "third_party"}


@dataclass(frozen=True)
class Checkout:
    name: str
    folder: Path
    credit: Credit
    pages: list[Path]
    code: list[Path]


def open_checkouts(folders: list[Path], stated_commits: list[str]) -> list[Checkout]:
    """Return the checkouts in the order of their names. Each stated commit is written as `NAME=COMMIT`."""
    named: dict[str, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"{folder}: not a folder. Give a checkout of a CANN repository, such as ops-math.")
        if named.setdefault(folder.resolve().name, folder).resolve() != folder.resolve():
            raise UserError(f"two checkouts are named {folder.resolve().name}. Give one copy of each repository.")
    commits = {}
    for stated in stated_commits:
        name, _, commit = stated.partition("=")
        if name not in named or not re.fullmatch("[0-9a-fA-F]{7,64}", commit):
            raise UserError(f"--commit {stated}: write NAME=HASH, where NAME is one of {', '.join(sorted(named))}.")
        commits[name] = commit.lower()
    return [_opened(name, named[name], commits.get(name)) for name in sorted(named)]


def _opened(name: str, folder: Path, commit: str | None) -> Checkout:
    files = []
    for parent, children, names in os.walk(folder):
        children[:] = [child for child in children if child not in _SKIPPED_FOLDERS and not child.startswith(".")]
        files += [Path(parent, one).absolute() for one in names if one.endswith((".md", ".cpp", ".h"))]
    files = sorted(path for path in files if path.is_file())
    pages = [path for path in files if re.fullmatch(r"acl(?:nn)?[A-Z].*\.md", path.name)]
    if not pages:
        raise UserError(f"{folder}: holds no aclnn*.md page. Give a checkout of a CANN repository, such as ops-math.")
    if not (commit := commit or _head(folder)):
        raise UserError(f"{folder}: not a git checkout, so its commit is unknown. Add --commit {name}=HASH.")
    code = [path for path in files if path.suffix != ".md"]
    return Checkout(name, folder.absolute(), Credit(commit, _licence(folder / "LICENSE")), pages, code)


def _head(folder: Path) -> str:
    if not (folder / ".git").exists():  # Git would answer for a repository that only contains the folder.
        return ""
    done = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def _licence(path: Path) -> str:
    """Return the title of the licence."""
    lines = read_text(path, MEGABYTE).strip().splitlines() if path.is_file() else []
    return lines[0].strip() if lines else "not stated"
