"""One finding for the same contradiction on several products, versions and languages."""

from collections.abc import Iterable
from dataclasses import replace

from matrix.audit.findings import Finding
from matrix.model.products import families


def merged(findings: Iterable[Finding]) -> list[Finding]:
    alike: dict[str, dict[str, Finding]] = {}
    for finding in findings:
        facts = {name: value for name, value in finding.values.items() if name not in ("place", "framework")}
        places = alike.setdefault(repr((finding.kind, finding.api, finding.key, facts, finding.dtypes)), {})
        first = places.setdefault(repr((finding.version, finding.place, finding.values)), finding)
        first.products = _distinct([*first.products, *finding.products])
    return [_joined(list(places.values())) for places in alike.values()]


def _joined(occurrences: list[Finding]) -> Finding:
    by_version: dict[str, list[str]] = {}
    for one in occurrences:
        by_version[one.version] = _distinct([*by_version.get(one.version, ()), *one.products])
    versions, products = list(by_version), _distinct(name for own in by_version.values() for name in own)
    if any(len(own) != len(products) for own in by_version.values()):
        # One list of products would claim the finding for a version in which some of them do not have it.
        versions = [
            f"{version} ({', '.join(filter(None, own))})" if any(own) else version
            for version, own in by_version.items()
        ]
        products = []
    return replace(
        occurrences[0],
        version="; ".join(versions),
        products=products,
        place="; ".join(dict.fromkeys(one.place for one in occurrences if one.place)),
        occurrences=occurrences,
    )


def _distinct(products: Iterable[str]) -> list[str]:
    """Keep the first name of each product, which has another in each language."""
    names: dict[frozenset[str], str] = {}
    for product in products:
        names.setdefault(frozenset(families(product)), product)
    return list(names.values())
