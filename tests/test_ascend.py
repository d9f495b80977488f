"""The Ascend adapter, against the simulated torch_npu."""

import json
from pathlib import Path

import pytest

from matrix.model.products import product_of
from tests.commands import fault, matrix, probe, snapshot, statuses
from tests.records import A2


@pytest.mark.parametrize(
    ("soc", "product"),
    [
        ("Ascend910B", "Atlas 训练系列产品"),
        ("Ascend910ProB", "Atlas 训练系列产品"),
        ("Ascend910B2C", A2),
        ("Ascend910B4-1", A2),
        ("Ascend910_9362", "Atlas A3 训练系列产品/Atlas A3 推理系列产品"),
        ("Ascend910_9589", "Ascend 950PR/Ascend 950DT"),
        ("Ascend950DT_9591", "Ascend 950PR/Ascend 950DT"),
        ("Ascend310P3", "Atlas 推理系列产品"),
        ("Ascend310B4", "Atlas 200I/500 A2 推理产品"),
        ("Ascend999", "Ascend999"),
    ],
)
def test_soc_names_the_product(soc, product):
    assert product_of(soc) == product


def test_default_files_record_the_environment(tmp_path):
    matrix(
        "probe",
        "--device=npu",
        "--api=torch.scatter_reduce",
        "--depth=smoke",
        "--product=Atlas 800T A2",
        cwd=tmp_path,
        npu={},
    )
    files = {path.parent.name: path for path in snapshot(tmp_path)}
    assert files.keys() == {"runs", "inventory"}
    assert files["runs"].name.endswith("-npu-Ascend910B4.json")
    assert '"torch.absolute":{"alias_of":"torch.abs","takes_tensor":true}' in files["inventory"].read_text()
    assert '"hf32":"off"' in files["runs"].read_text()
    shown = matrix("show", "scatter_reduce", cwd=tmp_path).stdout
    for fact in ("Atlas 800T A2 (Ascend910B4)", "CANN 8.5.0", "driver 25.5.0", "Ascend/op-plugin", "not measured"):
        assert fact in shown
    assert "  fallback" not in shown  # read in the source, so never given as a measured status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plan", "device", "told"),
    [
        ({"missing_cann": True}, "npu", "source set_env.sh"),
        ({"cards": 0}, "npu", "ASCEND_RT_VISIBLE_DEVICES"),
        ({}, "npu:3", "there is no npu:3"),
        ({"faults": [fault("*", "wrong")]}, "npu", "is down"),
        ({"faults": [fault("*", "broken_install")]}, "npu", "Install the kernels package"),
        ({"compiler_error": "EC0010: Failed to import Python module"}, "npu", "CANN 8.2 needs NumPy below 2"),
    ],
)
def test_an_unusable_device_is_explained(tmp_path, plan, device, told):
    assert told in matrix("probe", f"--device={device}", cwd=tmp_path, npu=plan, status=2).stderr
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(("honours", "jobs"), [(True, 1), (False, 2)])
def test_one_warning_marks_every_cell_that_reaches_the_operator(tmp_path, honours, jobs):
    faults = [fault("log_", "fallback"), fault("max.dim", "fallback"), fault("gcd", "unnamed_fallback", "int32")]
    faults += [fault("add", "fallback"), fault("tril_indices", "fallback")]  # the canary hears of `add` first
    run = probe(
        tmp_path,
        ["log", "log_", "logsumexp", "max", "amax", "gcd", "gcd_", "add", "tril_indices"],
        ["fp32", "fp64", "int32", "int64"],
        f"--jobs={jobs}",
        npu={"faults": faults, "honours_fallback_switch": honours},
        TORCH_NPU_FALLBACK_CPU_DISABLE="1",
        TORCH_NPU_WARNING_DISABLE="1",
        RANK="3",
    )
    marked = {(api.removeprefix("torch."), d) for (api, d), status in statuses(run).items() if status == "fallback"}
    assert marked == {
        *((api, dtype) for api in ("logsumexp", "max", "add") for dtype in ("fp32", "fp64", "int32", "int64")),
        *[("log_", "fp32"), ("log_", "fp64"), ("gcd", "int32"), ("tril_indices", "int32"), ("tril_indices", "int64")],
    }
    assert run.results["torch.logsumexp"]["fp64"].host_operators == ("aten::log_",)


def test_a_chip_that_saturates_is_not_called_wrong_for_it(tmp_path):
    run = probe(tmp_path, ["log", "sqrt", "exp", "div"], ["fp16", "fp32", "int32"], npu={"soc": "Ascend310P3"})
    assert set(statuses(run).values()) == {"supported"}
    assert "saturates by design" in matrix("show", "log", "--run=run.json", cwd=tmp_path).stdout


@pytest.fixture(scope="module")
def older_release(tmp_path_factory):
    """A run on a build that patches torch, and whose only silent kernel of those that vary is `std`."""
    folder = tmp_path_factory.mktemp("older")
    (folder / "lib").mkdir()
    (folder / "lib/libtorch_npu.so").write_bytes(b"\0_ZN2at4_ops14std_correction4callERKNS_6TensorE\0")
    plan = {"patches": True, "library_folder": str(folder), "variables": str(folder / "variables.json")}
    apis = [*PATCHED, "scatter_reduce", "var", "std", "isin"]
    users_own = {"ACL_OP_INIT_MODE": "2", "TORCH_NPU_LEGACY_IMPL_LIST": "randomness", "TE_PARALLEL_COMPILER": "8"}
    return probe(folder, apis, ["fp32"], "--jobs=1", npu=plan, **users_own), folder


PATCHED = {
    "torch.nn.Softsign": "wrong",
    "torch.nn.functional.tanhshrink": "wrong",
    "torch.nn.Tanhshrink": "wrong",  # It calls the patched function.
    "torch.cosh": "wrong",
    "torch.Tensor.sinh": "wrong",
    "torch.nn.Tanh": "unsupported",
    "torch.sinh": "supported",
    "torch.nn.LSTM": "supported",  # Its patch does not refresh the weights.
}


def test_the_reference_is_torch_s_own_and_the_device_runs_the_vendor_s_patches(older_release):
    run, _ = older_release
    assert {api: run.results[api]["fp32"].status for api in PATCHED} == PATCHED


def test_a_silent_kernel_is_noted_only_if_the_build_has_it(older_release):
    run, _ = older_release
    assert run.silent_kernels.keys() == {"aten::std", "aten::isin"}


def test_cann_gets_one_compiler_the_default_kernels_and_a_log_that_is_removed(older_release):
    scratch, variables = json.loads((older_release[1] / "variables.json").read_text())
    assert variables["TE_PARALLEL_COMPILER"] == "1"
    assert not variables.keys() & {"ACL_OP_INIT_MODE", "TORCH_NPU_LEGACY_IMPL_LIST"}
    assert Path(scratch, variables["ASCEND_PROCESS_LOG_PATH"]).parent == Path(scratch)
    assert not Path(scratch).exists()
