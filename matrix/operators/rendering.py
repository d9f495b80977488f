"""The `operator render` command, which turns YAML files into standalone READMEs."""

import sys
from pathlib import Path

from msgspec.structs import replace

from matrix.model.errors import UserError
from matrix.model.operator import Operator
from matrix.operators.readme import GENERATED, read_readme, write_readme
from matrix.storage.files import write_atomically
from matrix.storage.operators import read_operators


def render_readmes(source: Path, out: Path, force: bool) -> None:
    operators = read_operators(source)
    if not operators:
        raise UserError(f"there is no operator file in {source}.")
    base = source if source.is_dir() else source.parent
    readmes = {out / path.relative_to(base).with_suffix("") / "README.md": op for path, op in operators.items()}
    for path, operator in readmes.items():
        if not force and _would_lose_edits(path, operator):
            raise UserError(f"{path} was written by hand and says something else. Pass --force to replace it.")
    for path, operator in readmes.items():
        write_atomically(path, write_readme(operator))
    print(f"Wrote {len(readmes)} READMEs under {out}.", file=sys.stderr)


def _would_lose_edits(path: Path, operator: Operator) -> bool:
    """Return whether `path` is a hand-written README whose content differs from the operator's."""
    if not path.exists() or GENERATED.encode() in path.read_bytes():
        return False
    return read_readme(path) != replace(operator, api="", plan="")
