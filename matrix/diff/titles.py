"""The name of the pairs of tables in which one change was found."""

from collections.abc import Iterable, Mapping, Sequence

from matrix.tables.pairing import Pair
from matrix.tables.table import Fact, Table
from matrix.wording.catalogue import aside, listing, say
from matrix.wording.target import product_name


def joint_title(sharing: Sequence[Pair], names: Mapping[Pair, str], language: str) -> str:
    """Name several pairs at once. Versions are named together if they have the same products, so none is implied."""
    if len(sharing) == 1:
        return names[sharing[0]]
    has_languages = len({table.target.language for pair in names for table in pair.tables} - {""}) > 1
    products: dict[tuple[str, str, str], dict[str, None]] = {}
    for pair in sharing:
        version = _step(f"{table.target.framework} {table.target.version}".strip() for table in pair.tables)
        fact = _step(say(language, f"fact.{table.fact}") for table in pair.tables if table.fact is not Fact.MEASURED)
        written_in = pair.tables[-1].target.language if has_languages else ""
        product = _step(_about(table, language) for table in pair.tables)
        products.setdefault((version, fact, written_in), {})[product] = None
    alike: dict[tuple[str, str], dict[str, list[str]]] = {}
    for (version, fact, written_in), own in products.items():
        alike.setdefault((listing(language, own), fact), {}).setdefault(version, []).append(written_in)
    parts = []
    for (about, fact), versions in alike.items():
        named = (aside(language, name, listing(language, own)) if any(own) else name for name, own in versions.items())
        parts.append(" · ".join(filter(None, (listing(language, named), about, fact))))
    return "; ".join(parts)


def _step(sides: Iterable[str]) -> str:
    return " → ".join(dict.fromkeys(sides))


def _about(table: Table, language: str) -> str:
    if table.target.subject.is_method_table:
        return say(language, "methods.name")
    return product_name(table.target, language) or table.title or say(language, "diff.no_product")
