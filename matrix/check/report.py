"""Findings for a terminal, for a PR, or as CSV."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from matrix.check.against import Against
from matrix.check.findings import Finding, Severity
from matrix.check.judging import Judged
from matrix.formats.markdown import padded_table, text
from matrix.formats.spreadsheet import to_csv
from matrix.model.calls import Call, only_reads
from matrix.model.emulation import soc_named
from matrix.wording.catalogue import aside, labelled, listing, printable, say
from matrix.wording.target import prediction_notices, table_name

COLUMNS = (
    *("api", "severity", "dtype", "rank", "calls", "file", "line", "within"),
    *("reason", "working", "workaround", "product", "kernel", "source"),
)
_MOST_PLACES = 3
_MOST_UNCERTAIN = 15


@dataclass
class Report:
    against: Against
    language: str
    live: dict[int, Call] = field(default_factory=dict)  # A recorder in this process may still be adding to these.
    gaps: list[str] = field(default_factory=list)  # A sentence for each thing that was not checked.

    def add(self, calls: Iterable[Call], gaps: Iterable[tuple[str, str]] = ()) -> None:
        """Add calls, and gaps as the key of a sentence with its detail. Gaps with one key share a sentence."""
        self.live |= {id(call): call for call in calls}
        details: dict[str, list[str]] = {}
        for key, detail in gaps:
            details.setdefault(key, []).append(detail)
        self.gaps += [say(self.language, key, detail=listing(self.language, own)) for key, own in details.items()]

    @property
    def calls(self) -> list[Call]:
        return list(self.live.values())

    def judged(self) -> Judged:
        return Judged(self.calls, self.against, self.language)

    @property
    def findings(self) -> list[Finding]:
        return self.judged().findings

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.BLOCKER]

    def __str__(self) -> str:
        return self.written(self.judged(), "text")

    def written(self, judged: Judged, form: str) -> str:
        found = judged.findings
        if form == "csv":
            return to_csv(COLUMNS, (self._row(finding, call) for finding in found for call in _by_place(finding)))
        blocks = []
        for severity in Severity:
            own = [finding for finding in found if finding.severity is severity]
            shown = own[:_MOST_UNCERTAIN] if severity in (Severity.UNLISTED, Severity.UNVERIFIED) else own
            title = aside(self.language, say(self.language, f"severity.{severity}"), len(own))
            if own:
                blocks += (
                    [f"## {title}", self._table(shown)]
                    if form == "markdown"
                    else ["\n".join([title, *map(self._lines, shown)])]
                )
            blocks += [say(self.language, "diff.more", count=len(own) - len(shown))] if len(shown) < len(own) else []
        plain = text if form == "markdown" else printable
        summary = ("\n\n" if form == "markdown" else "\n").join(map(plain, self._summary(judged)))
        return "\n\n".join([*blocks, summary, *map(plain, [*self.notices, *self.gaps])]) + "\n"

    @property
    def notices(self) -> list[str]:
        """Say which of the evidence was not measured."""
        emulated = [say(self.language, "check.emulated")] * bool(self.against.choice.chip)
        return emulated or prediction_notices(self.against.tables, self.language)

    def _summary(self, judged: Judged) -> list[str]:
        counts = Counter(finding.severity for finding in judged.findings)
        chip, language = self.against.choice.chip, self.language
        sources = [say(language, "check.emulator", chip=soc_named(chip))] if chip else []
        sources += [table_name(table, language) for table in self.against.deciding(self.against.tables)]
        totals = (
            labelled(language, say(language, f"severity.{one}"), str(counts[one])) for one in Severity if counts[one]
        )
        by_table = len(computing(judged.left_to_tables))
        counted = {"calls": len(computing(self.calls)), "judged": len(computing(judged.decided))}
        found = listing(language, totals) or say(language, "check.nothing_found")
        summary = [say(language, "check.summary", counts=found, **counted)]
        summary += [say(language, "check.by_table", count=by_table)] if by_table else []
        return [" ".join(summary), *(labelled(language, say(language, "check.evidence"), one) for one in sources)]

    def _details(self, finding: Finding) -> list[str]:
        several = len(finding.products) < len(self.against.stacks)
        details = {
            "product": listing(self.language, finding.products) if several else "",
            "check.kernel": finding.chain,
            "check.working": listing(self.language, finding.working),
            "explorer.notes": finding.workaround,
            "check.source": finding.source and say(self.language, f"check.source.{finding.source}"),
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
        return *what, *place, *advice, finding.chain, finding.source


def computing(calls: list[Call]) -> list[Call]:
    """Leave out the calls that only read a tensor's properties, modules, and methods of what may be no tensor."""
    return [call for call in calls if not (call.possible or call.wraps or only_reads(call.api))]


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
