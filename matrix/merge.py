"""The `merge` command, which joins partial runs of one target."""

import sys
from pathlib import Path

from matrix.model.cells import Status
from matrix.model.errors import UserError
from matrix.model.run import Run, Shard
from matrix.storage.runs import read_run, write_run


def merge(files: list[Path], out: Path) -> None:
    """Merge the runs into `out`, keeping the cells that it already has.

    A cell from a later file replaces an earlier one, unless it is untested or was probed less deeply.
    """
    if out.exists() and not any(file.exists() and out.samefile(file) for file in files):
        files = [out, *files]
    runs = [read_run(file) for file in files]
    _require_every_shard([(file, run.shard) for file, run in zip(files, runs, strict=True) if run.shard])
    merged, replaced = Run(runs[-1].environment, []), 0
    for file, run in zip(files, runs, strict=True):
        _require_same_environment(run, file, merged, files[-1])
        merged.namespaces = list(dict.fromkeys([*merged.namespaces, *run.namespaces]))
        merged.silent_kernels |= run.silent_kernels
        merged.name_lists |= run.name_lists
        merged.spellings |= run.spellings
        merged.rules = run.rules or merged.rules
        for api, row in run.results.items():
            for dtype, cell in row.items():
                known = merged.results.get(api, {})
                if cell.status is Status.UNTESTED and (dtype in known or (known and not dtype)):
                    continue
                before = known.get(dtype)
                merged.update(api, dtype, cell)
                replaced += bool(before and before.status is not merged.results[api][dtype].status)
    write_run(out, merged)
    print(f"Wrote {out}: {len(merged.results)} APIs; a later file changed {replaced} statuses.", file=sys.stderr)


def _require_every_shard(shards: list[tuple[Path, Shard]]) -> None:
    seen: dict[int, Path] = {}
    for file, shard in shards:
        if (shard.count, shard.selection) != (shards[0][1].count, shards[0][1].selection):
            raise UserError(f"{file} is a shard of another selection, depth or count than {shards[0][0]}.")
        if shard.index in seen:
            raise UserError(f"shard {shard} is given twice: {seen[shard.index]} and {file}.")
        seen[shard.index] = file
    if shards and len(seen) < (count := shards[0][1].count):
        raise UserError(f"shard {next(i for i in range(1, count + 1) if i not in seen)}/{count} is missing.")


def _require_same_environment(run: Run, file: Path, merged: Run, last: Path) -> None:
    ours, theirs = merged.environment, run.environment
    if theirs.target != ours.target:
        raise UserError(f"{file} was measured with {theirs}, and {last} with {ours}.")
    if difference := theirs.first_difference(ours):
        name, first, second = difference
        raise UserError(f"{file} has {name} {first}, and {last} {second}.")
