"""The `operator render` command, which turns YAML files into standalone READMEs."""

import sys
from pathlib import Path

from msgspec.structs import replace

from matrix.formats.seal import is_as_written, sealed
from matrix.model.errors import UserError
from matrix.model.operator import Operator
from matrix.operators.readme import GENERATED, read_readme, write_readme
from matrix.storage.files import write_all_atomically
from matrix.storage.locking import has_content, locked
from matrix.storage.operators import read_operators


def render_readmes(source: Path, out: Path, force: bool) -> None:
    operators = read_operators(source)
    if not operators:
        raise UserError(f"there is no operator file in {source}.")
    base = source if source.is_dir() else source.parent
    readmes = {out / path.relative_to(base).with_suffix("") / "README.md": op for path, op in operators.items()}
    with locked(out):
        for path, operator in readmes.items():
            if not force and _would_lose_edits(path, operator):
                raise UserError(f"{path} was written by hand and says something else. Pass --force to replace it.")
        write_all_atomically({path: sealed(write_readme(op), GENERATED, _name(path)) for path, op in readmes.items()})
    print(f"Wrote {len(readmes)} READMEs under {out}.", file=sys.stderr)


def _name(readme: Path) -> str:
    """Return the name of the operator's folder, which stays the same wherever the repository is."""
    return readme.parent.name


def _would_lose_edits(path: Path, operator: Operator) -> bool:
    """Return whether `path` was written, copied or edited by hand, and says something else than the operator."""
    if not has_content(path):
        return False
    present = path.read_text(encoding="utf-8-sig", errors="replace")
    if is_as_written(present, write_readme(operator), GENERATED, _name(path)):
        return False
    return read_readme(path) != replace(operator, api="", plan="")
