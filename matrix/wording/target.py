"""The names of tables, and of what they are about."""

from collections import Counter
from collections.abc import Iterable, Sequence

from matrix.model.run import Environment
from matrix.tables.pairing import Pair
from matrix.tables.published import PublishedTable
from matrix.tables.runs import RunTable
from matrix.tables.table import Fact, Table, Target
from matrix.wording.catalogue import aside, listing, say
from matrix.wording.claims import provenance
from matrix.wording.remarks import device_remarks


def product_name(hardware: Environment | Target, language: str) -> str:
    if hardware.chip in ("", hardware.product):
        return hardware.product
    return aside(language, hardware.product, hardware.chip)


def table_name(table: Table, language: str, with_product: bool = True) -> str:
    """Name a table by its version and product. If it was not measured, the name says which kind of fact it holds."""
    target = table.target
    about = say(language, "methods.name") if target.subject.is_method_table else product_name(target, language)
    about = (about if with_product else "") or table.title
    fact = "" if table.fact is Fact.MEASURED else say(language, f"fact.{table.fact}")
    return " · ".join(filter(None, (f"{target.framework} {target.version}".strip(), about, fact)))


def pair_names(compared: Sequence[Pair], language: str) -> list[str]:
    """Name each pair of tables. Pairs that would share a name are told apart by the language of their pages."""
    names = [" → ".join(dict.fromkeys(table_name(table, language) for table in pair.tables)) for pair in compared]
    written_in = [pair.tables[-1].target.language for pair in compared]
    languages = Counter(name for name, _ in set(zip(names, written_in, strict=True)))
    return [
        aside(language, name, own) if languages[name] > 1 else name for name, own in zip(names, written_in, strict=True)
    ]


def source_sentence(table: Table, language: str) -> str:
    """Say in one sentence where a table comes from."""
    if table.fact is Fact.PREDICTED:
        assert isinstance(table, RunTable)
        return prediction_notice(table.run.environment, language)
    if isinstance(table, RunTable):
        return say(language, "home.measured", versions=versions(table.run.environment, language))
    assert isinstance(table, PublishedTable)
    return provenance(table.claims, language, table.edition)


def source_details(table: Table, language: str) -> list[str]:
    """Say where a table comes from. For a run, add its settings and what is true of its whole device."""
    if not isinstance(table, RunTable):
        return [source_sentence(table, language)]
    environment = table.run.environment
    settings = (f"{name}={value}" for name, value in environment.settings.items())
    notice = [prediction_notice(environment, language)] if environment.predicted else []
    return [*notice, " · ".join([versions(environment, language), *settings]), *device_remarks(table.run, language)]


def prediction_notice(environment: Environment, language: str) -> str:
    return say(language, "predicted.notice", version=environment.versions["torch_npu"])


def prediction_notices(tables: Iterable[Table], language: str) -> list[str]:
    """Return the notice that a report needs for each prediction among the tables that it used."""
    return list(dict.fromkeys(source_sentence(table, language) for table in tables if table.fact is Fact.PREDICTED))


def versions(environment: Environment, language: str) -> str:
    stack = {environment.framework: environment.version} | environment.versions
    return listing(language, (f"{name} {version}" for name, version in stack.items()))
