"""Finds the published pages under a path, and detects the layout of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.run import Subject
from matrix.model.versions import same_version
from matrix.published.layouts.csv_list import read_csv_list
from matrix.published.layouts.method_marks import method_header, read_method_marks
from matrix.published.layouts.page import Page
from matrix.published.layouts.sections import product_header, read_sections
from matrix.published.layouts.table import read_pasted, read_table
from matrix.storage.files import MEGABYTE, read_text

MAX_BYTES = 32 * MEGABYTE
_SUFFIXES = (".md", ".markdown", ".txt", ".tsv", ".csv")
_VERSION = re.compile(r"(?:(?:py)?torch|paddle(?:paddle)?|v)?[-_ ]?v?(\d{1,2}[-_.]\d{1,2}(?:[-_.]\d{1,2})?)", re.I)


@dataclass
class Published:
    path: Path
    name: str  # This is the file's path relative to the one that the user gave.
    text: str
    page: Page
    version: str

    @property
    def subject(self) -> Subject:
        is_paddle = self.page.entries and self.page.entries[0].api.startswith("paddle.")
        return Subject("paddle" if is_paddle else "torch", bool(self.page.classes))


def published_pages(root: Path, version: str | None) -> Iterator[Published]:
    """Yield each page at or under `root`. `version` applies to pages whose folder and links name no version."""
    paths = [root]
    if root.is_dir():
        found = (path for path in root.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file())
        paths = sorted(path for path in found if not any(part[0] == "." for part in path.relative_to(root).parts))
    for path in paths:
        # Keep any byte order mark, because `sync` must change only the cells that it edits.
        text = read_text(path, MAX_BYTES, encoding="utf-8")
        page = _read(path, text)
        name = path.relative_to(root).as_posix() if path != root else path.name
        # Look for a version in the folders from `root` down, or in the parent folder of a single file.
        folders = path.absolute().parent.parts[-max(1, name.count("/") + 1) :]
        named = next(filter(None, map(_VERSION.fullmatch, reversed(folders))), None)
        own = re.sub("[-_]", ".", named[1]) if named else page.version
        if version and own and not same_version(version, own):
            raise UserError(f"{path} is about version {own}, not {version}.")
        yield Published(path, name, text, page, max(own, version or "", key=len))


def _read(path: Path, text: str) -> Page:
    if "\r" in text and "\n" not in text:
        text = text.replace("\r", "\n")
    if header := method_header(text):
        return read_method_marks(text, header)
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_csv_list(text)
    if product_header(text):
        return read_sections(text)
    page = read_table(text)
    return page if page.entries or page.unread else read_pasted(text)
