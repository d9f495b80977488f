"""Paths in the site's folder, and links between them."""

import functools
import posixpath
import re

from matrix.formats.markdown import text
from matrix.wording.catalogue import LANGUAGES, say

HOME = "index"
OTHER = dict(zip(LANGUAGES, reversed(LANGUAGES), strict=True))


def path_of(language: str, stem: str) -> str:
    return "index.md" if (language, stem) == (LANGUAGES[0], HOME) else f"{language}/{stem}.md"


def slug(name: str, keep: str = "") -> str:
    return re.sub(rf"[^\w{keep}]+", "-", name).strip("-.") or "-"


def link(label: str, source: str, target: str, query: str = "", anchor: str = "") -> str:
    label = text(label).replace("[", "&#91;").replace("]", "&#93;")
    place = f"{query and '?'}{query}{anchor and '#'}{re.sub(r'[^a-zA-Z0-9_.-]', '-', anchor)}"
    return f"[{label}]({_relative(target, source)}{place})"


@functools.cache
def _relative(target: str, source: str) -> str:
    return posixpath.relpath(target, posixpath.dirname(source) or ".")


def switch(language: str, stem: str) -> str:
    """Return a link to the same page in the other language."""
    other = OTHER[language]
    return link(say(other, "language"), path_of(language, stem), path_of(other, stem)) + "{ .language-switch }"
