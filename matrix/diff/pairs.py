"""Which table of one side is compared with which of the other."""

from collections.abc import Iterator

from matrix.model.claims import Claims
from matrix.model.errors import UserError
from matrix.model.products import same_product
from matrix.model.run import Run
from matrix.model.sheets import Sheet, counterpart, sheets_of
from matrix.model.versions import closest_versions
from matrix.storage.runs import RunFile

Side = RunFile | Claims | None  # None where the file is new or gone


def pairs(old: Side, new: Side) -> Iterator[tuple[Sheet, Sheet]]:
    if isinstance(old, RunFile) and isinstance(new, RunFile):
        was, now = old.differences(new)
        yield Sheet(was), Sheet(now)
    elif isinstance(old, Claims) and isinstance(new, RunFile):
        yield _claimed_of(run := new.run(), old), Sheet(run)
    elif isinstance(old, RunFile) and isinstance(new, Claims):
        yield Sheet(run := old.run()), _claimed_of(run, new)
    else:
        yield from _matched(_sheets(old), _sheets(new))


def _sheets(side: Side) -> list[Sheet]:
    return sheets_of(side.run() if isinstance(side, RunFile) else side) if side else []


def _claimed_of(run: Run, claims: Claims) -> Sheet:
    """The claims' other products and versions are beside the point, not new or gone."""
    measured = run.environment
    if sheet := counterpart(claims, measured):
        claimed = sheet.environment
        others = [one.environment for one in sheets_of(claims) if one.environment.subject == measured.subject]
        is_only_version = all(one.version == claimed.version for one in others)
        fits_version = is_only_version or closest_versions(measured.version, [claimed.version])
        if len(others) == 1 or (fits_version and (not claimed.product or measured.is_of(claimed.product))):
            return sheet
    raise UserError("the run's product and version are not among the claims'.")


def _matched(was: list[Sheet], now: list[Sheet]) -> Iterator[tuple[Sheet, Sheet]]:
    if len(was) == len(now) == 1:
        yield was[0], now[0]
        return
    left = list(was)
    for new in now:
        alike = [[one for one in side if one.environment.subject == new.environment.subject] for side in (was, now)]
        # With one edition on each side, two versions or two languages are being compared.
        by_edition = any(len(set(map(_edition, side))) > 1 for side in alike)
        product = new.environment.product
        matching = [
            old
            for old in alike[0]
            if old in left
            and same_product(old.environment.product, product)
            and (not by_edition or _edition(old) == _edition(new))
        ]
        old = max(matching, key=lambda old: old.environment.product == product, default=_empty(new))
        left = [one for one in left if one is not old]
        yield old, new
    yield from ((old, _empty(old)) for old in left)


def _edition(sheet: Sheet) -> tuple[str, str]:
    return sheet.environment.version, sheet.language


def _empty(like: Sheet) -> Sheet:
    return Sheet(Run(like.environment, []), like.claims)
