"""An operator's page: what it declares, and beside that what was measured."""

from collections.abc import Iterable

from matrix.formats.markdown import page, table, text
from matrix.model.dtypes import in_table_order
from matrix.model.operator import Operator
from matrix.operators.measurements import Measurement
from matrix.operators.readme import readme_sections
from matrix.site.safe_html import safe_html
from matrix.wording.catalogue import LANGUAGES, listing, say
from matrix.wording.target import product_name


def operator_pages(operator: Operator, measured: list[Measurement], switches: dict[str, str]) -> dict[str, str]:
    """Return the page in each language. The operator's own words are the same in both."""
    bodies = {name: safe_html(body) for name, body in readme_sections(operator) if body}
    pages = {}
    for language in LANGUAGES:
        blocks = [f"{switches[language]} {say(language, 'operator.declared_by')}"]
        for name in dict.fromkeys(["", "products", *bodies]):
            if name and name in bodies:
                blocks.append(f"## {say(language, f'operator.{name}')}")
            blocks.append(bodies.get(name, ""))
            if name == "products" and (operator.api or operator.plan):
                blocks += [
                    f"## {say(language, 'operator.measured')}",
                    _declared_and_measured(operator, measured, language),
                ]
        pages[language] = page(operator.name, *blocks)
    return pages


def _declared_and_measured(operator: Operator, measured: list[Measurement], language: str) -> str:
    def dtypes(names: Iterable[str]) -> str:
        return listing(language, in_table_order(names))

    def results(found: list[Measurement]) -> str:
        lines = []
        for one in found:
            lines.append(f"{one.through} · {one.environment.framework} {one.environment.version}")
            for key, names in (("passing", one.passing), ("on_host", one.on_host), ("failing", one.failing)):
                lines += [say(language, f"operator.{key}", dtypes=dtypes(names))] if names else []
        return text("\n".join(lines)) or say(language, "operator.unmeasured")

    data = next(iter(operator.tensors("input")), None)
    rows, others = [], list(measured)
    for product, works in operator.products.items():
        own = [found for found in measured if found.environment.is_of(product)]
        others = [found for found in others if found not in own]
        declared = operator.declared_dtypes(data, product) if data and works else None
        rows.append([text(product), f"√ {dtypes(declared or ())}".strip() if works else "×", results(own)])
    rows += [[text(product_name(found.environment, language)), "-", results([found])] for found in others]
    return table([say(language, key) for key in ("product", "operator.declared", "operator.results")], rows)
