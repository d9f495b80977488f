"""Sound devices get no finding."""

import pytest

from matrix.model.dtypes import ON_REQUEST
from tests.commands import probe, published_apis, statuses

SIMULATOR_LACKS = ("torch.sparse_", "torch.quantize_", "torch.Generator", "torch.from_dlpack", "torch.load")


@pytest.fixture(scope="module")
def cpu(tmp_path_factory):
    return probe(tmp_path_factory.mktemp("cpu"))


def test_the_cpu_has_no_finding(cpu):
    odd = {
        (api, dtype): cell
        for api, row in cpu.results.items()
        for dtype, cell in row.items()
        if cell.status not in ("supported", "not_applicable") and cell.reason != "no_probe"
    }
    assert odd == {}


def test_every_published_api_has_a_call_that_succeeds(cpu):
    apis = published_apis()
    assert len(apis) == 356
    assert [api for api in apis if not any(cell.listed and cell.cases for cell in cpu.results[api].values())] == []


def test_a_public_name_without_a_probe_is_untested(cpu):
    assert cpu.results["torch.cudnn_convolution"][""].reason == "no_probe"
    assert "torch.float32" not in cpu.results


@pytest.mark.parametrize(
    ("api", "dtype"), [("linspace", "bool"), ("sort", "complex64"), ("softmax", "int32"), ("mm", "bool")]
)
def test_shortcuts_in_samples_do_not_make_a_dtype_look_supported(cpu, api, dtype):
    assert cpu.results[f"torch.{api}"][dtype].status == "not_applicable"


def test_a_dtype_that_the_cpu_takes_in_some_modes_is_marked(cpu):
    assert [dtype for dtype, cell in cpu.results["torch.cdist"].items() if cell.partial] == ["bf16", "fp16"]
    assert not any(cell.partial for cell in cpu.results["torch.as_strided"].values())


@pytest.mark.parametrize(
    "plan",
    [
        pytest.param({"noisy": True}, id="own rounding and ties"),
        pytest.param({}, id="plain", marks=pytest.mark.whole),
    ],
)
def test_the_sound_simulated_device_agrees_with_the_cpu(cpu, tmp_path, plan):
    expected, found = statuses(cpu), statuses(probe(tmp_path, npu=plan))
    assert found.keys() == expected.keys()
    differing = {key: status for key, status in found.items() if status != expected[key]}
    lacking = {
        key for key, status in differing.items() if status == "unsupported" and key[0].startswith(SIMULATOR_LACKS)
    }
    assert {key: differing[key] for key in differing.keys() - lacking} == {}


def test_dtypes_on_request(tmp_path):
    run = probe(tmp_path, ["clone", "add", "rand", "cat", "sum"], ON_REQUEST)
    assert set(statuses(run).values()) == {"supported", "not_applicable"}
    assert all(run.results["torch.clone"][dtype].listed for dtype in ON_REQUEST)
