"""Checking a part of this very program, by tracing it on the CPU."""

import contextlib
import pkgutil
from collections.abc import Iterator
from pathlib import Path

from matrix.check.against import Against, Choice
from matrix.check.journal import Collector
from matrix.check.report import Report
from matrix.frameworks import launch_for
from matrix.model.errors import UserError


@contextlib.contextmanager
def tracing(
    against: str | Path | None = None,
    product: str | None = None,
    version: str | None = None,
    data: str | Path = "data",
    lang: str = "en",
    framework: str | None = None,
) -> Iterator[Report]:
    """Record the calls that the block makes, also in threads that it starts. Print the report, or read `blockers`."""
    choice = Choice(str(against or ""), product or "", version or "", framework or "", str(data))
    report = Report(Against(choice), lang)
    collector = Collector(report.against)
    report.live = collector.calls
    try:
        with pkgutil.resolve_name(recorder_of(report.against))(collector):
            yield report
    finally:
        report.add([], list(collector.gaps))


def recorder_of(against: Against) -> str:
    if not (recorder := launch_for(against.framework, "cpu").recorder):
        raise UserError(f"only torch programs can be run. Leave out --trace to scan {against.framework} code.")
    return recorder
