"""Shows a probe's progress and its final summary."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from matrix.model.cells import Cell, Status

_LOG_INTERVAL = 30.0
_STATUSES_WITH_EXAMPLES = (Status.WRONG, Status.DOWNCAST, Status.CRASH, Status.TIMEOUT)


@contextmanager
def progress_bar(done: int, total: int, unit: str = "cells") -> Iterator[Callable[[str], None]]:
    """Show a progress bar, and yield a function to call with the API's name after each finished cell."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        f"{unit},",
        progress.TimeRemainingColumn(),
        "left",
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    )
    task = bar.add_task("", total=total, completed=done)
    logged = time.monotonic()

    def advance(api: str) -> None:
        nonlocal logged
        bar.update(task, advance=1, description=api)
        if bar.disable and time.monotonic() - logged > _LOG_INTERVAL:  # A CI log cannot redraw a bar.
            logged, state = time.monotonic(), bar.tasks[0]
            print(f"{state.completed:.0f}/{total} {unit}, {state.time_remaining or 0:.0f} s left", file=sys.stderr)

    with bar:
        yield advance


def summary(cells: dict[tuple[str, str], Cell], seconds: float) -> str:
    counts = Counter(cell.status for cell in cells.values())
    lines = [f"{len(cells)} cells of {len({api for api, _ in cells})} APIs in {seconds:.1f} s"]
    for status in filter(counts.__contains__, Status):
        apis = sorted({api for (api, _), cell in cells.items() if cell.status is status})
        examples = ", ".join(apis[:4]) + (f" and {len(apis) - 4} more" if len(apis) > 4 else "")
        lines.append(
            f"  {status:<15}{counts[status]:>6}  {examples if status in _STATUSES_WITH_EXAMPLES else ''}".rstrip()
        )
    return "\n".join(lines)
