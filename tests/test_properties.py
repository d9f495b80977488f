"""Seeded property tests of the parsers and writers."""

import html
import re

import markdown
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from matrix.formats.markdown import table, text
from matrix.model.cells import Cell, Difference
from matrix.model.dtypes import LONG_NAMES
from matrix.model.errors import UserError
from matrix.model.run import Run
from matrix.storage.notes import read_notes
from matrix.storage.runs import read_run, write_run
from probes.devices.error_text import MAX_LENGTH, scrub
from tests.records import NPU, write_notes

words = st.text(max_size=20)
cells = st.builds(
    Cell, case=words, message=words, cases=st.integers(0, 10), difference=st.none() | st.builds(Difference)
)
results = st.dictionaries(words, st.dictionaries(st.sampled_from(list(LONG_NAMES)), cells, min_size=1), max_size=4)
markup = st.lists(st.sampled_from([*"<>&|`*_[]()!\\{}#~^:a中 ", "<script>", "{{ x }}", "&amp;", "__"])).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@given(results)
def test_a_run_reads_back_and_its_bytes_ignore_order(folder, results):
    forwards, backwards = folder / "forwards.json", folder / "backwards.json"
    write_run(forwards, Run(NPU, ["torch"], results))
    write_run(backwards, Run(NPU, ["torch"], {api: dict(reversed(results[api].items())) for api in reversed(results)}))
    assert read_run(forwards).results == results
    assert forwards.read_bytes() == backwards.read_bytes()


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_survives_a_note(folder, written):
    path = write_notes(folder, yaml.safe_dump([{"api": "torch.a", "en": written}]))
    assert [note.text("en") for note in read_notes(path.parent).by_api["torch.a"]] == [written.strip()]


@given(st.lists(st.sampled_from([*"-:[]{}&*!?#,'\"\n\t\0 ", "api", "en", "<<", "&a", "*a"])).map("".join))
def test_any_notes_file_is_read_or_refused_with_a_line(folder, content):
    path = write_notes(folder, content)
    try:
        assert all(note.en for notes in read_notes(path.parent).by_api.values() for note in notes)
    except UserError as error:
        assert re.match(rf"{re.escape(str(path))}:\d+: ", str(error))


@given(markup)
def test_text_stays_text_in_a_table(written):
    page = markdown.markdown(table(["a", "b"], [[text(written), "end"]]), extensions=["tables", "attr_list"])
    shown, end = re.findall(r"<td>(.*?)</td>", page)
    assert "<" not in shown
    assert (html.unescape(shown), end) == (written.strip(), "end")


@given(st.text(), st.integers(1, 10**7), st.integers(1, 10**7))
def test_scrubbing_forgets_the_process(written, first, second):
    def error(pid):
        return scrub(f"[PID: {pid}] at {hex(pid)} in /tmp/x{pid}/y, {pid} MiB. {written}")

    assert error(first) == error(second)
    assert len(error(first)) <= MAX_LENGTH
    assert "\n" not in error(first)
