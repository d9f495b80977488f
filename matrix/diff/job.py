"""Running `diff`: from its two arguments to a report."""

import sys
from pathlib import Path

from matrix.diff.report import Found, as_comment, as_csv
from matrix.diff.sides import Side, compared_tables, has_results
from matrix.diff.sources import changed_files, data_files
from matrix.formats.markdown import text
from matrix.model.claims import Claims
from matrix.model.errors import UserError
from matrix.model.products import same_product
from matrix.tables.comparing import Group, changes
from matrix.tables.pairing import Pair
from matrix.wording.catalogue import printable, say
from matrix.wording.target import pair_names, prediction_notices

# The groups that fail each `--fail-on`.
GATES = {"regression": {Group.REGRESSION}, "loss": {Group.REGRESSION, Group.REMOVED}, "change": set(Group)}


def diff(old: str, new: str, data: Path, form: str, language: str) -> tuple[str, set[Group]]:
    """Return the report, and the groups that have a change."""
    found: list[Found] = []
    names: dict[Pair, str] = {}
    notices: list[str] = []
    gaps: list[str] = []
    old_files, new_files = data_files(old, new, data)
    is_empty = True
    unopened = len(old_files.keys() | new_files.keys())
    for was, now in changed_files(old, old_files, new, new_files):
        unopened -= 1
        is_empty = is_empty and not (has_results(was) or has_results(now))
        gaps += _not_compared(was, now, language)
        compared = compared_tables(was, now, data)
        names.update(zip(compared, pair_names(compared, language), strict=True))
        for pair in compared:
            found += ((pair, change) for change in changes(*pair))
            notices += _notices(pair, language)
    if is_empty and not (found or unopened):
        if not (old_files or new_files or Path(old).exists()):  # A new repository's PRs come before its first run.
            return as_csv([], {}) if form == "csv" else say(language, "diff.no_data") + "\n", set()
        raise UserError(f"nothing was compared: neither {old} nor {new} holds a result or a claim.")
    groups = {change.group for _, change in found}
    if form == "csv":
        for gap in dict.fromkeys(gaps):
            print(printable(f"warning: {gap}"), file=sys.stderr)
        return as_csv(found, names), groups
    said = "".join(f"{text(notice)}\n\n" for notice in dict.fromkeys([*notices, *gaps]))
    if not found:
        return said + say(language, "diff.none_compared" if gaps else "diff.none") + "\n", groups
    return as_comment(said, found, names, language), groups


def _notices(pair: Pair, language: str) -> list[str]:
    products = [table.target.product for table in pair.tables]
    are_two = len(products) == 2 and all(products) and not same_product(*products)
    return [*prediction_notices(pair.tables, language), *[say(language, "diff.two_products")] * are_two]


def _not_compared(was: Side, now: Side, language: str) -> list[str]:
    """Say what the pages hold that the claims do not, because a change there cannot be seen."""
    gaps = [
        say(language, f"diff.unread.{name}", count=len(side.unread), first=side.unread[0][:200])
        for name, side in (("old", was), ("new", now))
        if isinstance(side, Claims) and side.unread
    ]
    if isinstance(was, Claims) and isinstance(now, Claims) and was != now:
        entries = (entry for side in (was, now) for edition in side.editions for entry in edition.entries)
        if any(claim.omitted for entry in entries for claim in entry.claims.values()):
            gaps.append(say(language, "diff.facts_only"))
    return gaps
