"""Tests that a damaged file is read or refused by name. Published pages and notes have their own tests."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matrix.accuracy.cases import case_jobs
from matrix.model.errors import UserError
from matrix.operators.kernel_config import read_config
from matrix.operators.readme import read_readme, write_readme
from matrix.site.report_page import report_page
from matrix.storage.operators import read_operator
from matrix.storage.plans import read_plan
from matrix.storage.reports import read_report
from matrix.storage.runs import read_run
from matrix.wording.remarks import remarks
from tests.commands import ROOT
from tests.test_operators import README

PLAN = """\
build: [[make]]
operators:
  - name: sum
    implementation: {api: torch.sum}
    golden: numpy.sum
    dtypes: [fp16, int32]
    inputs: [{range: [0, 9]}, {dtype: bool}]
    attrs: {dim: -1}
    standard: {atol: 1e-5}
    generate: [tiny]
    cases: [{shape: [4, 8]}, {shapes: [[2], []], range: [-1, 1]}]
"""
RUN = """{"format_version":2,"namespaces":["torch"],"messages":{"m":"refused"},
"environment":{"framework":"torch","version":"2.13.0","device":"npu","chip":"c","product":"p"},
"silent_kernels":{"aten::a":{"source":"s"}},"results":{
"torch.a":{"fp16 fp32":{"status":"limited","depth":"full","limits":[{"kind":"rank","status":"limited","bound":6}],
"backward":{"status":"wrong","depth":"full","message":"m"},"silent_host_operators":["aten::a"]}},
"torch.b":{"":{"status":"untested","depth":"smoke","reason":"no_probe"}}}}"""
CONFIG = json.dumps({"op_type": "A", "op_list": [{"inputs": [{"name": "x", "dtype": "float"}, None, [{}]]}]}, indent=1)


def worded(run):
    return [remarks(row, run, "en", []) for row in run.results.values()]


def report_with_one_case():
    report = json.loads((ROOT / "data/reports/example-cpu/report.json").read_text())
    return json.dumps(report | {"cases": report["cases"][:1]})


# Each reader also uses the record that it read, because an accepted file must not fail later.
READERS = {
    "plan.yaml": (PLAN, lambda path: case_jobs(read_plan(path), 0)),
    "operator.yaml": ((ROOT / "data/operators/radix_top_k.yaml").read_text(), lambda p: write_readme(read_operator(p))),
    "README.md": (README, lambda path: write_readme(read_readme(path))),
    "a_binary.json": (CONFIG, read_config),
    "report.json": (report_with_one_case(), lambda path: report_page(read_report(path), "", "en", "")),
    "run.json": (RUN, lambda path: worded(read_run(path))),
}
JUNK = st.binary(max_size=3) | st.sampled_from(
    [*'|",:[]{}&*-#\t\n\r\0', "null", "-1", "1e999", "nan", "[]", "{}", "*a", "<tr>", "</table>", "\ufeff", "9" * 30]
).map(str.encode)


@pytest.mark.parametrize("name", READERS)
@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 12), JUNK), max_size=2))
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, name, damages):
    (text, read), path = READERS[name], tmp_path_factory.getbasetemp() / name
    content = text.encode()
    for place, length, junk in damages:
        start = place % len(content)
        content = content[:start] + junk + content[start + length :]
    path.write_bytes(content)
    try:
        assert read(path) is not None
    except UserError as error:
        assert damages
        assert str(error).startswith(str(path))
