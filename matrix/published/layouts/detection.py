"""Finds the published pages under a path, and detects the layout of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.products import is_ascend
from matrix.model.run import Subject
from matrix.model.versions import same_version
from matrix.published.layouts.method_marks import method_header, read_method_marks
from matrix.published.layouts.page import Page
from matrix.published.layouts.sections import read_sections, sections_language
from matrix.published.layouts.side_lists import private_listings, read_side_list
from matrix.published.layouts.spreadsheets import read_csv, read_workbook
from matrix.published.layouts.table import read_pasted, read_table
from matrix.storage.files import MEGABYTE, line_at, read_bytes

MAX_BYTES = 32 * MEGABYTE
_MARKDOWN, _CSV, _WORKBOOK = (".md", ".markdown"), (".tsv", ".csv"), ".xlsx"
_SUFFIXES = (*_MARKDOWN, ".txt", *_CSV, _WORKBOOK)
_VERSION = re.compile(r"(?:(?:py)?torch|paddle(?:paddle)?|v)?[-_ ]?v?(\d{1,2}[-_.]\d{1,2}(?:[-_.]\d{1,2})?)", re.I)


@dataclass
class Published:
    path: Path
    name: str  # This is the file's path relative to the one that the user gave.
    text: str
    page: Page
    version: str
    product: str = ""  # A workbook's sheet may be named after the product that it is about.
    all_versions: bool = False

    @property
    def subject(self) -> Subject:
        is_paddle = self.page.entries and self.page.entries[0].api.startswith("paddle.")
        return Subject("paddle" if is_paddle else "torch", bool(self.page.classes))


def published_pages(root: Path, version: str | None, encoding: str | None = None) -> list[Published]:
    """Return each page at or under `root`. `version` applies to pages whose folder and links name no version."""
    paths = [root]
    if root.is_dir():
        found = (path for path in root.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file())
        paths = sorted(path for path in found if not any(part[0] in ".~" for part in path.relative_to(root).parts))
    pages = [published for path in paths for published in _pages_in(path, root, version, encoding)]
    with_versions = {published.subject for published in pages if published.version and published.page.entries}
    for published in pages:
        # The vendor keeps its side lists and private APIs beside the versions' folders.
        is_beside_versions = published.subject in with_versions and published.path.suffix.lower() in _MARKDOWN
        published.all_versions = not published.version and bool(is_beside_versions or published.page.listings)
    return pages


def _pages_in(path: Path, root: Path, version: str | None, encoding: str | None) -> Iterator[Published]:
    content, suffix = read_bytes(path, MAX_BYTES), path.suffix.lower()
    relative = path.relative_to(root).as_posix() if path != root else path.name
    name = relative.encode(errors="surrogateescape").decode(errors="backslashreplace")
    if suffix == _WORKBOOK:
        text, sheets = "", list(read_workbook(content, path))
    else:
        # Keep any byte order mark, because `sync` must change only the cells that it edits.
        text = _decoded(content, path, encoding if path == root or suffix not in _MARKDOWN else None)
        sheets = [("", _read(path, text))]
    # Look for a version in the folders from `root` down, or in the parent folder of a single file.
    folders = path.absolute().parent.parts[-max(1, name.count("/") + 1) :]
    for title, page in sheets:
        named = next(filter(None, map(_VERSION.fullmatch, (title, *reversed(folders)))), None)
        own = re.sub("[-_]", ".", named[1]) if named else page.version
        if version and own and not same_version(version, own):
            raise UserError(f"{path} is about version {own}, not {version}.")
        sheet_name, product = f"{name}[{title}]" if sheets[1:] else name, title if is_ascend(title) else ""
        yield Published(path, sheet_name, text, page, max(own, version or "", key=len), product)


def _decoded(content: bytes, path: Path, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path}:{line_at(content, error.start)}: not {encoding or 'UTF-8'} text. Save it as UTF-8, or give "
            "`import` its --encoding: Chinese Excel saves a CSV as gbk, and its “Unicode text” is utf-16."
        ) from None


def _read(path: Path, text: str) -> Page:
    if "\r" in text and "\n" not in text:
        text = text.replace("\r", "\n")
    if header := method_header(text):
        return read_method_marks(text, header)
    if path.suffix.lower() in _CSV:
        return read_csv(text, str(path))
    page = read_sections(text) if sections_language(text) else read_table(text)
    if not page.entries and (side_list := read_side_list(text)):
        return side_list
    page = page if page.entries or page.unread else read_pasted(text)
    page.listings = private_listings(text, page.entries)
    return page
