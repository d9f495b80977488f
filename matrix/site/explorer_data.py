"""The explorer's files. A first view needs the index and one grid; evidence comes a shard at a time."""

from collections.abc import Iterator
from typing import Any

from matrix.formats.markdown import GENERATED
from matrix.model.cells import Row
from matrix.model.dtypes import DTYPES, LONG_NAMES
from matrix.reach.index import Answer, OperatorIndex
from matrix.reach.names import MOST_ANSWERED, TIERS, TO_OPERATOR, TO_STEM, WORD
from matrix.site.codes import MARKS, backward_letters, row_letters
from matrix.site.explorer_evidence import DTYPE_SPELLINGS, Evidence, shard_of
from matrix.site.history import supported_since
from matrix.site.links import slug
from matrix.site.pools import Pool
from matrix.site.views import TableView
from matrix.storage.files import json_by_lines
from matrix.tables.table import Fact
from matrix.wording.catalogue import LANGUAGES, words
from matrix.wording.target import source_details

_WORDS = (
    "explorer.",
    "reach.",
    "short.",
    "depth.",
    "cases.",
    "largest",
    "difference",
    "operators",
    "backward",
    "versions",
    "chain",
)


def explorer_files(views: list[TableView]) -> Iterator[tuple[str, str]]:
    """Yield each file's name and content. Pass only tables whose columns are dtypes."""
    since = supported_since([view.table for view in views])
    index = {
        "dtypes": list(LONG_NAMES),
        "dtype_spellings": DTYPE_SPELLINGS,
        "usual": len(DTYPES),
        "marks": MARKS,
        "order": "".join(MARKS),
        "names": {"tiers": TIERS, "most": MOST_ANSWERED, "word": WORD, "operator": TO_OPERATOR, "stem": TO_STEM},
        "words": {language: words(language, _WORDS) for language in LANGUAGES},
        "targets": list(map(_summary, views)),
    }
    yield "index.json", _file(index)
    evidence = Evidence()
    for position, view in enumerate(views):
        grid = _grid(view)
        yield f"{view.slug}/grid.json", _file(grid, *grid)
        evidence.add(view, position, since.get(view.table, {}))
    operators = _operator_index(views)
    yield "operators.json", _file(operators, *operators)
    for name, document in evidence.documents():
        yield f"evidence-{name}.json", _file(document, *document)


def _file(document: dict[str, Any], *by_line: str) -> str:
    return json_by_lines({"generated": GENERATED} | document, set(by_line))


def _summary(view: TableView) -> dict[str, Any]:
    return {
        "slug": view.slug,
        "release": ".".join(view.table.target.version.split(".")[:2]) or "stable",
        "folder": view.folder,
        "claimed": view.table.fact is Fact.PUBLISHED,
        "unmeasured": view.table.fact is not Fact.MEASURED,
        "name": {language: view.name(language) for language in LANGUAGES},
        "about": {language: source_details(view.table_in(language), language) for language in LANGUAGES},
        "namespaces": [[namespace, slug(namespace)] for namespace in view.pages],
    }


def _grid(view: TableView) -> dict[str, Any]:
    """Give each API its shard and the key of its letters and limits. A name that starts with a dot is relative."""
    shapes = Pool()
    keys = view.map_rows(lambda row: shapes.key(_shape(row)))
    pages = {
        f"in {slug(namespace)}": {
            api.removeprefix(namespace) if api.startswith(f"{namespace}.") else api: [shard_of(api), keys[api]]
            for api in rows
        }
        for namespace, rows in view.pages.items()
    }
    return pages | {"shapes": shapes.values, "spellings": _spellings(view)}


def _shape(row: Row) -> list[Any]:
    limits = {
        dtype: "; ".join(limit.condition.compact for limit in cell.limits) for dtype, cell in row.items() if cell.limits
    }
    return [row_letters(row), backward_letters(row), *([limits] if limits else [])]


def _spellings(view: TableView) -> dict[str, str]:
    """Return the other spellings of the table's APIs and of their classes, each with the name that runs use."""
    listed = {name for api in view.table.rows for name in (api, api.rpartition(".")[0])}
    known = view.table.spellings.usual_names
    return {spelling: usual for spelling, usual in known.items() if spelling in listed or usual in listed}


def _operator_index(views: list[TableView]) -> dict[str, Any]:
    """Return the answer for each operator and each stem, as how it was found and then the keys of its APIs."""
    index, apis = OperatorIndex(view.table.rows for view in views), Pool()

    def keys(answer: Answer | None) -> str:
        assert answer
        return " ".join([answer.how, *map(apis.key, answer.apis)])

    return {
        "reaching": {operator: keys(index.reaching(operator)) for operator in sorted(index.operators)},
        "related": {stem: keys(index.related(stem)) for stem in sorted(index.stems)},
        "apis": apis.values,
    }
