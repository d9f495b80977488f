"""Findings for a terminal, for a PR, or as CSV."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from matrix.check.against import Against
from matrix.check.predict import Finding, Severity, findings
from matrix.formats.markdown import padded_table, text
from matrix.formats.spreadsheet import to_csv
from matrix.model.calls import Call
from matrix.wording.catalogue import aside, labelled, listing, printable, say
from matrix.wording.target import prediction_notices, table_name

COLUMNS = (
    *("api", "severity", "dtype", "rank", "calls", "file", "line", "within"),
    *("reason", "working", "workaround", "product"),
)
_MOST_PLACES = 3
_MOST_UNVERIFIED = 15


@dataclass
class Report:
    against: Against
    language: str
    calls: list[Call] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # A sentence for each thing that was not checked.

    @property
    def findings(self) -> list[Finding]:
        return findings(self.calls, self.against.tables, Path(self.against.choice.data), self.language)

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.BLOCKER]

    def __str__(self) -> str:
        return self.written(self.findings, "text")

    def written(self, found: list[Finding], form: str) -> str:
        if form == "csv":
            return to_csv(COLUMNS, (self._row(finding, call) for finding in found for call in _by_place(finding)))
        blocks = []
        for severity in Severity:
            own = [finding for finding in found if finding.severity is severity]
            shown = own[:_MOST_UNVERIFIED] if severity is Severity.UNVERIFIED else own
            title = aside(self.language, say(self.language, f"severity.{severity}"), len(own))
            if own:
                blocks += (
                    [f"## {title}", self._table(shown)]
                    if form == "markdown"
                    else ["\n".join([title, *map(self._lines, shown)])]
                )
            blocks += [say(self.language, "diff.more", count=len(own) - len(shown))] if len(shown) < len(own) else []
        plain = text if form == "markdown" else printable
        notices = prediction_notices(self.against.tables, self.language)
        return "\n\n".join([*blocks, *map(plain, [self._summary(found), *notices, *self.gaps])]) + "\n"

    def _summary(self, found: list[Finding]) -> str:
        counts = Counter(finding.severity for finding in found)
        apis = {call.api for call in self.calls if not (call.possible or call.wraps)}
        return say(
            self.language,
            "check.summary",
            apis=len(apis),
            known=sum(map(self.against.has, apis)),
            target=listing(self.language, (table_name(table, self.language) for table in self.against.tables)),
            **{severity.value: counts[severity] for severity in Severity},
        )

    def _details(self, finding: Finding) -> list[str]:
        several = len(finding.products) < len(self.against.tables)
        details = {
            "product": listing(self.language, finding.products) if several else "",
            "check.working": listing(self.language, finding.working),
            "explorer.notes": finding.workaround,
        }
        lines = (labelled(self.language, say(self.language, key), said) for key, said in details.items() if said)
        return [finding.reason, *lines]

    def _places(self, finding: Finding) -> list[str]:
        calls = _by_place(finding)
        places = [
            f"{_relative(call.file)}:{call.line}" + (f" ({call.within})" if call.within else "") for call in calls
        ]
        return places[:_MOST_PLACES] + [f"… +{len(places) - _MOST_PLACES}"] * (len(places) > _MOST_PLACES)

    def _lines(self, finding: Finding) -> str:
        heading = "  " + "  ".join(filter(None, (finding.api, finding.dtype, f"×{finding.count}")))
        return "\n".join(
            map(printable, [heading, *(f"      {line}" for line in self._details(finding) + self._places(finding))])
        )

    def _table(self, found: list[Finding]) -> str:
        header = [
            say(self.language, key)
            for key in ("column.api", "report.dtype", "check.calls", "column.remarks", "check.where")
        ]
        rows = (
            [f.api, f.dtype or "-", str(f.count), "\n".join(self._details(f)), "\n".join(self._places(f))]
            for f in found
        )
        return padded_table(header, (list(map(text, row)) for row in rows))

    def _row(self, finding: Finding, call: Call) -> tuple[object, ...]:
        place = (_relative(call.file), call.line, call.within)
        what = (finding.api, finding.severity, finding.dtype, "" if call.rank is None else call.rank, call.count)
        advice = (finding.reason, " ".join(finding.working), finding.workaround, "; ".join(finding.products))
        return *what, *place, *advice


def _by_place(finding: Finding) -> list[Call]:
    """Add up the calls at each place, keeping the highest rank. The place with the most calls comes first."""
    places: dict[tuple[str, int, str], Call] = {}
    for call in finding.calls:
        total = places.setdefault(
            (call.file, call.line, call.within), Call("", "", call.file, call.line, call.within, 0)
        )
        total.count += call.count
        total.rank = call.rank if total.rank is None else max(total.rank, call.rank or 0)
    return sorted(places.values(), key=lambda call: -call.count)


def _relative(file: str) -> str:
    return file.removeprefix(f"{Path.cwd()}/")
