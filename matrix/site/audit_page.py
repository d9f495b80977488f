"""What an audit finds in one claims file, also against the runs of its products and versions."""

from pathlib import Path

from matrix.audit.findings import Finding, Kind
from matrix.audit.job import audit, evidence
from matrix.formats.markdown import page, table, text
from matrix.model.claims import Claims
from matrix.site.links import switch
from matrix.tables.matching import match
from matrix.tables.runs import MeasuredTable
from matrix.tables.table import Table
from matrix.wording.catalogue import LANGUAGES, aside, listing, say
from matrix.wording.claims import provenance

_MOST_ROWS = 500  # The most rows that one kind of finding shows.


def audit_pages(claims: Claims, name: str, stem: str, tables: list[Table], data: Path) -> dict[str, str]:
    """Return the page in each language. `tables` are all of the site's tables."""
    # Nobody has said which runs pages with no product or no version are about, so they are held against none.
    own = [one for one in tables if one.source is claims and one.target.product and one.target.version]
    runs = [one for one in tables if isinstance(one, MeasuredTable) and match(one.target, own).found]
    findings = audit(claims, data, runs).findings
    return {language: _page(claims, findings, name, stem, language) for language in LANGUAGES}


def _page(claims: Claims, findings: list[Finding], name: str, stem: str, language: str) -> str:
    blocks = [switch(language, stem), say(language, "audit.lead"), f"> {text(provenance(claims, language))}"]
    header = [say(language, key) for key in ("column.api", "report.dtype", "audit.evidence")]
    for kind in Kind:
        if own := [finding for finding in findings if finding.kind is kind]:
            rows = (
                [text(f.api), text(listing(language, f.dtypes)) or "-", _evidence(f, language)]
                for f in own[:_MOST_ROWS]
            )
            blocks += [
                f"## {aside(language, say(language, f'audit.kind.{kind}'), len(own))}",
                table(header, rows),
                say(language, "diff.more", count=len(own) - _MOST_ROWS) if len(own) > _MOST_ROWS else "",
            ]
    nothing = "" if findings else say(language, "audit.none")
    return page(f"{say(language, 'audit.title')} · {name}", *blocks, nothing, unsearched=True)


def _evidence(finding: Finding, language: str) -> str:
    where = " · ".join(filter(None, (finding.version, *finding.products, finding.place)))
    return f"{text(evidence(finding, language))}<br><small>{text(where)}</small>"
