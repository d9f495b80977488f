"""Full depth: planted limits come back as data, with the exact bound or argument."""

import csv

import pytest

from matrix.wording.remarks import remarks
from tests.commands import assert_repro_tells_them_apart, fault, matrix, probe


@pytest.mark.whole
def test_indices_that_wrap_past_two_to_the_31_are_found_on_request(tmp_path):
    apis = ["abs", "neg", "sign", "bitwise_not", "ceil", "floor", "trunc", "round", "relu", "logical_not"]
    faults = [fault(api, "wrapped_index", when="size_above", bound=2**31) for api in apis]
    options = ["--depth=full", "--jobs=1", f"--max-elements={2**31 + 64}"]
    run = probe(tmp_path, apis, ["int8"], *options, npu={"faults": faults})
    bounds = [limit.bound for row in run.results.values() for limit in row["int8"].limits if limit.kind == "size"]
    assert len(bounds) == 10
    assert all(2**31 <= bound < 2**31 + 64 for bound in bounds)


def test_a_backward_that_fails_for_some_inputs_is_explained(tmp_path):
    faults = [fault("sum", "unsupported", when="backward")]
    run = probe(tmp_path, ["torch.nn.functional.linear"], ["fp32"], "--depth=full", npu={"faults": faults})
    assert "反向：不支持bias参数" in remarks(run.results["torch.nn.functional.linear"], run, "zh", [])


def refusing(kernel, when, bound, *dtypes):
    return fault(kernel, "unsupported", *dtypes, when=when, bound=bound)


def limits_of(run, api):
    return [limit.condition.compact for limit in run.results[f"torch.{api}"]["fp16"].limits]


@pytest.fixture(scope="module")
def with_arguments(tmp_path_factory):
    faults = [refusing("round.decimals", "abs_above", 65), refusing("median.dim", "zero_dim", None)]
    faults += [refusing("div.Tensor_mode", "rank_above", 4), refusing("div", "rank_above", 6)]
    faults += [
        refusing("div.Tensor_mode", "output_above", 5000),
        *(refusing(one, "abs_above", 80) for one in ("log1p", "exp", "acosh")),
    ]
    faults += [fault("tril", "nan_lost"), refusing("atan2", "dimensioned_broadcast", None)]
    folder = tmp_path_factory.mktemp("arguments")
    return folder, probe(
        folder,
        ["round", "median", "div", "tril", "atan2", "log1p", "exp", "acosh"],
        ["fp16"],
        "--depth=full",
        npu={"faults": faults},
    )


def test_a_limit_that_needs_an_argument_names_it(with_arguments):
    _, run = with_arguments
    assert limits_of(run, "round") == ["abs<=65 if decimals"]
    assert limits_of(run, "median") == ["rank>=1 if dim"]
    assert "带decimals参数的场景下，数值范围在[-65, 65]内" in "".join(
        remarks(run.results["torch.round"], run, "zh", [])
    )


def test_a_limit_that_needs_an_argument_does_not_hide_one_that_always_holds(with_arguments):
    expected = {"rank<=6", "rank<=4 if rounding_mode", "numel<=5000 if rounding_mode"}
    assert set(limits_of(with_arguments[1], "div")) == expected


@pytest.mark.parametrize("api", ["log1p", "exp"])
def test_a_range_is_found_where_only_one_sign_gives_a_finite_result(with_arguments, api):
    assert limits_of(with_arguments[1], api) == ["abs<=80"]


def test_a_range_is_found_though_ordinary_cases_give_nans(with_arguments):
    """Half of its sample values are negative, where it is not defined."""
    assert limits_of(with_arguments[1], "acosh") == ["abs<=80"]


def test_an_argument_that_only_makes_a_wrong_value_visible_is_not_named(with_arguments):
    assert set(limits_of(with_arguments[1], "tril")) == {"value!=NaN", "value!=Inf"}


def test_a_broadcast_limit_says_so_if_0d_operands_still_work(with_arguments):
    assert limits_of(with_arguments[1], "atan2") == ["no-broadcast-except-0d"]


def test_a_trace_hits_a_limit_only_with_its_argument(with_arguments):
    folder, _ = with_arguments
    lines = ["import torch", "x = torch.full((4,), 100.0).half()", "torch.round(x)", "torch.round(x, decimals=1)"]
    (folder / "script.py").write_text("\n".join([*lines, "torch.round(x / 2, decimals=1)"]))
    report = matrix("check", "script.py", "--against=run.json", "--trace", "--format=csv", cwd=folder, status=1).stdout
    assert [row["line"] for row in csv.DictReader(report.splitlines()) if row["severity"] == "limit"] == ["4"]


PUBLISHED = {
    "kron": (refusing("kron", "rank_above", 4), "输入最大支持4维"),
    "matmul": (refusing("matmul", "rank_above", 6), "输入最大支持6维"),
    "where": (refusing("where", "rank_above", 7), "输入最大支持7维"),
    "topk": (refusing("topk", "argument", ["sorted", False]), "不支持sorted=False场景"),
    "sum": (refusing("sum", "given", "dtype"), "不支持dtype参数"),
    "unique": (refusing("unique_dim", "", None, "float16"), "输入为fp16时，不支持dim参数"),
    "addcmul": (refusing("addcmul", "broadcast", None, "int32"), "输入为int32时，不支持广播"),
    "cummin": (fault("cummin", "through_float32", "int32"), "输入为int32时，数值范围在[-16777216, 16777216]内"),
    "tan": (refusing("tan", "abs_above", 65504, "float32", "int32"), "数值范围在[-65504, 65504]内"),
    "repeat_interleave": (refusing("repeat_interleave", "output_above", 2**22 - 1), "元素个数不超过4194303"),
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    plan = {"faults": [planted for planted, _ in PUBLISHED.values()]}
    return probe(tmp_path_factory.mktemp("published"), PUBLISHED, ["fp16", "fp32", "int32"], "--depth=full", npu=plan)


@pytest.mark.parametrize("api", PUBLISHED)
def test_the_limits_that_the_vendor_publishes_come_back(published, api):
    _, *limits = (
        line for line in remarks(published.results[f"torch.{api}"], published, "zh", []) if "未验证" not in line
    )
    assert [PUBLISHED[api][1] in line for line in limits] == [True], limits


@pytest.mark.slow
def test_a_crash_on_an_edge_input_costs_the_cell_nothing_else(tmp_path):
    faults = [fault("sin", "segfault", when="rank_above", bound=6), refusing("sin", "empty", None)]
    faults += [fault("cos", "dead_queue", when="backward")]
    cell = probe(tmp_path, ["sin"], ["fp32"], "--depth=full", npu={"faults": faults}).results["torch.sin"]["fp32"]
    assert [(limit.condition.compact, limit.status) for limit in cell.limits] == [
        ("rank<=6", "crash"),
        ("numel>=1", "limited"),
    ]
    assert (cell.status, cell.listed, cell.backward.status, cell.largest) == ("crash", True, "crash", 1 << 23)
    assert_repro_tells_them_apart(tmp_path, "sin", faults)
    assert "torch.sin" in matrix("show", "aten::sin", "--run=run.json", cwd=tmp_path).stdout
    assert "torch.sin" in matrix("show", "aclnnSin", "--run=run.json", cwd=tmp_path).stdout
    assert ",crash,crash,rank<=6; numel>=1," in matrix("export", "run.json", cwd=tmp_path).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("api", "planted"),
    [
        ("torch.nn.Conv2d", fault("convolution", "wrong")),
        ("torch.optim.Adam", fault("addcdiv_", "unsupported")),
        ("torch.randn", fault("randn", "wrong")),
        ("torch.distributions.Normal.cdf", fault("erf", "wrong")),
    ],
)
def test_repros_of_other_kinds_of_api(tmp_path, api, planted):
    probe(tmp_path, [api], ["fp32"], npu={"faults": [planted]})
    assert_repro_tells_them_apart(tmp_path, api, [planted])
