"""Selects the cells that a `probe` command asks for."""

import hashlib
import zlib
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from matrix.model.cells import FAILS, Cell, Depth, Reason, Status
from matrix.model.dtypes import NO_DTYPE
from matrix.model.errors import UserError, suggestion
from matrix.model.protocol import ProbeKind, Survey
from matrix.model.run import Run, Shard
from matrix.model.spellings import Spellings

Cells = dict[str, list[str]]  # This maps each API to its dtypes.


def select_cells(survey: Survey, patterns: Sequence[str], dtypes: list[str]) -> Cells:
    names = survey.inventory.apis.keys()
    spellings = Spellings(survey.inventory.spellings, survey.name_lists)
    patterns = [spellings.find(pattern, names) or pattern for pattern in patterns]
    apis = {api for pattern in patterns for api in _matching(pattern, names)} if patterns else names
    columns = {ProbeKind.PER_DTYPE: dtypes, ProbeKind.PER_CLASS: list(survey.classes), ProbeKind.BEHAVIOUR: [NO_DTYPE]}
    return {api: columns[survey.probes.get(api, ProbeKind.BEHAVIOUR)] for api in sorted(apis)}


def _matching(pattern: str, names: Collection[str]) -> list[str]:
    matches = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
    if not matches:
        raise UserError(f"--api {pattern!r} matches no API.{suggestion(pattern, names)}")
    return matches


def cells_to_rerun(wanted: Cells, earlier: Run, failed: bool, operators: Sequence[str]) -> Cells:
    """Return the wanted cells that failed in `earlier`, if `failed` is set, and those whose API used an operator."""
    reaching = {api for operator in operators for api in _reaching(operator, earlier)}
    kept = {
        api: [d for d in dtypes if api in reaching or (failed and _failed(earlier.results.get(api, {}).get(d)))]
        for api, dtypes in wanted.items()
    }
    return {api: dtypes for api, dtypes in kept.items() if dtypes}


def _failed(cell: Cell | None) -> bool:
    """Return whether the cell or its backward pass fails, is limited, falls back, or could not be tested."""
    if cell is None or cell.reason is Reason.NO_PROBE:
        return False
    return cell.status in (*FAILS, Status.LIMITED, Status.FALLBACK, Status.UNTESTED) or _failed(cell.backward)


def _reaching(operator: str, run: Run) -> list[str]:
    """Return the APIs that called the operator in this run."""
    name = operator if "::" in operator else f"aten::{operator}"
    reached = {
        api: {spelt for cell in row.values() for full in cell.reached for spelt in (full, full.partition(".")[0])}
        for api, row in run.results.items()
    }
    if not (apis := [api for api, names in reached.items() if name in names]):
        known = {spelt for names in reached.values() for spelt in names}
        hint = suggestion(name, known) if known else " Only a full-depth run of torch records operators."
        raise UserError(f"no API in that run reaches {name}.{hint}")
    return apis


def select_shard(wanted: Cells, index: int, count: int, depth: Depth, max_elements: int | None) -> tuple[Cells, Shard]:
    """Return one shard's cells and its record. APIs are assigned by a hash of the name, to spread slow families."""
    asked = (sorted(wanted.items()), str(depth), *([max_elements] if max_elements else []))
    selection = hashlib.sha256(repr(asked).encode()).hexdigest()[:12]
    ours = {api: dtypes for api, dtypes in wanted.items() if zlib.crc32(api.encode()) % count == index - 1}
    return ours, Shard(index, count, selection)
