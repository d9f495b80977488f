"""Which cells a command asks for."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from matrix.model.dtypes import NO_DTYPE
from matrix.model.errors import UserError, suggestion
from matrix.model.protocol import ProbeKind, Survey


def select_cells(survey: Survey, patterns: Sequence[str], dtypes: list[str]) -> dict[str, list[str]]:
    names = survey.inventory.apis.keys()
    apis = {api for pattern in patterns for api in _matching(pattern, names)} if patterns else names
    columns = {ProbeKind.PER_DTYPE: dtypes, ProbeKind.PER_CLASS: list(survey.classes), ProbeKind.BEHAVIOUR: [NO_DTYPE]}
    return {api: columns[survey.probes.get(api, ProbeKind.BEHAVIOUR)] for api in sorted(apis)}


def _matching(pattern: str, names: Collection[str]) -> list[str]:
    matches = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
    if not matches:
        raise UserError(f"--api {pattern!r} matches no API.{suggestion(pattern, names)}")
    return matches
