"""The errors that users see as a message, with exit status 2."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """The command's usage, input or environment is wrong."""


class CardFault(UserError):
    """One card cannot be used, but another card might work."""


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """Return a " Did you mean …?" sentence with the closest known names, or an empty string if none is close."""
    by_folded = {name.casefold(): name for name in sorted(known)}
    stem = wanted.casefold().strip("*")
    near = [name for name in by_folded if name.endswith(f".{stem}")]
    # Compare only the last part of each name, because a shared "torch." would make all names look close.
    by_last = {name.rpartition(".")[2]: name for name in sorted(by_folded, key=len, reverse=True)}
    near += [by_last[last] for last in difflib.get_close_matches(stem.rpartition(".")[2], by_last)]
    names = [by_folded[name] for name in dict.fromkeys(near)][:3]
    return f" Did you mean {', '.join(names)}?" if names else ""
