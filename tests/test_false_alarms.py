"""Sound devices get no finding."""

import json
import random
import re

import pytest

from matrix.model.cells import FAILS
from matrix.model.dtypes import ON_REQUEST
from tests.commands import ROOT, probe, published_apis, statuses

# Sparse and quantised tensors, generators, DLPack, loading (from a package too), fused RNN cells, an allocator for
# storages and lazy buffers; and the two methods that torch itself allows on the CPU only.
SIMULATOR_LACKS = (
    r"[._]sparse|_indices$|Tensor\.(indices|values)$|quantize|SparseAdam|int_repr|q_scale|qscheme|Generator|from_dlpack"
    r"|nn\.(GRU|LSTM)|torch\.(gru|lstm|load)|storage_type|Lazy\w+Norm|UninitializedBuffer|Tensor\.(apply_|map_)"
    r"|Storage\b|package\.\w+\.(save|load)_pickle"
)
# gloo really does send a transposed input in the order of its memory, with no error.
GLOO_MISREADS_VIEWS = ("torch.distributed.scatter", "torch.distributed.reduce_scatter")


@pytest.fixture(scope="module")
def cpu(tmp_path_factory):
    return probe(tmp_path_factory.mktemp("cpu"))


def needs_an_accelerator(cell):
    return cell.reason == "unavailable" and cell.message.startswith("it needs an accelerator")


def findings(run):
    return {
        (api, dtype): cell
        for api, row in run.results.items()
        for dtype, cell in row.items()
        if cell.status not in ("supported", "not_applicable")
        and cell.reason != "no_probe"
        and not needs_an_accelerator(cell)
    }


@pytest.mark.slow
def test_the_cpu_has_no_finding(cpu):
    assert findings(cpu) == {}


@pytest.mark.slow
def test_every_published_api_has_a_call_that_succeeds(cpu):
    apis = published_apis()
    assert len(apis) == 356
    assert [api for api in apis if not any(cell.listed and cell.cases for cell in cpu.results[api].values())] == []


@pytest.mark.slow
def test_a_public_name_without_a_probe_is_untested(cpu):
    assert cpu.results["torch.cudnn_convolution"][""].reason == "no_probe"
    assert "torch.float32" not in cpu.results


@pytest.mark.slow
@pytest.mark.parametrize(
    ("api", "dtype"), [("linspace", "bool"), ("sort", "complex64"), ("softmax", "int32"), ("mm", "bool")]
)
def test_shortcuts_in_samples_do_not_make_a_dtype_look_supported(cpu, api, dtype):
    assert cpu.results[f"torch.{api}"][dtype].status == "not_applicable"


@pytest.mark.slow
def test_a_dtype_that_the_cpu_takes_in_some_modes_is_marked(cpu):
    assert [dtype for dtype, cell in cpu.results["torch.cdist"].items() if cell.partial] == ["bf16", "fp16"]
    assert not any(cell.partial for cell in cpu.results["torch.as_strided"].values())


def alarms(run, cpu):
    """Statuses other than the CPU's, and any limit or failing backward."""
    return {
        (api, dtype): cell
        for api, row in run.results.items()
        for dtype, cell in row.items()
        if not (cell.status in ("unsupported", "untested") and re.search(SIMULATOR_LACKS, api))
        and not (cell.reason == "unavailable" and "2 cards" in cell.message)
        and not (needs_an_accelerator(cpu.results[api][dtype]) and cell.status in ("supported", "untested"))
        and not (api in GLOO_MISREADS_VIEWS and [limit.kind for limit in cell.limits] == ["layout"])
        and (cell.status != cpu.results[api][dtype].status or (cell.backward and cell.backward.status in FAILS))
    }


def drawn(cpu, count):
    return random.Random(0).sample(sorted(cpu.results), count)


NOISY = {"noisy": True}  # it rounds, sums and breaks ties in its own way


@pytest.mark.slow
def test_the_sound_simulated_device_agrees_with_the_cpu(cpu, tmp_path):
    assert alarms(probe(tmp_path, published_apis() + drawn(cpu, 150), npu=NOISY), cpu) == {}


def test_full_depth_finds_nothing_on_a_sound_device(tmp_path):
    inventory = json.loads((ROOT / "data/inventory/torch-2.13.0.json").read_text())
    apis, dtypes = random.Random(0).sample(sorted(inventory["apis"]), 20), ["bf16", "fp32", "int64", "complex64"]
    on_cpu = probe(tmp_path, apis, dtypes, out="cpu.json")
    run = probe(tmp_path, apis, dtypes, "--depth=full", npu=NOISY)
    assert findings(on_cpu) == alarms(run, on_cpu) == {}
    assert sum(bool(cell.backward and cell.largest) for row in run.results.values() for cell in row.values()) > 15


@pytest.mark.slow
@pytest.mark.parametrize("plan", [None, NOISY], ids=["cpu", "simulated"])
def test_full_depth_finds_nothing_in_any_dtype(cpu, tmp_path, plan):
    run = probe(tmp_path, drawn(cpu, 60), [], "--depth=full", npu=plan)
    assert alarms(run, cpu) == {}
    assert sum(bool(cell.backward and cell.largest) for row in run.results.values() for cell in row.values()) > 100


@pytest.mark.whole
@pytest.mark.parametrize("plan", [None, NOISY], ids=["cpu", "simulated"])
def test_full_depth_finds_nothing_in_any_api(cpu, tmp_path, plan):
    assert alarms(probe(tmp_path, [], [], "--depth=full", npu=plan), cpu) == {}


def test_a_backward_that_cannot_be_judged_is_not_said_to_be_missing(tmp_path):
    """bf16 has too few values to fill the larger cases without ties."""
    run = probe(tmp_path, ["torch.nn.*[mM]ax*[pP]ool3d*"], ["bf16"], "--depth=full")
    backward = {str(row["bf16"].backward.status) for row in run.results.values() if "bf16" in row}
    assert backward == {"supported", "untested"}


def test_dtypes_on_request(tmp_path):
    run = probe(tmp_path, ["clone", "add", "rand", "cat", "sum"], ON_REQUEST)
    assert set(statuses(run).values()) == {"supported", "not_applicable"}
    assert all(run.results["torch.clone"][dtype].listed for dtype in ON_REQUEST)


def test_a_float_reference_is_not_asked_for_integers_that_it_would_round(tmp_path):
    """The CPU's `max_pool1d` takes no integers, so the reference for them is computed in fp64."""
    run = probe(tmp_path, ["torch.max_pool1d"], ["int64"], "--depth=full", npu=NOISY)
    cell = run.results["torch.max_pool1d"]["int64"]
    assert (cell.status, cell.device_only) == ("supported", True)
