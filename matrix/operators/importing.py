"""The `operator import` command, which turns READMEs into YAML files."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.operator import Operator
from matrix.operators.readme import NotAnOperatorPage, read_readme
from matrix.storage.locking import has_content, locked
from matrix.storage.operators import read_operator, write_operator


def import_operators(source: Path, out: Path, force: bool) -> bool:
    """Import every page that can be read, and print an error for each other one. Return True if none failed."""
    imported, complete = 0, True
    for readme, operator in read_readmes(source):
        try:
            if isinstance(operator, Exception):
                raise operator
            # Mirror the repository's folders, so that `operator render` can write back into it.
            nested = source.is_dir() and readme.parent != source
            stem = readme.parent.relative_to(source) if nested else _snake_case(operator.name)
            with locked(path := out / f"{stem}.yaml"):
                _store(path, operator, force)
            imported += 1
        except (UserError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            complete = False
    print(f"Imported {imported} operators into {out}.", file=sys.stderr)
    return complete


def read_readmes(source: Path) -> Iterator[tuple[Path, Operator | Exception]]:
    """Yield each operator page's path with its record, or with the error that reading it raised."""
    if not source.is_dir():
        yield source, read_readme(source)
        return
    found = False
    for path in sorted(source.rglob("[Rr][Ee][Aa][Dd][Mm][Ee].[Mm][Dd]")):
        try:
            yield path, read_readme(path)
        except NotAnOperatorPage:
            print(f"skipped {path}: not an operator page.", file=sys.stderr)
            continue
        except (UserError, OSError) as error:
            yield path, error
        found = True
    if not found:
        raise UserError(f"there is no operator in {source}.")


def _store(path: Path, operator: Operator, force: bool) -> None:
    if has_content(path):
        existing = read_operator(path)
        operator.api, operator.plan = existing.api, existing.plan  # A README does not hold these fields.
        if existing == operator:
            return
        if not force:
            raise UserError(f"{path} differs from its README and may hold edits. Pass --force to replace it.")
    write_operator(path, operator)


def _snake_case(name: str) -> str:
    return re.sub(r"\W+", "_", re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name)).lower()[:100]
