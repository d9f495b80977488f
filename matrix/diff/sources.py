"""What `diff` is given: files, folders or git revisions, as pairs of sheets."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.files import MAX_JSON_BYTES, decoded, read_text
from matrix.model.products import same_product
from matrix.model.run import Run
from matrix.model.runfile import stored_rows
from matrix.model.sheets import Sheet, is_claims, parse_source, sheets_of

_FOLDERS = ("runs", "claims")


def pairs(old: str, new: str) -> Iterator[tuple[Sheet, Sheet]]:
    """An argument is a path, `REVISION:PATH`, or a revision at which the other argument's path is read."""
    was, now = _texts(old, new), _texts(new, old)
    if ("" in was or "" in now) and any((*was, *now)):
        raise UserError("compare a file with a file, or a folder with a folder.")
    for name in sorted(was.keys() | now.keys()):
        if was.get(name) != now.get(name) or not name:
            files = [(texts.get(name), f"{given}/{name}".rstrip("/")) for given, texts in ((old, was), (new, now))]
            runs = [stored_rows(text, path) for text, path in files if text is not None and not is_claims(text)]
            wanted = partial(_differs, runs[0], runs[1]) if len(runs) == len(files) else None
            yield from _paired(
                *([] if text is None else sheets_of(parse_source(text, path, wanted)) for text, path in files)
            )


def _differs(was: dict[str, bytes], now: dict[str, bytes], api: str, row: bytes) -> bool:
    return was.get(api) != now.get(api)


def _texts(given: str, other: str) -> dict[str, str]:
    """By their path under a folder; a single file's is empty."""
    if (path := Path(given)).is_dir():
        names = (file.relative_to(path) for file in sorted(path.rglob("*.json")))
        return {name.as_posix(): read_text(path / name, MAX_JSON_BYTES) for name in names if _is_data(name)}
    revision, colon, inner = given.partition(":")
    if path.exists() or given.startswith("-") or _git("rev-parse", "--verify", f"{revision}^{{commit}}") is None:
        if not path.exists() and path.suffix != ".json":
            raise UserError(f"{given} is neither a file nor a git revision.")
        return {"": read_text(path, MAX_JSON_BYTES)}
    where = Path(inner if colon else other)
    folder = where.parent if where.is_absolute() else Path()
    spec = f"{revision}:./{where.name if where.is_absolute() else where.as_posix()}"
    if (kind := _git("cat-file", "-t", spec, cwd=folder)) is None:
        if colon or not where.exists():
            raise UserError(f"{revision} has no {where}.")
        return {}  # it is new
    if kind.strip() == b"blob":
        return {"": decoded(_git("cat-file", "blob", spec, cwd=folder) or b"", given, MAX_JSON_BYTES)}
    listed = (_git("ls-tree", "-rz", "--name-only", "--full-tree", spec, cwd=folder) or b"").decode().split("\0")
    return {
        name: decoded(
            _git("cat-file", "blob", f"{spec}/{name}".replace("./.", "."), cwd=folder) or b"", name, MAX_JSON_BYTES
        )
        for name in listed
        if _is_data(Path(name))
    }


def _is_data(name: Path) -> bool:
    return name.suffix == ".json" and (len(name.parts) == 1 or name.parts[-2] in _FOLDERS)


def _git(*arguments: str, cwd: Path | None = None) -> bytes | None:
    try:
        return subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, check=True).stdout
    except (subprocess.CalledProcessError, FileNotFoundError):
        return None


def _paired(was: list[Sheet], now: list[Sheet]) -> Iterator[tuple[Sheet, Sheet]]:
    if len(was) == len(now) == 1:
        yield was[0], now[0]
        return
    by_version = any(len({(sheet.environment.version, sheet.language) for sheet in side}) > 1 for side in (was, now))
    # Against a run, the other products of a claims file are beside the point, not new or gone.
    mixed = bool(was and now) and bool(was[0].claims) != bool(now[0].claims)
    left, found = list(was), False
    for new in now:
        matching = [old for old in left if _is_counterpart(old, new, by_version)]
        if matching:
            left.remove(matching[0])
            found = True
        if matching or not mixed:
            yield matching[0] if matching else _empty(new), new
    if mixed and not found:
        raise UserError("the run's product and version are not among the claims'.")
    yield from ((old, _empty(old)) for old in left if not mixed)


def _is_counterpart(old: Sheet, new: Sheet, by_version: bool) -> bool:
    first, second = old.environment, new.environment
    languages = {old.language, new.language} - {""}
    return (first.product == second.product or same_product(first.product, second.product)) and (
        not by_version or (first.version == second.version and len(languages) == 1)
    )


def _empty(like: Sheet) -> Sheet:
    return Sheet(Run(like.environment, []), like.claims)
