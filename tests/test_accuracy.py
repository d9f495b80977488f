"""`accuracy`: real kernels through each pathway, planted faults, and mistakes in a plan."""

import csv
import shlex
import shutil
import sys
from importlib.util import find_spec

import pytest
import yaml

from matrix.storage.reports import read_report
from tests.commands import ROOT, fault, matrix, snapshot

PLANS = ROOT / "tests" / "plans"


def planned(name, golden="torch.abs", dtypes=("fp32",), shapes=([1040],), **fields):
    entry = {"name": name, "implementation": {"python": f"{PLANS}/kernels.py:{name}"}, "golden": golden}
    return entry | {"dtypes": list(dtypes), "cases": [{"shape": shape} for shape in shapes]} | fields


def program(mode, **fields):
    command = [sys.executable, str(PLANS / "program.py"), mode]
    return planned(f"program_{mode}", "numpy.negative", ["bf16"], implementation={"exec": command}, **fields)


def run(folder, operators, *options, status=0, **variables):
    (folder / "plan.yaml").write_text(yaml.safe_dump({"operators": operators}))
    matrix("accuracy", "plan.yaml", "--out=out", *options, cwd=folder, status=status, **variables)
    return read_report(folder / "out" / "report.json")


def outcomes(report):
    return {(case.op, case.case_id): case.outcome for case in report.cases}


@pytest.mark.slow
def test_the_example_plan_passes_through_real_pathways(tmp_path):
    if not shutil.which("c++"):
        pytest.skip("the example's kernels need a C++ compiler")
    matrix("accuracy", ROOT / "data/plans/example.yaml", "--out=out", cwd=tmp_path)
    rows = list(csv.DictReader((tmp_path / "out/report.csv").read_text().splitlines()))
    assert ",".join(rows[0]).startswith("op,kind,pathway,dtype,case_id,shape,result,max_diff,mean_diff,time_ms,note")
    assert [row["result"] for row in rows] == ["PASS"] * 49
    pathways = {row["op"]: row["pathway"] for row in rows}
    assert (pathways.pop("add"), pathways.pop("sparse_gemm")) == ("PyTorch(Python)", "Bin(exec)")
    assert list(pathways.values()) == ["PyTorch(.so)"] * 6
    assert all(len(row["time_ms"].replace(".", "").lstrip("0")) == 3 for row in rows if float(row["time_ms"]) < 1000)
    page = (tmp_path / "out/report.md").read_text()
    for part in (
        "数据来源：在cpu上实测",
        "## 总览",
        "## 算子级汇总",
        "### abs (elementwise, fp32)",
    ):
        assert part in page
    assert "|8|49|49|0|100.0%|" in page.replace(" ", "")


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    operators = [
        *map(planned, ("tail_bug", "one_nan", "wrong_shape", "narrowed", "slightly_off", "hanging", "raising")),
        planned("row_tail_bug", shapes=[[8, 35]]),
        planned("accumulating_in_half", "torch.matmul", ["fp16"], cases=[{"shapes": [[16, 1024], [1024, 16]]}]),
        planned("crashing", shapes=[[1040], [10]]),
        planned("tolerant", implementation={"python": f"{PLANS}/kernels.py:slightly_off"}, standard={"rtol": 0.01}),
        planned("broken_golden", "torch.matmul", implementation={"api": "torch.abs"}),
        *map(program, ("sound", "crash", "hang", "refuse", "lazy", "short")),
    ]
    return folder, run(folder, operators, "--timeout=3", status=1)


@pytest.mark.parametrize(
    ("name", "cause"),
    {
        "tail_bug": "values",
        "accumulating_in_half": "precision",
        "slightly_off": "precision",
        "one_nan": "not_finite",
        "wrong_shape": "shape",
        "narrowed": "dtype",
        "crashing": "crash",
        "hanging": "timeout",
        "raising": "error",
        "tolerant": None,
        "broken_golden": "not_run",
        "program_sound": None,
        "program_crash": "crash",
        "program_hang": "timeout",
        "program_refuse": "error",
        "program_lazy": "error",
        "program_short": "shape",
    }.items(),
)
def test_each_fault_fails_with_its_cause(faulty, name, cause):
    assert outcomes(faulty[1])[name, "C1"].cause == cause


def test_a_failure_says_where_and_how_to_rerun(faulty):
    folder, report = faulty
    found, page = outcomes(report), (folder / "out/report.md").read_text()
    assert "位于最后16个元素" in page
    assert "位于每行的最后3个元素" in page
    assert found["one_nan", "C1"].location.worst == (5,)
    assert (found["crashing", "C1"].pathway, found["crashing", "C2"].cause) == ("PyTorch(Python)", None)
    assert "⚠ PARTIAL" in page
    assert "<script>" not in page

    command = next(line for line in page.splitlines() if "--op=tail_bug" in line)
    matrix(*shlex.split(command)[3:], cwd=folder, status=1)
    (again,) = read_report(folder / "rerun/report.json").cases
    assert (again.outcome.max_diff, again.outcome.location) == (
        found["tail_bug", "C1"].max_diff,
        found["tail_bug", "C1"].location,
    )
    said = matrix("accuracy", "plan.yaml", "--out=out", "--op=tail_bug", cwd=folder, status=2).stderr
    assert "holds more cases" in said


def test_the_site_page_plots_every_case(faulty, tmp_path):
    shutil.copytree(faulty[0] / "out", tmp_path / "data/reports/faulty")
    matrix("render", cwd=tmp_path)
    page = (tmp_path / "site_src/en/reports/faulty.md").read_text()
    assert (page.count('class="fail"'), page.count("<circle")) == (16, 3)
    assert "in the last 16 elements" in page


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [3, pytest.param(100, marks=pytest.mark.whole)])
def test_sound_kernels_pass_on_every_seed(tmp_path, seeds):
    """Each case draws from a seed of its own."""
    every = ["bf16", "fp16", "fp32", "fp64"]
    operators = [
        planned("sequential_sum", "torch.sum", every[2:], [[1024], [256, 512]] * seeds, attrs={"dim": -1}),
        planned("backwards_matmul", "torch.matmul", every, [[256, 256]] * seeds, inputs=2),
        planned("plain_softmax", "torch.softmax", every[:3], [[64, 333]] * seeds, attrs={"dim": 1}, range=[-8, 8]),
        planned("last_of_ties", "torch.topk", ["bf16", "int8"], [[4, 500]] * seeds, attrs={"k": 9}),
    ]
    report = run(tmp_path, operators)
    assert len(report.cases) == 13 * seeds
    assert {case.outcome.rule for case in report.cases} >= {"relative", "cpu_error", "exact"}


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_built_in_apis_on_generated_cases(tmp_path, framework):
    api, families = f"{framework}.masked_select", ["Aligned", "unaligned", "tiny", "large", "high_rank"]
    entry = planned(
        "select", api, ["fp32", "int32"], [], implementation={"api": api}, generate=families, standard="CANN"
    )
    report = run(tmp_path, [entry | {"inputs": [{}, {"dtype": "bool"}]}])
    assert len(report.cases) == 16
    assert {case.outcome.pathway for case in report.cases} == {
        "PyTorch(API)" if framework == "torch" else "Paddle(API)"
    }


@pytest.mark.slow
def test_on_a_device_the_report_names_it_and_any_fallback(tmp_path):
    operators = [
        planned(name, f"torch.{name}", implementation={"api": f"torch.{name}"}) for name in ("sin", "cos", "exp")
    ]
    plan = {"faults": [fault("sin", "fallback"), fault("cos", "dead_queue")]}
    found = outcomes(run(tmp_path, operators, "--device=npu", npu=plan, status=1))
    assert (found["sin", "C1"].host_operators, found["cos", "C1"].cause, found["exp", "C1"].cause) == (
        ("aten::sin",),
        "crash",
        None,
    )
    assert "在npu上实测：Atlas A2" in (tmp_path / "out/report.md").read_text()


@(pytest.mark.triton if find_spec("triton") else pytest.mark.whole)
def test_a_real_triton_kernel(tmp_path):
    """Where Triton is not installed, `make test-all` puts it in build/triton."""
    operators = [
        planned(
            name,
            "torch.add",
            ["fp16"],
            [[10000]],
            implementation={"python": f"{PLANS}/triton_kernel.py:{name}"},
            inputs=2,
        )
        for name in ("add", "add_without_launching")
    ]
    report = run(tmp_path, operators, TRITON_INTERPRET="1", PYTHONPATH=str(ROOT / "build" / "triton"))
    assert [case.outcome.pathway for case in report.cases] == ["PyTorch(triton, interpreted)", "PyTorch(Python)"]


PLAN = """\
operators:
  - name: abs
    implementation: {api: torch.abs}
    golden: torch.abs
    dtypes: [fp32]
    cases:
      - shape: [4]
      - shape: [8]
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("golden:", "goldn:", ":4: Object contains unknown field `goldn`"),
        ("fp32", "fp33", ":5: dtypes[0]: unknown dtype 'fp33'"),
        ("[8]", "[8, x]", ":8: shape: Expected `int`"),
        ("shape: [8]", "{shape: [8], range: [1, -1]}", ":8: cases[1].range: write [low, high]"),
        ("shape: [8]", "note: no shape", ":8: cases: Give either"),
        ("    cases:", "    standard: can\n    cases:", ":6: standard: Invalid enum value 'can'"),
        ("    cases:", "    generate: [huge]\n    cases:", ":6: generate: Invalid enum value 'huge'"),
        ("{api: torch.abs}", "{python: 'mine.py:f'}", ":3: implementation.python: there is no file"),
        ("{api: torch.abs}", "{library: mine.so}", ":3: implementation: `library` goes with"),
        ("{api: torch.abs}", "{exec: [./nothing]}", ":3: exec: there is no program"),
        (
            "golden: torch.abs",
            "golden: torch.absolut",
            ":4: golden: torch has no function 'absolut'. Did you mean absolute",
        ),
        ("operators:", "build: [[python, -c, 'exit(3)']]\noperators:", ":1: build: python exited with status 3"),
    ],
)
def test_a_typo_gets_its_file_line_and_field(tmp_path, old, new, told):
    (tmp_path / "plan.yaml").write_text(PLAN.replace(old, new))
    assert f"plan.yaml{told}" in matrix("accuracy", "plan.yaml", "--out=out", cwd=tmp_path, status=2).stderr
    assert list(snapshot(tmp_path)) == [tmp_path / "plan.yaml"]
