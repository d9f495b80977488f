"""Running `diff`: from its two arguments to a report."""

from pathlib import Path

from matrix.diff.report import Titled, as_comment, as_csv
from matrix.diff.sides import compared_tables
from matrix.diff.sources import changed_files
from matrix.formats.markdown import text
from matrix.model.products import same_product
from matrix.tables.comparing import Group, changes
from matrix.wording.catalogue import say
from matrix.wording.target import pair_names, prediction_notices


def diff(old: str, new: str, data: Path, form: str, language: str) -> tuple[str, set[Group]]:
    """Return the report, and the groups that have a change."""
    found: list[Titled] = []
    notices: list[str] = []
    for was, now in changed_files(old, new, data):
        compared = compared_tables(was, now, data)
        for title, pair in zip(pair_names(compared, language), compared, strict=True):
            found += ((title, change) for change in changes(*pair))
            notices += prediction_notices(pair.tables, language)
            products = [table.target.product for table in pair.tables]
            if len(products) == 2 and all(products) and not same_product(*products):
                notices.append(say(language, "diff.two_products"))
    said = "".join(f"{text(notice)}\n\n" for notice in dict.fromkeys(notices))
    report = as_csv(found) if form == "csv" else said + as_comment(found, language)
    return report, {change.group for _, change in found}
