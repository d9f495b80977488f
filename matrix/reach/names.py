"""Operators' names: finding them in an error, and telling which are forms of one operator.

The explorer runs these same patterns in the browser, so they use only syntax that Python and JavaScript share.
"""

import functools
import re

KERNEL = r"(aclnn[A-Z]\w*?)(?:GetWorkspaceSize)?\b"
_QUALIFIED = r"(\w+::\w+(?:\.\w+)?)"
# A log may name many operators. Only the first tier that matches says which one failed.
TIERS = (
    (rf"call {KERNEL} failed", r"working operator name is (\w+?)(?:GetWorkspaceSize)?\b"),
    (KERNEL,),
    (
        r"\b[Oo]p ?[Tt]ype(?::? ?\[|: \d+, |[:=] ?| (?=\w+ is not found))([A-Z]\w+)(?: is not found)?",
        r"\b[Oo]p(?: (?=\w+ does not ha)|\[)([A-Z]\w+)(?: does not ha)?",
        r"\b([A-Z]\w+) ADD_TO_LAUNCHER_LIST",
    ),
    (rf"Could not run \\?'{_QUALIFIED}", r'"(\w+)\\?" not implemented for', r"Function '?(\w+Backward\d+)"),
    (rf"[Tt]he operator \\?'{_QUALIFIED}",),
    (r"\b(aten(?:::|\.)\w+(?:\.\w+)?)",),
    (r"\b([A-Z]\w*Backward\d+)\b",),
    (r"(?:^|[^\w.])(?!\w*run_backward)(\w+_backward(?:_\w+)?)\b",),  # Every traceback of autograd has `run_backward`.
)
MOST_ANSWERED = 3
WORD = r"^[A-Za-z_]\w*$"  # One word that is no API's name may be a CANN op type, such as `ReduceSum`.
# These turn a name into its operator's. All overloads count as one, since torch passes a call from one to another.
TO_OPERATOR = ((r"^aten\.", "aten::"), (r"\..*", ""))
# These turn a name into a stem, which an operator shares with its in-place, scalar, backward and versioned forms, and
# with the APIs that are named after it. The name is in lower case by then.
_FORMS = r"v\d+|backward\d*|grad|forward|data|scalar|tensor|scalarlist|self|other|out|with|dim|impl|kernel|cpu|cuda"
TO_STEM = (
    (r"^\w+::|^acl(?:nn)?(?:inplace)?|_", ""),
    (r"^(?:native|reduce)(?=...)", ""),
    (rf"(?<=..)(?:{_FORMS}){{1,6}}$", ""),
    (r"(?<=...)s$", ""),  # CANN's `Adds` adds a scalar, and its `One` is torch's `ones`.
    # CANN, aten and Python have different words for these.
    (r"^convolution$", "conv"),
    (r"^getitem$", "index"),
    (r"^setitem$", "indexput"),
    (r"^(?:cast|tocopy)$", "to"),
    (r"^concatd?$", "cat"),
    (r"^realdiv$", "div"),
    (r"^pack$", "stack"),
    (r"backprop(?:input|filter)$", ""),
)


def tiers_of_names(text: str) -> list[list[str]]:
    """Return the operators that a text names, as it spells them, in tiers. The likeliest cause is in the first."""
    text = " ".join(text.split())
    tiers = ([name for pattern in tier for name in re.findall(pattern, text, re.ASCII)] for tier in TIERS)
    return [list(dict.fromkeys(names)) for names in tiers if names]


@functools.cache
def operator_of(name: str) -> str:
    return _rewritten(name, TO_OPERATOR)


@functools.cache
def stem_of(operator: str) -> str:
    return _rewritten(operator.lower(), TO_STEM)


def _rewritten(name: str, rules: tuple[tuple[str, str], ...]) -> str:
    for pattern, replacement in rules:
        name = re.sub(pattern, replacement, name)
    return name
