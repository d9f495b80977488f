"""Writes an accuracy report as Markdown and CSV, in the layout of CANN's operator tester."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence

from matrix.formats.markdown import padded_table, table, text
from matrix.formats.spreadsheet import to_csv
from matrix.model.report import CaseResult, Report, Rule, failures
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.target import product_name, versions

TableWriter = Callable[[Sequence[str], Iterable[Sequence[str]]], str]

_CSV_COLUMNS = (
    *("op", "kind", "pathway", "dtype", "case_id", "shape", "result", "max_diff", "mean_diff", "time_ms", "note"),
    *("mere", "mare", "standard", "threshold", "rule", "cause"),
)
_MARKS = {"PASS": "✅ PASS", "PARTIAL": "⚠ PARTIAL", "FAIL": "❌ FAIL"}


def report_markdown(report: Report) -> str:
    """Return the text of `report.md`. Its tables are padded, because people read the file in a terminal or editor."""
    blocks = report_blocks(report, "zh", write_table=padded_table)
    return "\n\n".join([f"# {say('zh', 'report.title')}", *blocks]) + "\n"


def report_blocks(report: Report, language: str, figure: str = "", write_table: TableWriter = table) -> Iterator[str]:
    """Yield the Markdown blocks under the report's title, with `figure` after the summary.

    Tables are unpadded by default, for the site: a browser aligns them, and a changed case changes one line.
    """

    def words(*keys: str) -> list[str]:
        return [say(language, f"report.{key}") for key in keys]

    environment, groups, failed = report.environment, report.by_operator(), failures(report.cases)
    source = say(
        language,
        "report.measured_on",
        device=environment.device,
        product=product_name(environment, language),
        versions=versions(environment, language),
    )
    header = zip(words("generated", "tool", "source"), (report.generated, report.tool, source), strict=True)
    yield "> " + " · ".join(labelled(language, label, text(value)) for label, value in header)

    total = len(report.cases)
    # Round down, so that one failure among many cases never shows as 100%.
    rate = f"{1000 * (total - failed) // max(total, 1) / 10:.1f}%"
    counts = (len({case.op for case in report.cases}), total, total - failed, failed, rate)
    yield f"## {say(language, 'report.overview')}"
    yield write_table(words("operators", "total", "passed", "failed", "rate"), [list(map(str, counts))])

    yield f"## {say(language, 'report.summary')}"
    columns = words("operator", "kind", "pathway", "dtype", "cases", "passed", "failed", "state")
    yield write_table(columns, (_summary_row(cases, language) for cases in groups.values()))
    if figure:
        yield figure

    yield f"## {say(language, 'report.details')}"
    yield say(language, "report.rules")
    if any(case.outcome.pathway == "Bin(exec)" for case in report.cases):
        yield say(language, "report.exec")
    case_id, result, time, note, standard = words("case", "result", "time", "note", "standard")
    columns = [case_id, "shape", result, "max_diff", "mean_diff", time, note, "MERE", "MARE", standard]
    for (op, dtype), cases in groups.items():
        yield f"### {text(op)} ({text(', '.join(filter(None, (cases[0].kind, dtype))))})"
        yield write_table(columns, ([text(cell) or "-" for cell in _case_row(case, language)] for case in cases))
        if commands := [rerun_command(report, case) for case in cases if case.result == "FAIL"]:
            yield say(language, "report.rerun")
            yield "\n".join(f"    {' '.join(command.splitlines())}" for command in commands)


def _summary_row(cases: list[CaseResult], language: str) -> list[str]:
    failed, first = failures(cases), cases[0]
    state = "PASS" if not failed else "FAIL" if failed == len(cases) else "PARTIAL"
    pathways = listing(language, dict.fromkeys(case.outcome.pathway for case in cases if case.outcome.pathway))
    counts = (len(cases), len(cases) - failed, failed)
    return [
        *(text(cell) or "-" for cell in (first.op, first.kind, pathways, first.dtype)),
        *map(str, counts),
        _MARKS[state],
    ]


def _case_row(case: CaseResult, language: str) -> list[str]:
    outcome = case.outcome
    standard = f"{outcome.standard} {outcome.threshold}"
    if outcome.rule in (Rule.SMALL_VALUE, Rule.CPU_ERROR):
        standard = aside(language, standard, say(language, f"rule.{outcome.rule}"))
    return [
        *(
            case.case_id,
            case.shape,
            _MARKS[case.result],
            _format_error(outcome.max_diff),
            _format_error(outcome.mean_diff),
        ),
        *(
            _format_time(outcome.time_ms),
            case_note(case, language),
            _format_error(outcome.mere),
            _format_error(outcome.mare),
            standard,
        ),
    ]


def case_note(case: CaseResult, language: str) -> str:
    """Return a case's note: its attributes, why and where it failed, and any fallback to the CPU."""
    outcome = case.outcome
    parts = [case.attrs, case.note, say(language, f"cause.{outcome.cause}") if outcome.cause else "", outcome.message]
    if place := outcome.location:
        region = say(language, f"region.{place.region}", extent=place.extent)
        values = {"elements": place.elements, "of": place.of, "worst": list(place.worst), "output": place.output}
        parts.append(say(language, "report.location", region=region, **values))
    if outcome.host_operators:
        parts.append(say(language, "report.on_host", operators=listing(language, outcome.host_operators)))
    return "; ".join(filter(None, parts))


def rerun_command(report: Report, case: CaseResult) -> str:
    command = ["python", "-m", "matrix", "accuracy", report.plan, f"--device={report.device}", f"--seed={report.seed}"]
    return shlex.join([*command, f"--op={case.op}", f"--dtype={case.dtype}", f"--case={case.case_id}", "--out=rerun"])


def report_csv(report: Report) -> str:
    def row(case: CaseResult) -> tuple[str, ...]:
        found = case.outcome
        return (
            *(case.op, case.kind, found.pathway, case.dtype, case.case_id, case.shape, case.result),
            *(
                _format_error(found.max_diff),
                _format_error(found.mean_diff),
                _format_time(found.time_ms),
                case_note(case, "zh"),
            ),
            *(_format_error(found.mere), _format_error(found.mare), found.standard, found.threshold),
            *(found.rule or "", found.cause or ""),
        )

    return to_csv(_CSV_COLUMNS, map(row, report.cases))


def _format_error(value: float | None) -> str:
    return "" if value is None else f"{value:.3e}"


def _format_time(milliseconds: float | None) -> str:
    """Return the time with three significant digits and no exponent."""
    if milliseconds is None:
        return ""
    rounded = f"{milliseconds:.2e}"
    return f"{float(rounded):.{max(0, 2 - int(rounded.partition('e')[2]))}f}"
