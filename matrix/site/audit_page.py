"""What an audit finds in one claims file, also against the runs of its products and versions."""

from matrix.audit.findings import Finding, Kind
from matrix.audit.job import audit, evidence
from matrix.formats.markdown import page, table, text
from matrix.model.claims import Claims
from matrix.model.run import Environment
from matrix.model.sheets import sheets_of
from matrix.model.versions import same_version
from matrix.site.links import switch
from matrix.storage.data_folder import Data
from matrix.wording.catalogue import LANGUAGES, aside, listing, say
from matrix.wording.claims import provenance

_MOST_ROWS = 500  # of a kind


def audit_pages(claims: Claims, name: str, stem: str, data: Data) -> dict[str, str]:
    claimed = [sheet.environment for sheet in sheets_of(claims)]
    runs = [run for run in data.runs.values() if any(_describes(one, run.environment) for one in claimed)]
    findings = audit(claims, data.folder, runs).findings
    return {language: _page(claims, findings, name, stem, language) for language in LANGUAGES}


def _describes(claimed: Environment, measured: Environment) -> bool:
    alike = claimed.subject == measured.subject and same_version(claimed.version, measured.version)
    return alike and measured.is_of(claimed.product)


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
