"""Running the checks that apply, and reporting what they find."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from matrix.audit import within
from matrix.audit.against import against
from matrix.audit.findings import Finding, Kind
from matrix.audit.merging import merged
from matrix.audit.translations import translations
from matrix.formats.spreadsheet import to_csv
from matrix.model.claims import Claims, Edition
from matrix.model.errors import UserError
from matrix.model.versions import same_version
from matrix.storage.inventories import nearest_inventory
from matrix.storage.sources import tables_of_claims
from matrix.tables.editions import whole_editions, with_one_name_a_family
from matrix.tables.matching import match, matches
from matrix.tables.published import PublishedTable
from matrix.tables.runs import RunTable
from matrix.tables.table import Target
from matrix.wording.catalogue import listing, printable, say

COLUMNS = ("api", "kind", "dtype", "product", "version", "other", "place", "evidence")


@dataclass
class Audit:
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def audit(claims: Claims, data: Path, runs: Sequence[RunTable] = (), product: str | None = None) -> Audit:
    done = Audit()
    editions = [
        one if one.classes else replace(one, entries=with_one_name_a_family(one.entries))
        for one in whole_editions(claims)
    ]
    found = chain(*(_without_device(edition, data, done.warnings) for edition in editions))
    found = chain(found, within.lost_support(editions), translations(editions, claims.unread))
    published = tables_of_claims(claims, data) if runs else []
    for run in runs:
        found = chain(found, against(_nearest(published, run, product, done.warnings), run))
    done.findings = sorted(merged(found), key=lambda finding: (finding.rank, finding.api))
    done.warnings = list(dict.fromkeys(done.warnings))
    return done


def _without_device(edition: Edition, data: Path, warnings: list[str]) -> Iterator[Finding]:
    yield from within.duplicates(edition)
    if edition.classes:
        return
    named = f"{edition.framework} {edition.version or 'of unknown version'}"
    inventory = nearest_inventory(data / "inventory", edition.framework, edition.version)
    if inventory is None:
        warnings.append(f"there is no inventory of {named}. Skipped: alias, absent, no_tensor.")
        return
    if same_version(edition.version, inventory.version):
        yield from within.absent_names(edition, inventory)
    else:
        warnings.append(
            f"there is no inventory of {named}. Skipped: absent. alias and no_tensor use that of {inventory.version}."
        )
    yield from within.aliases(edition, inventory)
    yield from within.lists_without_tensors(edition, inventory)


def _nearest(
    published: list[PublishedTable], run: RunTable, product: str | None, warnings: list[str]
) -> PublishedTable:
    """Choose the table to hold against a run, and warn if it is about another version or product."""
    measured = run.target
    wanted = measured._replace(product=product, chip="") if product else measured
    if not (nearest := match(wanted, published).nearest):
        raise UserError(f"the claims say nothing about {run.run.environment}.")
    table = max(reversed(nearest), key=lambda table: len(table.rows))
    version, about = table.target.version, table.target.product or product
    if not same_version(version, measured.version):
        warnings.append(f"the run is of version {measured.version}, the claims of {version or 'an unknown one'}.")
    if not (measured.subject.is_method_table or (about and matches(Target(measured.subject, product=about), measured))):
        about = about or "a product that they do not name"
        warnings.append(f"the run is of the product {measured.product}, and the claims are about {about}.")
    return table


def evidence(finding: Finding, language: str) -> str:
    values = {
        name: listing(language, value) or "-" if isinstance(value, list) else value
        for name, value in finding.values.items()
    }
    return say(language, finding.key, **values)


def as_csv(findings: list[Finding], language: str) -> str:
    """Write a row for each version and place of each finding."""
    rows = (
        (f.api, f.kind, " ".join(f.dtypes), "; ".join(f.products), f.version, f.other, f.place, evidence(f, language))
        for finding in findings
        for f in finding.occurrences
    )
    return to_csv(COLUMNS, rows)


def as_text(findings: list[Finding], language: str) -> str:
    lines = []
    for finding in findings:
        scope = [listing(language, part) for part in (finding.dtypes, filter(None, finding.products))]
        lines += [
            "  ".join(filter(None, [f"[{finding.kind}] {finding.api}", *scope, finding.version, finding.place])),
            f"    {evidence(finding, language)}",
        ]
    counts = Counter(finding.kind for finding in findings)
    summary = listing(language, (f"{kind} {counts[kind]}" for kind in Kind if kind in counts))
    lines.append(
        say(language, "audit.counts", count=len(findings), kinds=summary) if findings else say(language, "audit.none")
    )
    return "\n".join(map(printable, lines)) + "\n"
