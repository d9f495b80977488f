"""The `check` job: it scans or runs some code, writes the report, and gives the exit status."""

import sys
from pathlib import Path

from matrix.check.against import Against, Choice
from matrix.check.report import Report, computing
from matrix.check.scan import scan
from matrix.check.script import Script, run_script
from matrix.model.calls import only_reads


def check(choice: Choice, code: Path | Script, form: str, language: str) -> tuple[str, int]:
    """Return the report and the exit status. A script is run, and a path is scanned."""
    report, finished = Report(Against(choice), language), True
    if isinstance(code, Script):
        finished = run_script(report, code)
    else:
        scan(report, code)
    judged = report.judged()
    report.add([], [("check.other_version", version) for version in report.against.measured_elsewhere])
    # A row for `size` is no verdict on a program, unless the program does nothing else.
    is_judged = any(not (call.possible or only_reads(call.api)) for call in judged.decided)
    is_judged |= bool(judged.decided and not computing(report.calls))
    if not is_judged:
        report.add([], [("check.nothing_on_device" if choice.chip else "check.nothing_judged", "")])
    failures = [finding for finding in judged.findings if finding.severity.fails_the_check]
    in_libraries = any(call.within and call.traced for finding in failures for call in finding.calls)
    if in_libraries and report.against.is_ascend and not choice.chip:
        report.add([], [("check.library_branches", "")])
    for warning in (
        [*report.notices * (form == "csv"), *report.gaps] if form == "csv" or not sys.stdout.isatty() else ()
    ):
        print(f"warning: {warning}", file=sys.stderr)
    return report.written(judged, form), 1 if failures else 0 if finished and is_judged else 2
