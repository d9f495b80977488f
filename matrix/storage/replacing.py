"""The steps of replacing one file, so that it keeps its owner, its group and its mode."""

import errno
import os
import secrets
import shutil
from pathlib import Path

from matrix.model.errors import UserError
from matrix.storage.locking import descriptor_named, is_stream, real_path


def require_writable(path: Path) -> None:
    """Raise `UserError` for a folder or a read-only file. The mode counts too, because root may write to anything."""
    if path.is_dir():
        raise UserError(f"{path} is a folder, and a file is to be written there.")
    if path.exists() and not is_stream(path) and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise UserError(f"{path} is read-only, so nothing was written.")


def write_through(stream: Path, content: bytes) -> None:
    """Write to a pipe or device. A descriptor is not opened again, since that would empty a file that it appends to."""
    descriptor = descriptor_named(stream)
    with stream.open("wb") if descriptor is None else os.fdopen(descriptor, "wb", closefd=False) as file:
        file.write(content)


class Replacement:
    """New content for a file, which waits beside it under a temporary name."""

    def __init__(self, given: Path, content: bytes) -> None:
        self._given, self._content = given, content
        self._path = real_path(given)  # The target of a symbolic link is replaced, and the link is kept.
        self._temporary = self._path.with_name(f".matrix-{secrets.token_hex(6)}.tmp")
        self._can_be_renamed = True

    def prepare(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._temporary.open("xb") as file:
                self._take_attributes()
                file.write(self._content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._given)) from None

    def commit(self) -> None:
        if self._can_be_renamed:
            try:
                self._temporary.replace(self._path)
                return
            except OSError as error:
                if error.errno != errno.EBUSY:  # A file that is mounted by itself, as in a container, is busy.
                    raise
        with self._path.open("r+b") as file:
            file.write(self._content)
            file.truncate()

    def discard(self) -> None:
        if self._temporary.exists():
            self._temporary.unlink()

    def _take_attributes(self) -> None:
        try:
            old, new = self._path.stat(), self._temporary.stat()
        except FileNotFoundError:
            return
        try:
            if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                os.chown(self._temporary, old.st_uid, old.st_gid)
        except OSError:  # Only root can give a file away, so another user's file is written in place.
            self._can_be_renamed = False
        shutil.copystat(self._path, self._temporary)
        os.utime(self._temporary)
