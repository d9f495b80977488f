"""`check --save`: runs a script, and stores its distinct calls for `probe --calls`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import msgspec
from msgspec.structs import replace

from matrix.check.against import Against, Choice
from matrix.check.job import check
from matrix.check.journal import whole_lines
from matrix.check.report import Report
from matrix.check.script import Script, run_script
from matrix.model.errors import UserError
from matrix.model.saved_calls import FOLDER_VARIABLE, SavedCall
from matrix.storage.locking import has_content
from matrix.storage.replacing import require_writable
from matrix.storage.saved_calls import read_calls, write_calls
from matrix.wording.catalogue import printable, say


def check_and_save(choice: Choice, script: Script, out: Path, form: str, language: str) -> tuple[str, int]:
    """Return the report and the exit status. With no hardware to check against, the report is empty."""
    _require_replaceable(out)
    with (
        tempfile.TemporaryDirectory(prefix="matrix-saved-") as folder,
        patch.dict(os.environ, {FOLDER_VARIABLE: folder}),
    ):
        if choice.file or choice.product or choice.chip:
            written, status = check(choice, script, form, language)
        else:
            report = Report(Against(replace(choice, needs_tables=False)), language)
            written, status = "", 0 if run_script(report, script) else 2
            for gap in report.gaps:
                print(f"warning: {printable(gap)}", file=sys.stderr)
        calls = list(_journalled(Path(folder)))
    if not calls:
        print(f"warning: {say(language, 'calls.none_saved', file=out)}", file=sys.stderr)
        return written, status or 2
    print(say(language, "calls.saved", count=write_calls(out, calls), file=out), file=sys.stderr)
    return written, status


def _require_replaceable(out: Path) -> None:
    require_writable(out)
    if has_content(out) and out.stat().st_size:
        try:
            read_calls(out)
        except UserError:
            raise UserError(f"{out} is not a file of calls, and would be replaced. Choose another --save.") from None


def _journalled(folder: Path) -> Iterator[SavedCall]:
    for path in folder.iterdir():
        for line in whole_lines(path):
            call, file, number, within = msgspec.json.decode(line, type=tuple[SavedCall, str, int, str])
            place = f"{_without_folders(file)}:{number}" + (f" ({_without_folders(within)})" if within else "")
            yield replace(call, at=(place[-1000:],))


def _without_folders(file: str) -> str:
    """Name a file from the working folder or from its package. Of any other, only the last part is kept."""
    path = Path(os.path.normpath(file.rpartition("-packages/")[2]))
    if path.is_relative_to(Path.cwd()) and Path.cwd().name:
        return path.relative_to(Path.cwd()).as_posix()
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()
