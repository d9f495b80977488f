"""Paddle per dtype: on the CPU, and on a compiled plugin with planted faults."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from matrix.storage.runs import read_run
from matrix.tables.verdicts import verdict
from tests.commands import ROOT, SIMULATED, environment, matrix, selecting, snapshot, statuses


def probe(folder, *options, **variables):
    matrix("probe", "--framework=paddle", "--depth=smoke", "--out=run.json", *options, cwd=folder, **variables)
    return read_run(folder / "run.json")


@pytest.fixture(scope="module")
def cpu(tmp_path_factory):
    return probe(tmp_path_factory.mktemp("cpu"))


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("the plugin needs g++")
    folder, paddle = tmp_path_factory.mktemp("plugin"), Path(find_spec("paddle").origin).parent
    cann = tmp_path_factory.mktemp("cann") / "libascendcl.so"
    source = SIMULATED / "paddle_plugin/cann/ascendcl.cc"
    subprocess.run(["g++", "-shared", "-fPIC", f"-Wl,-soname,{cann.name}", source, "-o", cann], check=True)
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "-DPADDLE_WITH_CUSTOM_DEVICE", "-DPADDLE_WITH_CUSTOM_KERNEL"]
    command += [*(SIMULATED / "paddle_plugin").glob("*.cc"), f"-I{paddle}/include", f"-I{paddle}/include/third_party"]
    command += [f"-L{paddle}/libs", "-lphi_core", "-lcommon", f"-Wl,-rpath,{paddle}/libs", "-o", folder / "libnpu.so"]
    subprocess.run([*command, cann, f"-Wl,-rpath,{cann.parent}"], check=True)
    return str(folder)


EXPECTED = {
    ("paddle.abs", "fp32"): "supported",  # though the plugin has no `full` or `cast`
    ("paddle.abs", "int32"): "supported",
    ("paddle.abs", "int64"): "fallback",
    ("paddle.Tensor.abs", "fp64"): "supported",
    ("paddle.sin", "fp32"): "supported",
    ("paddle.sin", "fp64"): "fallback",
    ("paddle.sin", "bf16"): "not_applicable",
    ("paddle.add", "fp32"): "fallback",
    ("paddle.transpose", "bf16"): "supported",
    ("paddle.cos", "fp32"): "wrong",
    ("paddle.sinh", "fp32"): "wrong",
    ("paddle.exp", "fp32"): "supported",
    ("paddle.exp", "fp64"): "downcast",
    ("paddle.tan", "fp32"): "unsupported",
    ("paddle.tan", "fp64"): "fallback",
    ("paddle.tanh_", "fp32"): "crash",
    ("paddle.tanh_", "fp64"): "fallback",
    ("paddle.atan_", "fp32"): "crash",
    ("paddle.asinh", "fp32"): "unsupported",  # though it returns, as `sinh` does
    ("paddle.asinh", "fp64"): "fallback",
    ("paddle.floor", "fp32"): "supported",  # a warning from CANN is no refusal
    ("paddle.atanh", "fp32"): "untested",
    ("paddle.no_grad", ""): "supported",
    ("paddle.seed", ""): "supported",
}


@pytest.mark.slow
def test_the_cpu_has_no_finding(cpu):
    assert {key: s for key, s in statuses(cpu).items() if s not in ("supported", "not_applicable", "untested")} == {}


@pytest.mark.slow
def test_nine_in_ten_functions_of_each_namespace_have_a_verdict(cpu):
    pages = cpu.by_namespace()
    assert len(pages) == 6
    for namespace, rows in pages.items():
        assert sum(verdict(row) == "yes" for row in rows.values()) >= 0.9 * len(rows), namespace


@pytest.mark.slow
def test_indices_keep_their_dtype_while_data_changes(cpu):
    for api in ("paddle.gather", "paddle.take_along_axis", "paddle.index_select"):
        assert all(cpu.results[api][dtype].listed for dtype in ("fp32", "int32", "int64"))
    assert cpu.results["paddle.bitwise_and"]["fp32"].status == "not_applicable"


def test_each_planted_fault_gets_its_status(plugin, tmp_path):
    selection = selecting({api for api, _ in EXPECTED}, {dtype for _, dtype in EXPECTED if dtype})
    run = probe(tmp_path, "--device=npu", "--product=Card 1", *selection, CUSTOM_DEVICE_ROOT=plugin)
    assert {key: status for key, status in statuses(run).items() if key in EXPECTED} == EXPECTED
    assert run.results["paddle.sin"]["fp64"].host_operators == ("sin",)
    assert run.environment.chip == "Card 1"
    assert "not implemented for DT_FLOAT" in run.results["paddle.asinh"]["fp32"].message
    exited = run.results["paddle.atanh"]["fp32"]
    assert (exited.reason, exited.message.endswith("failed : 207001")) == ("out_of_memory", True)


@pytest.mark.slow
def test_an_exit_on_the_device_s_own_timeout_is_a_timeout(plugin, tmp_path):
    run = probe(tmp_path, "--device=npu", *selecting(["paddle.acosh"], ["fp32"]), CUSTOM_DEVICE_ROOT=plugin)
    assert statuses(run) == {("paddle.acosh", "fp32"): "timeout"}


@pytest.mark.slow
@pytest.mark.parametrize(("variables", "version"), [({"SIMULATED_CANN": "8.5.0"}, "8.5.0"), ({}, "8.0.1")])
def test_the_cann_in_use_is_recorded_beside_the_one_of_the_build(plugin, tmp_path, variables, version):
    (tmp_path / "paddle_custom_device").mkdir()
    (tmp_path / "paddle_custom_device/npu.py").write_text("def version(): return {'version': '3.0', 'cann': '8.0.RC2'}")
    (tmp_path / "x86_64-linux").mkdir()
    (tmp_path / "x86_64-linux/ascend_toolkit_install.info").write_text("innerversion=V100\nversion=8.0.1\n")
    folders = {"CUSTOM_DEVICE_ROOT": plugin, "PYTHONPATH": str(tmp_path), "ASCEND_HOME_PATH": str(tmp_path)}
    run = probe(tmp_path, "--device=npu", *selecting(["paddle.abs"], ["fp32"]), **folders, **variables)
    assert (run.environment.versions["CANN"], run.environment.versions["built_with_CANN"]) == (version, "8.0.RC2")


@pytest.mark.slow
def test_full_depth_is_shared_and_its_repro_runs(plugin, tmp_path):
    options = ["--depth=full", "--device=npu", *selecting(["paddle.sin", "paddle.cos", "paddle.exp"], ["fp32"])]
    cells = {api: row["fp32"] for api, row in probe(tmp_path, *options, CUSTOM_DEVICE_ROOT=plugin).results.items()}
    assert (cells["paddle.sin"].limits, cells["paddle.sin"].backward.status) == ((), "fallback")
    assert cells["paddle.exp"].largest > 1 << 22
    script = matrix("show", "paddle.cos", "--run=run.json", "--repro", cwd=tmp_path).stdout
    variables = environment(CUSTOM_DEVICE_ROOT=plugin)
    for source, said in ((script, "Not equal to tolerance"), (script.replace("paddle.cos(", "paddle.sin("), "agrees")):
        done = subprocess.run([sys.executable, "-c", source], env=variables, capture_output=True, text=True)
        assert said in done.stdout + done.stderr


@pytest.mark.slow
def test_the_repro_of_an_ignored_refusal_fails(plugin, tmp_path):
    probe(tmp_path, "--device=npu", *selecting(["paddle.asinh"], ["fp32"]), CUSTOM_DEVICE_ROOT=plugin)
    script = matrix("show", "paddle.asinh", "--run=run.json", "--repro", cwd=tmp_path).stdout
    variables = environment(CUSTOM_DEVICE_ROOT=plugin)
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True)
    assert "AssertionError: the plugin ignored this error: AclNN" in done.stderr


@pytest.mark.whole
def test_no_other_cell_on_the_plugin_is_blamed(plugin, cpu, tmp_path):
    found, before = statuses(probe(tmp_path, "--device=npu", CUSTOM_DEVICE_ROOT=plugin)), statuses(cpu)
    odd = {key[0] for key, status in found.items() if status not in (before[key], "fallback")}
    planted = {"cos", "exp", "sinh", "tan", "tanh", "atan", "asinh", "acosh", "atanh"}
    built_on_them = {"polar", "cauchy", "log_normal", "logaddexp", "poisson_nll_loss", "soft_margin_loss"}
    built_on_them |= {"hann_window", "hamming_window", "blackman_window"}
    refused_on_plugins = {"lstsq", "from_dlpack", "to_dlpack"}
    assert {api.rpartition(".")[2].rstrip("_") for api in odd} == planted | built_on_them | refused_on_plugins


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--framework=paddle", "--device=npu"], "pip install paddle-custom-npu"),
        (["--framework=paddle", "--device=gpu"], "paddlepaddle-gpu"),
        (["--framework=paddle", "--device=xpu"], "paddlepaddle-xpu"),
        (["--methods"], "--framework paddle"),
    ],
)
def test_what_is_missing_is_named(tmp_path, options, told):
    assert told in matrix("probe", *options, cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(("framework", "told"), [("paddle", "pip install paddlepaddle"), ("torch", "not installed")])
def test_a_missing_framework_is_named(framework, told):
    hidden = f"import sys; sys.modules['{framework}'] = None; from matrix.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", hidden, "probe", f"--framework={framework}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, told in done.stderr) == (2, True)
