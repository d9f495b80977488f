"""The vendor's real torch_npu over the stand-in for CANN: setting it up, probing it, and predicting with it."""

import json
import random
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import pytest

from matrix.emulator.cache import torch_version
from matrix.emulator.predicting import emulation_variable
from matrix.model.errors import UserError
from matrix.storage.runs import read_run
from tests.commands import ROOT, environment, matrix, published_apis, selecting, statuses

CACHE = ROOT / "build" / "cache"


@pytest.fixture(scope="module")
def emulator():
    """The variable that points commands to the emulator of `make setup-emulator`."""
    try:
        torch_version()
    except UserError as error:
        pytest.skip(str(error))
    if not list(CACHE.glob("*/*/wheel")):
        pytest.skip("the emulator needs `make setup-emulator`")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(CACHE))
        yield


def predict(folder, apis, dtypes, *options, chip="A2", out="prediction.json"):
    matrix("predict", "--chip", chip, "--out", out, *selecting(apis, dtypes), *options, cwd=folder)
    return read_run(folder / out)


def probe_emulated(folder, apis, dtypes, *options, out="run.json"):
    arguments = ["--device=npu", "--depth=smoke", "--out", out, *selecting(apis, dtypes), *options]
    matrix("probe", *arguments, cwd=folder, **emulation_variable("A2"))
    return read_run(folder / out)


@pytest.fixture(scope="module")
def predicted(emulator, tmp_path_factory):
    apis = ["abs", "exp", "nonzero", "unique", "bincount", "equal", "hypot", "mm", "matmul", "channel_shuffle"]
    apis += [
        "torch.Tensor.double",
        "torch.Tensor.float",
        "torch.nn.LSTM",
        "torch.Tensor.__setitem__",
        "torch.nn.functional.conv2d",
    ]
    return predict(tmp_path_factory.mktemp("predicted"), apis, ["bf16", "fp32", "int32"])


@pytest.mark.parametrize(
    ("api", "dtype", "status"),
    [
        ("abs", "fp32", "supported"),
        ("exp", "int32", "unsupported"),
        ("hypot", "fp32", "fallback"),
        ("Tensor.double", "fp32", "downcast"),
        ("Tensor.float", "bf16", "limited"),
        ("Tensor.__setitem__", "bf16", "supported"),
        ("mm", "bf16", "supported"),
        ("matmul", "bf16", "limited"),
        ("matmul", "int32", "unsupported"),
        ("nn.functional.conv2d", "bf16", "supported"),
        ("nn.LSTM", "fp32", "untested"),
        # torch_npu reads a shape or a value back in these.
        ("nonzero", "fp32", "supported"),
        ("unique", "int32", "supported"),
        ("bincount", "int32", "supported"),
        ("equal", "fp32", "supported"),
    ],
)
def test_status(predicted, api, dtype, status):
    assert statuses(predicted)[f"torch.{api}", dtype] == status


def test_the_evidence_is_the_chain_and_the_list_that_decided(predicted):
    refused, working = predicted.results["torch.exp"]["int32"], predicted.results["torch.exp"]["fp32"]
    assert refused.chain == working.chain == "aten::exp → aclnnExp"
    assert refused.message.startswith("aclnnExp refuses `self` in int32, by its C++. It takes bf16, fp16, fp32")
    assert (working.backward.status, working.backward.chain) == ("supported", "aten::mul.Tensor → aclnnMul")
    assert [limit.condition.compact for limit in predicted.results["torch.channel_shuffle"]["fp32"].limits] == [
        "rank<=7"
    ]
    layout = predicted.results["torch.Tensor.float"]["bf16"].limits[0]
    assert layout.condition.compact == "memory_format!=torch.channels_last"
    assert predicted.results["torch.nn.LSTM"]["fp32"].reason == "no_facts"


@pytest.mark.slow
def test_a_page_that_is_narrower_than_the_code_refuses_nothing(emulator, tmp_path):
    found = statuses(predict(tmp_path, ["erf", "cos", "tan_"], ["bf16", "int8"], chip="950", out="950.json"))
    assert found["torch.erf", "bf16"] == found["torch.cos", "bf16"] == "supported"
    assert found["torch.tan_", "int8"] == "not_applicable"  # Its list has int8, but the result would not fit.
    found = statuses(predict(tmp_path, ["cumsum", "gcd", "torch.linalg.vector_norm"], ["fp64", "int8", "bool"]))
    assert (found["torch.cumsum", "bool"], found["torch.linalg.vector_norm", "fp64"]) == ("supported", "untested")
    assert found["torch.gcd", "int8"] == "unsupported"  # Its page lists int8, and its C++ refuses two of them.


def test_the_rules_of_the_whole_chip(predicted):
    rules = {rule.condition.compact: rule.status for rule in predicted.rules}
    assert (rules["rank<=8"], rules["no-cast-to-fp64"]) == ("limited", "downcast")


@pytest.mark.slow
def test_one_refused_memory_format_is_named(emulator, tmp_path):
    cell = predict(tmp_path, ["torch.Tensor.to"], ["fp32"]).results["torch.Tensor.to"]["fp32"]
    assert [limit.condition.compact for limit in cell.limits] == ["memory_format!=torch.channels_last"]


@pytest.mark.slow
def test_narrower_indices_are_only_a_limit_of_a_pooling(emulator, tmp_path):
    apis = ["torch.nn.functional.max_pool3d", "torch.nn.MaxPool3d"]
    cells = [row["fp32"] for row in predict(tmp_path, apis, ["fp32"]).results.values()]
    assert all(cell.listed and cell.limits[0].status == "downcast" for cell in cells)


@pytest.mark.slow
def test_two_predictions_write_the_same_bytes(emulator, tmp_path):
    apis = random.Random(0).sample(published_apis(), 60)
    for jobs in (1, 2):
        predict(tmp_path, apis, [], f"--jobs={jobs}", chip="950", out=f"{jobs}.json")
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()


@pytest.mark.slow
def test_the_adapter_on_the_vendors_code(emulator, tmp_path):
    """`inv` and `inv_ex` reach one operator, which warns of its fallback only once."""
    apis = ["exp", "torch.linalg.inv", "torch.linalg.inv_ex", "torch.Tensor.double", "torch.nn.Module.to"]
    run = probe_emulated(tmp_path, apis, ["fp32", "int32"], "--jobs=1")
    found = statuses(run)
    assert found["torch.linalg.inv", "fp32"] == found["torch.linalg.inv_ex", "fp32"] == "fallback"
    assert (found["torch.exp", "fp32"], found["torch.exp", "int32"]) == ("supported", "unsupported")
    assert "161002" in run.results["torch.exp"]["int32"].message
    assert (found["torch.Tensor.double", "fp32"], found["torch.nn.Module.to", ""]) == ("downcast", "supported")
    versions = run.environment.versions
    assert versions["torch_npu"].startswith(run.environment.version)
    assert (versions["CANN"], versions["driver"]) == ("9.0.0", "25.5.0")
    assert run.environment.chip == run.environment.product == "emulated"
    alone = probe_emulated(tmp_path, ["torch.linalg.inv_ex"], ["fp32"], out="alone.json")
    assert alone.results["torch.linalg.inv_ex"]["fp32"] == run.results["torch.linalg.inv_ex"]["fp32"]


@pytest.mark.slow
def test_the_emulated_device_gives_the_cpus_values(emulator, tmp_path):
    run = probe_emulated(tmp_path, random.Random(1).sample(published_apis(), 80), ["fp32"])
    assert [api for api, row in run.results.items() if any(cell.reason == "values" for cell in row.values())] == []
    assert list(statuses(run).values()).count("supported") > 50


@pytest.mark.slow
@pytest.mark.parametrize("model", ["small", pytest.param("qwen", marks=pytest.mark.whole)])
def test_a_model_trains_with_the_cpus_losses(emulator, model):
    script, variables = ROOT / "tests/models/emulated.py", environment(**emulation_variable("A2"))
    done = subprocess.run([sys.executable, script, model], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["npu"] == pytest.approx(found["cpu"], rel=1e-5 if model == "small" else 2e-3)
    assert found["cpu"][2] < found["cpu"][0]
    assert "aclnnFlashAttentionScoreGrad" in found["kernels"]


def test_setting_up_again_changes_nothing_and_installs_nothing(emulator, tmp_path):
    matrix("emulator", "setup", cwd=tmp_path)
    before = {path: path.stat().st_mtime_ns for path in CACHE.glob("*/*/*")}
    assert "is ready" in matrix("emulator", "setup", cwd=tmp_path, CC="no-such-compiler").stderr
    assert {path: path.stat().st_mtime_ns for path in CACHE.glob("*/*/*")} == before
    assert find_spec("torch_npu") is None


@pytest.mark.slow
def test_a_wheel_file_needs_no_index(emulator, tmp_path):
    unpacked = next(CACHE.glob("*/*/wheel"))
    name = next(unpacked.glob("*.dist-info")).stem
    with zipfile.ZipFile(wheel := tmp_path / f"{name}-py3-none-any.whl", "w") as archive:
        for file in unpacked.rglob("*"):
            if file.is_file() and not {"__pycache__", "bin"} & {*file.relative_to(unpacked).parts}:
                archive.write(file, file.relative_to(unpacked))
    offline = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PIP_NO_INDEX": "1"}
    matrix("emulator", "setup", "--wheel", wheel, cwd=tmp_path, **offline)
    matrix("predict", "--chip=A2", "--out=one.json", *selecting(["exp"], ["fp32"]), cwd=tmp_path, **offline)
    assert statuses(read_run(tmp_path / "one.json")) == {("torch.exp", "fp32"): "supported"}


def with_torch(folder, version, cuda=None):
    """The variables for a torch of which only the version file exists, and an empty cache."""
    (folder / "torch").mkdir()
    (folder / "torch/__init__.py").touch()
    (folder / "torch/version.py").write_text(f"__version__ = {version!r}\ncuda = {cuda!r}\n")
    return {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache"), "PIP_NO_INDEX": "1"}


@pytest.mark.skipif(sys.platform != "linux", reason="the emulator refuses any other system first")
@pytest.mark.parametrize(
    ("command", "torch", "compiler", "told"),
    [
        ("predict --chip H100", ("2.13.0+cpu",), "true", "Name A2, A3, 950 or 310P"),
        ("predict --chip Ascend910B", ("2.13.0+cpu",), "true", "cannot predict for the chip"),
        ("predict --chip Ascend910B9", ("2.13.0+cpu",), "true", "cannot predict for the chip"),
        ("predict --chip a2", ("2.13.0+cu130", "13.0"), "true", "Install the CPU build"),
        ("emulator setup", ("2.7.1",), "true", "needs 2.9.0 or newer"),
        ("emulator setup", ("2.13.0",), "no-such-compiler", "there is no C compiler"),
        ("emulator setup", ("9.0.0",), "true", "pip could not get torch_npu for torch 9.0.0"),
        ("emulator setup --wheel nothing.whl", ("2.13.0",), "true", "there is no file nothing.whl"),
        ("emulator setup --wheel torch/version.py", ("2.13.0",), "true", "is no wheel of torch_npu 2.13.0"),
    ],
)
def test_bad_input_says_what_to_do(tmp_path, command, torch, compiler, told):
    variables = with_torch(tmp_path, *torch) | {"CC": compiler}
    assert told in matrix(*command.split(), cwd=tmp_path, status=2, **variables).stderr
    assert not list(tmp_path.glob("cache/*/*/*"))
