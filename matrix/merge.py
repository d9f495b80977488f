"""The `merge` command, which joins partial runs of one target."""

import sys
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.run import Run, Shard
from matrix.runner.updating import report_kept, update_row, update_rules
from matrix.storage.locking import has_content, locked
from matrix.storage.runs import read_run, write_run


def merge(files: list[Path], out: Path) -> None:
    """Merge the runs into `out`, keeping the cells that it already has. A later file counts as a later probe."""
    with locked(out):
        is_given = any(file.exists() and out.exists() and out.samefile(file) for file in files)
        merged, changed, kept = _merged([out, *files] if has_content(out) and not is_given else files)
        write_run(out, merged)
    report_kept(kept)
    print(f"Wrote {out}: {len(merged.results)} APIs; a later file changed {changed} statuses.", file=sys.stderr)


def _merged(files: list[Path]) -> tuple[Run, int, dict[str, set[str]]]:
    """Return the run, the number of statuses that a later file changed, and the cells whose findings were kept."""
    runs = [read_run(file) for file in files]
    _require_every_shard([(file, run.shard) for file, run in zip(files, runs, strict=True) if run.shard])
    merged, changed = Run(runs[-1].environment, [], untried_rules=runs[0].untried_rules), 0
    kept: dict[str, set[str]] = {}
    for file, run in zip(files, runs, strict=True):
        _require_same_environment(run, file, merged, files[-1])
        merged.namespaces = list(dict.fromkeys([*merged.namespaces, *run.namespaces]))
        merged.silent_kernels |= run.silent_kernels
        merged.name_lists |= run.name_lists
        merged.spellings |= run.spellings
        update_rules(merged, run.rules, run.untried_rules)
        for api, row in run.results.items():
            before = dict(merged.results.get(api, {}))
            kept[api] = (kept.get(api, set()) - row.keys()) | update_row(merged, api, row)
            changed += sum(before.get(key, cell).status is not cell.status for key, cell in merged.results[api].items())
    return merged, changed, kept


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
