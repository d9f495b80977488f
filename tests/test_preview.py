"""The diff that `sync --dry-run` prints."""

import re

from hypothesis import given
from hypothesis import strategies as st

from matrix.published.layouts.page import edited
from matrix.published.preview import unified_diff

pieces = st.lists(st.sampled_from(["a", "b", "\n", "\n"]), max_size=6).map("".join)


def patched(text, diff):
    """Apply a diff, and check its line numbers and context on the way."""
    old, new, position = text.splitlines(), [], 0
    for line in diff[2:]:
        if header := re.fullmatch(r"@@ -(\d+),\d+ \+(\d+),\d+ @@", line):
            new, position = new + old[position : int(header[1]) - 1], int(header[1]) - 1
            assert len(new) == int(header[2]) - 1
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        new += [line[1:]] * (line[0] != "-")
    return new + old[position:]


@given(st.lists(st.tuples(pieces, pieces, pieces), max_size=6))
def test_the_diff_turns_the_page_into_the_edited_one(parts):
    text, edits = "", []
    for kept, removed, added in parts:
        text += f"{kept}a"
        edits.append(((len(text), len(text) + len(removed)), added))
        text += removed
    text += "end\n"
    assert patched(text, list(unified_diff("page", text, edits))) == edited(text, edits).splitlines()


def test_a_page_of_sections_that_look_alike_shows_only_what_changed():
    text = "### api\n\n| A2 | ✔ |\n| A3 | ✔ |\n\n" * 500
    marks = [match.span() for match in re.finditer("✔", text)]
    diff = list(unified_diff("page", text, [(marks[3], "✘"), (marks[900], "✘")]))
    assert [line for line in diff[2:] if line[0] in "+-"] == [
        "-| A3 | ✔ |",
        "+| A3 | ✘ |",
        "-| A2 | ✔ |",
        "+| A2 | ✘ |",
    ]
