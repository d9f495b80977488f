"""Makes commands that read a file, change it and write it back take turns.

The locks are the kernel's, and are held on folders that exist already. So they leave no file behind, they hold between
users, and they go when their process does, however it ends.
"""

import fcntl
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_MOST_LINKS = 40
_is_holding = ContextVar("is_holding", default=False)


def real_path(path: Path) -> Path:
    """Return the path with its links followed. Unlike `Path.resolve`, this raises nothing for a loop of links."""
    return Path(os.path.realpath(path))


def descriptor_named(path: Path) -> int | None:
    """Return the open descriptor that a path such as `/dev/stdout` stands for, if it stands for one."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and real_path(path.parent) == real_path(Path("/dev/fd")):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Say whether the path is a pipe, a device or an open descriptor, which has no content to read back or replace."""
    return descriptor_named(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


def has_content(out: Path) -> bool:
    """Say whether an output holds something that a command must read before it writes there."""
    return out.exists() and not is_stream(out)


@contextmanager
def locked(*paths: Path) -> Iterator[None]:
    """Wait until no other command holds these files or folders, or a folder above them, and then hold them.

    They need not exist yet. A lock inside another takes nothing more, so the outermost must name every path.
    """
    stored = [real_path(path) for path in paths if not is_stream(path)]
    if _is_holding.get() or not stored:
        yield
        return
    with _taken(stored):
        token = _is_holding.set(True)
        try:
            yield
        finally:
            _is_holding.reset(token)


def _taken(paths: Sequence[Path]) -> ExitStack:
    """Lock the nearest folder that holds all the paths, and share every folder above it.

    Everybody locks from the root downwards, so no two commands can wait for each other.
    """
    common = Path(os.path.commonpath(paths))
    while True:
        folders = [folder for folder in (common, *common.parents) if _can_be_opened(folder)]
        with ExitStack() as held, suppress(FileNotFoundError):  # The last holder removed a folder, so look again.
            for folder in reversed(folders):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                _wait_for(descriptor, fcntl.LOCK_EX if folder == folders[0] else fcntl.LOCK_SH, folder)
            return held.pop_all()


def _can_be_opened(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and folder.is_dir()


def _wait_for(descriptor: int, mode: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Waiting for another command that is writing in {folder}.", file=sys.stderr)
        fcntl.flock(descriptor, mode)
    except OSError:
        pass  # Some network file systems have no locks. Each file is still replaced whole.
