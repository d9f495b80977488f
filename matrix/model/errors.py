"""The errors that reach users as a message, with exit status 2."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Bad usage, input or environment."""


class CardFault(UserError):
    """One card cannot be used, and another might."""


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known names, with a leading space; empty if none is near."""
    by_folded = {name.casefold(): name for name in sorted(known)}
    stem = wanted.casefold().strip("*")
    near = [name for name in by_folded if name.endswith(f".{stem}")]
    # A shared "torch." would make every name look near, so last parts are compared first.
    by_last = {name.rpartition(".")[2]: name for name in sorted(by_folded, key=len, reverse=True)}
    near += [by_last[last] for last in difflib.get_close_matches(stem.rpartition(".")[2], by_last)]
    names = [by_folded[name] for name in dict.fromkeys(near)][:3]
    return f" Did you mean {', '.join(names)}?" if names else ""
